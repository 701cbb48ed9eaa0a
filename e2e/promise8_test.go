package e2e

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/countersign-deploy/countersign/internal/backend/masterkey"
	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/merkle"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func TestPromise8ReceiptsCannotBeRewrittenUnnoticed(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	p := r.Deploy("shop")
	r.Nodes[0].Stop() // or it would bear witness to the cut, and add a receipt of its own
	r.AddUser("auditor", &deployv1.Grant{Role: deployv1.Role_ROLE_VIEWER, Project: "shop"})
	vote := r.AwaitReceipt(p, "proposal.voted").GetNumber()
	last := r.AwaitReceipt(p, "rollout.succeeded").GetNumber()
	r.Ctl("admin", "audit", "verify").OK("first check from here")
	r.Ctl("auditor", "audit", "verify").OK("which you may not read", "has only grown")

	for _, sql := range []string{
		"UPDATE receipts SET actor = 'x'", "DELETE FROM receipts", "TRUNCATE receipts", "DELETE FROM checkpoints",
		"UPDATE receipt_hashes SET hash = ''", "UPDATE receipt_counter SET size = 1",
	} {
		testkit.Fails(t, testkit.Exec(t, r.Database, sql), "append-only")
	}

	// The owner can switch the triggers off. Each edit is undone before the next.
	const unguarded = "SET session_replication_role = replica;"
	restore := unguarded
	for _, table := range []string{"receipts", "receipt_hashes", "checkpoints", "receipt_counter"} {
		r.Exec(fmt.Sprintf("CREATE TABLE %[1]s_backup AS TABLE %[1]s", table))
		restore += fmt.Sprintf("DELETE FROM %[1]s; INSERT INTO %[1]s TABLE %[1]s_backup;", table)
	}
	forge := fmt.Sprintf(`UPDATE receipts SET actor = 'reviewer2',
		body = convert_to(replace(convert_from(body, 'UTF8'), '"reviewer"', '"reviewer2"'), 'UTF8') WHERE number = %d;`, vote)
	rehash := fmt.Sprintf(`UPDATE receipt_hashes SET hash = (SELECT sha256('\x00' || body) FROM receipts WHERE number = %[1]d)
		WHERE hash = (SELECT sha256('\x00' || body) FROM receipts_backup WHERE number = %[1]d);`, vote)
	for _, c := range []struct{ sql, named string }{
		{forge, fmt.Sprintf("receipt %d was altered", vote)},
		{forge + rehash, fmt.Sprintf("one of receipts %d to %d was altered", vote, vote+1)},
		{fmt.Sprintf("UPDATE receipts SET actor = 'nobody' WHERE number = %d", vote), fmt.Sprintf(`receipt %d was altered: its column "actor"`, vote)},
		{fmt.Sprintf("UPDATE receipts SET commit = '' WHERE number = %d", vote), `its column "commit"`},
		{fmt.Sprintf("UPDATE receipts r SET body = (SELECT body FROM receipts_backup WHERE number = %d - r.number) WHERE number IN (%d, %d)", 2*vote+1, vote, vote+1),
			fmt.Sprintf("receipt %d was altered", vote)},
		{fmt.Sprintf("DELETE FROM receipts WHERE number = %d", vote), fmt.Sprintf("receipt %d was deleted", vote)},
		{fmt.Sprintf("INSERT INTO receipts SELECT 999, body, time, kind, actor, org, project, node, proposal_id, run_id, pool, digest, commit FROM receipts WHERE number = %d", vote), "receipt 999 was added"},
		{"DELETE FROM checkpoints", "checkpoint is not valid"},
		// A clean cut leaves a log that is sound in itself. Only the checkpoint kept outside shows it.
		{fmt.Sprintf("DELETE FROM receipts WHERE number > %[1]d; DELETE FROM checkpoints WHERE size > %[1]d; UPDATE receipt_counter SET size = %[1]d", last), "cut off"},
	} {
		r.Exec(unguarded + c.sql)
		r.Ctl("admin", "audit", "verify").Exits(1, "[log_tampered]", c.named)
		r.Ctl("auditor", "audit", "verify").Exits(1, c.named)
		r.Exec(restore)
	}

	// The server does not put its signature on a tree that was changed under it.
	r.Exec(unguarded + "UPDATE receipt_hashes SET hash = sha256(hash)")
	r.Ctl("author", "prepare", "shop").Exits(1, "[log_tampered]")
	r.Exec(restore)

	r.Prepare("shop")
	r.Ctl("admin", "audit", "verify").OK("has only grown")
	kept := filepath.Join(r.Dir, "kept")
	r.Ctl("admin", "audit", "verify", "--checkpoint", kept).OK()
	rig.New(t, rig.Options{}).Ctl("admin", "audit", "verify", "--checkpoint", kept).Exits(1, "another installation")
}

