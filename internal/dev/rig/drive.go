package rig

import (
	"context"
	"encoding/json"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// Result is how a command ended.
type Result struct {
	t              testing.TB
	command        string
	Stdout, Stderr string
	Code           int
}

// Exits fails the test unless the command had this exit code, and printed each of the parts.
func (r Result) Exits(code int, parts ...string) Result {
	r.t.Helper()
	if r.Code != code {
		r.t.Fatalf("%s: exit code %d, want %d\n%s%s", r.command, r.Code, code, r.Stdout[max(0, len(r.Stdout)-20000):], r.Stderr)
	}
	testkit.Contains(r.t, r.Stdout+r.Stderr, parts...)
	return r
}

// OK is Exits(0), and returns standard output.
func (r Result) OK(parts ...string) string {
	r.t.Helper()
	return r.Exits(0, parts...).Stdout
}

// Run runs a command to its end. It may be one of ours: Deployctl, Deployd or NodeAgent.
func Run(t testing.TB, env []string, stdin string, argv ...string) Result {
	t.Helper()
	return runAt(t, time.Now, env, stdin, argv)
}

func runAt(t testing.TB, now func() time.Time, env []string, stdin string, argv []string) Result {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), testkit.Patience)
	defer cancel()
	env = append(Env(), env...)
	var stdout, stderr strings.Builder
	result := Result{t: t, command: strings.Join(argv, " ")}
	if run := inProcess[argv[0]]; run != nil {
		proc := newProcess(t, now, env, argv[1:])
		proc.Stdin, proc.Stdout, proc.Stderr = strings.NewReader(stdin), &stdout, &stderr
		result.Code = run(ctx, proc)
	} else {
		cmd := exec.CommandContext(ctx, executable(t, argv[0]), argv[1:]...)
		cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = env, strings.NewReader(stdin), &stdout, &stderr
		if err := cmd.Run(); cmd.ProcessState == nil {
			stderr.WriteString(err.Error())
		}
		result.Code = cmd.ProcessState.ExitCode()
	}
	result.Stdout, result.Stderr = stdout.String(), stderr.String()
	return result
}

// Run runs a command with the rig's config.
func (r *Rig) Run(stdin string, argv ...string) Result {
	r.T.Helper()
	return Run(r.T, []string{"DEPLOY_CONFIG=" + r.ConfigFile()}, stdin, argv...)
}

// Ctl runs deployctl as a user, against r.Server.
func (r *Rig) Ctl(user string, args ...string) Result {
	r.T.Helper()
	return r.Run("", r.ctlArgv(user, args)...)
}

// CtlAt is Ctl with a clock of its own, so deployctl must run in process.
func (r *Rig) CtlAt(now func() time.Time, user string, args ...string) Result {
	r.T.Helper()
	testkit.Equal(r.T, "deployctl runs in process", inProcess[Deployctl] != nil, true)
	return runAt(r.T, now, []string{"DEPLOY_CONFIG=" + r.ConfigFile()}, "", r.ctlArgv(user, args))
}

func (r *Rig) ctlArgv(user string, args []string) []string {
	return append([]string{Deployctl, "--context", user, "--server", r.Server.URL}, args...)
}

// Proposal is what tests need of deployctl's JSON.
type Proposal struct {
	ID, Digest, Commit, State, Reason string
	Version, Detail                   string
	Nodes, Approvers                  []string
	Rollout                           Rollout
}

// Rollout is a proposal's.
type Rollout struct {
	State, Detail string
	Fence         struct{ Term, Generation int64 }
	Runs          []struct{ ID, Node, Action, State, Detail string }
	Rollback      *Rollout
}

// Runs words the proposal's runs: "node-1 apply succeeded, node-2 stop skipped".
func (p Proposal) Runs() string { return p.Rollout.String() }

func (r Rollout) String() string {
	var runs []string
	for _, run := range r.Runs {
		runs = append(runs, run.Node+" "+run.Action+" "+run.State)
	}
	return strings.Join(runs, ", ")
}

// Proposal runs a deployctl command that prints a proposal.
func (r *Rig) Proposal(user string, args ...string) Proposal {
	r.T.Helper()
	var p Proposal
	testkit.Must(r.T, json.Unmarshal([]byte(r.Ctl(user, append(args, "-o", "json")...).OK()), &p))
	return p
}

// Project creates a project on the rig's repository, or changes it.
func (r *Rig) Project(name string, flags ...string) {
	r.T.Helper()
	r.Ctl("admin", append([]string{"project", "set", name, "--repo", r.Repo.Dir}, flags...)...).OK()
}

// Prepare opens a proposal as author.
func (r *Rig) Prepare(project string, flags ...string) Proposal {
	r.T.Helper()
	return r.Proposal("author", append([]string{"prepare", project}, flags...)...)
}

// Show returns a proposal as it now is.
func (r *Rig) Show(p Proposal) Proposal {
	r.T.Helper()
	return r.Proposal("admin", "show", p.ID)
}

// Reads returns a proposal as its approver sees it, with each run of white space as one space.
func (r *Rig) Reads(p Proposal) string {
	r.T.Helper()
	return strings.Join(strings.Fields(r.Ctl("reviewer", "show", p.ID).OK()), " ")
}

