package fleet

import (
	"context"
	"fmt"

	"github.com/countersign-deploy/countersign/internal/db"
	"github.com/countersign-deploy/countersign/internal/enum"
	"github.com/countersign-deploy/countersign/internal/facts"
	"github.com/countersign-deploy/countersign/internal/fault"
	"github.com/countersign-deploy/countersign/internal/id"
	"github.com/countersign-deploy/countersign/internal/ledger"
	"github.com/countersign-deploy/countersign/internal/revision"
	"github.com/countersign-deploy/countersign/internal/signed"
	"github.com/countersign-deploy/countersign/internal/task"
	"github.com/countersign-deploy/countersign/internal/text"
	"github.com/countersign-deploy/countersign/internal/wire"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// outcome is a node's report of how a run ended.
type outcome struct {
	node              id.Node
	run               id.Run
	state             db.RunState
	detail            string
	reason            fault.Reason
	dryRun, untouched bool
	tasks             []task.Record
	// said is what the node put its key to, in statement.
	said      signed.Outcome
	statement signed.Statement
}

func (s *nodeService) EndRun(ctx context.Context, req *deployv1.EndRunRequest) (*deployv1.EndRunResponse, error) {
	// Checked here, since one bad outcome would fail its whole batch.
	if err := id.RunID.Check(req.GetRunId()); err != nil {
		return nil, err
	}
	switch state := db.RunState(enum.Word(req.GetState())); state {
	case db.RunStateSucceeded, db.RunStateFailed, db.RunStateCanceled, db.RunStateLost:
		o := outcome{
			node: caller(ctx), run: id.Run(req.GetRunId()), state: state, detail: text.Storable(req.GetDetail(), maxDetail),
			dryRun: req.GetDryRun(), untouched: req.GetUntouched(), tasks: wire.ReadResults(req.GetTasks()),
		}
		if req.GetUnsupported() {
			o.reason = fault.Unsupported
		}
		if err := s.readSignature(ctx, req.GetSigned(), &o); err != nil {
			return nil, err
		}
		// Apart from the batch, which must not hold many nodes' rows while the sweep locks them.
		if err := s.noteFacts(ctx, req.GetFacts()); err != nil {
			return nil, err
		}
		return &deployv1.EndRunResponse{}, s.outcomes.do(ctx, o)
	default:
		return nil, fault.New(fault.InvalidArgument, "%q is not an outcome", state)
	}
}

// readSignature refuses in a way that has the node sign again, as its key may have changed while the call was on its way.
func (s *nodeService) readSignature(ctx context.Context, given *deployv1.SignedStatement, o *outcome) (err error) {
	if given == nil {
		return nil
	}
	o.statement = wire.ReadStatement(given)
	if o.said, err = o.statement.Outcome(); err != nil || o.said.Key != signed.NodeKey(peerOf(ctx).cert.RawSubjectPublicKeyInfo) {
		return fault.New(fault.Unauthenticated, "the outcome is not signed with the key of the node's certificate")
	}
	return nil
}

func (s *nodeService) noteFacts(ctx context.Context, reported map[string]string) error {
	if len(reported) == 0 {
		return nil
	}
	return s.store.Read().NoteFacts(ctx, caller(ctx), facts.Clean(reported))
}

// commitOutcomes needs neither quorum nor the current term: what happened, happened.
func (s *nodeService) commitOutcomes(ctx context.Context, outcomes []outcome) error {
	ids := make([]id.Run, len(outcomes))
	for i, o := range outcomes {
		ids[i] = o.run
	}
	return s.store.Write(ctx, func(tx *store.Tx) error {
		runs, err := tx.HoldRuns(ctx, ids...)
		if err != nil {
			return err
		}
		for _, o := range outcomes {
			// A repeat, or a run that never started, is acknowledged and changes nothing.
			if r := runs[o.run]; r != nil && r.Run.NodeID == o.node && r.Run.StartedAt != nil && r.Run.Reported == nil {
				if err := s.recordOutcome(ctx, tx, r, o); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

func (s *nodeService) recordOutcome(ctx context.Context, tx *store.Tx, r *store.Run, o outcome) error {
	r.Run.Reported, r.Run.DryRun, r.Run.Untouched = &o.state, o.dryRun, o.untouched
	if err := tx.NoteReported(ctx, db.NoteReportedParams{ID: o.run, Reported: o.state, DryRun: o.dryRun, Untouched: o.untouched}); err != nil {
		return err
	}
	if err := recordTasks(ctx, tx, r, o); err != nil {
		return err
	}
	receipt := r.Receipt(ledger.NodeActor(r.Node), o.state, o.detail)
	// A node that signs one thing and reports another must not be able to make the log fail its check.
	if receipt.Reason = o.reason; receipt.Echoes(o.said, s.store.Installation()) {
		receipt.Signed = o.statement
	}
	if r.Run.State != db.RunStateRunning {
		receipt.Kind = ledger.RunLateOutcome
		receipt.Summary = fmt.Sprintf("%s reported, after its run was recorded as lost, that it %s: %s", r.Node, pastTense(o.state), o.detail)
	}
	tx.Record(receipt)
	return tx.EndRun(ctx, o.run, o.state, o.detail) // which leaves one that was lost as it is
}

// recordTasks saves the results and the node's state in the outcome's own transaction, so the two cannot disagree.
func recordTasks(ctx context.Context, tx *store.Tx, r *store.Run, o outcome) error {
	if len(o.tasks) > 0 {
		if err := tx.PutResults(ctx, o.run, o.tasks); err != nil {
			return err
		}
	}
	succeeded, state := o.state == db.RunStateSucceeded, task.State{}
	switch {
	case o.dryRun || (r.Run.Action != revision.ActionApply && (r.Run.Action != revision.ActionStop || !succeeded)):
		return nil
	case r.Run.Action == revision.ActionApply:
		before, err := tx.LockTaskState(ctx, r.ProjectID, o.node)
		if err != nil && !store.IsMissing(err) {
			return err
		}
		state = before.After(o.tasks, succeeded)
	}
	return tx.PutTaskState(ctx, db.PutTaskStateParams{ProjectID: r.ProjectID, NodeID: o.node, Generation: r.Generation, Tasks: state})
}

func pastTense(state db.RunState) string {
	if state == db.RunStateCanceled || state == db.RunStateLost {
		return "was " + string(state)
	}
	return string(state)
}
