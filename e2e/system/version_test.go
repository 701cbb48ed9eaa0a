//go:build system

package system

import (
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func TestAVersionNamesAnImageThroughPromotionAndRollback(t *testing.T) {
	t.Parallel()
	staging, prod := newEngine(t), newEngine(t)
	reg, r := newRegistry(t, staging, prod), rig.New(t, rig.Options{})
	r.AddNode(staging.env()...)
	r.AddNode(prod.env()...)
	r.Repo.Commit("Add the shop", testkit.Files{
		"compose.yaml": webOn(reg.image("${APP_VERSION}${flavour:-}")) + "    environment: [APP_VERSION, word]\n",
		"deploy.yaml":  quick,
	})
	r.Project("shop", "--node", "node-1")
	r.Project("prod", "--node", "node-2", "--var", "word=prod")
	reg.giveLoginToShop(r)
	r.Run(registryPassword, rig.Bin(t, "deployctl"), "credential", "set", "prod", "registry", reg.address, "--user", "deploy").OK()
	inProd := func() string {
		return prod.get("/file/version") + " " + prod.get("/env/APP_VERSION") + " " + prod.get("/env/word")
	}

	r.Ctl("author", "prepare", "shop").Exits(2, "Give the version with --version")
	first := reg.push("1.0", "one", false)
	r.Deploy("shop", "--version", "1.0")
	reg.push("1.0", "moved", false)
	p := r.Deploy("prod", "--from", "shop")
	testkit.Equal(t, "what runs", inProd(), "one 1.0 prod")
	r.Ctl("admin", "audit", "explain", p.ID).OK(reg.image("1.0"), first)

	reg.push("2.0-slim", "two", false)
	r.Deploy("shop", "--version", "2.0", "--var", "flavour=-slim", "--var", "word=staging")
	r.Ctl("author", "prepare", "prod", "--from", "shop", "--var", "flavour=-fat").
		Exits(3, "the image "+reg.image("2.0-fat")+" has not run in shop")
	r.Deploy("prod", "--from", "shop")
	testkit.Equal(t, "what runs", inProd(), "two 2.0 prod")

	r.Deploy("prod", "--var", "word=tuned")
	testkit.Equal(t, "what runs", inProd(), "two 2.0 tuned")
	r.Finish(r.Proposal("author", "rollback", "prod", "--to", p.ID))
	testkit.Equal(t, "what runs", inProd(), "one 1.0 prod")
	r.AwaitStatus("prod", "Running 1.0 (")

	r.Project("prod", "--local-image", strings.TrimSuffix(reg.image(""), ":"))
	r.Ctl("author", "prepare", "prod", "--from", "shop").Exits(3, "cannot be told to be the same as in shop")
}

func TestASavedPlanThatHasExpiredIsPlannedAgain(t *testing.T) {
	i := newInfra(t, rig.Options{Nodes: 1})
	_, p := i.plan("--version", "7", "-m", "seventh")
	testkit.Equal(t, "the version of the saved plan", p.Version, "7")
	i.Exec("UPDATE proposals SET expires_at = now() WHERE state = 'pending'")
	_, p = i.plan("--again", p.ID)
	testkit.Contains(t, i.Reads(i.Finish(p)), "Version 7", ": seventh")
	testkit.Contains(t, i.stored(), "hello")
}
