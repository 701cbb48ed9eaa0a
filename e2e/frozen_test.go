package e2e

import (
	"flag"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/countersign-deploy/countersign/agent"
	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

// release1 is what the first release stored. Its keys guard nothing else. It is never made again.
const release1 = "testdata/release1"

var freezeTo = flag.String("freeze", "", "write what this version stores, and its API, to this new folder")

const frozenApp = `
secrets: {word: {age: word.age}}
rollout: {timeout: 30000d, on_failure: stop}
vars: {round: one}
tasks:
  - {id: conf, file: {path: conf, content: "${{ vars.round }} ${{ secrets.word }}"}}
  - {id: note, command: {run: "cat conf >> ran; echo >> ran; echo noted"}}
  - {id: hold, when: 'vars.round != "one"', wait: {path: go}}
`

// TestFreeze leaves an installation with a history, and a node with an outcome that it has yet to report.
func TestFreeze(t *testing.T) {
	if *freezeTo == "" {
		t.Skip("only with -freeze")
	}
	testkit.Must(t, os.Mkdir(*freezeTo, 0o755))
	into := func(name string) string { return filepath.Join(*freezeTo, name) }
	r := shop(t, rig.Options{Nodes: 1})
	node := r.Nodes[0]
	r.Trust(r.TrustFile(oneSigner, "reviewer"))
	r.Encrypt("shop/word.age", "open-sesame")
	r.Repo.Commit("Keep a secret", testkit.Files{"shop/deploy.yaml": frozenApp})
	r.Ctl("admin", "project", "webhook", "shop").OK()
	r.Deployd("rotate", "id-token-key").OK()
	r.Countersign("reviewer", r.Prepare("shop", "-m", "the first"), "--wait").OK()
	r.Ctl("reviewer", "reject", r.Prepare("shop", "--var", "round=never").ID, "-m", "not this").OK()

	p := r.Prepare("shop", "--var", "round=two")
	r.Countersign("reviewer", p).OK()
	r.AwaitOutput(p, "noted")
	r.Ctl("author", "stage", p.ID, "--file", into("shop.bundle")).OK()
	r.Ctl("admin", "audit", "export", into("receipts.jsonl"), "--checkpoint", into("checkpoint")).OK()
	r.Server.Stop()
	testkit.Files{"shop/go": ""}.WriteTo(t, node.AppDir("shop"))
	node.Await("the outcome is in the journal", func() bool { return journals(node, `"outcome"`) })
	node.Stop()

	testkit.Must(t, os.CopyFS(into("node"), os.DirFS(node.StateDir)))
	testkit.Files{
		"database.sql": r.Dump(), "master.key": testkit.Read(r.MasterKey()), "reviewer.key": testkit.Read(r.Key("reviewer")),
		"time": time.Now().UTC().Format(time.RFC3339), "promised.txt": promised(t),
	}.WriteTo(t, *freezeTo)
}

func frozenNode(t *testing.T) *rig.Node {
	t.Helper()
	node := &rig.Node{Name: "node-1", StateDir: filepath.Join(t.TempDir(), "node-1")}
	testkit.Must(t, os.CopyFS(node.StateDir, os.DirFS(release1+"/node")))
	return node
}

func TestTheFirstReleasesDatabaseAndNodeGoOnWhereTheyWere(t *testing.T) {
	t.Parallel()
	r, node := rig.New(t, rig.Options{}), frozenNode(t)
	r.Server.Stop()
	r.Load(testkit.Read(release1, "database.sql"))
	for _, key := range []string{"master.key", "reviewer.key", "checkpoint"} {
		testkit.Must(t, os.WriteFile(filepath.Join(r.Dir, key), []byte(testkit.Read(release1, key)), 0o600))
	}
	for user := range r.Tokens {
		r.Tokens[user] = strings.TrimSpace(r.Deployd("token", user).OK())
	}
	r.SaveConfig()
	r.Server.Start()
	r.Ctl("admin", "recover", "--moved", "-m", "from the first release").OK()

	node.Daemon = r.Agent(node.StateDir, "NODE_AGENT_SERVER="+r.Server.NodeAddress)
	node.Launch()
	first, last := rig.Proposal{ID: r.Query("SELECT id FROM proposals ORDER BY position LIMIT 1")}, rig.Proposal{ID: r.Query("SELECT base_proposal_id FROM projects")}
	r.Wait(last).OK("succeeded")
	testkit.Contains(t, r.Reads(first), "the first", "reviewer signed", "shop/deploy.yaml", "succeeded")
	r.AwaitStatus("shop", "1 in sync")
	r.Ctl("admin", "logs", first.ID).OK("noted")
	r.Ctl("admin", "proposals", "--state", "rejected").OK("shop")
	r.Ctl("admin", "audit", "verify", "--checkpoint", filepath.Join(r.Dir, "checkpoint")).OK()
	r.Run("", "curl", "--fail", r.Server.URL+"/.well-known/jwks.json").OK("RS256")

	testkit.Equal(t, "the pool's key on the node", testkit.Read(node.StateDir, "pool.key"), "")
	testkit.Equal(t, "it can read what it has installed", opens(t, node, testkit.Read(node.AppDir("shop"), "shop/word.age")), true)
	r.Ctl("admin", "doctor").OK("deployctl secret move shop/word.age --project shop")

	// From stored content, since its repository is long gone.
	r.Countersign("reviewer", r.Prepare("shop", "--current", "--var", "round=three"), "--wait").OK()
	testkit.Equal(t, "what ran", ran(node), "one open-sesame\ntwo open-sesame\nthree open-sesame\n")
}

func TestTheFirstReleasesBundleAndExportStillOpen(t *testing.T) {
	t.Parallel()
	then, err := time.Parse(time.RFC3339, testkit.Read(release1, "time"))
	testkit.Must(t, err)
	node := frozenNode(t)
	applied, err := agent.ApplyBundle(t.Context(), agent.Config{StateDir: node.StateDir, Now: func() time.Time { return then }}, agent.Bundle{File: release1 + "/shop.bundle", Output: io.Discard})
	testkit.Must(t, err)
	testkit.Equal(t, "it succeeded: "+applied.Detail, applied.Succeeded, true)
	testkit.Equal(t, "what ran", ran(node), "one open-sesame\ntwo open-sesame\ntwo open-sesame\n")

	dir := t.TempDir()
	testkit.Files{"checkpoint": testkit.Read(release1, "checkpoint")}.WriteTo(t, dir)
	rig.Run(t, nil, "", rig.Bin(t, "deployctl"), "audit", "verify", "--file", release1+"/receipts.jsonl", "--checkpoint", dir+"/checkpoint").OK("signature")
}

func journals(node *rig.Node, text string) bool {
	files, _ := filepath.Glob(filepath.Join(node.StateDir, "runs", "*", "journal"))
	return len(files) == 1 && strings.Contains(testkit.Read(files[0]), text)
}