// resign does what someone with the master key can: it edits a log, and signs a history that is sound in itself.
func resign(t *testing.T, r *rig.Rig, export string, edit *strings.Replacer) string {
	t.Helper()
	master, err := masterkey.Load(r.MasterKey())
	testkit.Must(t, err)
	sealed, err := hex.DecodeString(r.Query("SELECT encode(sealed_keys, 'hex') FROM installation"))
	testkit.Must(t, err)
	plain, err := master.Open("installation's keys", sealed)
	testkit.Must(t, err)
	var keys struct {
		Private string `json:"log_private"`
	}
	testkit.Must(t, json.Unmarshal(plain, &keys))
	signer, err := note.NewSigner(keys.Private)
	testkit.Must(t, err)

	head, entries, err := ledger.ReadExport(strings.NewReader(export))
	testkit.Must(t, err)
	var tree merkle.Frontier
	var top, rest strings.Builder
	for e, err := range entries {
		testkit.Must(t, err)
		e.Body, e.Checkpoint = []byte(edit.Replace(string(e.Body))), ""
		e.StoredHash = tree.Append(tlog.RecordHash(e.Body))[0][:]
		testkit.Must(t, ledger.WriteEntry(&rest, e))
	}
	head.Checkpoint, err = ledger.Checkpoint{Size: tree.Size(), Root: tree.Root()}.Sign(signer)
	testkit.Must(t, errors.Join(err, ledger.WriteHead(&top, head)))
	return top.String() + rest.String()
}

func TestAnExportIsCheckedWithOnlyThePublicKey(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	at := func(name string) string { return filepath.Join(r.Dir, name) }
	r.Ctl("admin", "audit", "export", at("short")).OK()
	p := r.Deploy("shop")
	var found struct{ Key string }
	testkit.Must(t, json.Unmarshal([]byte(r.Ctl("admin", "audit", "export", at("whole"), "--checkpoint", at("kept"), "-o", "json").OK()), &found))
	r.AddUser("outsider", &deployv1.Grant{Role: deployv1.Role_ROLE_VIEWER, Project: "shop"})
	r.Ctl("outsider", "audit", "export", at("partial")).OK()
	vote := int(r.AwaitReceipt(p, "proposal.voted").GetNumber())
	r.Server.Stop()

	verify := func(content string, flags ...string) rig.Result {
		testkit.Files{"given": content}.WriteTo(t, r.Dir)
		return rig.Run(t, []string{"DEPLOY_CONFIG=" + at("none")}, "", append([]string{rig.Bin(t, "deployctl"), "audit", "verify", "--file", at("given")}, flags...)...)
	}
	whole, key, kept := testkit.Read(at("whole")), []string{"--key", found.Key}, []string{"--checkpoint", at("kept")}
	verify(whole, key...).OK("and 1 signature of")
	verify("\ufeff"+strings.ReplaceAll(whole, "\n", "\r\n")+"\r\n", kept...).OK("has only grown")
	verify(testkit.Read(at("partial")), key...).Exits(1, "lacks the text of", "[log_tampered]")
	verify(testkit.Read(at("partial")), append(key, "--partial")...).OK("The export is partial")
	verify(whole).Exits(2, "--key")
	_, otherKey, err := ledger.NewKey("i-other")
	testkit.Must(t, err)
	verify(whole, "--key", otherKey).Exits(1, "another installation")

	lines := slices.Collect(strings.Lines(whole))
	swapped := slices.Clone(lines)
	swapped[vote], swapped[vote+1] = lines[vote+1], lines[vote]
	blame := strings.NewReplacer(`"reviewer"`, `"reviewer2"`)
	for forgery, named := range map[string]string{
		blame.Replace(whole): "was altered",
		strings.Join(slices.Delete(slices.Clone(lines), vote, vote+1), ""): fmt.Sprintf("receipt %d was deleted", vote),
		strings.Join(swapped, ""):      fmt.Sprintf("receipt %d was", vote),
		strings.Join(lines[:vote], ""): "were deleted",
		whole[:len(whole)-20]:          "is damaged",
		strings.Replace(whole, `"receipt":`, `"receipt":{"actor":"x"},"Receipt":`, 1): "line 2",
	} {
		verify(forgery, key...).Exits(1, "[log_tampered]", named)
	}

	// These two are sound in themselves.
	rebuilt := resign(t, r, whole, blame)
	verify(rebuilt, key...).OK()
	verify(rebuilt, kept...).Exits(1, "history was rewritten")
	verify(testkit.Read(at("short")), key...).OK()
	verify(testkit.Read(at("short")), kept...).Exits(1, "cut off")
	// Not even the server's key can change what a node said.
	verify(resign(t, r, whole, strings.NewReplacer(`"state":"succeeded"`, `"state":"failed"`)), key...).Exits(1, "the node signed another outcome")
}

