package fleet

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/facts"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/rollout"
	"github.com/countersign-deploy/countersign/internal/model/signed"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// outcome is a node's report of how a run ended.
type outcome struct {
	node              id.Node
	run               id.Run
	state             rollout.RunState
	detail            string
	reason            fault.Reason
	dryRun, untouched bool
	tasks             []plan.Record
	saved             *plan.SavedPlan
	// report is nil if the agent sends none.
	report *store.NodeReport
	// output is the end of the run's, from offset on.
	output []byte
	offset int64
	// said is what the node put its key to, in statement.
	said      signed.Outcome
	statement signed.Statement
}

func (s *nodeService) EndRun(ctx context.Context, req *deployv1.EndRunRequest) (*deployv1.EndRunResponse, error) {
	// Checked here, since one bad outcome would fail its whole batch.
	if err := id.RunID.Check(req.GetRunId()); err != nil {
		return nil, err
	}
	switch state := rollout.RunState(wire.Word(req.GetState())); state {
	case rollout.RunSucceeded, rollout.RunFailed, rollout.RunCanceled, rollout.RunLost:
		o := outcome{
			node: caller(ctx), run: id.Run(req.GetRunId()),
			state: state, detail: text.Storable(req.GetDetail(), maxDetail),
			dryRun: req.GetDryRun(), untouched: req.GetUntouched(),
			tasks: wire.ReadResults(req.GetTasks()), saved: wire.ReadSavedPlan(req.GetSavedPlan()),
		}
		if req.GetReport() != nil {
			// A run that did not do all that it was asked may have found the node otherwise than its history has it.
			o.report = readReport(ctx, req.GetReport(), store.WithSuccess)
			if state != rollout.RunSucceeded || o.dryRun {
				o.report.Occasion = store.WithOtherOutcome
			}
		}
		if checkOutput(req.GetOutputOffset(), req.GetOutput()) == nil {
			o.offset, o.output = req.GetOutputOffset(), req.GetOutput()
		}
		if req.GetUnsupported() {
			o.reason = fault.Unsupported
		}
		if err := s.readSignature(ctx, req.GetSigned(), &o); err != nil {
			return nil, err
		}
		// Apart from the batch, which must not lock many nodes' rows while the sweep does.
		if err := s.noteFacts(ctx, req.GetFacts()); err != nil {
			return nil, err
		}
		if err := s.outcomes.Do(ctx, o, proto.Size(req)); err != nil {
			return nil, err
		}
		log, err := s.witness(ctx, req.GetCheckpoint(), nil)
		return &deployv1.EndRunResponse{Log: log}, err
	default:
		return nil, fault.New(fault.InvalidArgument, "%q is not an outcome", state)
	}
}

// readSignature refuses in a way that has the node sign again,
// as its key may have changed while the call was on its way.
func (s *nodeService) readSignature(ctx context.Context, given *deployv1.SignedStatement, o *outcome) (err error) {
	if given == nil {
		return nil
	}
	o.statement = wire.ReadStatement(given)
	if o.said, err = o.statement.Outcome(); err != nil ||
		o.said.Key != signed.NodeKey(peerOf(ctx).cert.RawSubjectPublicKeyInfo) {
		return fault.New(fault.Unauthenticated, "the outcome is not signed with the key of the node's certificate")
	}
	return nil
}

func (s *nodeService) noteFacts(ctx context.Context, reported map[string]string) error {
	if len(reported) == 0 {
		return nil
	}
	return s.store.Autocommit().NoteFacts(ctx, caller(ctx), facts.Clean(reported))
}

