package reconcile

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/countersign-deploy/countersign/fleet"
	"github.com/countersign-deploy/countersign/internal/credential"
	"github.com/countersign-deploy/countersign/internal/db"
	"github.com/countersign-deploy/countersign/internal/digest"
	"github.com/countersign-deploy/countersign/internal/fault"
	"github.com/countersign-deploy/countersign/internal/id"
	"github.com/countersign-deploy/countersign/internal/release"
	"github.com/countersign-deploy/countersign/internal/revision"
	"github.com/countersign-deploy/countersign/internal/source"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// maxRevision keeps a call to a node within what gRPC clients accept.
const maxRevision = 3 << 20

// resolution is one intent on its way to a revision. Prepare and dispatch take
// the same way, so a revision can differ between them only if its inputs do.
type resolution struct {
	*Service
	intent  *deployv1.ReconcileIntent
	project db.Project
	view    fleet.View
	// approved is set at dispatch. Its commit stands if the files are the same, and its targets are kept.
	approved *store.Revision

	nodes []candidate
	// running is the last revision that succeeded, unless that was a stop. A review compares with it.
	running     *store.Revision
	credentials credential.Set

	result          store.Revision
	files           release.Tree
	history         source.History
	carried         carried
	placementOrigin deployv1.Origin
	warnings        []string
}

func (s *Service) begin(ctx context.Context, given *deployv1.ReconcileIntent) (*resolution, error) {
	intent, err := normalIntent(given)
	if err != nil {
		return nil, err
	}
	project, err := store.FindActiveProject(ctx, s.store.Read(), intent.GetOrg(), intent.GetProject())
	if err != nil {
		return nil, err
	}
	credentials, err := s.store.Credentials(ctx, project.ID)
	return &resolution{Service: s, intent: intent, project: project, view: s.fleet.View(ctx), credentials: credentials}, err
}

func (r *resolution) warn(format string, args ...any) {
	r.warnings = append(r.warnings, fmt.Sprintf(format, args...))
}

// resolve fills in r.result.
func (r *resolution) resolve(ctx context.Context) (err error) {
	if r.carried, err = carry(r.project, r.intent); err != nil {
		return err
	}
	if err := r.loadNodes(ctx); err != nil {
		return err
	}
	rev := &r.result.Revision
	if r.intent.GetKind() == deployv1.Kind_KIND_STOP {
		*rev, err = r.stopping(ctx)
	} else {
		*rev, err = r.applying(ctx)
	}
	if err != nil {
		return err
	}
	rev.Format, rev.Installation, rev.Org, rev.Project = revision.Format, r.store.Installation(), r.project.Org, r.project.Name
	if rev.Base, err = r.base(ctx); err != nil {
		return err
	}
	targets, err := r.targets()
	if err != nil {
		return err
	}
	if r.result.Chosen, err = revision.NewTargets(targets); err != nil {
		return err
	}
	rev.Targets = r.result.Chosen.Root
	if r.result.Body, err = rev.Encode(); len(r.result.Body) > maxRevision {
		return fault.New(fault.InvalidApp, "the plan and its vars exceed %d MiB", maxRevision>>20).WithHint("Move large content into files of the app.")
	}
	r.result.Digest = digest.Of(r.result.Body)
	return err
}

