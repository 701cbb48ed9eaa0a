package e2e

import (
	"path"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func TestABrowserPreparesApprovesFollowsAndRetriesATrain(t *testing.T) {
	s := scenario.NewProduct(t, rig.Options{Nodes: 1}, "db", "api", "worker")
	s.Deployed("db api,worker")
	s.Release("v2", nil)
	letGo, heal := s.Mark("hold-db-v2"), s.Mark("sick-api-v2")
	b := scenario.BrowseAs(t, s.Rig, "author")
	b.Press(`nav [href="/trains"]`)
	b.Type("#stages-field", "db api@1.4.2,worker")
	b.Press("#prepare")
	b.Await("#train-request", "db-v2", "api-v2", "worker-v2")
	b.Type("#message", "the launch")
	b.Press("#propose")
	b.Await("#decision", "You requested this")
	train := path.Base(b.Eval("location.pathname"))

	b.Open(scenario.ConsoleLink(s.Rig, "reviewer"))
	b.Press("#redeem")
	b.Do(chromedp.EmulateViewport(375, 700))
	b.Press("#for-me #row-" + train)
	b.Await("main", "the launch", "1.4.2", "db-v2", "api-v2", "worker-v2")
	testkit.Equal(t, "it scrolls sideways", b.Eval("document.documentElement.scrollWidth > innerWidth"), "false")
	b.Press("#approve")
	b.Await("#stages [aria-current]", "db", "1 running")
	b.Eval("window.sameLoad = true")
	letGo()
	b.Await("#standing", "failed in stage 2", "rolled back")
	b.Await("main", "db-v2", "api-v2", "worker-v2")
	testkit.Equal(t, "it followed without a reload", b.Eval("window.sameLoad"), "true")

	heal()
	b.Type("#retry", kb.Enter)
	b.Press("#really-retry")
	b.Await("#stage", "succeeded")
}
