package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const withRunbooks = `
vars: {disk: volume-seven}
rollout: {batch: 1, max_offline: 0, pause_after_canary: PAUSES}
tasks:
  - command: {run: 'cp version live; test ! -e DIR/hold || { echo holding; read _ < DIR/latch; }'}
runbooks:
  backup:
    description: Dumps a table
    inputs:
      table: {choices: [all, orders], default: all}
    tasks: [{command: {run: 'echo "dumped ${{ inputs.table }} of $(cat version)"'}}]
  sweep:
    nodes: all
    tasks: [{command: {run: 'echo ${{ node.name }} >> DIR/swept; echo "no room on ${{ vars.disk }}"; false'}}]
  slow:
    tasks: [{command: {run: 'echo holding; read _ < DIR/latch; echo released'}}]
  purge:
    needs_approval: true
    inputs:
      user: {pattern: '[a-z]+'}
    tasks: [{command: {run: 'echo "purged ${{ inputs.user }}"'}}]
`

// onCall is the shop with runbooks on two nodes, and the users pager and pager2, who have only the on_call role.
type onCall struct {
	*rig.Rig
	deployed rig.Proposal
	latch    *os.File
}

func newOnCall(t *testing.T) onCall {
	t.Helper()
	r := onCall{Rig: scenario.Shop(t, rig.Options{Nodes: 2})}
	path := filepath.Join(r.Dir, "latch")
	testkit.Must(t, syscall.Mkfifo(path, 0o600))
	var err error
	r.latch, err = os.OpenFile(path, os.O_RDWR, 0)
	testkit.Must(t, err)
	t.Cleanup(func() { _ = r.latch.Close() })
	for _, user := range []string{"pager", "pager2"} {
		r.AddUser(user, &deployv1.Grant{Role: deployv1.Role_ROLE_ON_CALL})
	}
	r.commit("v1", "false")
	r.deployed = r.Deploy("shop")
	return r
}

func (r onCall) commit(version, pauses string) {
	app := strings.NewReplacer("DIR", r.Dir, "PAUSES", pauses).Replace(withRunbooks)
	r.Repo.Commit("Release "+version, testkit.Files{"shop/deploy.yaml": app, "shop/version": version})
}

func (r onCall) release() {
	_, err := r.latch.WriteString("\n")
	testkit.Must(r.T, err)
}

func (r onCall) run(args ...string) rig.Proposal {
	r.T.Helper()
	return r.Proposal("pager", append([]string{"run", "shop"}, args...)...)
}

// held returns why a proposal waits, once it does.
func (r onCall) held(p rig.Proposal) string {
	r.T.Helper()
	return r.AwaitReceipt(p, "proposal.held").GetSummary()
}

