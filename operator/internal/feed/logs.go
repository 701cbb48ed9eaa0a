package feed

import (
	"context"
	"time"

	"connectrpc.com/connect"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/base/wake"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/server/lookup"
	"github.com/countersign-deploy/countersign/internal/server/reply"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// Output raises no notification, since those make all commits queue. Followers poll, less often the more runs there
// are.
const outputPoll, outputPollPerRun = 200 * time.Millisecond, 200 * time.Microsecond

const prunedNote = "(this output is past its retention, and has been deleted)\n"

// StreamLogs sends the output of a proposal's runs, and follows it if asked to.
func (s *Service) StreamLogs(
	ctx context.Context, req *deployv1.StreamLogsRequest, stream *connect.ServerStream[deployv1.StreamLogsResponse],
) error {
	sent := map[id.Run]int64{}
	for {
		changed := s.store.ChangedFor(id.Proposal(req.GetId()))
		runs, ended, err := s.runsToLog(ctx, req)
		if err != nil {
			return err
		}
		for _, r := range runs {
			if sent[r.ID], err = s.sendOutput(ctx, r, sent[r.ID], stream.Send); err != nil {
				return err
			}
		}
		if ended || !req.GetFollow() {
			return ctx.Err()
		}
		if !wake.Wait(ctx, nil, time.Duration(len(runs))*outputPollPerRun) || !wake.Wait(ctx, changed, outputPoll) {
			return ctx.Err()
		}
	}
}

// sendOutput sends a run's output from an offset on, and returns the offset that it has reached.
func (s *Service) sendOutput(
	ctx context.Context, r loggedRun, offset int64, send func(*deployv1.StreamLogsResponse) error,
) (int64, error) {
	for offset < r.OutputSize {
		pieces, err := s.store.Read().ReadOutput(ctx, r.ID, offset)
		if err != nil {
			return offset, err
		}
		if len(pieces) == 0 {
			return r.OutputSize, send(r.message(offset, []byte(prunedNote)))
		}
		for _, piece := range pieces {
			if err := send(r.message(piece.Position, piece.Data)); err != nil {
				return offset, err
			}
			offset = piece.Position + int64(len(piece.Data))
		}
	}
	return offset, nil
}

type loggedRun struct {
	db.ShowRunsRow
	cause policy.Cause
}

func (r loggedRun) message(offset int64, data []byte) *deployv1.StreamLogsResponse {
	return &deployv1.StreamLogsResponse{
		Node: r.Node, RunId: string(r.ID), Offset: offset, Data: data,
		Action: wire.EnumOf[deployv1.Action](store.ActionOf(r.Action, r.Undo)),
		Cause:  wire.EnumOf[deployv1.Cause](r.cause),
	}
}

// runsToLog reads the end before the runs, so that output which came just before it is not missed.
func (s *Service) runsToLog(
	ctx context.Context, req *deployv1.StreamLogsRequest,
) (runs []loggedRun, ended bool, err error) {
	c, err := s.refreshCaller(ctx)
	if err != nil {
		return nil, false, err
	}
	p, err := c.FindProposal(ctx, s.store.Read(), req.GetId())
	if err != nil {
		return nil, false, err
	}
	rollouts, err := s.rolloutsToLog(ctx, p.Proposal.ID, req.GetRolloutId())
	if err != nil || len(rollouts) == 0 {
		return nil, p.Proposal.ClosedAt != nil, err
	}
	ended = true
	for _, rollout := range rollouts {
		rows, err := s.store.Read().ShowRuns(ctx, rollout.ID)
		if err != nil {
			return nil, false, err
		}
		ended = ended && rollout.EndedAt != nil
		for _, row := range rows {
			if req.GetNode() == "" || row.Node == req.GetNode() {
				runs = append(runs, loggedRun{row, rollout.Cause})
			}
		}
	}
	if runs == nil && req.GetNode() != "" {
		return nil, false, fault.New(fault.NotFound,
			"%s has no run on node %.140q%s", req.GetId(), req.GetNode(), text.Suggest(req.GetNode(), p.Proposal.Nodes))
	}
	return runs, ended, nil
}

func (s *Service) rolloutsToLog(ctx context.Context, proposal id.Proposal, only int64) ([]db.Rollout, error) {
	if only == 0 {
		return s.store.Read().ProposalRollouts(ctx, []string{string(proposal)}, reply.MaxOthers)
	}
	row, err := lookup.Rollout(ctx, s.store.Read(), proposal, only)
	return []db.Rollout{row}, err
}