// Encrypt writes a secret for the default pool into the repository's work tree.
func (r *Rig) Encrypt(file, value string) {
	r.T.Helper()
	r.Run(value, Deployctl, "secret", "encrypt", filepath.Join(r.Repo.Dir, file), "--pool", "default").OK()
}

// EncryptFor is Encrypt, to one project's own key.
func (r *Rig) EncryptFor(project, file, value string) {
	r.T.Helper()
	r.Run(value, Deployctl, "secret", "encrypt", filepath.Join(r.Repo.Dir, file), "--project", project).OK()
}

// Approve votes as a user.
func (r *Rig) Approve(user string, p Proposal, flags ...string) Result {
	r.T.Helper()
	return r.Ctl(user, append([]string{"approve", p.ID, "--digest", p.Digest}, flags...)...)
}

// Launch returns once a proposal has been approved and dispatched, and its first wave is open.
func (r *Rig) Launch(project string, flags ...string) Proposal {
	r.T.Helper()
	p := r.Prepare(project, flags...)
	r.Approve("reviewer", p).OK()
	r.AwaitReceipt(p, "rollout.wave")
	return p
}

// Applied returns the row of a node in a status, as AwaitStatus reads it, if the node is to run the proposal and has it installed.
func (p Proposal) Applied(node, runAndState string) string {
	return strings.Join([]string{node, "apply", p.Commit[:10], p.Commit[:10], p.ID, runAndState}, " ")
}

// AwaitStatus waits until a project's status has all the parts, with each run of white space as one space.
func (r *Rig) AwaitStatus(project string, parts ...string) {
	r.T.Helper()
	var status string
	defer func() {
		if r.T.Failed() {
			r.T.Log(status)
		}
	}()
	testkit.Eventually(r.T, "the status says "+strings.Join(parts, " and "), func() bool {
		status = strings.Join(strings.Fields(r.Ctl("admin", "status", project).OK()), " ")
		return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(status, part) })
	})
}

// Wait waits for a proposal to end.
func (r *Rig) Wait(p Proposal) Result {
	r.T.Helper()
	return r.Ctl("admin", "wait", p.ID)
}

// Finish approves a proposal as reviewer, and returns it once its rollout has succeeded.
func (r *Rig) Finish(p Proposal) Proposal {
	r.T.Helper()
	if result := r.Approve("reviewer", p, "--wait"); result.Code != 0 {
		r.T.Fatalf("%s did not succeed:\n%s%s%s", p.ID, result.Stdout, result.Stderr, r.Ctl("admin", "logs", p.ID).Stdout)
	}
	return r.Show(p)
}

// Deploy prepares and finishes a proposal.
func (r *Rig) Deploy(project string, flags ...string) Proposal {
	r.T.Helper()
	return r.Finish(r.Prepare(project, flags...))
}

// Receipts returns the receipts that match, oldest first.
func (r *Rig) Receipts(filter *deployv1.ReceiptFilter) []*deployv1.Receipt {
	r.T.Helper()
	res, err := r.API("admin").Audit.ListReceipts(r.T.Context(), &deployv1.ListReceiptsRequest{Filter: filter, PageSize: 1000})
	testkit.Must(r.T, err)
	return res.GetReceipts()
}

// Story returns the kinds of a proposal's receipts, in order, joined by spaces.
func (r *Rig) Story(p Proposal) string {
	r.T.Helper()
	var kinds []string
	for _, receipt := range r.Receipts(&deployv1.ReceiptFilter{ProposalId: p.ID}) {
		kinds = append(kinds, receipt.GetKind())
	}
	return strings.Join(kinds, " ")
}

// AwaitReceipt waits for the proposal's first receipt of a kind.
func (r *Rig) AwaitReceipt(p Proposal, kind string) *deployv1.Receipt {
	r.T.Helper()
	ctx, cancel := context.WithTimeout(r.T.Context(), testkit.Patience)
	defer cancel()
	stream, err := r.API("admin").Audit.Watch(ctx, &deployv1.WatchRequest{Filter: &deployv1.ReceiptFilter{ProposalId: p.ID, Kind: kind}})
	if err == nil && stream.Receive() {
		return stream.Msg().GetReceipt()
	}
	r.T.Fatalf("no %s receipt (%v); the story is: %s", kind, err, r.Story(p))
	return nil
}

// AwaitOutput waits until a task of the proposal has printed the text.
func (r *Rig) AwaitOutput(p Proposal, text string) {
	r.T.Helper()
	ctx, cancel := context.WithTimeout(r.T.Context(), testkit.Patience)
	defer cancel()
	stream, err := r.API("admin").Proposals.StreamLogs(ctx, &deployv1.StreamLogsRequest{Id: p.ID, Follow: true})
	testkit.Must(r.T, err)
	var output strings.Builder
	for stream.Receive() {
		if output.Write(stream.Msg().GetData()); strings.Contains(output.String(), text) {
			return
		}
	}
	r.T.Fatalf("no task printed %q (%v):\n%s\nthe story is: %s", text, stream.Err(), &output, r.Story(p))
}
