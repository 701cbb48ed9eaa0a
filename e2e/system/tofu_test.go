//go:build system

package system

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// infra is a project with a tofu task, on any node, whose state is in a database of its own.
type infra struct {
	*rig.Rig
	state string
}

func newInfra(t *testing.T, options rig.Options) infra {
	t.Helper()
	testkit.Need(t, "tofu")
	t.Parallel()
	i := infra{rig.New(t, options), testkit.Database(t)}
	i.Repo.Commit("Add the example", testkit.Files{"infra/deploy.yaml": testkit.Read("../../examples/tofu/deploy.yaml"), "infra/main.tf": testkit.Read("../../examples/tofu/main.tf")})
	i.Project("infra", "--path", "infra", "--any", "--public", "--var", "state="+i.state)
	return i
}

// plan runs a planning job, and returns that and the proposal that comes of it.
func (i infra) plan(flags ...string) (planning, sequel rig.Proposal) {
	i.T.Helper()
	planning = i.Prepare("infra", flags...)
	_, rest, found := strings.Cut(i.Approve("reviewer", planning, "--wait").OK(), "The plan is proposed as ")
	if !found {
		i.T.Fatalf("nothing was proposed:\n%s", i.Ctl("admin", "logs", planning.ID).Stdout)
	}
	proposal, _, _ := strings.Cut(rest, ".")
	return i.Show(planning), i.Show(rig.Proposal{ID: proposal})
}

func (i infra) stored() string {
	return testkit.Query(i.T, i.state, "SELECT coalesce(string_agg(data, ''), '') FROM terraform_remote_state.states")
}

func TestExactlyTheSavedPlanIsAppliedByTheNodeThatMadeIt(t *testing.T) {
	i := newInfra(t, rig.Options{Nodes: 2})
	i.Ctl("author", "prepare", "infra", "--all").Exits(2, "runs on one node")
	planning, p := i.plan("-m", "first")
	node := planning.Rollout.Runs[0].Node
	testkit.Equal(t, "the planning job", planning.Rollout.Runs[0].Detail, "1 would change, 1 left out; saved a plan: 1 to add, 1 output to change")
	testkit.Equal(t, "the sequel", p.State+" on "+strings.Join(p.Nodes, ","), "pending on "+node)
	testkit.Contains(t, i.Reads(p), "by author", "the plan of "+planning.ID+": first", `+ input = "hello"`, "It applies: 1 to add", "add terraform_data.greeting", "tell")
	testkit.Equal(t, "the state has it before the approval", strings.Contains(i.stored(), "hello"), false)
	i.Approve("author", p).Exits(3, "[self_approval]")

	// Neither git nor another plan changes what was approved.
	_, rival := i.plan("--node", node, "--var", "greeting=rival")
	i.Repo.Commit("Move on", testkit.Files{"infra/more.tf": `resource "terraform_data" "unseen" {}`})
	i.Finish(p)
	i.Ctl("author", "logs", p.ID).OK("Apply complete", "the plan is applied")
	testkit.Equal(t, "the state", strings.Contains(i.stored(), "hello") && !strings.Contains(i.stored(), "unseen"), true)
	i.Approve("reviewer", rival, "--wait").Exits(1, "tofu apply: Saved plan is stale")

	i.Repo.Git("revert", "--no-edit", "HEAD")
	i.Approve("reviewer", i.Prepare("infra"), "--wait").OK("The plan has no changes, so nothing is proposed")
	testkit.Equal(t, "open proposals", i.Query("SELECT count(*) FROM proposals WHERE closed_at IS NULL"), "0")
	testkit.Equal(t, "a dry run", i.Deploy("infra", "--check", "--node", node, "--var", "greeting=x").Rollout.Runs[0].Detail, "dry run: 1 would change, 1 left out")

	// The node checks the file, and the words about it, against what it had made.
	_, p = i.plan("--node", node, "--var", "greeting=again")
	var revision struct {
		Plan struct {
			Saved struct{ Digest string } `json:"saved_plan"`
		}
	}
	res, err := i.API("admin").Proposals.GetProposal(t.Context(), &deployv1.GetProposalRequest{Id: p.ID})
	testkit.Must(t, err)
	testkit.Must(t, json.Unmarshal(res.GetProposal().GetRevision(), &revision))
	kept, _ := filepath.Glob(filepath.Join(i.Dir, "*", "work/default/infra.job/tofu/plan-"+strings.TrimPrefix(revision.Plan.Saved.Digest, "sha256:")))
	testkit.Equal(t, "nodes that have the plan of that digest", len(kept), 1)
	record, file := testkit.Read(kept[0]+".json"), testkit.Read(kept[0], "countersign.tfplan")
	testkit.Must(t, os.WriteFile(kept[0]+".json", []byte(strings.Replace(record, "1 to change", "1 to destroy", 1)), 0o600))
	i.Approve("reviewer", p, "--wait").Exits(1, "the approvers were not shown what this node said")
	testkit.Files{filepath.Base(kept[0]) + ".json": record, filepath.Base(kept[0]) + "/countersign.tfplan": file + "x"}.WriteTo(t, filepath.Dir(kept[0]))
	i.Ctl("author", "retry", p.ID, "--wait").Exits(1, "the saved plan's file has changed")
	testkit.Files{"countersign.tfplan": file}.WriteTo(t, kept[0])
	i.Ctl("author", "retry", p.ID, "--wait").OK()
	testkit.Contains(t, i.stored(), "again")

	intent := &deployv1.ReconcileIntent{Project: "infra", SavedPlan: res.GetProposal().GetReview().GetSavedPlan()}
	_, err = i.API("author").Proposals.Prepare(t.Context(), &deployv1.PrepareRequest{Intent: intent})
	testkit.Fails(t, err, "only the gate sets")
	i.Repo.Commit("Drop the backend", testkit.Files{"infra/main.tf": `variable "greeting" {}`})
	i.Approve("reviewer", i.Prepare("infra"), "--wait").Exits(1, "the module has no backend")
}

