package operator

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/countersign-deploy/countersign/internal/api/review"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/panics"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/train"
	"github.com/countersign-deploy/countersign/internal/model/warning"
	"github.com/countersign-deploy/countersign/internal/server/lookup"
	"github.com/countersign-deploy/countersign/internal/server/propose"
	"github.com/countersign-deploy/countersign/operator/internal/call"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

func (a api) DrainNode(ctx context.Context, req *deployv1.DrainNodeRequest) (*deployv1.DrainNodeResponse, error) {
	var wanted wantedTrain
	shown, err := a.proposeTrain(ctx, req, func() (_ wantedTrain, err error) {
		wanted, err = a.readDrain(ctx, call.Org(req), req.GetNode())
		return wanted, err
	})
	if wanted.drain != nil && len(wanted.drain.Apps) == 0 {
		return new(deployv1.DrainNodeResponse), nil
	}
	return &deployv1.DrainNodeResponse{Train: shown}, err
}

// mayDrain asks for the whole org, since the cordon bears on every project that could use the node.
func mayDrain(ctx context.Context, org string) error {
	return call.CallerOf(ctx).Require(policy.Requester, policy.Scope{Org: org})
}

// readDrain prepares a member for each app that can leave a node. If none can, it fails, and still says why of each.
func (a api) readDrain(ctx context.Context, org, name string) (wantedTrain, error) {
	wanted, q := wantedTrain{org: org}, a.store.Read()
	if err := mayDrain(ctx, org); err != nil {
		return wanted, err
	}
	node, err := lookup.Node(ctx, q, org, name)
	if err != nil {
		return wanted, err
	}
	projects, busy, err := projectsOn(ctx, q, node)
	if err != nil {
		return wanted, err
	}
	drain := &train.Drain{Node: node.Name, NodeID: node.ID}
	for some := range slices.Chunk(projects, maxResolving) {
		for _, d := range a.prepareDepartures(ctx, node.Name, some) {
			switch app, err := d.fate(node.Name, slices.Contains(busy, d.project.Name)); {
			case err != nil:
				return wanted, aboutMember(d.project.Name, err)
			case app.Fate == "":
			case app.Fate == train.Left:
				drain.Apps = append(drain.Apps, app)
			case len(wanted.members) == train.MaxMembers:
				drain.Apps = append(drain.Apps, train.LeftApp(app.Project,
					fmt.Sprintf("a train has at most %d members. Drain the node again once this one has ended", train.MaxMembers)))
			default:
				drain.Apps, wanted.members = append(drain.Apps, app), append(wanted.members, d.member(app))
			}
		}
	}
	unknown, err := q.UnknownApps(ctx, []string{string(node.ID)})
	if err != nil {
		return wanted, err
	}
	for _, app := range unknown {
		drain.Apps = append(drain.Apps, train.LeftApp(app.Project, "it is no project of org "+org+". Stop it on the host"))
	}
	if wanted.drain = drain; len(wanted.members) == 0 {
		return wanted, refuseEmptyDrain(drain)
	}
	slices.SortStableFunc(wanted.members, func(a, b wantedMember) int { return cmp.Compare(a.stage, b.stage) })
	if wanted.members[0].stage > 1 {
		for i := range wanted.members {
			wanted.members[i].stage = 1
		}
	}
	return wanted, nil
}

// projectsOn returns every project that has had to do with a node, and the names of those that may be running there.
func projectsOn(ctx context.Context, q db.Reader, node db.Node) (projects []db.Project, busy []string, err error) {
	if projects, err = q.ProjectsOn(ctx, node.Org, node.ID); err != nil {
		return nil, nil, err
	}
	if busy, err = q.ProjectsThatMayRunOn(ctx, node.ID); err != nil {
		return nil, nil, err
	}
	for _, name := range busy {
		if slices.ContainsFunc(projects, func(p db.Project) bool { return p.Name == name }) {
			continue
		}
		project, err := q.GetProject(ctx, node.Org, name)
		if err != nil {
			return nil, nil, err
		}
		projects = append(projects, project)
	}
	return slices.DeleteFunc(projects, func(p db.Project) bool { return p.ArchivedAt != nil }), busy, nil
}

// departure is one project's part in a drain, or why it has none.
type departure struct {
	project  db.Project
	prepared *deployv1.ReconcileRevision
	err      error
}

func (a api) prepareDepartures(ctx context.Context, node string, projects []db.Project) []departure {
	departures := make([]departure, len(projects))
	var preparing sync.WaitGroup
	for i, project := range projects {
		preparing.Go(func() {
			intent := &deployv1.ReconcileIntent{Org: project.Org, Project: project.Name, Drain: &deployv1.DrainStep{Node: node}}
			prepared, err := panics.CatchValue(func() (*deployv1.ReconcileRevision, error) { return a.resolve(ctx, intent) })
			departures[i] = departure{project, prepared, err}
		})
	}
	preparing.Wait()
	return departures
}

