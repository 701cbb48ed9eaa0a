package operator

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/train"
	"github.com/countersign-deploy/countersign/internal/server/propose"
	"github.com/countersign-deploy/countersign/operator/internal/call"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// promoteTrain makes each intent an ordinary promotion, from the member in the same place of another train.
func (a api) promoteTrain(
	ctx context.Context, wanted wantedTrain, intents []*deployv1.ReconcileIntent, from id.Train,
) (wantedTrain, error) {
	source, err := findWholeTrain(ctx, a.store.Read(), from)
	if err != nil {
		return wanted, err
	}
	sameStage := func(there train.Member, here wantedMember) bool { return there.Stage == int(here.stage) }
	switch {
	case source.Row.Org != wanted.org:
		return wanted, fault.New(fault.InvalidArgument, "train %s is in another org, %s", from, source.Row.Org)
	case !slices.EqualFunc(source.Members, wanted.members, sameStage):
		return wanted, fault.New(fault.InvalidArgument, "train %s has another shape: %s", from, shapeOf(source.Train)).
			WithHint("Name one project for each of its members, in the same stages and the same order.")
	case source.State != train.Succeeded:
		return wanted, fault.New(fault.NotPromoted, "train %s %s, and only one that has succeeded is promoted", from, source.State.Verb())
	}
	for i, there := range source.Proposals {
		if intents[i].GetFrom() != "" {
			return wanted, fault.New(fault.InvalidArgument, "promote from a train or from a project, not both")
		}
		intents[i].From = there.Project.Name
		wanted.members[i].prepare = a.whileRunning(ctx, there, wanted.members[i].prepare)
	}
	wanted.promotes = &from
	return wanted, nil
}

// whileRunning refuses a promotion that would take anything but this member. What has been replaced, or rolled back,
// is no longer what people have seen work.
func (a api) whileRunning(ctx context.Context, there store.Proposal, prepare preparer) preparer {
	replaced := fault.New(fault.NotPromoted, "%s no longer runs %s, its member of train %s", there.Project.Name, there.Proposal.ID, there.Train()).
		WithHint("Promote the train that runs there now. Find it with: deployctl trains %s", there.Project.Name)
	return func(project db.Project, request *propose.Request) (*deployv1.ReconcileRevision, error) {
		if there.Proposal.Kind != revision.Apply {
			return nil, fault.New(fault.NotPromoted, "the member in %s is a %s, and only a deploy is promoted", there.Project.Name, there.Proposal.Kind)
		}
		running, err := a.store.Read().LastSucceeded(ctx, there.Project.ID)
		if err != nil {
			return nil, err
		}
		if running.ID != there.Proposal.ID {
			return nil, replaced
		}
		prepared, err := prepare(project, request)
		if err == nil && prepared.GetIntent().GetReuse() != string(there.Proposal.Digest) {
			return nil, replaced // just now
		}
		return prepared, err
	}
}

// findWholeTrain returns a train of which the caller may see every member.
func findWholeTrain(ctx context.Context, q db.Reader, which id.Train) (store.Train, error) {
	c := call.CallerOf(ctx)
	t, err := findTrain(ctx, q, which)
	if err == nil && slices.ContainsFunc(t.Proposals, func(p store.Proposal) bool { return !maySee(c, p) }) {
		err = fault.New(fault.PermissionDenied, "%s lacks the viewer role on some project of train %s", c.User, which).
			WithHint("Ask an admin.")
	}
	return t, err
}

// shapeOf writes a train's projects as deployctl prepare takes them.
func shapeOf(t train.Train) string {
	var shape strings.Builder
	for i, m := range t.Members {
		separator := " "
		if i > 0 && m.Stage == t.Members[i-1].Stage {
			separator = ","
		}
		fmt.Fprint(&shape, separator, m.Project)
	}
	return strings.TrimSpace(shape.String())
}
