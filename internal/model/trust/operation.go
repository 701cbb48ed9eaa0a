package trust

import (
	"time"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/signed"
)

// Installed is the revision in a node's folder for the app, with the signatures that it came with.
type Installed struct {
	Revision   revision.Revision
	Digest     digest.Digest
	Signatures []signed.Statement
}

// checkOperation judges a runbook or a restart by the installed revision, since nobody need have signed the request.
// One that passes on that alone is not remembered, so a schedule adds nothing to what the node keeps.
func (f *File) checkOperation(was Accepted, req Request, now time.Time) (needsSignatures bool, err error) {
	op, installed := req.Revision.Operation, req.Installed
	subject, permission := req.Revision.Subject(installed.Digest), Restart
	if req.Action == revision.ActionRunbook {
		permission = Runbooks
	}
	if err := f.Allows(subject.Project, permission); err != nil {
		return false, err
	}
	if op == nil || req.Action != req.Revision.Kind.Action() || installed.Digest == "" || installed.Digest != req.Target.Installed {
		return false, fault.New(fault.Untrusted, "the %s is not for the revision that this node has installed", req.Action)
	}
	if installed.Digest != was.Latest && installed.Digest != was.Running && installed.Digest != was.Back &&
		!f.EverSigned(subject, installed.Signatures, now) {
		return false, fault.New(fault.Untrusted, "the installed revision %s is not signed, so no %s runs from it", installed.Digest.Short(), req.Action).
			WithHint("Deploy a signed revision first.")
	}
	if req.Action == revision.ActionRestart {
		return false, nil
	}
	book, err := installed.Revision.Plan.Runbook(op.Runbook)
	if err != nil {
		return false, err
	}
	_, err = book.Values(op.Inputs)
	return book.NeedsApproval, err
}
