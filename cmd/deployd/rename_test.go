package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func TestARenamedProjectKeepsItsHistoryItsRightsAndItsApp(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	file := func(name, content string) string {
		testkit.Must(t, os.WriteFile(filepath.Join(r.Dir, name), []byte(content), 0o600))
		return filepath.Join(r.Dir, name)
	}
	r.EncryptFor("shop", "secrets/db.age", "hunter2")
	r.Repo.Commit("Use a secret", testkit.Files{"shop/deploy.yaml": "secrets: {db: {age: ../secrets/db.age}}" +
		strings.Replace(scenario.Journalling, "tasks:", `tasks:
  - file: {path: out, content: "${{ app.dir }} ${{ secrets.db }}"}`, 1)})
	r.Ctl("admin", "pool", "set", "default", "--allow", "shop,prod").OK()
	r.Project("prod", "--path", "shop", "--all", "--policy", file("policy.yaml", "promote: {from: shop}"))
	r.Ctl("admin", "pool", "create", "other", "--allow", "reserved").OK()
	r.Ctl("admin", "ci", "allow", "shop", "--github", "acme/shop").OK()
	r.AddUser("teammate", &deployv1.Grant{Role: deployv1.Role_ROLE_APPROVER, Project: "shop"})
	first := r.Deploy("shop")
	oldConfig := file("old.yaml", r.Ctl("admin", "config", "export").OK())
	promotion := r.Prepare("prod", "--from", "shop")
	open := r.Prepare("shop", "--var", "word=two")

	r.Ctl("author", "project", "rename", "shop", "store").Exits(4)
	for name, refusal := range map[string]string{"prod": "already a project", "shop": "already a project", "reserved": "pool other allows"} {
		r.Ctl("admin", "project", "rename", "shop", name).Exits(2, refusal)
	}
	r.Ctl("admin", "project", "rename", "shop", "Not a name").Exits(2)
	r.Ctl("admin", "project", "rename", "shop", "kiosk").OK()
	r.Ctl("admin", "project", "rename", "kiosk", "store").OK("still know it as shop")
	testkit.Equal(t, "what ran", ran(r.Nodes[0]), "v1 one\n")
	r.Ctl("teammate", "status", "shop").OK("Project store", "Formerly", "in sync")
	testkit.Contains(t, scenario.VisitAs(t, r, "teammate").Get("/projects/shop").Body, "<h1>store</h1>", "Formerly kiosk, shop")
	for _, line := range []string{"prepare shop", "project set shop --pin", "grant add author viewer --project kiosk", "config apply --yes -f " + oldConfig} {
		r.Ctl("admin", strings.Fields(line)...).Exits(2, "is now called store", "[project_renamed]")
	}
	r.Ctl("admin", "project", "rename", "prod", "kiosk").Exits(2, "stays taken")
	newConfig := r.Ctl("admin", "config", "export").OK("from: store", "project: store", "compose_name: shop")
	r.Ctl("admin", "config", "apply", "-f", file("new.yaml", newConfig)).OK("Nothing to change")
	r.Ctl("teammate", "grant", "list", "--project", "shop").OK("teammate")
	r.Ctl("admin", "pool", "list", "--project", "shop").OK("default")
	r.Ctl("admin", "ci", "list", "--project", "store").OK("acme/shop")

	// What was open goes on, by a grant and a signature of the old name, and into the same folder.
	r.Trust(r.TrustFile("projects: [{match: shop, threshold: 1}]", "teammate"))
	r.Countersign("teammate", open, "--wait").OK()
	back := r.Proposal("author", "rollback", "store", "--to", first.ID)
	r.Countersign("teammate", back, "--wait").OK()
	testkit.Equal(t, "what ran", ran(r.Nodes[0]), "v1 one\nv1 two\nv1 one\n")
	testkit.Equal(t, "the folder and the secret on the node", testkit.Read(r.Nodes[0].AppDir("shop"), "shop", "out"), filepath.Join(r.Nodes[0].AppDir("shop"), "shop")+" hunter2")
	r.AwaitStatus("store", "in sync")
	r.IgnoreTrustReports() // the file has no rule for the promotion's project
	r.Approve("reviewer", promotion).OK()
	r.AwaitReceipt(promotion, "proposal.dispatched")

	inOrder(t, r.Ctl("teammate", "history", "store").OK(), back.ID, open.ID, first.ID)
	for _, name := range []string{"shop", "store"} {
		inOrder(t, r.Ctl("teammate", "audit", "list", "--project", name).OK(), "project.created", "run.succeeded node:node-1 shop",
			"renamed project shop to kiosk", "renamed project kiosk to store", "run.succeeded node:node-1 store")
	}
	r.Ctl("admin", "audit", "access", "--project", "store").OK("teammate")
	r.Ctl("admin", "grant", "remove", "teammate", "approver", "--project", "store").OK()
	if access := r.Ctl("admin", "audit", "access", "--project", "store").OK(); strings.Contains(access, "teammate") {
		t.Errorf("a grant outlives its removal under the new name:\n%s", access)
	}
	testkit.Equal(t, "grants in force, in SQL", r.Query("SELECT count(*)::text FROM audit.grants WHERE user_name = 'teammate' AND removed_at IS NULL"), "0")
	r.Ctl("admin", "audit", "verify").OK()
	r.Ctl("admin", "audit", "explain", back.ID).OK("apply store", "still know it as shop")
	r.Ctl("admin", "project", "rename", "store", "shop").OK()
	r.Ctl("admin", "status", "shop").OK("Project shop", "kiosk, store")
}
