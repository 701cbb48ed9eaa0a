package admission

import (
	"context"
	"slices"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/store"
)

// refuseIfUnsigned asks for fresh signatures where a node may be given the revision for the first time.
func refuseIfUnsigned(ctx context.Context, q db.Reader, p store.Proposal, cause policy.Cause) error {
	// Before its success a catch-up only undoes, and nodes have accepted what they go back to.
	bringsIt := cause == policy.CatchUp && p.Proposal.SucceededAt != nil
	if !bringsIt && cause != policy.Stage && cause != policy.Retry {
		return nil
	}
	count, err := signaturesAsked(ctx, q, p)
	if cause == policy.Stage {
		count = max(1, count)
	}
	if err != nil || count == 0 {
		return err
	}
	if cause == policy.Retry {
		history, err := store.LoadHistory(ctx, q, p.Proposal)
		if err != nil || !history.Remaining().NeedsSignatures(p.Proposal.Kind) {
			return err
		}
	}
	return needCount(ctx, q, p.Proposal, count)
}

// NeedSignatures refuses unless a dispatched proposal has as many unexpired signatures as its policy and its nodes
// ask for, or that of its exception.
func NeedSignatures(ctx context.Context, q db.Reader, p store.Proposal) error {
	count, err := signaturesAsked(ctx, q, p)
	if err != nil || count == 0 {
		return err
	}
	return needCount(ctx, q, p.Proposal, count)
}

func signaturesAsked(ctx context.Context, q db.Reader, p store.Proposal) (int, error) {
	byPolicy := p.Proposal.Requirement.Signatures
	given, err := q.ListSignatures(ctx, []string{string(p.Proposal.ID)})
	if err != nil || len(given) <= byPolicy {
		return byPolicy, err
	}
	targets, err := store.LoadTargetTrust(ctx, q, p.Project.Org, p.Proposal.Nodes)
	return max(byPolicy, targets.ToRenew(p.Project.Org+"/"+p.Project.OriginalName, len(given))), err
}

func needCount(ctx context.Context, q db.Reader, p db.Proposal, count int) error {
	fresh, err := q.FreshSigners(ctx, p.ID)
	if err != nil || len(fresh) >= count || slices.Contains(fresh, p.Requester) {
		return err
	}
	return fault.New(fault.NeedsSignatures,
		"a node that has not had %s takes it only with fresh signatures, and it has %d of %d", p.ID, len(fresh), count).
		WithHint("An approver runs: deployctl sign %s --key FILE", p.ID)
}
