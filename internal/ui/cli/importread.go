package cli

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"

	"github.com/countersign-deploy/countersign/internal/app/action"
	"github.com/countersign-deploy/countersign/internal/app/importer"
	"github.com/countersign-deploy/countersign/internal/app/manifest"
	"github.com/countersign-deploy/countersign/internal/app/worktree"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/release"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// read finds what the working copy has to import. It returns the vars that --var gives, or gave to an earlier import.
func (im *importing) read(ctx context.Context, dir string) (given map[string]string, err error) {
	c, err := im.openCopy(ctx, dir)
	if err != nil {
		return nil, err
	}
	in, err := im.projectInput(ctx)
	if err != nil {
		return nil, err
	}
	readWith := func(kept map[string]string) error {
		given = maps.Clone(kept)
		maps.Copy(given, im.vars)
		withGiven := in
		withGiven.ProjectVars = maps.Clone(in.ProjectVars)
		maps.Copy(withGiven.ProjectVars, given)
		im.found, err = importer.Read(ctx, c, importer.Options{
			AppDir: im.project.GetPath(), Input: withGiven, OnlyTracked: true, Public: im.public, AllowUnset: true, Getenv: im.proc.Getenv,
			Confirm: func(outside []importer.File) error { return im.confirmOutside(ctx, dir, outside) },
		})
		return err
	}
	kept := im.keptVars()
	if err := readWith(kept); err != nil {
		return nil, err
	}
	// One that has found its way into .env since is taken from there.
	count := len(kept)
	maps.DeleteFunc(kept, func(name, _ string) bool { return slices.Contains(im.found.Overridden, name) })
	if len(kept) < count {
		if err := readWith(kept); err != nil {
			return nil, err
		}
	}
	if repository := im.project.GetRepository(); !c.MayBeCloneOf(ctx, repository) {
		im.found.Notes = append(im.found.Notes, fmt.Sprintf("%s does not seem to be a clone of %s, so these may be another app's secrets.", c.Root, repository))
	}
	return given, im.refuseFreshClone(dir)
}

func (im *importing) openCopy(ctx context.Context, dir string) (*worktree.Copy, error) {
	c, err := worktree.Open(ctx, dir)
	if err != nil {
		return nil, err
	}
	name, appDir := im.project.GetName(), im.project.GetPath()
	if c.NoClone != nil {
		return nil, fault.New(fault.InvalidArgument, "cannot tell which files in %s git ignores: %v", dir, c.NoClone).
			WithHint("Import from a clone of %s. Copy .env and the stack's other ignored files into its folder %s.", im.project.GetRepository(), appDir)
	}
	if info, err := os.Stat(c.OnDisk(appDir)); err != nil || !info.IsDir() || !release.Within(appDir, []string{c.Dir}) {
		return nil, fault.New(fault.InvalidArgument, "%s deploys the folder %q of its repository, and %s is the folder %q of %s", name, appDir, dir, c.Dir, c.Root).
			WithHint("Name the project's folder in a clone of %s, or change it with: deployctl project set %s --path FOLDER", im.project.GetRepository(), name)
	}
	return c, nil
}

// projectInput has the vars that Prepare would have, less those of the last import.
func (im *importing) projectInput(ctx context.Context) (manifest.Input, error) {
	in := manifest.Input{
		Action: action.FromCache, StackName: im.stackName(), Version: im.version,
		ProjectVars: map[string]string{}, IntentVars: im.project.GetCarriedVars(),
	}
	for name, value := range im.project.GetVars() {
		if !slices.Contains(im.stored.GetVars(), name) {
			in.ProjectVars[name] = value
		}
	}
	pools, err := im.listPools(ctx, new(deployv1.ListPoolsRequest))
	if err != nil {
		return in, err
	}
	for _, pool := range pools {
		if pool.GetName() == im.project.GetPool() {
			in.PoolVars = pool.GetVars()
		}
	}
	nodes, err := im.listNodes(ctx, &deployv1.ListNodesRequest{Pool: im.project.GetPool(), PageSize: pageSize})
	for _, n := range nodes {
		if mayRunOn(im.project.GetPlacement(), n) {
			in.Nodes = append(in.Nodes, manifest.Node{Name: n.GetName(), Labels: n.GetLabels(), Vars: n.GetVars()})
		}
	}
	return in, err
}

// mayRunOn is false if only Prepare can tell.
func mayRunOn(p *deployv1.Placement, n *deployv1.Node) bool {
	if len(p.GetNodes()) > 0 {
		return slices.Contains(p.GetNodes(), n.GetName())
	}
	byLabels := revision.Placement{Labels: p.GetLabels()}
	return byLabels.Matches(n.GetLabels()) && (p.GetAll() || len(p.GetLabels()) > 0)
}

// keptVars are those that the last import got from --var: they have a value, and none of its files set them.
func (im *importing) keptVars() map[string]string {
	kept := map[string]string{}
	for _, name := range im.stored.GetVars() {
		inFile := slices.ContainsFunc(im.stored.GetFiles(), func(f *deployv1.ImportedFile) bool { return slices.Contains(f.GetNames(), name) })
		if value := im.project.GetVars()[name]; value != "" && !inFile {
			kept[name] = value
		}
	}
	return kept
}

// refuseFreshClone keeps an import from the wrong clone from replacing every password with nothing.
func (im *importing) refuseFreshClone(dir string) error {
	for _, f := range im.stored.GetFiles() {
		if slices.ContainsFunc(im.found.Files, func(found importer.File) bool { return found.Path == f.GetPath() }) {
			continue
		}
		lost := slices.DeleteFunc(slices.Clone(f.GetNames()), func(name string) bool { return !slices.Contains(im.found.Empty, name) })
		if len(lost) > 0 {
			return fault.New(fault.InvalidArgument, "the project has imported %s, and without that file nothing in %s sets %s", f.GetPath(), dir, text.List(lost)).
				WithHint("Import from the working copy that has %s. If those are to be empty, say so with --var NAME=", path.Base(f.GetPath()))
		}
	}
	return nil
}

// refuseToEmptyUnread keeps --yes from replacing with nothing a password that the stack gets from --env-file.
func (im *importing) refuseToEmptyUnread(emptied []string) error {
	for _, file := range text.Keys(im.found.Unread) {
		lost := slices.DeleteFunc(slices.Clone(im.found.Unread[file]), func(name string) bool { return !slices.Contains(emptied, name) })
		if len(lost) > 0 {
			return fault.New(fault.InvalidArgument, "%s sets %s, which the import would set to nothing", file, text.List(lost)).
				WithHint("If you start the stack with --env-file, make .env a link to that file. If those are to be empty, say so with --var NAME=")
		}
	}
	return nil
}
