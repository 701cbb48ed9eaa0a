package reconcile

import (
	"context"
	"slices"

	"github.com/countersign-deploy/countersign/fleet"
	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/app/manifest"
	"github.com/countersign-deploy/countersign/internal/app/source"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/backend/evaluate"
	"github.com/countersign-deploy/countersign/internal/base/credential"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/expr"
	"github.com/countersign-deploy/countersign/internal/model/peers"
	"github.com/countersign-deploy/countersign/internal/model/release"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/warning"
	"github.com/countersign-deploy/countersign/internal/server/lookup"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// resolution is one intent on its way to a revision. Prepare and dispatch take
// the same way, so a revision can differ between them only if its inputs do.
type resolution struct {
	*Service
	intent  *deployv1.ReconcileIntent
	project db.Project
	view    fleet.View
	// approved is set at dispatch. Its commit stands if the files are the same, and its targets are kept.
	approved *store.Revision
	// dispatched is set, with approved, when a proposal is resolved once more after its dispatch.
	dispatched *db.Proposal
	// poll is set in a look for changes.
	poll *poll
	// preview is set in a plan.
	preview *preview

	nodes []candidate
	// running is the last revision that succeeded, unless that was a stop; or else the last that applied a saved plan.
	// A review compares with it.
	running *store.Revision
	// rolledBack is set by Prepare if the latest change has failed, and every node is back on running.
	rolledBack bool
	// runningFiles is its release, once changedFiles has loaded that.
	runningFiles release.Tree
	credentials  credential.Set
	// lostHomes names the nodes that have a stateful project's data, and have been removed.
	lostHomes []string
	// volumeServices keep data in an anonymous volume, as the project's nodes have reported.
	volumeServices []string
	// afterDrain are the nodes that Prepare has chosen for a member of a drain, and relocated are its targets.
	afterDrain []candidate
	relocated  []revision.Target

	result          store.Revision
	files           release.Tree
	nodeVars        map[string]expr.Vars
	history         source.History
	authorsUnread   bool
	carried         carried
	placementOrigin deployv1.Origin
	warnings        warning.List
	composeWarnings []string
	literals        []string
	secretSources   []expr.Template
	storage         declaredStorage
	forecast        evaluate.Forecast
	version         versioning
	// promotedVars are those that a promotion has added to the intent.
	promotedVars []string
	// artifacts are found only by Prepare.
	artifacts revision.Uses
	// inventory is loaded once the app asks for peers.
	inventory *peers.Inventory
	// session is begun by evaluation.
	session *evaluate.Session
}

func (s *Service) begin(ctx context.Context, given *deployv1.ReconcileIntent) (*resolution, error) {
	intent, err := normalIntent(given)
	if err != nil {
		return nil, err
	}
	project, err := lookup.ActiveProject(ctx, s.store.Read(), intent.GetOrg(), intent.GetProject())
	if err != nil {
		return nil, err
	}
	credentials, err := s.store.Credentials(ctx, project.ID)
	return &resolution{
		Service: s, intent: intent, project: project, view: s.fleet.View(ctx), credentials: credentials,
	}, err
}

// evaluation returns the one session of this resolution, so that all its work on the app shares a budget.
func (r *resolution) evaluation() *evaluate.Session {
	if r.session == nil {
		r.session = r.evaluator.Begin(r.line())
	}
	return r.session
}

func (r *resolution) line() evaluate.Line {
	return evaluate.Line{Org: r.project.Org, Project: r.project.OriginalName, Approved: r.approved != nil, Plan: r.preview != nil}
}

// resolve fills in r.result.
func (r *resolution) resolve(ctx context.Context) (err error) {
	if r.carried, err = r.overrides(); err != nil {
		return err
	}
	if err := r.loadNodes(ctx); err != nil {
		return err
	}
	rev := &r.result.Revision
	switch {
	case r.intent.GetKind() == deployv1.Kind_KIND_STOP:
		*rev, err = r.stopping(ctx)
	case r.intent.GetDrain() != nil:
		*rev, err = r.relocating(ctx)
	default:
		*rev, err = r.applying(ctx)
	}
	if err != nil {
		return err
	}
	rev.Format, rev.Installation, rev.Org, rev.Project = revision.Format, r.store.Installation(), r.project.Org, r.project.OriginalName
	if rev.Base, err = r.base(ctx); err != nil {
		return err
	}
	targets, warnings, err := r.targets(*rev)
	if err != nil {
		return err
	}
	r.warnings = append(r.warnings, warning.Others(warnings...)...)
	for i, t := range targets {
		if t.Action != revision.ActionStop {
			targets[i].Vars = r.nodeVars[t.Name]
		}
	}
	if r.result.Chosen, err = revision.NewTargets(targets); err != nil {
		return err
	}
	rev.Targets = r.result.Chosen.Root
	return r.seal()
}

// seal gives the result its bytes and its digest.
func (r *resolution) seal() (err error) {
	if r.result.Body, err = r.result.EncodeWithinLimit(); err != nil {
		return err
	}
	r.result.Digest = digest.Of(r.result.Body)
	return nil
}

// revisionOf returns the revision of the proposal that the query finds, or nil.
func (r *resolution) revisionOf(
	ctx context.Context, query func(context.Context, int64) (db.Proposal, error),
) (*store.Revision, error) {
	proposal, err := query(ctx, r.project.ID)
	if store.IsMissing(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return r.store.Revision(ctx, proposal.Digest)
}

func (r *resolution) base(ctx context.Context) (revision.Base, error) {
	// It moved the base itself. Whether another has moved it since is a matter of being superseded.
	if r.dispatched != nil && r.dispatched.Kind.ChangesDesiredState() {
		return r.approved.Base, nil
	}
	if r.project.BaseProposalID == nil && r.project.InDoubt {
		// Its first deploys may have been lost, and nodes with a trust file take only a later base than theirs.
		floor, err := r.store.Read().Floor(ctx)
		return revision.Base{Sequence: floor}, err
	}
	if r.project.BaseProposalID == nil {
		return revision.Base{}, nil
	}
	row, err := r.store.Read().GetProposal(ctx, *r.project.BaseProposalID)
	return revision.Base{Digest: row.Proposal.Digest, Sequence: r.project.BaseSequence}, err
}

func (r *resolution) loadNodes(ctx context.Context) (err error) {
	// A dispatch keeps the approved targets, so where the project has run is nothing to it.
	if r.nodes, err = listNodes(ctx, r.store.Read(), r.project, r.view); err == nil && r.approved == nil {
		r.lostHomes, r.volumeServices, err = addHistory(ctx, r.store.Read(), r.project, r.nodes)
	}
	// The train that rolls a drain back lifts its cordon first.
	for i, c := range r.nodes {
		if step := r.intent.GetDrain(); step.GetBack() && c.name == step.GetNode() && c.drained {
			r.nodes[i].cordoned = false
		}
	}
	return err
}

func listNodes(ctx context.Context, q db.Reader, project db.Project, view fleet.View) ([]candidate, error) {
	rows, err := q.OrgNodes(ctx, project.Org)
	nodes := make([]candidate, 0, len(rows))
	for _, row := range rows {
		nodes = append(nodes, candidate{
			id: row.ID, name: row.Name, pool: row.Pool, labels: row.Labels,
			vars: row.Vars, facts: row.Facts, cordoned: row.Cordoned, drained: row.DrainedBy != nil,
			connected: view.Connected(string(row.ID)), unreachable: row.Unreachable,
		})
	}
	return nodes, err
}

// addHistory notes where the project may run, and where it has its data.
func addHistory(
	ctx context.Context, q db.Reader, project db.Project, nodes []candidate,
) (lostHomes, volumeServices []string, err error) {
	occupied, err := q.NodesThatMayRun(ctx, project.ID)
	if err != nil {
		return nil, nil, err
	}
	withData, err := q.NodesWithData(ctx, project.ID)
	if err != nil {
		return nil, nil, err
	}
	homes, err := q.HomeNodes(ctx, project.ID)
	if err != nil {
		return nil, nil, err
	}
	dataSince := make(map[id.Node]int64, len(withData))
	for _, row := range withData {
		dataSince[row.NodeID] = row.Since
	}
	mayRun, present := setOf(occupied), make(map[id.Node]*candidate, len(nodes))
	for i, c := range nodes {
		nodes[i].dataSince, nodes[i].hasData = dataSince[c.id], dataSince[c.id] > 0
		nodes[i].mayRun, present[c.id] = mayRun[c.id], &nodes[i]
	}
	homeIDs := make([]string, len(homes))
	for i, home := range homes {
		homeIDs[i] = string(home.NodeID)
		if c := present[home.NodeID]; c != nil {
			c.home = true
		} else if dataSince[home.NodeID] > 0 {
			lostHomes = append(lostHomes, home.Name)
		}
	}
	volumeServices, err = q.VolumeServices(ctx, project.OriginalName, homeIDs)
	return lostHomes, volumeServices, err
}

func setOf[T comparable](items []T) map[T]bool {
	set := make(map[T]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}

// stopping needs no source. It names the last apply that was not rolled back, and each node runs the stop tasks of
// what it has installed.
func (r *resolution) stopping(ctx context.Context) (revision.Revision, error) {
	// Only its base and its nodes can go stale. The end of a rollback that it has waited for must not make it so.
	if r.approved != nil {
		return r.approved.Revision, nil
	}
	which := r.store.Read().LastApply
	if r.rolledBack {
		which = r.store.Read().LastSucceededApply
	}
	lastApply, err := r.revisionOf(ctx, which)
	if err != nil {
		return revision.Revision{}, err
	}
	if lastApply == nil {
		return revision.Revision{}, fault.New(fault.NotRunning,
			"project %s has never been deployed, so there is nothing to stop", r.project.Name)
	}
	rev := lastApply.Revision
	rev.Kind, rev.Rerun, rev.Tags, rev.FreshData = revision.Stop, false, revision.Tags{}, nil
	// A node that was left behind may have an agent that knows no runbooks, blocks or peers.
	rev.Plan.Runbooks, rev.Plan.TemplateFeatures, rev.Plan.Peers = nil, nil, nil
	return rev, nil
}

func (r *resolution) applying(ctx context.Context) (revision.Revision, error) {
	rev := revision.Revision{
		Kind: revision.Kind(wire.Word(r.intent.GetKind())), Pool: r.project.Pool, Rerun: r.intent.GetRerun(),
		Tags: revision.Tags{Only: r.intent.GetTags(), Skip: r.intent.GetSkipTags()}, FreshData: r.intent.GetFreshData(),
	}
	var err error
	if rev.Placement, err = r.rule(); err != nil {
		return rev, err
	}
	if rev.Placement.Any && rev.Kind == revision.Check {
		return rev, fault.New(fault.InvalidArgument, "a dry run needs a placement other than any node").
			WithHint("Name one with --node.")
	}
	if rev.Placement.Any && rev.Kind == revision.Apply {
		rev.Kind, r.intent.Kind = revision.Job, deployv1.Kind_KIND_JOB
	}
	if r.version, err = r.findVersion(ctx); err != nil {
		return rev, err
	}
	// The app is read with its nodes' vars, and which nodes those are depends on whether it turns out stateful.
	rev.Stateful = r.isStateful(r.running != nil && r.running.Stateful)
	guess, guessErr := r.chosenNodes(rev)
	if guessErr != nil {
		rev.Stateful = r.isStateful(!rev.Stateful)
		if guess, err = r.chosenNodes(rev); err != nil {
			return rev, guessErr
		}
	}
	app, err := r.readApp(ctx, &rev, guess)
	if err != nil {
		return rev, err
	}
	if app.Plan.HasTofu() && rev.Kind == revision.Apply {
		rev.Kind, r.intent.Kind = revision.Job, deployv1.Kind_KIND_JOB
	}
	rev.Stateful = r.isStateful(app.Stateful)
	nodes, err := r.chosenNodes(rev)
	if err == nil && !slices.EqualFunc(nodes, guess, func(a, b manifest.Node) bool { return a.Name == b.Name }) {
		app, err = r.readApp(ctx, &rev, nodes)
	}
	if err != nil {
		return rev, err
	}
	if err := r.poll.afterReading(rev.Release); err != nil {
		return rev, err
	}
	if rev.Kind == revision.Job {
		if app, err = r.asJob(app); err != nil {
			return rev, err
		}
	}
	if r.approved != nil {
		rev.Nonce = r.approved.Nonce
	}
	if app.Plan.HasTofu() && !rev.Placement.Any && len(nodes) > 1 {
		return rev, fault.New(fault.InvalidArgument,
			"an app with a tofu task runs on one node, and the placement chooses %d", len(nodes)).
			WithHint("Place it with --any, or with one --node.")
	}
	rev.Plan, rev.Vars, r.nodeVars, r.storage = app.Plan, app.Vars, app.NodeVars, storageOf(app, r.project.Stateful)
	r.secretSources, r.version.isRead = app.SecretSources, app.ReadsVersion
	rev.Version = r.versionOf(app)
	if r.intent.GetRollback() {
		rev.Plan.Before = nil
	}
	r.warnings, r.composeWarnings, r.literals = append(r.warnings, app.Warnings...), app.ComposeWarnings, app.Literals
	if err := r.refuseOtherRelease(ctx, rev); err != nil {
		return rev, err
	}
	rev.Images, err = r.pinImages(ctx, app.Images)
	return rev, err
}

func (r *resolution) isStateful(appIs bool) bool {
	return r.project.Stateful == db.StatefulYes || (r.project.Stateful == db.StatefulAuto && appIs)
}
