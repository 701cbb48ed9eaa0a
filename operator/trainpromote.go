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
	return func(project db.Project, request *propose.Request) (*deployv1.ReconcileRevision, error) {
		if err := refuseUnlessRunning(ctx, a.store.Read(), there); err != nil {
			return nil, err
		}
		prepared, err := prepare(project, request)
		if err == nil && prepared.GetIntent().GetReuse() != string(there.Proposal.Digest) {
			return nil, errReplaced(there) // just now
		}
		return prepared, err
	}
}

func refuseUnlessRunning(ctx context.Context, q db.Reader, member store.Proposal) error {
	if kind := member.Proposal.Kind; kind != revision.Apply {
		return fault.New(fault.NotPromoted, "the member in %s is a %s, and only a deploy is promoted", member.Project.Name, kind)
	}
	running, err := q.LastSucceeded(ctx, member.Project.ID)
	if err == nil && running.ID != member.Proposal.ID {
		return errReplaced(member)
	}
	return err
}

func errReplaced(member store.Proposal) error {
	project := member.Project.Name
	return fault.New(fault.NotPromoted, "%s no longer runs %s, its member of train %s", project, member.Proposal.ID, member.Train()).
		WithHint("Promote the train that runs there now. Find it with: deployctl trains %s", project)
}

// findWholeTrain returns a train of which the caller may see every member.
func findWholeTrain(ctx context.Context, q db.Reader, which id.Train) (store.Train, error) {
	t, err := findTrain(ctx, q, which)
	if err != nil {
		return t, err
	}
	return t, mustSeeWhole(call.CallerOf(ctx), t)
}

func mustSeeWhole(c call.Caller, t store.Train) error {
	if !slices.ContainsFunc(t.Proposals, func(p store.Proposal) bool { return !maySee(c, p) }) {
		return nil
	}
	return fault.New(fault.PermissionDenied, "%s lacks the viewer role on some project of train %s", c.User, t.ID).
		WithHint("Ask an admin.")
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
