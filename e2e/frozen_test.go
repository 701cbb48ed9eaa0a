package e2e

import (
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

func frozenNode(t *testing.T) *rig.Node {
	t.Helper()
	node := &rig.Node{Name: "node-1", StateDir: filepath.Join(t.TempDir(), "node-1")}
	testkit.Must(t, os.CopyFS(node.StateDir, os.DirFS(release1+"/node")))
	return node
}

// thaw starts a server on a frozen database, with no node.
func thaw(t *testing.T, release, dump string, options rig.Options) *rig.Rig {
	t.Helper()
	r := rig.New(t, options)
	r.Server.Stop()
	r.Load(dump)
	for _, key := range []string{"master.key", "reviewer.key", "checkpoint"} {
		testkit.Must(t, os.WriteFile(filepath.Join(r.Dir, key), []byte(testkit.Read(release, key)), 0o600))
	}
	for user := range r.Tokens {
		r.Tokens[user] = strings.TrimSpace(r.Deployd("token", user).OK())
	}
	r.SaveConfig()
	r.Server.Start()
	r.Ctl("admin", "recover", "--moved", "-m", "from an earlier release").OK()
	return r
}

func TestTheFirstReleasesDatabaseAndNodeGoOnWhereTheyWere(t *testing.T) {
	t.Parallel()
	r, node := thaw(t, release1, testkit.Read(release1, "database.sql"), rig.Options{}), frozenNode(t)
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
