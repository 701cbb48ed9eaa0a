//go:build system

package chaos

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/wake"
	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func TestChaos(t *testing.T) {
	s := maps.Clone(full)
	if *failsOver {
		s[postgres]++
	}
	r := round{clients: newCluster(t, s, nil).newClients(), checkpoint: "checkpoint"}
	r.addProjects(trainProjects)
	r.giveTrustFiles()
	r.ctl("grant", "add", onCall, "on_call").OK()
	faults, began := schedule(*seed, *faultCount, full), time.Now()

	remaining := faults
	var beforeFailover history
	if *failsOver {
		half := len(faults) / 2
		r.workUnder(faults[:half], r.letTheStandbyLag)
		beforeFailover = r.failOver()
		remaining = afterFailover(faults[half:])
	}
	var underFaults history
	r.workUnder(remaining, func() {
		underFaults = history{diary: r.diary.read()}
		r.diary.remark("etcd is wiped")
		r.rebuildEtcd()
		r.awaitServers()
	})

	r.settle()
	r.deploy(everywhere)
	r.launch(everywhere, "-bad").follow(isSettled)
	last := r.deploy(everywhere)
	h := r.finalHistory().after(beforeFailover)
	t.Logf("seed %d, %s\n%s", *seed, time.Since(began).Round(time.Second), h.figures(faults))
	h.mustBeSound(t)
	r.awaitEveryNode(everywhere, "is in sync", isInSync)
	reached := groupBy(h.diary, func(e entry) string { return e.what + " " + e.change })[lastStep+" "+last.name]
	testkit.Equal(t, "the nodes that the last rollout reached", len(reached), full[node])
	r.verifyLog().OK()
	testkit.Equal(t, "there was work under the faults", len(underFaults.effects()) > len(faults), true)
	testkit.Equal(t, "there were rollbacks", slices.ContainsFunc(h.diary, func(e entry) bool { return e.cause == "rollback" }), true)
	testkit.Equal(t, "the standby lacked receipts", len(h.lost) > 0, *failsOver)
}

// round is the random work of one seed.
type round struct {
	*clients
	// checkpoint names the auditor's file, and workers counts those that have had their own dice.
	checkpoint string
	workers    uint64
}

func (r *round) newDice() *rand.Rand {
	r.workers++
	return rand.New(rand.NewPCG(*seed, r.workers))
}

func (r *round) verifyLog() rig.Result {
	return r.ctl("audit", "verify", "--checkpoint", r.file(r.checkpoint))
}

// workUnder has the clients work through the faults, and then through the finale.
func (r *round) workUnder(faults []fault, finale func()) {
	ctx, stop := context.WithCancel(r.t.Context())
	var working sync.WaitGroup
	defer working.Wait()
	defer stop()
	// Two on the last project, whose jobs do not make each other stale.
	for _, p := range slices.Concat(projects, projects[len(projects)-1:]) {
		dice := r.newDice()
		working.Go(func() { r.work(ctx, p, dice) })
	}
	// A train takes longest, so the last one begins before the last fault does.
	trainCtx, stopTrains := context.WithTimeout(ctx, faults[len(faults)-1].at)
	defer stopTrains()
	dice := r.newDice()
	working.Go(func() { r.runTrains(trainCtx, dice) })
	// An auditor keeps checkpoints, which the log must go on extending.
	working.Go(func() {
		for wake.Wait(ctx, nil, 15*time.Second) {
			if result := r.verifyLog(); strings.Contains(result.Stderr, "log_tampered") {
				r.t.Error(result.Stderr)
			}
		}
	})
	r.inflictAll(faults, r.diary)
	finale()
}

// figures has lines of the form "what: total, part count, part count", which scripts/soak adds up.
func (h history) figures(faults []fault) string {
	refused := slices.DeleteFunc(h.everRecorded(), func(r *deployv1.Receipt) bool {
		return r.GetKind() != "run.skipped" || !slices.Contains(h.trusting, r.GetNode()) || r.GetActor() != "node:"+r.GetNode()
	})
	ranRunbooks := slices.DeleteFunc(h.effects(), func(e entry) bool { return e.what != lastRunbookStep })
	return strings.Join([]string{
		"faults: " + tally(faults, func(f fault) string { return string(f.harm) }),
		"receipts: " + tally(h.receipts, (*deployv1.Receipt).GetKind),
		"receipts lost in a failover: " + fmt.Sprint(len(h.lost)),
		"effects: " + tally(h.effects(), func(e entry) string { return e.cause }),
		"runs of runbooks: " + tally(ranRunbooks, func(e entry) string { return h.changes[e.call].runbook }),
		"runs refused by nodes with a trust file: " + tally(refused, func(r *deployv1.Receipt) string { return wire.Word(r.GetAction()) }),
	}, "\n")
}

func (h history) mustBeSound(t testing.TB) {
	t.Helper()
	for r, breaches := range h.check() {
		t.Errorf("%s:\n%s", r, strings.Join(breaches[:min(len(breaches), 20)], "\n"))
	}
}

