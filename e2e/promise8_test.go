package e2e

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/countersign-deploy/countersign/e2e/internal/rig"
	"github.com/countersign-deploy/countersign/internal/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func TestPromise8ReceiptsCannotBeRewrittenUnnoticed(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	p := r.Deploy("shop")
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
		{fmt.Sprintf("DELETE FROM receipts WHERE number = %d", vote), fmt.Sprintf("receipt %d was deleted", vote)},
		{fmt.Sprintf("INSERT INTO receipts SELECT 999, body, time, kind, actor, org, project, node, proposal_id, run_id, pool FROM receipts WHERE number = %d", vote), "receipt 999 was added"},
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
