package reconcile

import (
	"context"
	"slices"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/release"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// changedFiles compares the result's files with those that run now, for the review and the policy.
func (r *resolution) changedFiles(ctx context.Context) (_ []release.Change, err error) {
	if r.result.Kind == revision.Stop {
		return nil, nil
	}
	if r.running != nil {
		if r.runningFiles, err = r.store.Release(ctx, r.running.Release); err != nil {
			return nil, err
		}
	}
	return release.Diff(r.runningFiles.Release, r.files.Release), nil
}

// difference finds what the policy needs to know beside the revision.
func (r *resolution) difference(ctx context.Context, changes []release.Change) (*deployv1.Difference, error) {
	d := &deployv1.Difference{
		First: r.running == nil, ComposeWarnings: r.composeWarnings,
		Authors: r.history.Authors, AuthorsUnread: r.authorsUnread,
	}
	if r.result.Kind == revision.Stop {
		return d, nil
	}
	for _, target := range r.result.Chosen.List {
		if c, _ := r.node(target.Name); target.Action != revision.ActionStop && !c.mayRun {
			d.NodesAdded = append(d.NodesAdded, target.Name)
		}
	}
	var running revision.Revision
	if r.running != nil {
		running = r.running.Revision
	}
	for _, change := range changes {
		d.Paths = append(d.Paths, change.Path)
	}
	for _, change := range changedImports(running.Plan.Imports(), r.result.Plan.Imports()) {
		if !slices.Contains(d.GetPaths(), change.GetPath()) {
			d.Paths = append(d.Paths, change.GetPath())
		}
	}
	d.NewImage, d.OnlyPeers = hasNewImage(running, r.result.Revision), changesOnlyPeers(running, r.result.Revision)
	if commits := r.history.Commits; len(commits) > 0 {
		oldest := commits[len(commits)-1]
		if d.GetFirst() {
			oldest = commits[0] // a first deploy lists the latest commits, however old they are
		}
		d.Committed = timestamppb.New(oldest.Time)
	}
	var err error
	d.NewBuild, err = r.reusesWithNewBuild(ctx)
	return d, err
}

// reusesWithNewBuild keeps --current, with a version or a var, from shipping what the policy wants promoted.
func (r *resolution) reusesWithNewBuild(ctx context.Context) (bool, error) {
	switch {
	case r.running == nil || r.intent.GetReuse() == "":
		return false, nil
	case r.running.Version != r.result.Version:
		return true, nil
	}
	return r.hasArtifactBeyond(ctx, r.running)
}

func hasNewImage(was, is revision.Revision) bool {
	if !is.Plan.RunsCompose() {
		return false
	}
	before := was.Plan.Runs().ServicesByName()
	return slices.ContainsFunc(is.Plan.Runs().Services, func(s plan.Service) bool {
		_, existed := before[s.Name]
		return !existed || plan.ImageOf(was.Images, s.Name).NameIn("") != plan.ImageOf(is.Images, s.Name).NameIn("")
	})
}
