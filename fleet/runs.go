package fleet

import (
	"context"
	"slices"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/rollout"
	"github.com/countersign-deploy/countersign/internal/server/admission"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

const maxDetail = 2000

// start is a node's request to start, and then the answer to it.
type start struct {
	node  id.Node
	run   id.Run
	fence *deployv1.Fence

	granted bool
	// stale means that a newer leader has yet to offer the run again.
	stale bool
	// files is the revision whose release the run needs, if any.
	files digest.Digest
}

func (s *nodeService) StartRun(ctx context.Context, req *deployv1.StartRunRequest) (*deployv1.StartRunResponse, error) {
	if err := id.RunID.Check(req.GetRunId()); err != nil {
		return nil, err
	}
	// First, so that the hold over a lost checkpoint refuses this very start.
	log, err := s.witness(ctx, req.GetCheckpoint(), nil)
	if err != nil {
		return nil, err
	}
	request := &start{node: caller(ctx), run: id.Run(req.GetRunId()), fence: req.GetFence()}
	if err := s.starts.Do(ctx, request, 0); err != nil {
		return nil, err
	}
	if request.stale {
		return nil, fault.New(fault.NotLeader,
			"term %d is over: wait for the call of the new leader", req.GetFence().GetTerm())
	}
	var p inlineRelease
	if request.files != "" {
		p = s.inlineReleaseFor(ctx, request.files)
	}
	return &deployv1.StartRunResponse{
		Granted: request.granted, Listing: p.listing, Files: p.files, Spread: s.spread(), Log: log,
	}, nil
}

// commitStarts may run on any server. It proves quorum, and commits under the leader's term.
func (s *nodeService) commitStarts(ctx context.Context, starts []*start) error {
	leader, err := s.Leader(ctx)
	if err != nil {
		return err
	}
	ids := make([]id.Run, len(starts))
	for i, st := range starts {
		ids[i] = st.run
	}
	return s.store.WriteInTerm(ctx, leader.Term, func(tx *store.Tx) error {
		runs, err := tx.LockRuns(ctx, ids...)
		if err != nil {
			return err
		}
		if err := admission.RefuseIfDiverged(ctx, tx.Queries); err != nil {
			return err
		}
		var granted []id.Run
		for _, st := range starts {
			r := runs[st.run]
			offered := r != nil && r.Run.NodeID == st.node && r.Generation == st.fence.GetGeneration() &&
				r.RolloutState.IsActive() && (r.Run.State == rollout.RunAllocated || r.Run.State == rollout.RunRunning)
			st.stale = offered && (r.Run.Term != leader.Term || st.fence.GetTerm() != leader.Term)
			if st.granted = offered && !st.stale; st.granted {
				if granted = append(granted, st.run); r.Run.Action != revision.ActionStop && r.Operation == "" {
					st.files = r.Digest
				}
			}
		}
		return tx.StartRuns(ctx, id.Strings(granted))
	})
}

func (s *nodeService) RefuseRun(
	ctx context.Context, req *deployv1.RefuseRunRequest,
) (*deployv1.RefuseRunResponse, error) {
	if err := id.RunID.Check(req.GetRunId()); err != nil {
		return nil, err
	}
	reason := fault.BadCall
	if given := fault.Reason(req.GetReason()); slices.Contains([]fault.Reason{
		fault.StaleFence, fault.Untrusted, fault.SignatureExpired, fault.Replayed,
	}, given) {
		reason = given
	}
	if _, err := s.witness(ctx, req.GetCheckpoint(), nil); err != nil {
		return nil, err
	}
	run := id.Run(req.GetRunId())
	err := s.store.WriteInTerm(ctx, req.GetFence().GetTerm(), func(tx *store.Tx) error {
		runs, err := tx.LockRuns(ctx, run)
		r := runs[run]
		if err != nil || r == nil || r.Run.NodeID != caller(ctx) || r.Run.State != rollout.RunAllocated {
			return err
		}
		// The node may refuse because it has carried the run out, in history that was lost.
		if err := admission.RefuseIfDiverged(ctx, tx.Queries); err != nil {
			return err
		}
		if err := tx.NoteRefused(ctx, run); err != nil {
			return err
		}
		return tx.FinishRuns(ctx, ledger.NodeActor(r.Node), rollout.Ending{
			Run: run, State: rollout.RunSkipped, Reason: reason,
			Detail: "the node refused: " + text.Storable(req.GetDetail(), maxDetail),
		})
	})
	// Refusing an earlier leader's call ends nothing: the new leader offers the run again.
	if fault.Is(err, fault.NotLeader) {
		err = nil
	}
	return &deployv1.RefuseRunResponse{}, err
}

// AnnounceReboot needs no term, as it changes nothing but how long a leader waits.
func (s *nodeService) AnnounceReboot(
	ctx context.Context, req *deployv1.AnnounceRebootRequest,
) (*deployv1.AnnounceRebootResponse, error) {
	if err := id.RunID.Check(req.GetRunId()); err != nil {
		return nil, err
	}
	noted, err := s.store.Autocommit().NoteAway(ctx, min(req.GetLimit().AsDuration(), 24*time.Hour).Seconds(),
		id.Run(req.GetRunId()), caller(ctx))
	if err == nil && noted == 0 {
		err = errNotYours
	}
	return &deployv1.AnnounceRebootResponse{}, err
}
