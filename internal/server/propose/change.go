package propose

import (
	"errors"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// Change returns what the policy sees of a prepared revision. It never reads the review, which is for people.
func (r Request) Change(prepared *deployv1.ReconcileRevision) (policy.Change, error) {
	rev, err := revision.Decode(prepared.GetCanonical(), digest.Digest(prepared.GetDigest()))
	if err != nil {
		return policy.Change{}, err
	}
	if rev.Kind.IsOperation() {
		return r.operation(rev, prepared)
	}
	intent, since := prepared.GetIntent(), prepared.GetDifference()
	if since == nil {
		return policy.Change{}, errors.New("the reconciler did not say how the revision differs from what runs now")
	}
	// A var or a version can name another artifact, and what is current may never have succeeded.
	sameRelease := intent.GetReuse() != "" && !since.GetFirst() && len(since.GetPaths()) == 0 &&
		!since.GetNewImage() && !since.GetNewBuild()
	deploys := rev.Kind != revision.Stop
	change := policy.Change{
		Kind: string(rev.Kind), Phase: string(rev.Phase(rev.Kind.Action())), Nodes: int(rev.Targets.Count),
		AnyNode: deploys && rev.Placement.Any, FreshData: rev.FreshData,
		NewRelease: deploys && !intent.GetRollback() && !sameRelease,
		Paths:      since.GetPaths(), ComposeWarnings: since.GetComposeWarnings(),
		Authors: since.GetAuthors(), AuthorsUnread: since.GetAuthorsUnread(),
		Promoted: r.Promoted, Idle: r.Idle, Ticket: r.Ticket, Accounts: r.Accounts,
	}
	if committed := since.GetCommitted(); committed != nil {
		change.Committed = committed.AsTime()
	}
	return change, nil
}

func (r Request) operation(rev revision.Revision, prepared *deployv1.ReconcileRevision) (policy.Change, error) {
	o := wire.ReadOperation(prepared.GetOperation())
	if o == nil {
		return policy.Change{}, errors.New("the reconciler did not say what the operation asks of the gate")
	}
	o.Due = r.Due.UTC()
	return policy.Change{
		Kind: string(rev.Kind), Phase: string(rev.Kind), Nodes: int(rev.Targets.Count), Ticket: r.Ticket, Operation: o,
	}, nil
}
