package e2e

import (
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func TestAnOpenConfirmationClosesWhenARollbackBegins(t *testing.T) {
	s := scenario.NewStage(t, rig.Options{Nodes: 1})
	s.Deployed("v1", "")
	s.Release("v2", "")
	s.Mark("sick-v2-node-1")
	letFail, letGoBack := s.Mark("hold-v2-node-1"), s.Mark("hold-v1-node-1")
	bad := s.Launch("shop")

	b := scenario.BrowseAs(t, s.Rig, "reviewer")
	b.Open(s.Server.URL + "/proposals/" + bad.ID + "/rollout")
	b.Type("#cancel", kb.Enter)
	b.Await("#controls", "Yes, cancel the rollout")
	letFail()
	b.Await("#controls", "Cancel the rollback")
	testkit.Equal(t, "a confirmation is open", b.Has("#controls details[open]"), false)

	b.Type("#cancel", kb.Enter)
	b.Press("#really-cancel")
	b.Await("#controls", "Finish the rollback", "again")
	letGoBack()
	b.Type("#finish_rollback", kb.Enter)
	b.Press("#really-finish_rollback")
	b.Await("#stage", "failed and rolled back")
	testkit.Equal(t, "versions", s.Versions(), "v1")
}
