//go:build system

package chaos

import (
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func TestATrainKeepsItsOrderWhenLeadersDieBetweenStages(t *testing.T) {
	cs := newCluster(t, shape{postgres: 1, etcd: 1, server: 2, node: 3}, nil).newClients()
	stages := projects[:3]
	for _, p := range stages {
		cs.deploy(p)
	}
	before := len(history{diary: cs.diary.read()}.effects())
	since := func() []entry { return history{diary: cs.diary.read()}.effects()[before:] }

	testkit.Files{"hold": ""}.WriteTo(t, cs.dir)
	train := cs.launchTrain(stages)
	// The last stage fails, and the others then go back.
	turns := []project{stages[0], stages[1], stages[2], stages[1], stages[0]}
	for i, now := range turns[:len(turns)-1] {
		testkit.Eventually(t, now.name+" has its turn", func() bool {
			effects := since()
			return len(effects) > 0 && effects[len(effects)-1].project() == now.name && effects[len(effects)-1].what == "first-began"
		})
		unlock := cs.lockProject(turns[i+1])
		testkit.Must(t, os.Remove(cs.file("hold")))
		testkit.Eventually(t, now.name+" has ended", func() bool { return !slices.ContainsFunc(cs.rollouts(), isUnended) })
		testkit.Files{"hold": ""}.WriteTo(t, cs.dir)
		dead := cs.killLeader()
		unlock()
		dead.start()
		cs.awaitServers()
	}
	testkit.Must(t, os.Remove(cs.file("hold")))
	testkit.Eventually(t, "the train has failed", func() bool {
		res, _ := cs.apis["admin"].Trains.GetTrain(t.Context(), &deployv1.GetTrainRequest{Id: train.GetId()})
		return res.GetTrain().GetState() == deployv1.TrainState_TRAIN_STATE_FAILED
	})

	var order []string
	terms := map[int64]bool{}
	for _, e := range since() {
		order, terms[e.term] = append(order, e.project()+" "+e.cause), true
	}
	testkit.Equal(t, "the order on the hosts", strings.Join(slices.Compact(order), ", "),
		"everywhere dispatch, guarded dispatch, roaming dispatch, roaming rollback, guarded rollback, everywhere rollback")
	testkit.Equal(t, "each turn had another leader", len(terms) >= len(turns), true)
	cs.finalHistory().mustBeSound(t)
	cs.ctl("audit", "verify").OK()
}

// launchTrain prepares a train with one stage for each project, of which the last is bad, and has two people approve it.
func (cs *clients) launchTrain(projects []project) *deployv1.Train {
	cs.t.Helper()
	s := cs.prepareTrain(cs.t.Context(), slices.Collect(slices.Chunk(projects, 1)), projects[len(projects)-1].name)
	s.approve(trainApprovers)
	testkit.Equal(cs.t, "the calls for the train that were answered", len(s.members[0].acknowledged), 1+len(trainApprovers))
	return s.prepared
}

// lockProject keeps the leader from beginning a project's turn.
func (cs *clients) lockProject(p project) (unlock func()) {
	cs.t.Helper()
	return testkit.Lock(cs.t, cs.database, "SELECT FROM projects WHERE name = '"+p.name+"' FOR NO KEY UPDATE")
}

func (cs *clients) killLeader() *member {
	cs.t.Helper()
	leader, servers := cs.awaitServers().GetLeader(), cs.shape.hosts(server)
	m := cs.members[servers[slices.IndexFunc(servers, func(h host) bool { return h.String() == leader })]]
	m.stop(syscall.SIGKILL)
	return m
}
