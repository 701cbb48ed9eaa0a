package reconcile

import (
	"context"

	"github.com/countersign-deploy/countersign/internal/app/action"
	"github.com/countersign-deploy/countersign/internal/app/manifest"
	"github.com/countersign-deploy/countersign/internal/model/release"
	"github.com/countersign-deploy/countersign/store"
)

// storedInput has a stored revision's app read again, from its own files and with its own vars.
func storedInput(rev *store.Revision, files release.Tree) manifest.Input {
	narrow := func(tree release.Tree, roots []string) (_ release.Tree, err error) {
		tree.Release, err = tree.Narrow(roots...)
		return tree, err
	}
	in := manifest.Input{
		Draft: &release.Draft{Gather: func(roots []string) (release.Tree, error) { return narrow(files, roots) }},
		Action: func(_ context.Context, pin action.Pin, roots []string) (release.Tree, error) {
			return narrow(files.Sub(release.ActionRoot(pin.Commit)), roots)
		},
		PoolVars: rev.Vars.Pool.Plain(), ProjectVars: rev.Vars.Project.Plain(), IntentVars: rev.Vars.Intent.Plain(),
		Version: rev.Version, VersionIsKept: true, Tags: rev.Tags, HasRun: true,
	}
	for _, t := range rev.Chosen.List {
		in.Nodes = append(in.Nodes, manifest.Node{Name: t.Name, Labels: t.Labels, Vars: t.Vars.Plain()})
	}
	return in
}
