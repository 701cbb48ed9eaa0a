package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/imports"
	"github.com/countersign-deploy/countersign/internal/model/plan"
)

// importingShop has a stack that never comes up, and so needs no engine. Its tasks print what the node was given.
func importingShop(t *testing.T, options rig.Options) *rig.Rig {
	t.Helper()
	r := shop(t, options)
	r.Project("shop", "--local-image", "app")
	r.Repo.Commit("Use ignored files", testkit.Files{
		"shop/compose.yaml": `services: {web: {image: "app:${TAG}", environment: {PASSWORD: "${PASSWORD}"}, secrets: [key]}}
secrets: {key: {file: conf/key}}`,
		"shop/conf/plain": "from git",
		"shop/deploy.yaml": `
vars: {up: false}
tasks:
  - {compose: {}, when: vars.up}
  - directory: {path: copy, source: conf}
  - command: {run: 'cat .env conf/key; ! grep -q broken .env'}
runbooks: {print: {tasks: [{command: {run: 'cat .env; cp .env printed'}}]}}`,
	})
	return r
}

func dotEnv(password string) string { return "PASSWORD=" + password + "\nOTHER=same-4c1d9e\n" }

func importPassword(r *rig.Rig, project, tag, password string) bool {
	r.T.Helper()
	return r.Import(project, map[string]string{"TAG": tag},
		imports.File{Path: "shop/.env", Format: plan.EnvFile, Content: []byte(dotEnv(password))},
		imports.File{Path: "shop/conf/key", Format: plan.Opaque, Content: []byte("key-70be2f")})
}

func hasPassword(r *rig.Rig, n *rig.Node, project, when, password string) {
	r.T.Helper()
	testkit.Equal(r.T, when, testkit.Read(n.AppDir(project), "shop/.env"), dotEnv(password))
}

func TestAnImportReachesNodesOnlyThroughAProposalAndLeavesNoValueBehind(t *testing.T) {
	r := importingShop(t, scenario.Watchful)
	node := r.Nodes[0]
	r.Project("shop", "--drift", "repair")
	importPassword(r, "shop", "1", "first-91aa07")
	first := r.Deploy("shop")
	hasPassword(r, node, "shop", "after a deploy", "first-91aa07")
	r.Ctl("admin", "logs", first.ID).OK("PASSWORD=***")
	copied, _ := filepath.Glob(filepath.Join(node.AppDir("shop"), "shop/copy/*"))
	testkit.Equal(t, "files that the directory task copied", len(copied), 1)
	testkit.Equal(t, "the same import changes something", importPassword(r, "shop", "1", "first-91aa07"), false)

	pinned := r.Prepare("shop", "--pin", "--rerun")
	importPassword(r, "shop", "1", "second-5d20c3")
	r.Ctl("reviewer", "project", "show", "shop").OK("2 files and 1 var, by admin", "not deployed", "OTHER, PASSWORD")
	r.Approve("reviewer", pinned, "--wait")
	r.Ctl("author", "show", pinned.ID).OK("stale", "a later import has changed shop/.env: changes PASSWORD")

	// A repair and a runbook go by the installed revision, and an edit is kept.
	testkit.Files{"shop/.env": "PASSWORD=by-hand"}.WriteTo(t, node.AppDir("shop"))
	testkit.Eventually(t, "the repair", func() bool { return testkit.Read(node.AppDir("shop"), "shop/.env") == dotEnv("first-91aa07") })
	saved, _ := filepath.Glob(filepath.Join(node.AppDir("shop"), "shop/.env.saved-*"))
	testkit.Equal(t, "the edit", testkit.Read(saved...), "PASSWORD=by-hand")
	r.AwaitStatus("shop", "in sync")
	r.Ctl("admin", "grant", "add", "author", "on_call", "--project", "shop").OK()
	printed := r.Proposal("author", "run", "shop", "print", "--wait")
	testkit.Equal(t, "what the runbook read", testkit.Read(node.AppDir("shop"), "shop/printed"), dotEnv("first-91aa07"))

	r.Ctl("author", "plan", "shop", "-o", "markdown").OK("Imported variables:** 1 changed")
	second := r.Prepare("shop", "--current")
	testkit.Contains(t, r.Reads(second), "~ shop/.env changes PASSWORD", "= shop/conf/key")
	console := scenario.VisitAs(t, r, "reviewer")
	testkit.Contains(t, console.Get("/proposals/"+second.ID).Body, "Imported files", "changes PASSWORD")
	testkit.Contains(t, console.Get("/projects/shop").Body, "shop/conf/key", "not deployed")
	r.Finish(second)
	hasPassword(r, node, "shop", "after --current", "second-5d20c3")

	importPassword(r, "shop", "3", "broken-e6f418")
	failed := r.Prepare("shop")
	r.Approve("reviewer", failed, "--wait").Exits(1, "rolled back")
	hasPassword(r, node, "shop", "after an automatic rollback", "second-5d20c3")

	back := r.Proposal("author", "rollback", "shop", "--to", first.ID)
	testkit.Contains(t, r.Reads(back), "app:1", "This also reverts the imported shop/.env")
	r.Finish(back)
	hasPassword(r, node, "shop", "after a rollback", "first-91aa07")

	// The undo record keeps what the last run replaced, where only root can read it.
	testkit.Must(t, os.RemoveAll(filepath.Join(node.StateDir, "work/default/shop/undo")))
	told := r.Dump() + r.Server.Log() + node.Log()
	for _, value := range []string{"first-91aa07", "second-5d20c3", "broken-e6f418", "same-4c1d9e", "key-70be2f"} {
		r.FindsNowhere(value, first, pinned, printed, second, failed, back)
		for _, plain := range []string{value, dotEnv(value)} {
			if hash := digest.Of([]byte(plain)).Hex()[:8]; strings.Contains(told, hash) {
				t.Errorf("the hash of %q is in the database or a log", plain)
			}
		}
	}
}