func TestNodesWitnessALogThatWasCut(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 2})
	first, away := r.Nodes[0], r.Nodes[1]
	backup := r.Query("SELECT size FROM receipt_counter")
	witnessed := func(n *rig.Node, p rig.Proposal) string {
		file, last := filepath.Join(n.StateDir, "checkpoint"), r.Receipts(&deployv1.ReceiptFilter{ProposalId: p.ID, Node: n.Name})[0].GetNumber()
		testkit.Eventually(t, n.Name+" has a checkpoint over its outcome", func() bool {
			kept, _ := ledger.ReadKept(file)
			c, _ := kept.Open()
			return c.Size >= last
		})
		return testkit.Read(file)
	}
	p := r.Deploy("shop")
	witnessed(away, p)
	away.Stop()
	own := witnessed(first, p)
	first.Stop()

	// One that the server never signed holds nothing.
	testkit.Files{"checkpoint": strings.Replace(own, "\n"+strings.Split(own, "\n")[2]+"\n", "\n999\n", 1)}.WriteTo(t, first.StateDir)
	first.Start()
	testkit.Equal(t, "receipts of divergence", len(r.Receipts(&deployv1.ReceiptFilter{Kind: "log"})), 0)
	first.Stop()
	testkit.Files{"checkpoint": own}.WriteTo(t, first.StateDir)

	// The counter goes first. Its lock keeps out the receipt of a report that is still on its way.
	r.Exec(fmt.Sprintf(`SET session_replication_role = replica; UPDATE receipt_counter SET size = %[1]s;
		DELETE FROM receipts WHERE number > %[1]s; DELETE FROM checkpoints WHERE size > %[1]s;
		DELETE FROM receipt_hashes WHERE index >= %[2]d`, backup, tlog.StoredHashIndex(0, mustParse(t, backup))))
	first.Start()
	r.Ctl("admin", "status").OK("does not extend the checkpoint kept by node-1 and a server")
	next := r.Prepare("shop", "--var", "word=two")
	r.Approve("reviewer", next).OK()
	testkit.Equal(t, "why it waits", r.AwaitReceipt(next, "proposal.held").GetReason(), "log_diverged")
	testkit.Equal(t, "what ran", ran(first), "v1 one\n")
	testkit.Files{"from-node": testkit.Read(first.StateDir, "checkpoint")}.WriteTo(t, r.Dir)
	r.Ctl("admin", "audit", "verify", "--checkpoint", filepath.Join(r.Dir, "from-node")).Exits(1, "[log_tampered]")

	r.Ctl("reviewer", "recover", "-m", "why not").Exits(4)
	r.Ctl("admin", "recover", "-m", "restored a backup").OK("node-1")
	r.RenewTokens()
	r.Wait(next).Exits(3, "[expired]")
	next = r.Deploy("shop", "--var", "word=two")
	// The other node has the lost history too, and that is no news.
	away.Start()
	r.AwaitStatus("shop", next.Applied("node-2", "succeeded"))
	away.AwaitLog("does not extend the checkpoint that this node had")
	r.Ctl("admin", "audit", "report").OK("LOG IN DOUBT", "restored a backup")
	testkit.Equal(t, "receipts of divergence, node-1's and the server's", len(r.Receipts(&deployv1.ReceiptFilter{Kind: "log.diverged"})), 2)
}

func mustParse(t *testing.T, number string) int64 {
	t.Helper()
	n, err := strconv.ParseInt(number, 10, 64)
	testkit.Must(t, err)
	return n
}
