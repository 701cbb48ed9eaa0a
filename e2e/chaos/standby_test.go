//go:build system

package chaos

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// TestASnapshotAndALaggingStandby is apart from TestChaos, whose clients a recovery would sign out, and whose
// checker could not tell a safeguard that failed from one whose record was wound back in mid-run.
func TestASnapshotAndALaggingStandby(t *testing.T) {
	cs := newCluster(t, withStandby, nil, lastingKeys...).newClients()
	putANodeBack(cs)
	cs.finalHistory().mustBeSound(t)

	// The standby has a proposal that is open, and a rollout whose first run has yet to start.
	undecided := cs.prepare(t.Context(), guarded, "")
	undecided.approve(guarded.approvers[:1])
	cs.signalNodes(syscall.SIGSTOP)
	begun := cs.launch(everywhere, "")
	begun.follow(func(p *deployv1.Proposal) bool { return len(runsOf(p)) > 0 })
	cs.stallStandby()
	cs.signalNodes(syscall.SIGCONT)

	// It never hears that the first was withdrawn and the second carried out, nor of a whole deploy after them.
	undecided.withdraw()
	begun.follow(isSettled)
	forgotten := cs.deploy(everywhere)
	before := cs.finalHistory()
	before.mustBeSound(t)

	cs.promoteStandby()
	undecided.approve(guarded.approvers[1:])
	testkit.Eventually(t, "the loss is noticed", func() bool {
		return strings.Contains(cs.ctl("audit", "list", "--kind", "log.diverged").Stdout, "log.diverged")
	})
	cs.awaitStatus(host{balancer, 0}, "changes are held", func(s *deployv1.GetStatusResponse) bool { return s.GetBlocked() != "" })
	cs.recover()
	cs.awaitEveryNode(everywhere, "is shown with the deploy that was lost", func(i *deployv1.Instance) bool {
		return i.GetInstalled().GetDigest() == forgotten.prepared.GetDigest()
	})
	recovered := cs.finalHistory().after(before)
	recovered.mustBeSound(t)
	testkit.Equal(t, "the standby lacked receipts", len(recovered.lost) > 0, true)
	testkit.Equal(t, "what ran from the failover until a new approval", fmt.Sprint(recovered.effects()[len(before.effects()):]), "[]")

	cs.deploy(everywhere)
	cs.awaitEveryNode(everywhere, "is in sync", isInSync)
	cs.finalHistory().after(before).mustBeSound(t)
}

// after adds the receipts that an earlier history had, and that a failover has since dropped.
func (h history) after(earlier history) history {
	for i, r := range earlier.receipts {
		if i >= len(h.receipts) || !proto.Equal(r, h.receipts[i]) {
			h.lost = slices.Clone(earlier.receipts[i:])
			break
		}
	}
	return h
}

func (c *cluster) signalNodes(signal syscall.Signal) {
	for _, h := range c.shape.hosts(node) {
		c.members[h].signal(signal, false)
	}
}

// stallStandby lets the standby take all that is committed, and then cuts it off from the primary.
func (c *cluster) stallStandby() {
	committed := testkit.Query(c.t, c.databaseOn(primary), "SELECT pg_current_wal_lsn()::text")
	testkit.Eventually(c.t, "the standby has caught up", func() bool {
		return testkit.Query(c.t, c.databaseOn(standby), "SELECT (pg_last_wal_replay_lsn() >= '"+committed+"')::text") == "true"
	})
	shell(c.t, "ip rule add priority 1 from %s to %s blackhole", primary.ip(), standby.ip())
	c.t.Cleanup(func() { shell(c.t, "ip rule delete priority 1 from %s to %s blackhole", primary.ip(), standby.ip()) })
}

// promoteStandby touches no server and no node, so their links outlive the database.
func (cs *clients) promoteStandby() {
	cs.diary.remark("PostgreSQL fails over")
	cs.members[primary].stop(syscall.SIGKILL)
	testkit.Equal(cs.t, "the standby is promoted", testkit.Query(cs.t, cs.databaseOn(standby), "SELECT pg_promote()::text"), "true")
}

// recover is an admin's part. It revokes the other tokens, and a watcher must start again, as the log is another.
func (cs *clients) recover() {
	cs.stopWatching()
	cs.diary.remark("an admin recovers")
	cs.ctl("recover", "-m", "the standby lagged").OK()
	for _, user := range people {
		cs.tokens[user] = strings.TrimSpace(cs.ctl("token", "create", user).OK())
		cs.apis[user] = cs.api(user)
	}
	cs.awaitServers()
	cs.startWatching()
}