func TestACanceledTofuTaskWritesItsStateAndReleasesItsLockEvenInTheSandbox(t *testing.T) {
	testkit.Need(t, "bwrap")
	i := newInfra(t, rig.Options{Nodes: 1, AgentEnv: []string{"NODE_AGENT_REQUIRE_SANDBOX=true"}})
	i.Encrypt("infra/word.age", "hunter2-'s-word")
	i.Repo.Commit("Add a slow resource", testkit.Files{"modules/slow/main.tf": `
variable "word" {}
resource "terraform_data" "slow" {
  input = var.word
  provisioner "local-exec" { command = "test -s $TOKEN && test ! -e /etc/shadow && echo now hold''ing && sleep 600" }
}`, "infra/root/main.tf": `
terraform {
  backend "pg" {}
}
variable "word" { sensitive = true }
module "slow" {
  source = "../../modules/slow"
  word   = var.word
}`, "infra/deploy.yaml": `
secrets: {word: {age: word.age}}
tasks:
  - tofu:
      dir: root
      include: [../modules]
      vars: {word: "${{ secrets.word }}"}
      backend: {conn_str: "${{ vars.state }}"}
      destroy: "${{ has(vars.destroy) }}"
      id_token_files: {TOKEN: vault}
      sandbox: true
      network: true`})
	testkit.Files{"policy.yaml": `{approvals: 0, rules: [{name: changes, when: 'phase != "plan"', approvals: 1}]}`}.WriteTo(t, i.Dir)
	i.Project("infra", "--policy", filepath.Join(i.Dir, "policy.yaml"))
	sequel := func(flags ...string) rig.Proposal {
		planning := i.Prepare("infra", flags...)
		_, rest, _ := strings.Cut(i.Wait(planning).OK("The plan is proposed"), "deployctl show ")
		return i.Show(rig.Proposal{ID: strings.TrimSpace(rest)})
	}
	locks := func() string {
		return testkit.Query(t, i.state, "SELECT count(*) FROM pg_locks JOIN pg_database ON oid = database WHERE locktype = 'advisory' AND datname = current_database()")
	}

	p := sequel()
	testkit.Contains(t, i.Reads(p), "input = (sensitive value)", "Approvals 0 of 1")
	i.Approve("reviewer", p).OK()
	i.AwaitOutput(p, "now holding")
	testkit.Equal(t, "locks while it applies", locks(), "1")
	i.Ctl("author", "cancel", p.ID).OK()
	i.Wait(p).Exits(1, "canceled")
	logs := i.Ctl("author", "logs", p.ID).OK("Gracefully shutting down")
	testkit.Equal(t, "the provisioner was interrupted too", strings.Contains(logs, "signal: interrupt"), false)
	testkit.Equal(t, "locks afterwards", locks(), "0")
	testkit.Contains(t, i.stored(), `"status":"tainted"`)
	testkit.Equal(t, "our database has the secret", strings.Contains(i.Dump(), "hunter2"), false)
	var phases []string
	for _, r := range i.Receipts(&deployv1.ReceiptFilter{Kind: "id_token"}) {
		phases = append(phases, r.GetSummary()[strings.LastIndex(r.GetSummary(), " ")+1:])
	}
	testkit.Equal(t, "the phases of its tokens", strings.Join(phases, " "), "plan apply")

	p = sequel("--var", "destroy=yes")
	testkit.Contains(t, i.Reads(p), "DESTROY root with tofu", "destroy module.slow.terraform_data.slow")
	i.Finish(p)
	testkit.Equal(t, "the state has it", strings.Contains(i.stored(), "terraform_data"), false)
}

