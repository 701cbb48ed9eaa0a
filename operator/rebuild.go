package operator

import (
	"context"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/rollout"
	"github.com/countersign-deploy/countersign/internal/model/status"
	"github.com/countersign-deploy/countersign/internal/server/lookup"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// rebuild is the part of a recovery that goes by what nodes report. It notes what it finds in res.
type rebuild struct {
	store *store.Store
	tx    *store.Tx
	by    ledger.Actor
	res   *deployv1.RecoverResponse
}

func (b rebuild) run(ctx context.Context) error {
	if err := b.tx.LockAllocation(ctx); err != nil {
		return err
	}
	rollouts, err := b.tx.UnendedRollouts(ctx, true, nil)
	if err != nil {
		return err
	}
	for _, unended := range rollouts {
		if err := b.endRollout(ctx, store.RolloutOf(unended.Rollout)); err != nil {
			return err
		}
	}
	applied, err := b.tx.AppliedInLostRollouts(ctx)
	if err != nil {
		return err
	}
	for _, row := range applied {
		if err := b.adopt(ctx, row.ProposalID, row.Nodes); err != nil {
			return err
		}
	}
	return b.listUnknown(ctx)
}

// endRollout cancels one that has not reached every node, so that nothing is rolled back or retried on
// the strength of old rows.
func (b rebuild) endRollout(ctx context.Context, r rollout.Rollout) error {
	p, err := lookup.Proposal(ctx, b.tx.Queries, r.ProposalID)
	if err != nil {
		return err
	}
	if _, err := b.tx.LockRollout(ctx, r.ID); err != nil {
		return err
	}
	if err := b.endRuns(ctx, p, r); err != nil {
		return err
	}
	runs, err := store.LoadRuns(ctx, b.tx, r.ID)
	if err != nil {
		return err
	}
	state, detail := rollout.Canceled, restored
	if rollout.ReachedEveryNode(runs) {
		state, detail = rollout.Succeeded, "succeeded on every node, by their reports after a loss of history"
	}
	b.tx.RecordRollout(p, r, 0, ledger.Receipt{Kind: state.ReceiptKind(), Actor: b.by, Summary: detail})
	if _, err := b.tx.EndRollout(ctx, r.ID, state, detail); err != nil ||
		state != rollout.Succeeded || !r.Cause.IsTry() {
		return err
	}
	return b.tx.NoteRecoveredSuccess(ctx, p.Proposal.ID)
}

func (b rebuild) endRuns(ctx context.Context, p store.Proposal, of rollout.Rollout) error {
	runs, err := b.lockOpenRuns(ctx, of)
	if err != nil {
		return err
	}
	reports, err := b.freshReports(ctx, p, of)
	if err != nil {
		return err
	}
	var succeeded []*store.Run
	var lost []id.Run
	var endings []rollout.Ending
	for _, r := range runs {
		switch openRun(r).FateBy(reports[r.Run.NodeID]) {
		case status.Succeeded:
			succeeded = append(succeeded, r)
		case status.NeverTaken:
			endings = append(endings, rollout.Ending{
				Run: r.Run.ID, State: rollout.RunSkipped, Detail: restored + ", and the node never took this run",
			})
		case status.Unknowable:
			lost = append(lost, r.Run.ID)
			endings = append(endings, rollout.Ending{
				Run: r.Run.ID, State: rollout.RunLost,
				Detail: restored + ", and no report tells what became of this run",
			})
		}
	}
	b.res.EndedRuns += int32(len(runs))
	b.res.SucceededRuns += int32(len(succeeded))
	b.res.LostRuns += int32(len(lost))
	if err := b.markForgotten(ctx, succeeded); err != nil {
		return err
	}
	if err := b.tx.SucceedByReport(ctx, b.by, succeeded); err != nil {
		return err
	}
	if err := b.tx.StartUnrecorded(ctx, id.Strings(lost)); err != nil {
		return err
	}
	return b.tx.FinishRuns(ctx, b.by, endings...)
}

// lockOpenRuns returns those that have not ended, in the order of their waves.
func (b rebuild) lockOpenRuns(ctx context.Context, of rollout.Rollout) ([]*store.Run, error) {
	if err := b.tx.LockActiveRuns(ctx, of.ID); err != nil {
		return nil, err
	}
	rows, err := b.tx.ListRuns(ctx, of.ID)
	if err != nil {
		return nil, err
	}
	var open []id.Run
	for _, row := range rows {
		if row.Run.EndedAt == nil {
			open = append(open, row.Run.ID)
		}
	}
	locked, err := b.tx.LockRuns(ctx, open...)
	runs := make([]*store.Run, len(open))
	for i, run := range open {
		runs[i] = locked[run]
	}
	return runs, err
}

func openRun(r *store.Run) status.OpenRun {
	return status.OpenRun{
		Action: store.ActionOf(r.Run.Action, r.Run.Undo), Digest: r.Digest, Generation: r.Generation,
		Started: r.Run.StartedAt != nil, AnyNode: r.Run.Candidates != nil,
	}
}

func (b rebuild) freshReports(
	ctx context.Context, p store.Proposal, of rollout.Rollout,
) (map[id.Node]*status.App, error) {
	rows, err := b.tx.FreshReports(ctx, p.Project.OriginalName, of.ID)
	reports := make(map[id.Node]*status.App, len(rows))
	for _, row := range rows {
		reports[row.NodeID] = &status.App{
			Phase: status.Phase(row.Phase), Digest: digest.Digest(row.Digest),
			Generation: row.Generation, Damage: row.Damage,
		}
	}
	return reports, err
}

// markForgotten goes by the plan, since a report does not say whether a stop had a task to run.
func (b rebuild) markForgotten(ctx context.Context, runs []*store.Run) error {
	for _, r := range runs {
		if !r.HasAppToStop {
			continue
		}
		rev, err := b.store.RevisionIn(ctx, b.tx.Queries, r.Digest)
		if err != nil {
			return err
		}
		r.Run.Forgotten = len(rev.Plan.Stop) == 0
	}
	return nil
}

// adopt takes a node's word that it has a proposal's revision only if the revision names that node.
func (b rebuild) adopt(ctx context.Context, proposal id.Proposal, nodes []string) error {
	p, err := lookup.Proposal(ctx, b.tx.Queries, proposal)
	if err != nil {
		return err
	}
	rev, err := b.store.RevisionIn(ctx, b.tx.Queries, p.Proposal.Digest)
	if err != nil {
		return err
	}
	claims := make(map[id.Node]bool, len(nodes))
	for _, node := range nodes {
		claims[id.Node(node)] = true
	}
	found := &deployv1.FoundRevision{
		Project: id.InOrg(p.Project.Org, p.Project.Name), Digest: string(rev.Digest), ProposalId: string(proposal),
	}
	var targets []revision.Target
	for _, target := range rev.Chosen.List {
		if claims[target.ID] && target.Action == revision.ActionApply {
			targets, found.Nodes = append(targets, target), append(found.Nodes, target.Name)
		}
	}
	if len(targets) == 0 {
		return nil
	}
	b.res.Adopted = append(b.res.Adopted, found)
	return b.tx.AdoptByReport(ctx, b.by, p, rev, targets)
}

// listUnknown names what the database still cannot account for, for an admin to see to.
func (b rebuild) listUnknown(ctx context.Context) error {
	unrecorded, err := b.tx.UnrecordedRevisions(ctx)
	if err != nil {
		return err
	}
	for _, row := range unrecorded {
		found := &deployv1.FoundRevision{Project: id.InOrg(row.Org, row.Project), Digest: row.Digest, Nodes: row.Nodes}
		b.res.Unrecorded = append(b.res.Unrecorded, found)
	}
	silent, err := b.tx.SilentNodes(ctx)
	for _, n := range silent {
		b.res.SilentNodes = append(b.res.SilentNodes, id.InOrg(n.Org, n.Name))
	}
	return err
}