// revisionOf returns the revision of the proposal that the query finds, or nil.
func (r *resolution) revisionOf(ctx context.Context, query func(context.Context, int64) (db.Proposal, error)) (*store.Revision, error) {
	proposal, err := query(ctx, r.project.ID)
	if store.IsMissing(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return r.store.Revision(ctx, proposal.Digest)
}

func (r *resolution) base(ctx context.Context) (revision.Base, error) {
	if r.project.BaseProposalID == nil {
		return revision.Base{}, nil
	}
	row, err := r.store.Read().GetProposal(ctx, *r.project.BaseProposalID)
	return revision.Base{Digest: row.Proposal.Digest, Sequence: r.project.BaseSequence}, err
}

func (r *resolution) loadNodes(ctx context.Context) error {
	rows, err := r.store.Read().OrgNodes(ctx, r.project.Org)
	if err != nil {
		return err
	}
	occupied, err := r.store.Read().NodesThatMayRun(ctx, r.project.ID)
	homes, homesErr := r.store.Read().HomeNodes(ctx, r.project.ID)
	mayRun, home := map[id.Node]bool{}, map[id.Node]bool{}
	for _, node := range occupied {
		mayRun[node] = true
	}
	for _, node := range homes {
		home[node] = true
	}
	for _, row := range rows {
		r.nodes = append(r.nodes, candidate{
			id: row.ID, name: row.Name, pool: row.Pool, labels: row.Labels,
			connected: r.view.Connected(string(row.ID)), mayRun: mayRun[row.ID], home: home[row.ID],
		})
	}
	return cmp.Or(err, homesErr)
}

// stopping needs no source. It names the last apply, and each node runs the stop tasks of what it has installed.
func (r *resolution) stopping(ctx context.Context) (revision.Revision, error) {
	lastApply, err := r.revisionOf(ctx, r.store.Read().LastApply)
	if err != nil {
		return revision.Revision{}, err
	} else if lastApply == nil {
		return revision.Revision{}, fault.New(fault.NotRunning, "project %s has never been deployed, so there is nothing to stop", r.project.Name)
	}
	rev := lastApply.Revision
	rev.Kind, rev.Rerun, rev.Tags = revision.Stop, false, revision.Tags{}
	return rev, nil
}

func (r *resolution) applying(ctx context.Context) (revision.Revision, error) {
	rev := revision.Revision{
		Kind: revision.Apply, Pool: r.project.Pool, Rerun: r.intent.GetRerun(),
		Tags: revision.Tags{Only: r.intent.GetTags(), Skip: r.intent.GetSkipTags()},
	}
	var err error
	if rev.Placement, err = r.rule(); err != nil {
		return rev, err
	}
	app, err := r.readApp(ctx, &rev)
	if err != nil {
		return rev, err
	}
	rev.Plan, rev.Vars = app.Plan, app.Vars
	rev.Images, err = r.pinImages(ctx, app.Images)
	rev.Stateful = r.project.Stateful == db.StatefulYes || (r.project.Stateful == db.StatefulAuto && app.Stateful)
	r.warnings = append(r.warnings, app.Warnings...)
	return rev, err
}

// rule returns the placement that applies, and notes where it came from.
func (r *resolution) rule() (revision.Placement, error) {
	pool := placing{pool: r.project.Pool, nodes: r.nodes}.inPool()
	switch {
	case r.intent.GetPlacement() != nil:
		r.placementOrigin = deployv1.Origin_ORIGIN_INTENT
		return r.carried.placement, nil
	case !r.carried.placement.IsZero():
		r.placementOrigin = deployv1.Origin_ORIGIN_CARRIED
		return r.carried.placement, nil
	case !r.project.Placement.IsZero():
		r.placementOrigin = deployv1.Origin_ORIGIN_PROJECT
		return r.project.Placement, nil
	case r.approved != nil && len(r.approved.Chosen.Names(revision.ActionApply)) == 1:
		// The pool had one node. One that has joined since voids nothing.
		return revision.Placement{Nodes: r.approved.Chosen.Names(revision.ActionApply)}, nil
	case len(pool) <= 1:
		r.placementOrigin = deployv1.Origin_ORIGIN_POOL
		return revision.Placement{Nodes: names(pool)}, nil
	}
	return revision.Placement{}, fault.New(fault.NoPlacement, "project %s has no placement, and pool %s has %d nodes", r.project.Name, r.project.Pool, len(pool)).
		WithHint("Say where it goes with --all, --node NAME, --label KEY=VALUE or --leader.")
}

func (r *resolution) targets() ([]revision.Target, error) {
	rev := r.result.Revision
	var targets []revision.Target
	switch {
	case r.approved != nil:
		return r.approvedTargetsNow(), nil
	case rev.Kind == revision.Stop:
		for _, c := range r.nodes {
			if c.mayRun {
				targets = append(targets, c.target(revision.ActionStop))
			}
		}
		return targets, nil
	case rev.Placement.Leader && r.view.Err() != nil:
		return nil, r.view.Err()
	}
	targets, warnings, err := placing{
		project: r.project.Name, pool: rev.Pool, rule: rev.Placement, stateful: rev.Stateful, leaderNode: r.view.Leader.Node, nodes: r.nodes,
	}.place()
	r.warnings = append(r.warnings, warnings...)
	return targets, err
}

// approvedTargetsNow returns the approved targets with today's labels, less any that have left the pool.
func (r *resolution) approvedTargetsNow() []revision.Target {
	var targets []revision.Target
	for _, old := range r.approved.Chosen.List {
		i, found := slices.BinarySearchFunc(r.nodes, old.Name, func(c candidate, name string) int { return cmp.Compare(c.name, name) })
		if found && (old.Action == revision.ActionStop || r.nodes[i].pool == r.project.Pool) {
			targets = append(targets, r.nodes[i].target(old.Action))
		}
	}
	return targets
}
