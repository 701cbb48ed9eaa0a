package reconcile

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/countersign-deploy/countersign/internal/api/review"
	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/app/source"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/facts"
	"github.com/countersign-deploy/countersign/internal/model/release"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/warning"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// review draws up what an approver needs: how the result differs from what runs now.
func (r *resolution) review(ctx context.Context, changes []release.Change) (*deployv1.Review, error) {
	rev := r.result
	out := &deployv1.Review{
		Repository: rev.Source.Repository, Path: rev.Source.Path, Phase: string(rev.Phase(rev.Kind.Action())),
		SavedPlan: wire.SavedPlan(rev.Plan.Saved),
	}
	out.FreshData, out.AuthorsUnread = rev.FreshData, r.authorsUnread
	r.reviewNodes(out)
	if applies := len(rev.Chosen.Names(revision.ActionApply)); applies > 0 {
		out.Rollout = rev.Plan.Rollout.Words(applies)
		r.warnOfSpread()
	}
	out.ComposeWarnings, out.Authors, out.Literals = r.composeWarnings, r.history.Authors, r.literals
	proto.Merge(out, r.forecast.Review)
	r.warnings = append(r.warnings, warning.Others(r.forecast.Warnings...)...)
	if rev.Kind != revision.Stop {
		if err := r.reviewChange(ctx, out, changes); err != nil {
			return nil, err
		}
	}
	if err := r.warnOfAbandonedPeers(ctx); err != nil {
		return nil, err
	}
	if err := r.reviewOldAgents(ctx, out); err != nil {
		return nil, err
	}
	if err := r.storeOverflow(ctx, out); err != nil {
		return nil, err
	}
	if err := r.reviewWarnings(ctx, out); err != nil {
		return nil, err
	}
	idle, err := r.hasNothingToDo(ctx, r.store.Read())
	out.NothingToDo = idle
	return out, err
}

// storeOverflow keeps the tasks' texts that do not fit in the review, which then names them.
func (r *resolution) storeOverflow(ctx context.Context, out *deployv1.Review) error {
	if len(r.forecast.Overflow.GetTexts()) == 0 || r.preview != nil {
		return nil
	}
	body, err := proto.Marshal(r.forecast.Overflow)
	if err != nil {
		return err
	}
	stored, err := r.store.PutOverflow(ctx, body)
	out.TaskOverflow = string(stored)
	return err
}

// reviewChange has the parts that a stop lacks.
func (r *resolution) reviewChange(ctx context.Context, out *deployv1.Review, changes []release.Change) error {
	out.Placement, out.PlacementOrigin = r.result.Placement.String(), r.placementOrigin
	out.Vars, out.Services = append(r.reviewVars(), r.reviewNodeVars()...), r.reviewServices()
	if err := r.reviewSecrets(ctx, out); err != nil {
		return err
	}
	r.reviewImports(out)
	if err := r.reviewPeers(ctx, out); err != nil {
		return err
	}
	r.warnOfTags(out.GetLeftOut())
	return r.reviewSource(out, changes)
}

// warnOfTags names tasks as deploy.yaml does, with no value of a var: chats are sent the warnings.
func (r *resolution) warnOfTags(leftOut []*deployv1.PlannedTask) {
	if !r.result.Tags.LeaveOut() {
		return
	}
	var filters, keys []string
	if only := r.result.Tags.Only; len(only) > 0 {
		filters = append(filters, "--tags "+strings.Join(only, ","))
	}
	if skip := r.result.Tags.Skip; len(skip) > 0 {
		filters = append(filters, "--skip-tags "+strings.Join(skip, ","))
	}
	if len(leftOut) == 0 {
		r.warnAs(warning.Remark, "Tags leave some tasks out of a deploy, but %s leaves none out of this one.", strings.Join(filters, " "))
		return
	}
	for _, t := range leftOut {
		keys = append(keys, t.GetKey())
	}
	r.warn("Tags leave some of the app's tasks out (%s): %s. They will not run, nor in a catch-up or a rollback to this.",
		strings.Join(filters, " "), text.List(keys))
}

