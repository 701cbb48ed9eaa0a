package agent

import (
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/host/checkout"
	"github.com/countersign-deploy/countersign/internal/host/engine"
	"github.com/countersign-deploy/countersign/internal/host/stack"
	"github.com/countersign-deploy/countersign/internal/host/task"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/release"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func (r *run) dryRun() bool { return r.cfg.DryRun || r.action == revision.ActionCheck }

const jobSuffix = ".job"

// folder keeps the files of a job or a before run apart from those of the app, which may be running. No project's name has a dot.
func (o order) folder() projectKey {
	if o.action == revision.ActionJob || o.action == revision.ActionBefore {
		return o.project + jobSuffix
	}
	return o.project
}

// execute carries the run on from wherever its journal ends. It returns nil if the agent stops first.
func (r *run) execute(ctx context.Context) *outcome {
	defer r.releaseProject()
	j := r.journal
	if j.inHand.Key != "" && !task.Repeatable(j.inHand.Kind) {
		j.inHand.Status, j.inHand.Detail = plan.Failed, "the agent stopped during it"
		return &outcome{State: lost, Tasks: append(j.ended, j.inHand),
			Detail: fmt.Sprintf("the agent stopped during task %s, and cannot tell how far the command got", j.inHand.Key)}
	}
	if r.dryRun() && j.begun() {
		return &outcome{State: failed, Tasks: j.ended, Detail: "the agent was started again with --dry-run, after this run had begun to change the host"}
	}
	work := new(engine.Run)
	err := r.perform(ctx, work)
	result := &outcome{State: failed, Tasks: work.Results(), DryRun: r.dryRun(), Unsupported: fault.Is(err, fault.Unsupported), Untouched: !j.touched}
	if !errors.Is(err, task.ErrStopping) {
		r.noteEnd(err == nil)
	}
	if err != nil && !j.touched && !errors.Is(err, task.ErrStopping) {
		if err := r.keepSettled(); err != nil {
			r.log.WarnContext(ctx, "cannot note that the app is as it was", "project", r.project, "error", err)
		}
	}
	switch {
	case err == nil:
		result.State, result.Detail = succeeded, work.Summary()
		if r.onlyUndoes && r.action == revision.ActionApply {
			result.Detail += "; the earlier revision is not signed, so its tasks did not run again"
			r.recordOwnership(ctx, r.project)
		}
		if r.action == revision.ActionRestart && !r.dryRun() {
			r.noteRestarted()
		}
		if err := r.settle(); err != nil {
			r.log.WarnContext(ctx, "cannot note what to check for drift", "project", r.project, "error", err)
		}
	case errors.Is(err, task.ErrStopping):
		return nil
	case errors.Is(err, engine.ErrCanceled), errors.Is(err, errSuperseded), errors.Is(err, errNotGranted):
		result.State, result.Detail = canceled, err.Error()+r.upgradeNote(err)
	default:
		result.Detail = err.Error() + r.upgradeNote(err) + r.damageAdvice()
	}
	if result.DryRun {
		result.Detail = "dry run: " + result.Detail
	}
	return result
}

func (r *run) perform(ctx context.Context, work *engine.Run) (err error) {
	// A stopping agent lets a task finish, and drops all else at once.
	droppable, done := r.untilStopping(ctx)
	defer done()

	if err := r.awaitNoUpgrade(droppable); err != nil {
		return err
	}
	if err := r.awaitStart(droppable); err != nil {
		return err
	}
	pace := r.pace()
	limit := pace.Limit()
	deadline := time.AfterFunc(limit, func() {
		r.interruptThenKill(errors.New("the run timed out after "+text.Duration(limit)), r.grace())
	})
	defer deadline.Stop()
	if err := r.takeOver(droppable); err != nil {
		return err
	}
	if err := r.setToWork(droppable); err != nil {
		return err
	}
	r.takeOverProbes()
	if err := r.commit(); err != nil {
		return fmt.Errorf("the node refused: %w", err)
	}
	r.log.InfoContext(ctx, "run started", "run", r.run, "project", r.project, "action", r.action,
		"commit", r.revision.Source.Commit, "version", r.revision.Version)
	r.mendHarmlessDamage(droppable)
	if err := r.fetchFileKeys(droppable); err != nil {
		return err
	}

	*work = engine.Run{
		Host: r.host(r.order), Action: r.action, DryRun: r.dryRun(), Upkeep: r.cause == policy.Repair, Undoes: r.cause == policy.Rollback,
		Fetch: r.fetchRelease, Identities: r.identitiesFor(r.folder()), Log: r.output.Log, Journal: journalled{r}, Owners: &r.owners,
	}
	if r.cause.IsTry() && r.action == revision.ActionApply {
		work.Soak = time.Duration(pace.Soak)
	}
	work.MayContinue = func() error { return r.awaitCurrentFence(droppable) }
	if r.dryRun() {
		work.Journal = engine.NoJournal{}
	} else if j := r.journal; j.boot != "" && j.boot != task.Boot() {
		work.RebootedFor = j.inHand.Key
	}
	if r.action.IsOperation() {
		return r.operate(ctx, work)
	}
	if r.action != revision.ActionStop {
		defer func() { r.pruneAfterRun(droppable, work.Host, err == nil) }()
		if err := r.planUndo(work); err != nil {
			return err
		}
		return r.doKeepingTrustFile(ctx, work)
	}
	// Only the stop tasks of what is installed fit the files that are there.
	installed, err := r.installed()
	work.Host, work.Fetch = r.host(installed), installed.kept
	if err != nil {
		return err
	}
	return work.Do(ctx)
}

// kept is an engine's Fetch for a release that is already on the node.
func (o order) kept(_ context.Context, c checkout.Checkout) (release.Release, error) {
	return c.Kept(o.revision.Release), nil
}

// hostIn returns the host for an order's plan, in one of the node's folders.
func (a *agent) hostIn(project, folder projectKey, o order) task.Host {
	site := stack.Node{Project: string(project), Root: a.dir.checkout(folder), AppPath: o.revision.Source.Path, WorkDir: a.dir.work(folder)}
	if a.cfg.SharedEngine {
		site.Shared = a.self.Name
	}
	return task.Host{
		App: task.AppOf(o.revision, release.Tree{}), Node: task.NodeOf(o.revision, o.target, a.facts()), Setup: a.setup,
		Site: site, PluginFile: a.dir.pluginFile(folder), Secrets: a.dir.secretHistory(project), Stopping: a.stopping.Done(),
	}
}

func (r *run) host(o order) task.Host {
	h := r.hostIn(r.project, r.folder(), o)
	if h.Site.Archive = r.images; r.staged == "" {
		h.IDToken, h.Upgrader = r.idToken, r
	}
	h.Site.Logins, h.Mark, h.Kill, h.BeforeReboot, h.Env = r.logins, string(r.run), r.killed, r.beforeReboot, r.environment
	return h
}

// environment tells a task's programs the fence, so that they can pass it on to whatever they change.
func (r *run) environment() []string {
	return []string{
		"COUNTERSIGN_RUN=" + string(r.run), fmt.Sprint("COUNTERSIGN_TERM=", r.acting.GetTerm()), fmt.Sprint("COUNTERSIGN_GENERATION=", r.generation),
		"COUNTERSIGN_CAUSE=" + string(r.cause),
	}
}

// beforeReboot has the server wait for the node, and notes the boot that is about to end.
func (r *run) beforeReboot(ctx context.Context, limit time.Duration) error {
	err := r.ask(ctx, func(ctx context.Context) error {
		_, err := r.server.AnnounceReboot(ctx, &deployv1.AnnounceRebootRequest{RunId: string(r.run), Limit: durationpb.New(limit)})
		return err
	})
	if err != nil {
		return err
	}
	return r.journal.write(event{Boot: task.Boot()})
}

// journalled is a run as the engine's Journal.
type journalled struct{ *run }

func (r journalled) Progress() ([]plan.Record, string) { return r.journal.ended, r.journal.inHand.Key }

func (r journalled) Began(step plan.Record) error {
	if err := r.refuseDuringTrial(engine.Mark(string(r.order.run), step.Key)); err != nil {
		return err
	}
	return r.journal.write(event{Began: &step})
}

func (r journalled) Ended(step plan.Record) error { return r.journal.write(event{Ended: &step}) }

func (r journalled) Touching() error {
	// After an operation the app is as applied as it was.
	if !r.action.IsOperation() {
		if err := r.unsettle(); err != nil {
			return err
		}
	}
	return r.journal.write(event{Touched: true})
}

func (r journalled) Touched() bool { return r.journal.touched }

func (r journalled) Installed() error { return r.noteInstalled() }
