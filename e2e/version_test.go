package e2e

import (
	"path/filepath"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func TestAVersionReachesASignerABundleAndAFolderThatIsAppliedByHand(t *testing.T) {
	o := newOffline(t)
	o.Repo.Commit("Read the version", testkit.Files{
		"shop/deploy.yaml": "tasks: [{command: {run: 'echo build ${{ app.version }} | tee -a ran'}}]",
	})
	byHand := []string{
		rig.Bin(t, "node-agent"), "apply", filepath.Join(o.Repo.Dir, "shop"), "--state-dir", filepath.Join(o.Dir, "local"),
	}
	o.Run("", byHand...).Exits(2, "give it with --version")
	o.Run("", append(byHand, "--version", "0.9")...).OK("build 0.9")

	o.Trust(o.TrustFile(oneSigner, "reviewer"))
	p := o.Prepare("shop", "--version", "1.4.2")
	o.Ctl("reviewer", "sign", p.ID, "--key", o.Key("reviewer"), "--show").OK("Version    1.4.2", "echo build 1.4.2")
	bundle, outcome := o.stage(p), filepath.Join(o.Dir, "outcome")
	o.Wait(p).Exits(1, "skipped on node-1")
	o.apply(bundle, "--outcome", outcome).OK()
	testkit.Equal(t, "what ran", ran(o.node), "build 1.4.2\n")
	o.Ctl("author", "audit", "import", outcome).OK()
	o.AwaitStatus("shop", "Running 1.4.2 (")
}
