package e2e

import (
	"flag"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/dev/passkey"
	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/imports"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/signed"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

var freezeTo = flag.String("freeze", "", "write what this version stores, and what it promises, to this new folder")

const frozenOrigin = "https://sign.example.com"

var withFrozenOrigin = []string{"--signing-origin", frozenOrigin}

// frozenApp has what a revision can have without Docker: its stack never comes up. Round two fails if it finds "sick".
const frozenApp = `
secrets: {word: {age: word.age}}
rollout: {timeout: 30000d}
vars: {round: one, up: false, parts: [b, a]}
peers: {db: {project: db}}
tasks:
  - {compose: {}, when: vars.up}
  - {id: conf, file: {path: conf, template: conf.in}}
  - {id: extra, when: 'vars.round == "two"', file: {path: extra, content: only in round two}}
  - {id: note, command: {run: "echo $(cat conf web.env) >> ran; echo noted"}}
  - {id: hold, when: 'vars.round == "two"', wait: {path: go}}
  - {id: check, when: 'vars.round == "two"', command: {run: "test ! -e sick"}}
runbooks:
  greet:
    schedule: {cron: "0 0 29 2 *", zone: Europe/Berlin}
    inputs: {whom: {choices: [world, auditor], default: world}}
    tasks: [{command: {run: [echo, "hello, ${{ inputs.whom }}"]}}]
`

// signTwice approves with an SSH key, and with a passkey.
func signTwice(t *testing.T, r *rig.Rig, p rig.Proposal) {
	t.Helper()
	r.Countersign("reviewer", p).OK()
	subject := signed.Subject{Installation: r.Query("SELECT id FROM installation"), Project: "default/shop", Digest: digest.Digest(p.Digest)}
	statement := passkey.New(t, "reviewer2", frozenOrigin).
		Sign(signed.Approval{Subject: subject, Purpose: signed.ForApproval, Expires: time.Now().Add(time.Hour)})
	req := &deployv1.ApproveRequest{Id: p.ID, Digest: p.Digest, Signature: wire.Statement(statement)}
	_, err := r.API("reviewer2").Proposals.Approve(t.Context(), req)
	testkit.Must(t, err)
}

// TestFreeze leaves an installation with a history, and a node with a failure that it has yet to report and undo.
func TestFreeze(t *testing.T) {
	if *freezeTo == "" {
		t.Skip("only with -freeze")
	}
	testkit.Must(t, os.Mkdir(*freezeTo, 0o755))
	into := func(name string) string { return filepath.Join(*freezeTo, name) }
	r := shop(t, rig.Options{Nodes: 1, ServerFlags: withFrozenOrigin})
	node, slack := r.Nodes[0], newChat(t, r)
	makeHistory(t, r)

	p := r.Prepare("shop", "--var", "round=two", "--version", "2.0")
	signTwice(t, r, p)
	r.AwaitOutput(p, "noted")
	slack.AwaitMessage("CSHOP", p.ID)
	slack.bot.Stop()
	r.Ctl("author", "stage", p.ID, "--file", into("shop.bundle")).OK()
	r.Ctl("admin", "audit", "export", into("receipts.jsonl"), "--checkpoint", into("checkpoint")).OK()
	r.Ctl("admin", "audit", "evidence", "--since", "1h", "--project", "shop", "--seed", "frozen", "--dir", into("evidence")).OK()
	r.Server.Stop()
	testkit.Files{"shop/sick": ""}.WriteTo(t, node.AppDir("shop"))
	testkit.Files{"shop/go": ""}.WriteTo(t, node.AppDir("shop"))
	node.Await("the outcome is in the journal", func() bool { return journals(node, `"outcome"`) })
	node.Stop()

	// The undo record knows files by their times and modes, which git would lose.
	r.Run("", "tar", "--create", "--gzip", "--format", "posix", "--file", into("node.tar.gz"), "--directory", node.StateDir, ".").OK()
	testkit.Files{
		"database.sql.gz": r.Run(r.Dump(), "gzip", "--best").OK(), "bot.json": testkit.Read(r.Dir, "bot/state.json"),
		"master.key": testkit.Read(r.MasterKey()), "reviewer.key": testkit.Read(r.Key("reviewer")),
		"state-dir": node.StateDir, "time": time.Now().UTC().Format(time.RFC3339), "promised.txt": promised(t),
	}.WriteTo(t, *freezeTo)
}

// makeHistory has a train, a rename, a signed deploy with a secret and an import, and a run of a runbook.
func makeHistory(t *testing.T, r *rig.Rig) {
	t.Helper()
	r.Repo.Commit("Add a service", testkit.Files{"service/deploy.yaml": "tasks: [{file: {path: here, content: here}}]"})
	r.Project("db", "--path", "service", "--all")
	r.Project("web", "--path", "service", "--all")
	r.AwaitTrain(r.LaunchTrain("db web"), "succeeded")
	r.Ctl("admin", "project", "rename", "web", "front").OK()

	r.Trust(r.TrustFile("  "+passkey.New(t, "reviewer2", frozenOrigin).Line()+"\nsigning_origin: "+frozenOrigin+
		"\nprojects: [{match: '*', threshold: 2, allow: [runbooks]}]", "reviewer"))
	r.Project("shop", "--approvals", "2", "--local-image", "app")
	r.Ctl("admin", "node", "set", "node-1", "--address", "node-1.example.com").OK()
	r.EncryptFor("shop", "shop/word.age", "open-sesame")
	r.Repo.Commit("Keep a secret", testkit.Files{
		"shop/deploy.yaml": frozenApp, "shop/compose.yaml": "services: {web: {image: app, env_file: web.env}}",
		"shop/conf.in": "${{ vars.round }} ${{ secrets.word }} ${{ for part in vars.parts.sort() }}${{ part }}${{ end }}\n",
	})
	r.Import("shop", nil, imports.File{Path: "shop/web.env", Format: plan.EnvFile, Content: []byte("TOKEN=imported-2e9f\n")})
	first := r.Prepare("shop", "-m", "the first", "--version", "1.0")
	signTwice(t, r, first)
	r.Wait(first).OK()
	r.Ctl("admin", "grant", "add", "author", "on_call").OK()
	r.Ctl("author", "run", "shop", "greet", "--wait").OK("hello, world")
}
