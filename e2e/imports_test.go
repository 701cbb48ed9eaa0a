package e2e

import (
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/imports"
	"github.com/countersign-deploy/countersign/internal/model/plan"
)

func TestASignerSeesWhichImportedNamesChangeAndABundleCarriesTheFiles(t *testing.T) {
	o := newOffline(t)
	o.Trust(o.TrustFile(oneSigner, "reviewer"))
	o.Project("shop", "--local-image", "app")
	// The stack never comes up, and so needs no engine.
	o.Repo.Commit("Use an ignored file", testkit.Files{
		"shop/compose.yaml": "services: {web: {image: app, env_file: web.env}}",
		"shop/deploy.yaml":  "vars: {up: false}\ntasks: [{compose: {}, when: vars.up}, {command: {run: 'tee -a ran < web.env'}}]",
	})
	importing := func(content string) {
		o.Import("shop", nil, imports.File{Path: "shop/web.env", Format: plan.EnvFile, Content: []byte(content)})
	}
	importing("TOKEN=first-2e9f\nOLD=1\n")
	p := o.Prepare("shop")
	first := o.stage(p)
	o.apply(first).OK("TOKEN=***")
	o.Wait(p).Exits(1, "skipped on node-1")

	importing("TOKEN=second-a41b\nNEW=1\n")
	p = o.Prepare("shop")
	o.Ctl("reviewer", "sign", p.ID, "--key", o.Key("reviewer"), "--show").
		OK("shop/web.env  changes TOKEN; adds NEW; removes OLD", "the content of shop/web.env")
	o.apply(o.stage(p)).OK()
	o.apply(first).OK()
	testkit.Equal(t, "what ran", ran(o.node), "TOKEN=first-2e9f\nOLD=1\nTOKEN=second-a41b\nNEW=1\nTOKEN=first-2e9f\nOLD=1\n")
}
