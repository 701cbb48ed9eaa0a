package operator

import (
	"context"
	"slices"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/countersign-deploy/countersign/internal/db"
	"github.com/countersign-deploy/countersign/internal/enum"
	"github.com/countersign-deploy/countersign/internal/fault"
	"github.com/countersign-deploy/countersign/internal/id"
	"github.com/countersign-deploy/countersign/internal/ledger"
	"github.com/countersign-deploy/countersign/internal/policy"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// extent is how much of a proposal to load.
type extent bool

const (
	brief extent = false
	whole extent = true
)

func (a api) GetProposal(ctx context.Context, req *deployv1.GetProposalRequest) (*deployv1.GetProposalResponse, error) {
	p, err := callerOf(ctx).findProposal(ctx, a.store.Read(), req.GetId())
	if err != nil {
		return nil, err
	}
	much := whole
	if req.GetBrief() {
		much = brief
	}
	proposal, err := a.loadProposal(ctx, p.Proposal.ID, much)
	return &deployv1.GetProposalResponse{Proposal: proposal}, err
}

func (a api) ListProposals(ctx context.Context, req *deployv1.ListProposalsRequest) (*deployv1.ListProposalsResponse, error) {
	c, q := callerOf(ctx), a.store.Read()
	page, before, err := readNumberedPage(req)
	if err != nil {
		return nil, err
	}
	query := db.ListProposalsParams{Org: scope(req.GetOrg(), "").Org, Project: req.GetProject(), Before: before, PageSize: page.limit()}
	if query.WholeOrg, query.Visible, err = c.visible(query.Org); err != nil {
		return nil, err
	}
	if query.Project != "" {
		if _, err := c.findProject(ctx, q, policy.Viewer, query.Org, query.Project); err != nil {
			return nil, err
		}
	}
	for _, state := range req.GetStates() {
		query.States = append(query.States, enum.Word(state))
	}
	rows, err := q.ListProposals(ctx, query)
	if err != nil {
		return nil, err
	}
	res := new(deployv1.ListProposalsResponse)
	rows, res.NextPageToken = cut(page, rows, func(row db.ListProposalsRow) string { return numberKey(row.Proposal.Position) })
	for _, row := range rows {
		res.Proposals = append(res.Proposals, listed(store.Proposal(row)))
	}
	return res, addRollouts(ctx, q, res.GetProposals()...)
}

// listed returns the fields of a proposal that lists have, but for its rollout.
func listed(p store.Proposal) *deployv1.Proposal {
	row := p.Proposal
	return &deployv1.Proposal{
		Id: string(row.ID), Org: p.Project.Org, Project: p.Project.Name,
		Kind: enum.Of[deployv1.Kind](row.Kind), State: enum.Of[deployv1.ProposalState](row.State),
		Digest: string(row.Digest), Commit: row.Commit, Nodes: row.Nodes,
		Requester: string(row.Requester), Message: row.Message, Reason: row.Reason, Detail: row.Detail,
		CreatedAt: timestamppb.New(row.CreatedAt), ExpiresAt: timestamppb.New(row.ExpiresAt),
		ApprovalsRequired: row.ApprovalsRequired, Approvers: row.Approvers,
	}
}

// addRollouts gives listed proposals their rollouts, without runs.
func addRollouts(ctx context.Context, q *db.Queries, proposals ...*deployv1.Proposal) error {
	byID := map[string]*deployv1.Proposal{}
	var ids []string
	for _, p := range proposals {
		byID[p.GetId()], ids = p, append(ids, p.GetId())
	}
	rollouts, err := q.ProposalRollouts(ctx, ids)
	for _, rollout := range rollouts {
		byID[string(rollout.ProposalID)].Rollout = store.DescribeRollout(rollout)
	}
	return err
}

// loadProposal returns a proposal as it was at one instant.
func (s *Service) loadProposal(ctx context.Context, proposal id.Proposal, much extent) (out *deployv1.Proposal, err error) {
	err = s.store.Snapshot(ctx, func(q *db.Queries) error {
		p, err := store.FindProposal(ctx, q, proposal)
		if err != nil {
			return err
		}
		out = listed(p)
		if out.Intent, err = p.Intent(); err != nil {
			return err
		}
		if out.Rollout, err = store.LoadRollout(ctx, q, p.Proposal); err != nil {
			return err
		}
		if err := addVotes(ctx, q, p, out); err != nil {
			return err
		}
		if out.PolicyChanges, err = policyChanges(ctx, q, p); err != nil || much == brief {
			return err
		}
		if out.Review, err = loadReview(ctx, q, proposal); err != nil {
			return err
		}
		if out.GetRollout() != nil {
			if out.Rollout.Reports, err = store.LoadReports(ctx, q, proposal); err != nil {
				return err
			}
		}
		rev, err := q.GetRevision(ctx, p.Proposal.Digest)
		out.Revision = rev.Body
		return err
	})
	if err == nil && out.GetState() == deployv1.ProposalState_PROPOSAL_STATE_APPROVED {
		// Without quorum there is no leader to write down why the proposal waits.
		if _, blocked := s.fleet.Leader(ctx); blocked != nil {
			out.Reason, out.Detail = string(fault.From(blocked).Cause), blocked.Error()
		}
	}
	return out, err
}

func addVotes(ctx context.Context, q *db.Queries, p store.Proposal, out *deployv1.Proposal) error {
	votes, err := q.ListVotes(ctx, p.Proposal.ID)
	for _, v := range votes {
		out.Votes = append(out.Votes, &deployv1.Vote{
			Approver: string(v.Approver), Digest: string(v.Digest), Message: v.Message, Time: timestamppb.New(v.CastAt),
			Counts: slices.Contains(p.Proposal.Approvers, string(v.Approver)), TokenFromRequester: v.TokenBy == string(p.Proposal.Requester),
		})
	}
	if err != nil || p.Proposal.State != db.ProposalStatePending {
		return err
	}
	verdict, err := judge(ctx, q, p)
	out.EligibleApprovers = id.Strings(verdict.Eligible)
	return err
}

// policyChanges returns what admins did to the gate between the project's previous dispatch and this proposal's end.
func policyChanges(ctx context.Context, q *db.Queries, p store.Proposal) ([]*deployv1.Receipt, error) {
	rows, err := q.PolicyChanges(ctx, db.PolicyChangesParams{
		Kinds: id.Strings([]ledger.Kind{ledger.PolicyChanged, ledger.GrantAdded, ledger.GrantRemoved}),
		Org:   p.Project.Org, Project: p.Project.Name, Since: p.Proposal.Since, Until: p.Proposal.ClosedAt,
	})
	var changes []*deployv1.Receipt
	for _, row := range rows {
		r := receipt(row.Number, row.Body)
		aboutApprovers := slices.ContainsFunc(r.GetChanges(), func(c *deployv1.Change) bool { return c.GetField() == string(policy.Approver) })
		if aboutApprovers || r.GetKind() == string(ledger.PolicyChanged) {
			changes = append(changes, r)
		}
	}
	return changes, err
}