func TestAnImportBelongsToOneProjectAndOutlivesRenamesAndNewKeys(t *testing.T) {
	r := importingShop(t, rig.Options{Nodes: 1})
	node := r.Nodes[0]
	r.Project("prod", "--path", "shop", "--local-image", "app")
	importPassword(r, "shop", "1", "staging-0b77e1")
	send := func(user, project string, vars map[string]string) error {
		req := r.ImportRequest("shop", vars, imports.File{Path: "shop/.env", Format: plan.EnvFile, Content: []byte("A=1")})
		req.Project, req.DryRun = project, true
		_, err := r.API(user).Projects.ImportFiles(t.Context(), req)
		return err
	}
	testkit.Fails(t, send("admin", "prod", nil), "shop/.env is not encrypted to the key of project prod")
	testkit.Fails(t, send("author", "shop", nil), "admin")
	testkit.Fails(t, send("admin", "shop", map[string]string{"db_password": "Tr0ub4dor"}), "looks like a secret")
	testkit.Must(t, send("admin", "shop", nil))
	r.Deploy("shop")
	hasPassword(r, node, "shop", "after a dry run of another import", "staging-0b77e1")

	importPassword(r, "prod", "1", "prod-c2a95d")
	r.Ctl("admin", "project", "rename", "prod", "live").OK()
	r.Deployd("rotate", "project-keys").OK()
	r.Deploy("live")
	hasPassword(r, node, "prod", "in the other project", "prod-c2a95d")

	// The same files under the new key are other ciphertext, with the same values.
	testkit.Equal(t, "changed by the new key", importPassword(r, "live", "1", "prod-c2a95d"), true)
	testkit.Contains(t, r.Reads(r.Prepare("live", "--current")), "~ shop/.env changes no value")

	r.Repo.Commit("Open the folder", testkit.Files{"shop/deploy.yaml": `
vars: {up: false}
tasks: [{id: open, directory: {path: "${{ app.dir }}", mode: "0755"}}, {compose: {}, when: vars.up}]`})
	r.Approve("reviewer", r.Prepare("shop"), "--wait").Exits(1, "nothing was changed", "could then read the imported file shop/conf/key")
}

func TestADrainAndANewFollowerGetTheImportThatWasApproved(t *testing.T) {
	r := importingShop(t, rig.Options{Nodes: 2})
	r.Ctl("admin", "node", "label", "node-1", "tier=web").OK()
	r.Project("moving", "--path", "shop", "--local-image", "app", "--label", "tier=web", "--replicas", "1")
	r.Project("following", "--path", "shop", "--local-image", "app", "--label", "tier=web", "--follow")
	for _, project := range []string{"moving", "following"} {
		importPassword(r, project, "1", "approved")
		r.Deploy(project)
		importPassword(r, project, "2", "never-approved")
	}
	r.Ctl("admin", "node", "label", "node-2", "tier=web").OK()
	r.AwaitStatus("following", "2 in sync")
	hasPassword(r, r.Nodes[1], "following", "on a follower", "approved")

	r.Approve("reviewer", asOne(proposedTrain(r, "node drain node-1")), "--wait").OK()
	hasPassword(r, r.Nodes[1], "moving", "after a drain", "approved")
}