func tally[T any](items []T, key func(T) string) string {
	groups := groupBy(items, key)
	words := fmt.Sprint(len(items))
	for _, k := range slices.Sorted(maps.Keys(groups)) {
		words += fmt.Sprintf(", %s %d", k, len(groups[k]))
	}
	return words
}

// settle waits until the installation has finished, by itself, all that it had begun.
func (cs *clients) settle() {
	cs.t.Helper()
	cs.awaitNodes()
	testkit.Eventually(cs.t, "every proposal has settled", func() bool {
		idle, atRest := cs.trainsAtRest()
		if !atRest {
			return false
		}
		proposals, err := cs.proposals()
		return err == nil && !slices.ContainsFunc(proposals, func(p *deployv1.Proposal) bool { return !idle.hasSettled(p) })
	})
	for _, h := range cs.shape.hosts(node) {
		testkit.Eventually(cs.t, h.String()+" has reported every run", func() bool {
			journals, err := os.ReadDir(filepath.Join(cs.members[h].dir, "runs"))
			return err == nil && len(journals) == 0
		})
	}
}

// launch prepares and approves a change, while nothing is harmed.
func (cs *clients) launch(p project, suffix string) session {
	cs.t.Helper()
	ctx, cancel := context.WithTimeout(cs.t.Context(), testkit.Patience)
	cs.t.Cleanup(cancel)
	s := cs.prepare(ctx, p, suffix)
	s.approve(p.approvers)
	testkit.Equal(cs.t, "the calls for "+s.name+" that were answered", len(s.acknowledged), 1+len(p.approvers))
	return s
}

func (cs *clients) deploy(p project) session {
	cs.t.Helper()
	s := cs.launch(p, "")
	if end := s.follow(isSettled); end.GetRollout().GetState() != deployv1.RolloutState_ROLLOUT_STATE_SUCCEEDED {
		cs.t.Errorf("%s did not succeed: %v", s.name, end)
	}
	return s
}

func (cs *clients) proposals() (all []*deployv1.Proposal, err error) {
	for req := (&deployv1.ListProposalsRequest{PageSize: 1000}); ; {
		res, err := cs.apis["admin"].Proposals.ListProposals(cs.t.Context(), req)
		if all, req.PageToken = append(all, res.GetProposals()...), res.GetNextPageToken(); req.GetPageToken() == "" {
			return all, err
		}
	}
}

// finalHistory is taken while no rollout begins. A catch-up can, at any time.
func (cs *clients) finalHistory() (h history) {
	cs.t.Helper()
	testkit.Eventually(cs.t, "the installation is at rest", func() bool {
		cs.settle()
		before := cs.rollouts()
		h = cs.history()
		return !slices.ContainsFunc(before, isUnended) && slices.EqualFunc(before, cs.rollouts(), func(a, b *deployv1.HistoryEntry) bool { return proto.Equal(a, b) })
	})
	return h
}

func isUnended(e *deployv1.HistoryEntry) bool { return e.GetRollout().GetEndedAt() == nil }

func (cs *clients) rollouts() []*deployv1.HistoryEntry {
	res, err := cs.apis["admin"].Proposals.ListRollouts(cs.t.Context(), &deployv1.ListRolloutsRequest{PageSize: 1000})
	testkit.Must(cs.t, err)
	return res.GetRollouts()
}

func (cs *clients) history() history {
	cs.t.Helper()
	h := history{
		diary: cs.diary.read(), changes: cs.changes, trains: cs.trains, trusting: cs.trusting,
		instances: cs.instances(), proposals: map[string]*deployv1.Proposal{},
	}
	h.idleTrains, _ = cs.trainsAtRest()
	traces, _ := os.ReadDir(cs.file("traces"))
	for _, trace := range traces {
		h.traces = append(h.traces, trace.Name())
	}
	api, ctx := cs.apis["admin"], cs.t.Context()
	listed, err := cs.proposals()
	testkit.Must(cs.t, err)
	for _, p := range listed {
		res, err := api.Proposals.GetProposal(ctx, &deployv1.GetProposalRequest{Id: p.GetId(), Brief: true})
		testkit.Must(cs.t, err)
		h.proposals[p.GetId()] = res.GetProposal()
	}
	for req := (&deployv1.ListReceiptsRequest{PageSize: 1000}); ; {
		res, err := api.Audit.ListReceipts(ctx, req)
		testkit.Must(cs.t, err)
		if h.receipts, req.PageToken = append(h.receipts, res.GetReceipts()...), res.GetNextPageToken(); req.GetPageToken() == "" {
			break
		}
	}
	testkit.Eventually(cs.t, "the watcher has caught up", func() bool {
		cs.mu.Lock()
		defer cs.mu.Unlock()
		h.watched = cs.watched
		return len(h.watched) > 0 && h.watched[len(h.watched)-1].GetNumber() >= int64(len(h.receipts))
	})
	return h
}
