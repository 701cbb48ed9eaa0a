package cli

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// trainLogs prints what each member's tasks printed, in the order of the stages or, if it follows, as it comes.
func (a *app) trainLogs(ctx context.Context, req *deployv1.StreamLogsRequest) error {
	t, err := a.getTrain(ctx, req.GetId())
	if err != nil {
		return err
	}
	members := slices.DeleteFunc(present.SeenMembers(t), func(m *deployv1.Proposal) bool {
		return req.GetNode() != "" && !reaches(m, req.GetNode())
	})
	if len(members) == 0 {
		return fault.New(fault.NotFound, "no member of %s is for a node %.80q", t.GetId(), req.GetNode())
	}
	views, printing := map[string]logView{}, new(sync.Mutex)
	for _, m := range members {
		views[m.GetId()] = a.newLogView(m.GetProject(), printing)
	}
	read := func(ctx context.Context, member string, follow bool) error {
		return views[member].print(ctx, &deployv1.StreamLogsRequest{Id: member, Node: req.GetNode(), Follow: follow})
	}
	for _, m := range members {
		if m.GetRollout() == nil || (req.GetFollow() && !present.Ended(m)) {
			continue
		}
		if err := read(ctx, m.GetId(), false); err != nil {
			return err
		}
	}
	if req.GetFollow() && !present.TrainEnded(t) {
		if err := a.followMembers(ctx, t, members, read); err != nil {
			return err
		}
	}
	if !slices.ContainsFunc(members, func(m *deployv1.Proposal) bool { return len(views[m.GetId()].read) > 0 }) {
		a.noteNoOutput(t.GetId())
	}
	return nil
}

// reaches includes a node on which the member only stops the app.
func reaches(m *deployv1.Proposal, node string) bool {
	return slices.Contains(m.GetNodes(), node) ||
		slices.ContainsFunc(present.Runs(m.GetRollout()), func(r present.Run) bool { return r.GetNode() == node })
}

// followMembers reads a member's output whenever it has a new rollout, until the train has ended. A stream ends with
// its rollout, and the train may roll that member back, or retry it, long after.
func (a *app) followMembers(
	ctx context.Context, t *deployv1.Train, members []*deployv1.Proposal,
	read func(ctx context.Context, member string, follow bool) error,
) error {
	readers, ctx := errgroup.WithContext(ctx)
	due, lastRollout := map[string]chan struct{}{}, map[string]time.Time{}
	for _, m := range members {
		more := make(chan struct{}, 1)
		due[m.GetId()] = more
		readers.Go(func() error {
			for range more {
				if err := read(ctx, m.GetId(), true); err != nil {
					return err
				}
			}
			return nil
		})
	}
	_, err := a.trackTrain(ctx, t, new(progress), func(t *deployv1.Train) {
		for _, m := range present.SeenMembers(t) {
			started := present.Current(m).GetStartedAt()
			if started == nil || started.AsTime().Equal(lastRollout[m.GetId()]) {
				continue
			}
			lastRollout[m.GetId()] = started.AsTime()
			select {
			case due[m.GetId()] <- struct{}{}:
			default: // a read is due already, or the member is not wanted
			}
		}
	})
	for _, more := range due {
		close(more)
	}
	readers.Go(func() error { return err })
	return readers.Wait()
}
