package e2e

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/countersign-deploy/countersign/agent"
	"github.com/countersign-deploy/countersign/internal/dev/mock"
	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

// release2 is what the second release stored, as TestFreeze wrote it. Its keys guard nothing else.
const release2 = "testdata/release2"

func ranInRounds(rounds ...string) (lines string) {
	for _, round := range rounds {
		lines += round + " open-sesame ab TOKEN=imported-2e9f\n"
	}
	return lines
}

// secondReleasesNode also moves the paths in the node's records, which are absolute, to its new folder.
func secondReleasesNode(t *testing.T) *rig.Node {
	t.Helper()
	node := &rig.Node{Name: "node-1", StateDir: t.TempDir()}
	rig.Run(t, nil, "", "tar", "--extract", "--same-permissions", "--no-same-owner",
		"--file", release2+"/node.tar.gz", "--directory", node.StateDir).OK()
	old := testkit.Read(release2, "state-dir")
	testkit.Must(t, filepath.WalkDir(filepath.Join(node.StateDir, "work"), func(name string, _ fs.DirEntry, err error) error {
		if content := testkit.Read(name); err == nil && strings.Contains(content, old) {
			return os.WriteFile(name, []byte(strings.ReplaceAll(content, old, node.StateDir)), 0o600)
		}
		return err
	}))
	return node
}

func TestTheSecondReleasesDatabaseNodeAndBotGoOnWhereTheyWere(t *testing.T) {
	t.Parallel()
	dump := rig.Run(t, nil, testkit.Read(release2, "database.sql.gz"), "gzip", "--decompress").OK()
	r, node := thaw(t, release2, dump, rig.Options{ServerFlags: withFrozenOrigin}), secondReleasesNode(t)
	testkit.Files{
		"bot/state.json": testkit.Read(release2, "bot.json"),
		"bot.token":      strings.TrimSpace(r.Ctl("admin", "token", "create", "chat").OK()), "xapp": mock.AppToken, "xoxb": mock.BotToken,
	}.WriteTo(t, r.Dir)
	node.Daemon = r.Agent(node.StateDir, "NODE_AGENT_SERVER="+r.Server.NodeAddress)
	node.Launch()

	// The node reports its failure, and undoes that from its record.
	failed := rig.Proposal{ID: r.Query("SELECT id FROM proposals ORDER BY position DESC LIMIT 1")}
	r.Wait(failed).Exits(1, "undid the failed change")
	testkit.Equal(t, "the file that only the failed change wrote", testkit.Read(node.AppDir("shop"), "shop/extra"), "")
	testkit.Equal(t, "what ran", ran(node), ranInRounds("one", "two", "one"))
	r.AwaitStatus("shop", "1 in sync", "greet")
	r.AwaitStatus("front", "1 in sync")
	r.Ctl("admin", "trains").OK("db", "front", "succeeded")
	r.Ctl("author", "run", "shop", "greet", "--input", "whom=auditor", "--wait").OK("hello, auditor")

	// A bot with no state would say nothing of a change that ended before it started.
	slack := mock.NewSlack(t)
	rig.NewDaemon(t, "deploybot", nil, botCommand(t, r, slack, "--channel", "shop=CSHOP")...).Start()
	slack.AwaitMessage("CSHOP", failed.ID, "failed")

	// From stored content, since its repository is long gone.
	next := r.Prepare("shop", "--current", "--var", "round=three")
	signTwice(t, r, next)
	r.Wait(next).OK()
	testkit.Equal(t, "what ran", ran(node), ranInRounds("one", "two", "one", "three"))
	r.Ctl("admin", "audit", "verify", "--checkpoint", filepath.Join(r.Dir, "checkpoint")).OK("Passkeys signed at " + frozenOrigin)
}

func TestTheSecondReleasesBundleExportAndEvidenceStillOpen(t *testing.T) {
	t.Parallel()
	then, err := time.Parse(time.RFC3339, testkit.Read(release2, "time"))
	testkit.Must(t, err)
	node := secondReleasesNode(t)
	testkit.Must(t, os.Remove(filepath.Join(node.AppDir("shop"), "shop/sick")))
	config := agent.Config{StateDir: node.StateDir, Now: func() time.Time { return then }}
	applied, err := agent.ApplyBundle(t.Context(), config, agent.Bundle{File: release2 + "/shop.bundle", Output: io.Discard})
	testkit.Must(t, err)
	testkit.Equal(t, "it succeeded: "+applied.Detail, applied.Succeeded, true)
	testkit.Equal(t, "what ran", ran(node), ranInRounds("one", "two", "two"))

	for _, name := range []string{"receipts.jsonl", "evidence"} {
		// Without this line, the signatures that the checkpoint covers are checked again.
		dir, unchecked := t.TempDir(), strings.Replace(testkit.Read(release2, "checkpoint"), "signatures checked\n", "", 1)
		testkit.Files{"checkpoint": unchecked}.WriteTo(t, dir)
		rig.Run(t, nil, "", rig.Deployctl, "audit", "verify", "--file", release2+"/"+name, "--checkpoint", dir+"/checkpoint").
			OK("has only grown", "Passkeys signed at "+frozenOrigin)
	}
}