// fate is zero if the project has nothing on the node. One project that cannot move keeps no other there,
// so the error is only for what another try might get past.
func (d departure) fate(node string, isBusy bool) (train.App, error) {
	if d.err == nil {
		rev, err := revision.Decode(d.prepared.GetCanonical(), digest.Digest(d.prepared.GetDigest()))
		leaving := train.Departure{
			Project: d.project.Name, Node: node, Replacement: d.prepared.GetIntent().GetDrain().GetReplacement(),
			Replicas: rev.Placement.Replicas, Forgotten: slices.Contains(d.prepared.GetReview().GetNodesForgotten(), node),
		}
		if rev.Kind == revision.Apply {
			leaving.Nodes = len(d.prepared.GetNodes())
		}
		return leaving.App(), err
	}
	switch f := fault.From(d.err); {
	case f.Cause == fault.NotRunning && isBusy:
		return train.LeftApp(d.project.Name, "a job of it is running, and ends by itself"), nil
	case f.Cause == fault.NotRunning:
		return train.App{}, nil
	case slices.Contains([]fault.Class{fault.ClassRefused, fault.ClassInvalid, fault.ClassMissing}, f.Cause.Class()):
		return train.LeftApp(d.project.Name, text.Storable(f.Message, 500)), nil
	}
	return train.App{}, d.err
}

// member puts a stop in a stage after the moves. No stop is rolled back, so a move that fails should find none done.
func (d departure) member(app train.App) wantedMember {
	review.AddWarnings(d.prepared.GetReview(), warning.New(warning.Other, "", "In this drain, %s %s.", app.Project, app.Detail))
	m := wantedMember{1, d.project, func(db.Project, *propose.Request) (*deployv1.ReconcileRevision, error) { return d.prepared, nil }}
	if app.Fate == train.Stops {
		m.stage = 2
	}
	return m
}

func refuseEmptyDrain(drain *train.Drain) error {
	if len(drain.Apps) == 0 {
		return fault.New(fault.NotRunning, "nothing runs on %s, so there is nothing to drain", drain.Node)
	}
	var left []string
	for _, app := range drain.Apps[:min(len(drain.Apps), train.MaxMembers)] {
		left = append(left, app.Project+" "+app.Detail)
	}
	return fault.New(fault.NodeInUse, "a drain can take nothing off %s. %s", drain.Node, strings.Join(left, ". ")).
		WithHint("Nothing was changed. If the host is gone for good, run: deployctl node remove %s --force", drain.Node)
}

// drainedNode returns the node of an earlier drain. One that has since taken its name is another.
func (a api) drainedNode(ctx context.Context, t store.Train) (db.Node, error) {
	if err := mayDrain(ctx, t.Row.Org); err != nil {
		return db.Node{}, err
	}
	node, err := a.store.Read().GetNode(ctx, t.Row.Drain.NodeID)
	if err == nil && node.RemovedAt != nil {
		err = fault.New(fault.NodeRemoved, "%s, the node of train %s, has been removed", node.Name, t.ID).
			WithHint("Deploy each project that needs another node with: deployctl prepare PROJECT --current")
	}
	return node, err
}

// drainAgain looks at the node anew, since what made a drain stale has changed what it should do.
func (a api) drainAgain(ctx context.Context, ended store.Train) (wantedTrain, error) {
	node, err := a.drainedNode(ctx, ended)
	if err != nil {
		return wantedTrain{}, err
	}
	if ended.Row.Drain.Back {
		return a.reverseTrain(ctx, *ended.Row.RollsBack)
	}
	return a.readDrain(ctx, node.Org, node.Name)
}

// reverseDrain returns what the train that rolls a drain back has beside its members.
func (a api) reverseDrain(ctx context.Context, t store.Train) (*train.Drain, error) {
	node, err := a.drainedNode(ctx, t)
	if err != nil {
		return nil, err
	}
	return &train.Drain{Node: node.Name, NodeID: node.ID, Back: true}, refuseToReverseTwice(t)
}

func refuseToReverseTwice(t store.Train) error {
	if t.Row.Drain == nil || !t.Row.Drain.Back {
		return nil
	}
	return fault.New(fault.InvalidArgument, "train %s has itself rolled a drain back", t.ID).
		WithHint("To empty the node again, run: deployctl node drain %s", t.Row.Drain.Node)
}

// returnIntent asks for what ran before a member of a drain, on the nodes that ran it.
func returnIntent(project db.Project, before digest.Digest, step *deployv1.DrainStep) *deployv1.ReconcileIntent {
	return &deployv1.ReconcileIntent{
		Org: project.Org, Project: project.Name, Reuse: string(before), Rollback: true,
		Drain: &deployv1.DrainStep{Node: step.GetNode(), Replacement: step.GetReplacement(), Back: true},
	}
}