func TestPromise9APlanShowsNoFormerSecretOnANodeThatNeverHadIt(t *testing.T) {
	const former = "former-hunter2-9f3a"
	i := newInfra(t, rig.Options{Nodes: 1})
	i.Encrypt("infra/db.age", former)
	i.Repo.Commit("Pass a secret", testkit.Files{"infra/main.tf": `
terraform {
  backend "pg" {}
}
variable "pw" { sensitive = true }
resource "terraform_data" "db" { input = var.pw }
resource "terraform_data" "copy" { input = { json = jsonencode({ of = terraform_data.db.output }), text = "a\n${terraform_data.db.output}\n" } }
`, "infra/deploy.yaml": `
secrets: {db: {age: db.age}}
tasks: [{tofu: {vars: {pw: "${{ secrets.db }}"}, backend: {conn_str: "${{ vars.state }}"}}}]`})
	_, p := i.plan()
	i.Approve("reviewer", p, "--wait").OK()

	testkit.Must(t, os.Remove(filepath.Join(i.Nodes[0].StateDir, "work/default/infra/secrets.age")))
	testkit.Must(t, os.Remove(filepath.Join(i.Repo.Dir, "infra/db.age")))
	i.Encrypt("infra/db.age", "another-value-77")
	i.Repo.Commit("Rotate it", nil)
	planning, p := i.plan()
	i.Approve("reviewer", p, "--wait").OK()
	shown := i.Ctl("author", "show", p.ID).OK(`"***" -> (known after apply)`, "terraform_data.copy")
	shown += i.Ctl("author", "logs", planning.ID).OK("2 to change") + i.Ctl("author", "logs", p.ID).OK() + i.Dump()
	testkit.Equal(t, "the former secret is shown", strings.Contains(shown, former), false)
}

func TestATofuTaskRefusesToShowASecretAndIsNotAppliedTwiceByARetry(t *testing.T) {
	i := newInfra(t, rig.Options{Nodes: 1})
	i.Encrypt("infra/key.age", `{"pin": 8675309, "key": "hunter2"}`)
	const module = `
terraform {
  backend "pg" {}
}
variable "size" {}
resource "terraform_data" "sized" { input = var.size }
resource "terraform_data" "keyed" { triggers_replace = var.key }
`
	ready := filepath.Join(i.Dir, "ready")
	i.Repo.Commit("Pass a secret", testkit.Files{"infra/main.tf": module + `variable "key" {}`, "infra/env/prod.tfvars": `size = "from the file"`, "infra/deploy.yaml": `
secrets: {key: {age: key.age}}
tasks:
  - tofu:
      vars: {key: "${{ secrets.key }}", size: from the task}
      var_files: [env/prod.tfvars]
      backend: {conn_str: "${{ vars.state }}"}
  - command: {run: [test, -e, ` + ready + `]}`})
	planning := i.Prepare("infra")
	i.Approve("reviewer", planning, "--wait").Exits(1, "the variable key contains a secret")
	testkit.Equal(t, "the log has a part of it", strings.Contains(i.Ctl("author", "logs", planning.ID).OK(), "8675309"), false)

	i.Repo.Commit("Declare it", testkit.Files{"infra/main.tf": module + `variable "key" { sensitive = true }`})
	planning, p := i.plan()
	i.Ctl("author", "logs", planning.ID).OK("Plan: 2 to add")
	i.Approve("reviewer", p, "--wait").Exits(1, "task command:test")
	testkit.Contains(t, i.stored(), "from the file")
	testkit.Must(t, os.WriteFile(ready, nil, 0o600))
	i.Ctl("author", "retry", p.ID, "--wait").OK()
	testkit.Equal(t, "applies", strings.Count(i.Ctl("author", "logs", p.ID).OK(), "Apply complete"), 1)
}
