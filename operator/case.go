package operator

import (
	"context"
	"slices"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/operator/internal/people"
	"github.com/countersign-deploy/countersign/store"
)

// judge returns the policy's verdict on a proposal.
func judge(ctx context.Context, q db.Reader, p store.Proposal) (policy.Verdict, error) {
	c, err := caseOf(ctx, q, p)
	if err != nil {
		return policy.Verdict{}, err
	}
	return policy.Judge(c), nil
}

// judgeLocked is judge for a transaction, which must not keep its locks while a costly rule is weighed.
func judgeLocked(ctx context.Context, tx *store.Tx, p store.Proposal) (policy.Verdict, error) {
	c, err := caseOf(ctx, tx.Queries, p)
	if err != nil {
		return policy.Verdict{}, err
	}
	return judgeCase(ctx, tx, c)
}

func judgeCase(ctx context.Context, tx *store.Tx, c policy.Case) (policy.Verdict, error) {
	if rules := c.Unweighed(); !rules.IsEmpty() {
		var err error
		if c.Required, err = store.Compute(ctx, tx, rules.Key(), rules.Weigh); err != nil {
			return policy.Verdict{}, err
		}
	}
	return policy.Judge(c), nil
}

// caseOf gathers all that the gate weighs about a proposal.
func caseOf(ctx context.Context, q db.Reader, p store.Proposal) (policy.Case, error) {
	nodes, err := loadTrustIfOpen(ctx, q, p)
	if err != nil {
		return policy.Case{}, err
	}
	return caseWith(ctx, q, p, nodes)
}

// caseWith is caseOf for whoever has already loaded what the nodes trust.
func caseWith(ctx context.Context, q db.Reader, p store.Proposal, nodes nodeTrust) (policy.Case, error) {
	row, org := p.Proposal, p.Project.Org
	c := policy.Case{
		Requester: row.Requester, Opened: row.CreatedAt, Digest: row.Digest, Change: row.Change,
		Required: row.Requirement,
	}
	votes, err := q.ListVotes(ctx, row.ID)
	if err != nil {
		return c, err
	}
	c.VotedWith = map[id.User]policy.Makers{}
	for _, vote := range votes {
		c.Votes = append(c.Votes, policy.Vote{Approver: vote.Approver, Digest: vote.Digest})
		c.VotedWith[vote.Approver] = vote.Makers
	}
	if c.Signers, err = q.FreshSigners(ctx, row.ID); err != nil {
		return c, err
	}
	// This holds a proposal at the gate that would be dispatched only to be refused.
	c.Signers, c.NodesRefuse = slices.DeleteFunc(c.Signers, nodes.discounts), nodes.forecast.Holds
	if c.Policy, err = store.PolicyFor(ctx, q, p); err != nil {
		return c, err
	}
	if c.Approvers, err = q.UsersWithRole(ctx, org, p.Project.Name, policy.Approver); err != nil {
		return c, err
	}
	if c.Groups, err = people.Groups(ctx, q, org, append(c.Policy.GroupNames(), text.Keys(c.Required.Groups)...)); err != nil {
		return c, err
	}
	if o := row.Change.Operation; o != nil && o.Due.IsZero() {
		onCall, err := q.UsersWithRole(ctx, org, p.Project.Name, policy.OnCallRole)
		if err != nil {
			return c, err
		}
		c.OffCall = !slices.Contains(onCall, row.Requester)
	}
	if err := people.AddToCase(ctx, q, &c); err != nil || row.Exception == "" {
		return c, err
	}
	grantees, err := q.UsersWithRole(ctx, org, p.Project.Name, policy.Role(row.Exception))
	if slices.Contains(grantees, row.Requester) {
		c.Exception = row.Exception
	}
	return c, err
}