// commitOutcomes needs neither quorum nor the current term: what happened, happened.
func (s *nodeService) commitOutcomes(ctx context.Context, outcomes []outcome) error {
	ids := make([]id.Run, len(outcomes))
	for i, o := range outcomes {
		ids[i] = o.run
	}
	return s.store.Write(ctx, func(tx *store.Tx) error {
		runs, err := tx.LockRuns(ctx, ids...)
		if err != nil {
			return err
		}
		if err := restoreLostStarts(ctx, tx, runs, outcomes); err != nil {
			return err
		}
		var ended []store.Report
		var reports []*store.NodeReport
		for _, o := range outcomes {
			r := runs[o.run]
			if r == nil || r.Run.NodeID != o.node {
				continue
			}
			// A repeat, or a run that never started, is acknowledged and changes nothing but the node's report.
			isNews := r.Run.StartedAt != nil && r.Run.Reported == nil
			if isNews {
				r.Run.Reported, r.Run.DryRun, r.Run.Untouched = &o.state, o.dryRun, o.untouched
				r.Run.Forgotten = r.HasAppToStop && o.stoppedNothing()
				tx.Record(s.receiptOf(r, o))
				ended = append(ended, store.Report{
					Locked: r, Detail: o.detail, Tasks: o.tasks,
					Saved: o.saved, Output: o.outputAfter(r.Run.OutputSize),
				})
			}
			if o.report.IsOnlyOf(r.Org, r.OriginalName) && (isNews || s.reporters.Allow(string(o.node)) == nil) {
				reports = append(reports, o.report)
			}
		}
		if err := tx.SaveReports(ctx, ended); err != nil {
			return err
		}
		return tx.SaveNodeReports(ctx, reports)
	})
}

// restoreLostStarts starts the runs whose outcomes show that they had leave. A start leaves no receipt, so a
// failover can lose it, and no checkpoint shows that.
func restoreLostStarts(ctx context.Context, tx *store.Tx, runs map[id.Run]*store.Run, outcomes []outcome) error {
	var lost []id.Run
	for _, o := range outcomes {
		if r := runs[o.run]; r != nil && o.showsLostStart(store.RunOf(r.Run)) {
			lost = append(lost, o.run)
		}
	}
	if len(lost) == 0 {
		return nil
	}
	if err := tx.StartUnrecorded(ctx, id.Strings(lost)); err != nil {
		return err
	}
	started, err := tx.LockRuns(ctx, lost...)
	maps.Copy(runs, started)
	return err
}

// showsLostStart reports whether the node has acted on a run whose turn has come, and that has no start on record.
func (o outcome) showsLostStart(run rollout.Run) bool {
	awaited := run.NodeID == o.node && !run.HasNoNode() && run.DueAt != nil &&
		run.StartedAt == nil && run.EndedAt == nil
	return awaited && (o.state == rollout.RunSucceeded || !o.untouched)
}

// stoppedNothing reports whether a stop succeeded though no stop task did. A drain stops nothing.
func (o outcome) stoppedNothing() bool {
	ran := slices.ContainsFunc(o.tasks, func(r plan.Record) bool {
		return r.Phase() == "" && (r.Status == plan.Changed || r.Status == plan.Unchanged)
	})
	return o.state == rollout.RunSucceeded && !o.dryRun && !ran
}

// outputAfter leaves out what is stored already. After a gap, none of it has a place.
func (o outcome) outputAfter(stored int64) []byte {
	if repeated := stored - o.offset; repeated >= 0 && repeated < int64(len(o.output)) {
		return o.output[repeated:]
	}
	return []byte{}
}

func (s *nodeService) receiptOf(r *store.Run, o outcome) ledger.Receipt {
	receipt := r.Receipt(ledger.NodeActor(r.Node), o.state, o.detail)
	// A node that signs one thing and reports another must not be able to make the log fail its check.
	if receipt.Reason = o.reason; receipt.Echoes(o.said, s.store.Installation()) {
		receipt.Signed = o.statement
	}
	if r.Run.State != rollout.RunRunning {
		receipt.Kind = ledger.RunLateOutcome
		receipt.Summary = fmt.Sprintf("%s reported, after its run was recorded as lost, that it %s: %s",
			r.Node, pastTense(o.state), o.detail)
	}
	return receipt
}

func pastTense(state rollout.RunState) string {
	if state == rollout.RunCanceled || state == rollout.RunLost {
		return "was " + string(state)
	}
	return string(state)
}
