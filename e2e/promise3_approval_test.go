package e2e

import (
	"net/http"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func TestPromise3AnApprovalEnds(t *testing.T) {
	s := scenario.NewStage(t, rig.Options{Nodes: 2})
	expire := func() { s.Exec("UPDATE proposals SET expires_at = now()") }
	good := s.Deployed("v1", "")
	s.Release("v2", "")
	heal := s.Mark("sick-v2-node-1")
	p := s.Launch("shop")
	s.Wait(p).Exits(1, "rolled back")
	heal()

	s.Release("v1", "")
	s.Ctl("author", "retry", p.ID).Exits(3, "the app's files differ", "[stale_revision]")
	s.Release("v2", "")
	s.Project("shop", "--var", "word=later")
	s.Ctl("author", "retry", p.ID).Exits(3, "the project's var word", "[stale_revision]")
	s.Project("shop", "--unset", "word")

	s.Ctl("reviewer", "close", good.ID, "-m", "it runs").Exits(3, "[already_dispatched]")
	s.Ctl("reviewer", "close", p.ID, "-m", "never again").OK("Closed")
	testkit.Contains(t, s.AwaitReceipt(p, "proposal.closed").GetSummary(), "never again")
	s.Ctl("author", "retry", p.ID).Exits(3, "closed by reviewer", "[closed]")
	s.Ctl("author", "stage", p.ID, "--file", s.Dir+"/bundle").Exits(3, "[closed]")
	testkit.Equal(t, "versions", s.Versions(), "v1 v1")

	// Expiry bars a retry, and neither a resume nor a rollback. Nor does it hide a freeze.
	s.Release("v3", "rollout: {pause_after_canary: true}")
	p = s.Launch("shop")
	testkit.Eventually(t, "it is paused", func() bool { return s.Show(p).Rollout.State == "paused" })
	expire()
	thaw := scenario.Freeze(s.Rig, "shop")
	s.Ctl("author", "resume", p.ID).Exits(3, "[frozen]")
	s.Ctl("author", "retry", p.ID).Exits(3, "[expired]", "[frozen]")
	thaw()
	s.Mark("sick-v3-node-2")
	s.Ctl("author", "resume", p.ID, "--wait").Exits(1, "rolled back on 2 nodes")
	s.Ctl("author", "retry", p.ID).Exits(3, "[expired]")

	v, page := scenario.VisitAs(t, s.Rig, "reviewer"), "/proposals/"+p.ID+"/rollout"
	v.Steer(v.Get(page).Is(t, http.StatusOK, "Close the proposal"), "close").Is(t, http.StatusOK, "reviewer closed this")
	s.Ctl("author", "retry", good.ID).Exits(3, "[nothing_to_retry]")

	// To resume past a failure is to try again.
	s.Release("v4", "rollout: {on_failure: pause}")
	s.Mark("sick-v4-node-1")
	p = s.Launch("shop")
	testkit.Eventually(t, "it is paused", func() bool { return s.Show(p).Rollout.State == "paused" })
	s.Release("v1", "")
	expire()
	s.Ctl("author", "resume", p.ID).Exits(3, "[expired]", "[stale_revision]")

	// Someone may have closed a failed change after the backup.
	s.Exec("UPDATE proposals SET expires_at = now() + '1h'")
	s.Ctl("admin", "recover", "--force", "-m", "a snapshot").OK("Closed 1 failed change", p.ID)
	s.Ctl("admin", "retry", p.ID).Exits(3, "closed by admin", "[closed]")
}