func TestSomeoneOnCallRunsARunbookWithNoApprovalAndNoGit(t *testing.T) {
	r := newOnCall(t)
	r.commit("v2", "false")
	rival := r.Prepare("shop")
	purge := r.run("purge", "--input", "user=mallory")
	testkit.Contains(t, r.Reads(purge), "runbook purge in shop", `echo "purged mallory"`, "0 of 1")
	r.Ctl("reviewer", "sign", purge.ID, "--key", r.Key("reviewer"), "--show").OK(`echo "purged mallory"`, r.deployed.Digest)
	r.Approve("reviewer", purge, "--wait").OK("node-1 | purged mallory")

	scenario.SetPolicy(r.Rig, "shop", `{signatures: 1, require_ticket: true}`)
	thaw := scenario.Freeze(r.Rig, "shop")
	r.Ctl("admin", "node", "cordon", "node-1").OK()
	testkit.Must(t, os.Rename(r.Repo.Dir, r.Repo.Dir+".gone"))
	status := r.Query("SELECT string_agg(run_id, ' ' ORDER BY node_id) || (SELECT base_proposal_id FROM projects) FROM desired_state")

	r.Ctl("author", "run", "shop").OK("backup: Dumps a table", "one of node-1, node-2", "by default all", "user: ", "required")
	r.Run("", rig.Deployctl, "__complete", "run", "shop", "b").OK("backup\tDumps a table")
	r.Run("", rig.Deployctl, "__complete", "run", "shop", "backup", "--input", "").OK("table=orders")
	r.Ctl("author", "run", "shop", "backup").Exits(4, "author lacks the on_call role")
	r.Ctl("admin", "restart", "shop").Exits(4, "admin lacks the on_call role")
	r.Ctl("pager", "run", "shop", "bakup").Exits(2, `did you mean "backup"`)
	r.Ctl("pager", "run", "shop", "backup", "--input", "table=users").Exits(2, "table")
	r.Ctl("pager", "run", "shop", "backup", "--node", "node-9").Exits(2, "but on node-1, node-2")
	r.Ctl("pager", "restart", "shop").Exits(2, "nothing to restart")
	r.Ctl("pager", "restart", "shop", "--service", "").Exits(2, "--service is empty")
	r.Ctl("pager", "run", "shop", "backup", "--wait").OK("node-2 | dumped all of v1", "Done: runbook backup in shop")
	backup := r.run("backup", "--node", "node-1", "--input", "table=orders", "-m", "before the sale", "--wait")
	testkit.Equal(t, "runs on a cordoned node", backup.Runs(), "node-1 runbook succeeded")
	r.Ctl("author", "audit", "explain", backup.ID).OK("runbook backup in shop", "table = orders", "before the sale",
		"for pager, on call, from what was approved with "+r.deployed.ID, "signed by the node")
	for _, receipt := range r.Receipts(&deployv1.ReceiptFilter{ProposalId: backup.ID}) {
		testkit.Equal(t, "the operation of "+receipt.GetKind(), receipt.GetOperation(), "runbook backup")
	}

	scenario.VisitAs(t, r.Rig, "pager").Get("/proposals/"+backup.ID).Is(t, 200, "asked to run the runbook backup from", "table = orders", r.deployed.ID)

	chat := scenario.NewReceiver(t)
	r.Ctl("admin", "webhook", "allow", "127.0.0.1").OK()
	scenario.CreateWebhook(t, r.Rig, chat.URL, "chat", "--format", "slack", "--kind", "run.failed").OK()
	sweep := r.run("sweep")
	r.Wait(sweep).Exits(1, "failed on node-1; skipped on node-2")
	testkit.Equal(t, "nodes that ran the failing runbook", testkit.Read(r.Dir, "swept"), "node-1\n")
	posts, _ := chat.Await(t, "no room on")
	testkit.Equal(t, "a chat is told a var of the installed revision", strings.Contains(strings.Join(posts, ""), "volume-seven"), false)
	r.Ctl("pager", "retry", sweep.ID).Exits(3, "deployctl run shop sweep")

	scenario.SetPolicy(r.Rig, "shop", `freezes: [{name: audit, from: "2000-01-01 00:00", until: "2100-01-01 00:00", zone: UTC, operations: true}]`)
	r.Ctl("pager", "run", "shop", "backup").Exits(3, `the freeze "audit" is on`, "holds the runbook backup")
	thaw()

	testkit.Equal(t, "desired state and base", r.Query("SELECT string_agg(run_id, ' ' ORDER BY node_id) || (SELECT base_proposal_id FROM projects) FROM desired_state"), status)
	testkit.Equal(t, "a deploy that was prepared before", r.Show(rival).State, "pending")
	r.Ctl("author", "history", "shop").OK("runbook backup", "its deploy")
	var report struct {
		Changes, Operations []struct{ Exceptions []string }
		Figures             struct{ Deploys int }
	}
	testkit.Must(t, json.Unmarshal([]byte(r.Ctl("admin", "audit", "report", "-o", "json").OK()), &report))
	testkit.Equal(t, "changes, operations and deploys", [3]int{len(report.Changes), len(report.Operations), report.Figures.Deploys}, [3]int{2, 3, 1})
	r.Ctl("admin", "audit", "report").OK("Runbooks and restarts", "table=orders")
	testkit.Equal(t, "audit.changes", r.Query("SELECT string_agg(kind, ' ' ORDER BY dispatched_at) FROM audit.changes"), "apply runbook")
	testkit.Equal(t, "audit.operations", r.Query("SELECT concat_ws(' ', requester, runbook, inputs ->> 'table', sources -> 0 ->> 'proposal_id', outcome) "+
		"FROM audit.operations WHERE proposal = '"+backup.ID+"'"), "pager backup orders "+r.deployed.ID+" succeeded")
	r.Ctl("admin", "audit", "verify").OK()

	// A report is only a node's word: it gets nothing for naming a revision that it was never given.
	r.Exec("UPDATE runs SET started_at = NULL, state = 'skipped' WHERE action = 'apply' AND node_id = (SELECT id FROM nodes WHERE name = 'node-1')")
	r.Ctl("pager", "run", "shop", "backup", "--node", "node-1").Exits(2, "but on node-2")
}