func (r *resolution) reviewNodes(out *deployv1.Review) {
	var absent, dry, cordoned []string
	usable := 0
	for _, target := range r.result.Chosen.List {
		c, _ := r.node(target.Name)
		switch {
		case target.Action == revision.ActionStop:
			out.NodesRemoved = append(out.NodesRemoved, target.Name)
		case c.mayRun:
			out.NodesKept = append(out.NodesKept, target.Name)
		default:
			out.NodesAdded = append(out.NodesAdded, target.Name)
		}
		switch {
		case !c.connected:
			absent = append(absent, target.Name)
		case c.cordoned && target.Action != revision.ActionStop:
			cordoned = append(cordoned, target.Name)
		case c.facts.Has(facts.DryRun) && target.Action != revision.ActionCheck:
			dry = append(dry, target.Name)
		default:
			usable++
		}
	}
	fate := r.fateOfAbsent(len(absent) + len(cordoned))
	if r.result.Placement.Any && r.result.Kind == revision.Job {
		if fate = "The job waits for one."; usable > 0 {
			absent, dry, cordoned = nil, nil, nil
		}
	}
	if cordoned != nil {
		r.warn("Cordoned now: %s. %s", text.List(cordoned), fate)
	}
	if dry != nil {
		r.warn("The agent has --dry-run on %s, so nothing will change there.", text.List(dry))
	}
	if err := r.view.Err(); err != nil {
		r.warn("Nothing can be dispatched now: %v.", err)
	} else if len(absent) > 0 {
		r.warn("Not connected now: %s. %s", text.List(absent), fate)
	}
	if out.NodesForgotten = r.forecast.Forgotten; len(r.forecast.Forgotten) > 0 {
		r.warn("No stop task will run on %s. The app is only forgotten there, and may still run.",
			text.List(r.forecast.Forgotten))
	}
	if r.intent.GetForget() && r.intent.GetDrain() == nil && len(r.forecast.Stopped) > 0 {
		r.warn("--forget skips nothing: the stop tasks run on %s.", text.List(r.forecast.Stopped))
	}
}

func (r *resolution) fateOfAbsent(count int) string {
	switch most := r.pace().MaxOffline; {
	case !r.result.Kind.ChangesDesiredState() || count == len(r.result.Chosen.List):
		return "Unless that changes, the rollout fails."
	case count > most:
		return fmt.Sprintf("Unless that changes, the rollout fails: max_offline lets it leave %s behind.",
			text.Count(most, "node"))
	}
	return "The rollout does not wait, and a node that is left behind catches up later."
}

func (r *resolution) reviewSource(out *deployv1.Review, changes []release.Change) (err error) {
	for _, c := range r.history.Commits {
		out.Commits = append(out.Commits, &deployv1.Commit{
			Id: c.ID, Author: c.Author, Subject: c.Subject, Time: timestamppb.New(c.Time),
		})
	}
	out.MoreCommits = r.history.More
	out.VersionCarried = r.carriesVersion()
	if r.running != nil {
		was, is := r.running.Source, r.result.Source
		out.SinceCommit, out.SinceRelease = was.Commit, string(r.running.Release)
		out.SinceVersion = r.running.Version
		r.warnOfSource(was, is)
	}
	out.Files, err = review.ChangedFiles(changes, r.runningFiles, r.files, r.result.Source.Path)
	return err
}

func (r *resolution) warnOfSpread() {
	label := r.result.Plan.Rollout.Spread
	if label != "" && !slices.ContainsFunc(r.result.Chosen.List, func(t revision.Target) bool {
		return t.Labels[label] != ""
	}) {
		r.warn("The rollout is to be spread over the label %s, which none of its nodes has.", label)
	}
}

func (r *resolution) warnOfSource(was, is revision.Source) {
	if was.Repository != is.Repository {
		r.warn("The repository has changed. What runs now came from %s.", was.Repository)
	}
	if was.Path != is.Path {
		r.warn("The app's folder was %q. Files that the app made there stay there.", was.Path)
	}
	running := text.ShortCommit(was.Commit)
	switch r.history.Relation {
	case source.Behind:
		r.warn("This goes back in history: %s, which runs now, is a later commit.", running)
	case source.Diverged:
		r.warn("This commit does not descend from %s, which runs now.", running)
	case source.Rewritten:
		r.warn("History was rewritten: %s, which runs now, is no longer on any branch or tag.", running)
	case source.Ahead:
	}
}
