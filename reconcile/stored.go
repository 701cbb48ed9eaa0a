package reconcile

import (
	"context"

	"github.com/countersign-deploy/countersign/internal/app/action"
	"github.com/countersign-deploy/countersign/internal/app/manifest"
	"github.com/countersign-deploy/countersign/internal/model/peers"
	"github.com/countersign-deploy/countersign/internal/model/release"
	"github.com/countersign-deploy/countersign/store"
)

// loadStored reads a stored revision's app again, for these nodes or, given nil, for its own.
func (r *resolution) loadStored(ctx context.Context, rev *store.Revision, nodes []manifest.Node) (manifest.App, error) {
	files, err := r.store.Release(ctx, rev.Release)
	if err != nil {
		return manifest.App{}, err
	}
	in := storedInput(rev, files)
	if stack := rev.Plan.Stack; stack != nil {
		in.StackName = stack.Name
	}
	if nodes != nil {
		in.Nodes = nodes
	}
	if err := in.Draft.Need(rev.Source.Path); err != nil {
		return manifest.App{}, err
	}
	return r.evaluation().Load(ctx, rev.Source.Commit, in)
}

// storedInput has a stored revision's app read again, from its own files and with its own vars.
func storedInput(rev *store.Revision, files release.Tree) manifest.Input {
	narrow := func(tree release.Tree, roots []string) (_ release.Tree, err error) {
		tree.Release, err = tree.Narrow(roots...)
		return tree, err
	}
	in := manifest.Input{
		Draft: &release.Draft{Gather: func(roots []string) (release.Tree, error) { return narrow(files, roots) }},
		Action: func(_ context.Context, pin action.Pin, roots []string) (release.Tree, error) {
			return narrow(files.Sub(release.ActionRoot(pin.ID())), roots)
		},
		PoolVars: rev.Vars.Pool.Plain(), ProjectVars: rev.Vars.Project.Plain(), IntentVars: rev.Vars.Intent.Plain(),
		Version: rev.Version, VersionIsKept: true, Tags: rev.Tags, HasRun: true, Imports: rev.Plan.Imports(),
		Peers: func(q manifest.PeerQuery) (peers.Group, error) { return rev.Plan.Peers[q.Group], nil },
	}
	for _, t := range rev.Chosen.List {
		in.Nodes = append(in.Nodes, manifest.Node{Name: t.Name, Labels: t.Labels, Vars: t.Vars.Plain()})
	}
	return in
}
