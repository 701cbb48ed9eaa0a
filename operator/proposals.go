package operator

import (
	"context"
	"slices"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/countersign-deploy/countersign/internal/api/review"
	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/warning"
	"github.com/countersign-deploy/countersign/internal/server/lookup"
	"github.com/countersign-deploy/countersign/internal/server/propose"
	"github.com/countersign-deploy/countersign/internal/server/reply"
	"github.com/countersign-deploy/countersign/operator/internal/call"
	"github.com/countersign-deploy/countersign/operator/internal/content"
	"github.com/countersign-deploy/countersign/operator/internal/describe"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// How much of a proposal to load.
const (
	brief = reply.WithRuns
	whole = reply.WithReports
)

func (a api) GetProposal(ctx context.Context, req *deployv1.GetProposalRequest) (*deployv1.GetProposalResponse, error) {
	p, err := call.CallerOf(ctx).FindProposal(ctx, a.store.Read(), req.GetId())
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

func (a api) ListProposals(
	ctx context.Context, req *deployv1.ListProposalsRequest,
) (*deployv1.ListProposalsResponse, error) {
	page, f, err := call.ReadProjectPage(ctx, a.store.Read(), req)
	if err != nil {
		return nil, err
	}
	q := a.store.Read()
	list := listNewest
	if req.GetLeftGate() {
		list = listLastClosed
	}
	rows, err := list(ctx, q, f, req)
	if err != nil {
		return nil, err
	}
	res := new(deployv1.ListProposalsResponse)
	rows, res.NextPageToken = call.Cut(page, rows, func(row store.Proposal) string {
		return call.NumberKey(row.Proposal.Position)
	})
	for _, row := range rows {
		if req.GetForCaller() {
			verdict, err := judge(ctx, q, row)
			if err != nil {
				return nil, err
			}
			isEligible := slices.Contains(verdict.Eligible, call.CallerOf(ctx).User)
			if row.Proposal.State != db.ProposalStatePending || !isEligible {
				continue
			}
		}
		res.Proposals = append(res.Proposals, describe.Proposal(row))
	}
	return res, reply.AddRollouts(ctx, q, reply.Bare, res.GetProposals()...)
}

func listNewest(
	ctx context.Context, q db.Reader, f db.ListRolloutsParams, req *deployv1.ListProposalsRequest,
) (proposals []store.Proposal, err error) {
	query := db.ListProposalsParams{
		Org: f.Org, Project: f.Project, WholeOrg: f.WholeOrg,
		Visible: f.Visible, Before: f.Before, PageSize: f.PageSize, Scheduled: req.GetScheduled(),
	}
	for _, state := range req.GetStates() {
		query.States = append(query.States, wire.Word(state))
	}
	for _, state := range req.GetRolloutStates() {
		query.RolloutStates = append(query.RolloutStates, wire.Word(state))
	}
	if req.GetForCaller() && query.States == nil && query.RolloutStates == nil {
		query.States = []string{string(db.ProposalStatePending)}
	}
	if query.States != nil && query.RolloutStates == nil && !slices.ContainsFunc(query.States, hasLeftGate) {
		return listOpen(ctx, q, query)
	}
	rows, err := q.ListProposals(ctx, query)
	for _, row := range rows {
		proposals = append(proposals, store.Proposal(row))
	}
	return proposals, err
}

func hasLeftGate(state string) bool {
	return state != string(db.ProposalStatePending) && state != string(db.ProposalStateApproved)
}

func listOpen(ctx context.Context, q db.Reader, f db.ListProposalsParams) (proposals []store.Proposal, err error) {
	rows, err := q.ListOpenProposals(ctx, db.ListOpenProposalsParams{
		Org: f.Org, Project: f.Project, WholeOrg: f.WholeOrg, Visible: f.Visible,
		States: f.States, Scheduled: f.Scheduled, Before: f.Before, PageSize: f.PageSize,
	})
	for _, row := range rows {
		proposals = append(proposals, store.Proposal(row))
	}
	return proposals, err
}

func listLastClosed(
	ctx context.Context, q db.Reader, f db.ListRolloutsParams, req *deployv1.ListProposalsRequest,
) (proposals []store.Proposal, err error) {
	if len(req.GetStates())+len(req.GetRolloutStates()) > 0 || req.GetForCaller() || req.GetScheduled() {
		return nil, fault.New(fault.InvalidArgument, "left_gate cannot be combined with states, for_caller or scheduled")
	}
	rows, err := q.ListClosedProposals(ctx, db.ListClosedProposalsParams{
		Org: f.Org, Project: f.Project, WholeOrg: f.WholeOrg, Visible: f.Visible, Before: f.Before, PageSize: f.PageSize,
	})
	for _, row := range rows {
		proposals = append(proposals, store.Proposal(row))
	}
	return proposals, err
}

// loadProposal returns a proposal as it was at one instant.
func (s *Service) loadProposal(
	ctx context.Context, proposal id.Proposal, much reply.Extent,
) (out *deployv1.Proposal, err error) {
	err = s.store.Snapshot(ctx, func(q db.Reader) error {
		p, err := lookup.Proposal(ctx, q, proposal)
		if err != nil {
			return err
		}
		out, err = readProposal(ctx, q, p, much)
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

func readProposal(
	ctx context.Context, q db.Reader, p store.Proposal, much reply.Extent,
) (out *deployv1.Proposal, err error) {
	out = describe.Proposal(p)
	out.Artifacts = wire.Artifacts(p.Proposal.Artifacts)
	if out.Intent, err = propose.IntentOf(p); err != nil {
		return out, err
	}
	if err := reply.AddRollouts(ctx, q, much, out); err != nil {
		return out, err
	}
	if err := addVotes(ctx, q, p, out); err != nil {
		return out, err
	}
	if err := addSignatures(ctx, q, p, out); err != nil {
		return out, err
	}
	nodes, err := addNodeTrust(ctx, q, p, out)
	if err != nil {
		return out, err
	}
	var doubts []string
	if p.Proposal.State == db.ProposalStatePending {
		c, err := caseWith(ctx, q, p, nodes)
		if err != nil {
			return out, err
		}
		verdict := policy.Judge(c)
		out.EligibleApprovers, out.GroupsMissing = id.Strings(verdict.Eligible), wire.Counts(verdict.Missing)
		doubts = doubtWarnings(c, verdict)
	}
	if err := addSequel(ctx, q, p, out); err != nil {
		return out, err
	}
	if err := warnOfFreeze(ctx, q, p, out); err != nil {
		return out, err
	}
	if out.PolicyChanges, err = policyChanges(ctx, q, p); err != nil || much == brief {
		return out, err
	}
	if out.Review, err = content.LoadReview(ctx, q, p.Proposal.ID); err != nil {
		return out, err
	}
	review.AddWarnings(out.GetReview(), warning.Others(doubts...)...)
	rev, err := q.GetRevision(ctx, p.Proposal.Digest)
	out.Revision = rev.Body
	return out, err
}

func addVotes(ctx context.Context, q db.Reader, p store.Proposal, out *deployv1.Proposal) error {
	votes, err := q.ListVotes(ctx, p.Proposal.ID)
	for _, v := range votes {
		out.Votes = append(out.Votes, &deployv1.Vote{
			Approver: string(v.Approver), Digest: string(v.Digest),
			Message: v.Message, Time: timestamppb.New(v.CastAt), Via: string(v.Via),
			Counts:             slices.Contains(p.Proposal.Approvers, string(v.Approver)),
			TokenFromRequester: v.TokenBy == string(p.Proposal.Requester),
		})
	}
	return err
}

// policyChanges returns what admins did to the gate between the project's previous dispatch and this proposal's end.
func policyChanges(ctx context.Context, q db.Reader, p store.Proposal) ([]*deployv1.Receipt, error) {
	if p.Proposal.Change.Operation.IsPreapproved() {
		return nil, nil
	}
	kinds := []ledger.Kind{ledger.PolicyChanged, ledger.GrantAdded, ledger.GrantRemoved, ledger.GroupChanged}
	rows, err := q.PolicyChanges(ctx, db.PolicyChangesParams{
		Kinds: id.Strings(kinds),
		Org:   p.Project.Org, Project: p.Project.Name, Since: p.Proposal.Since, Until: p.Proposal.ClosedAt,
	})
	var changes []*deployv1.Receipt
	for _, row := range rows {
		r := wire.StoredReceipt(row.Number, row.Body)
		aboutApprovers := slices.ContainsFunc(r.GetChanges(), func(c *deployv1.Change) bool {
			return c.GetField() == string(policy.Approver) || c.GetField() == string(p.Proposal.Exception)
		})
		ownPolicy := r.GetKind() == string(ledger.PolicyChanged) && (r.GetPool() == "" || r.GetPool() == p.Project.Pool)
		if aboutApprovers || ownPolicy || p.Proposal.Requirement.Groups[r.GetGroup()] > 0 {
			changes = append(changes, r)
		}
	}
	return changes, err
}
