package trust

import (
	"testing"
	"time"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/expr"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/revision"
)

func TestOperationsRestOnTheSignedInstalledRevision(t *testing.T) {
	allowing := func(what string) *File {
		f, err := parse("allowed_signers: a <a>\nprojects: [{match: '*', threshold: 1, allow: [" + what + "]}]")
		testkit.Must(t, err)
		return f
	}
	f, deploy := allowing("runbooks, restart"), request(revision.Apply, 0, "", "a")
	deploy.Revision.Plan.Runbooks = map[string]plan.Runbook{
		"backup":  {Inputs: map[string]plan.RunbookInput{"table": {Type: expr.String, Pattern: "[a-z]+", Default: new("all")}}},
		"restore": {NeedsApproval: true},
	}
	deployed, err := f.Verify(Accepted{}, deploy, now)
	testkit.Must(t, err)
	operation := func(kind revision.Kind, op revision.Operation, signers ...string) Request {
		req := request(kind, 1, op.Runbook, signers...)
		req.Revision.Operation, req.Target.Installed, req.Run = &op, deploy.Digest, "r-1"
		req.Installed = Installed{Revision: deploy.Revision, Digest: deploy.Digest}
		return req
	}
	refused := func(f *File, was Accepted, req Request, want string) {
		t.Helper()
		_, err := f.Verify(was, req, now)
		testkit.Fails(t, err, want)
	}
	backup, restart := operation(revision.Runbook, revision.Operation{Runbook: "backup"}), operation(revision.Restart, revision.Operation{})

	for _, req := range []Request{backup, restart} {
		after, err := f.Verify(deployed, req, now.Add(1000*time.Hour))
		testkit.Must(t, err)
		testkit.Equal(t, "jobs that are remembered", len(after.Jobs), 0)
		refused(f, Accepted{}, req, "is not signed")
		req.Installed.Signatures = deploy.Signatures
		_, err = f.Verify(Accepted{}, req, now.Add(1000*time.Hour))
		testkit.Must(t, err)
		req.Target.Installed = req.Digest
		refused(f, deployed, req, "not for the revision that this node has installed")
	}
	refused(allowing("restart"), deployed, backup, "does not allow runbooks")
	refused(allowing("runbooks"), deployed, restart, "does not allow restart")
	refused(f, deployed, operation(revision.Runbook, revision.Operation{Runbook: "backup", Inputs: map[string]string{"table": "a b"}}), "does not match")

	// What the unsigned revision says of runbooks counts for nothing.
	for name, want := range map[string]string{"shell": `no runbook "shell"`, "restore": "asks for 1 signature"} {
		req := operation(revision.Runbook, revision.Operation{Runbook: name})
		req.Revision.Plan.Runbooks = map[string]plan.Runbook{name: {}}
		refused(f, deployed, req, want)
	}

	restore := operation(revision.Runbook, revision.Operation{Runbook: "restore"}, "a")
	ran, err := f.Verify(deployed, restore, now)
	testkit.Must(t, err)
	_, err = f.Verify(ran, restore, now) // the same run goes on after the agent's restart
	testkit.Must(t, err)
	restore.Run = "r-2"
	refused(f, ran, restore, "this runbook has already run here, as r-1")
	later, err := f.Verify(ran, request(revision.Apply, 1, "", "a"), now)
	testkit.Must(t, err)
	later.Running = deploy.Digest
	refused(f, later, restore, "older than one that this node has accepted")
}
