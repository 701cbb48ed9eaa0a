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

// TestASnapshotAndALaggingStandby chooses what the standby lacks. In a round, that is left to chance.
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
	cs.awaitHold()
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

// letTheStandbyLag cuts it off in the midst of the clients' work, and returns once it has missed a dispatch.
func (r *round) letTheStandbyLag() {
	r.stallStandby()
	r.diary.remark("the standby is cut off")
	dispatches := func() string {
		return testkit.Query(r.t, r.databaseOn(primary), "SELECT count(*)::text FROM audit.receipts WHERE kind = 'proposal.dispatched'")
	}
	before := dispatches()
	testkit.Eventually(r.t, "a change is dispatched", func() bool { return dispatches() != before })
}

// failOver returns the history as the primary last had it. That must be at rest, or the checker could not tell
// a safeguard that failed from one whose record was wound back in mid-run.
func (r *round) failOver() history {
	before := r.finalHistory()
	before.mustBeSound(r.t)
	r.verifyLog().OK()

	r.promoteStandby()
	r.awaitHold()
	r.awaitNodes()
	r.recover()
	r.verifyLog().Exits(1, "log_tampered")
	r.checkpoint = "checkpoint-after-failover"
	recovered := r.finalHistory().after(before)
	recovered.mustBeSound(r.t)
	testkit.Equal(r.t, "what ran from the failover until a new approval", fmt.Sprint(recovered.effects()[len(before.effects()):]), "[]")

	// Until a project has had a deploy, it has no automatic rollback.
	for _, p := range r.projects {
		r.deploy(p)
	}
	return before
}

// afterFailover makes faults begin at once, and turns those of the old primary on the new.
func afterFailover(faults []fault) (moved []fault) {
	for _, f := range faults {
		if f.at -= faults[0].at; f.victim == primary {
			f.victim = standby
		}
		moved = append(moved, f)
	}
	return moved
}

func (cs *clients) awaitHold() {
	testkit.Eventually(cs.t, "the loss is noticed", func() bool {
		return strings.Contains(cs.ctl("audit", "list", "--kind", "log.diverged").Stdout, "log.diverged")
	})
	cs.awaitStatus(host{balancer, 0}, "changes are held", func(s *deployv1.GetStatusResponse) bool { return s.GetBlocked() != "" })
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