func TestRunbooksAndDeploysTakeTurns(t *testing.T) {
	r := newOnCall(t)

	// A deploy, a train and a second runbook each wait for a runbook.
	slow := r.run("slow")
	r.AwaitOutput(slow, "holding")
	second, dropped := r.run("backup"), r.run("backup")
	testkit.Contains(t, r.held(second), "the runbook slow ("+slow.ID+") is running; deployctl cancel "+slow.ID)
	r.Ctl("pager2", "cancel", dropped.ID).OK("had not started")
	r.release()
	r.Wait(slow).OK("released")
	r.Wait(second).OK("dumped all of v1")

	slow = r.run("slow")
	r.AwaitOutput(slow, "holding")
	purge := r.run("purge", "--input", "user=mallory")
	r.commit("v2", "true")
	testkit.Files{"hold": ""}.WriteTo(t, r.Dir)
	deploy := r.Prepare("shop")
	r.Approve("reviewer", deploy).OK()
	testkit.Contains(t, r.held(deploy), "deployctl cancel "+slow.ID)
	r.Ctl("pager2", "cancel", slow.ID).OK()
	r.Wait(slow).Exits(1, "was canceled")

	// A runbook waits for a deploy, and does not run from a revision that it was not asked of.
	r.AwaitOutput(deploy, "holding")
	r.Wait(purge).Exits(3, "stale")
	waiting := r.run("backup", "--node", "node-2")
	testkit.Contains(t, r.held(waiting), "the rollout of "+deploy.ID+" has not ended")
	testkit.Must(t, os.Remove(filepath.Join(r.Dir, "hold")))
	r.release()

	// It may use the deploy's pause, on nodes that differ. The deploy then passes the fence that the runbook has raised.
	r.AwaitReceipt(deploy, "rollout.paused")
	r.Wait(waiting).OK("node-2 | dumped all of v1")
	r.Ctl("pager", "run", "shop", "backup", "--node", "node-1", "--wait").OK("node-1 | dumped all of v2")
	slow = r.run("slow")
	r.AwaitOutput(slow, "holding")
	r.Ctl("author", "resume", deploy.ID).Exits(3, "deployctl cancel "+slow.ID)
	r.release()
	r.Wait(slow).OK("node-2 | released")
	purge = r.run("purge", "--input", "user=mallory", "--node", "node-2")
	r.Ctl("author", "resume", deploy.ID, "--wait").OK("succeeded on 2 nodes")
	r.Approve("reviewer", purge, "--wait").Exits(3, "no longer installed on node-2")
	r.Ctl("author", "prepare", "--again", purge.ID).Exits(4, "lacks the on_call role")
	r.Ctl("pager", "prepare", "--again", purge.ID).OK("runbook purge in shop", "user = mallory", deploy.ID)

	// A paused deploy that fails meanwhile is rolled back only once the runbook has ended.
	r.commit("v2.1", "true")
	deploy = r.Launch("shop")
	r.AwaitReceipt(deploy, "rollout.paused")
	slow = r.run("slow", "--node", "node-1")
	r.AwaitOutput(slow, "holding")
	r.Ctl("admin", "node", "cordon", "node-2").OK()
	second = r.run("backup")
	r.held(second)
	r.Ctl("pager", "withdraw", second.ID).OK()
	r.release()
	r.Wait(slow).OK("released")
	r.Wait(deploy).Exits(1, "rolled back on 1 node")
	testkit.Equal(t, "the rollback came later", r.AwaitReceipt(deploy, "rollout.started").GetNumber() > r.AwaitReceipt(slow, "rollout.succeeded").GetNumber(), true)
	r.Ctl("admin", "node", "uncordon", "node-2").OK()

	slow = r.run("slow")
	r.AwaitOutput(slow, "holding")
	offCall := r.run("backup")
	r.held(offCall)
	r.Ctl("admin", "grant", "remove", "pager", "on_call").OK()
	testkit.Equal(t, "why it no longer passes", r.Show(offCall).Detail, "pager no longer has the on_call role")
	r.commit("v3", "false")
	train := r.LaunchTrain("shop")
	testkit.Eventually(t, "the train says what it waits for", func() bool {
		return strings.Contains(r.Ctl("author", "show", train.GetId()).OK(), "deployctl cancel "+slow.ID)
	})
	r.release()
	r.Wait(slow).OK("released")
	r.AwaitTrain(train, "succeeded")
	r.Ctl("admin", "audit", "verify").OK()
}
