// Package importer reads an app in a working copy as it would be after an import, and finds what that import stores.
package importer

import (
	"context"
	"maps"
	"path"
	"slices"

	"github.com/countersign-deploy/countersign/internal/app/compose"
	"github.com/countersign-deploy/countersign/internal/app/manifest"
	"github.com/countersign-deploy/countersign/internal/app/worktree"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/imports"
	"github.com/countersign-deploy/countersign/internal/model/release"
)

// Options say how to read a working copy.
type Options struct {
	// AppDir is the app's folder, from the repository's root.
	AppDir string
	// Input is without a draft, and without what an earlier import has stored.
	Input manifest.Input
	// OnlyTracked takes git as it is. Otherwise a file that git neither tracks nor ignores counts as committed.
	OnlyTracked bool
	// Public lets a value that looks like a secret become a var.
	Public bool
	// AllowUnset sets to nothing a variable that the stack reads and nothing sets. Otherwise that is refused.
	AllowUnset bool
	// Getenv, if set, reads the user's shell, to find what Compose by hand would take from there.
	Getenv func(name string) string
	// AssumeImported takes a file that is lacking, and that git would ignore, as imported from elsewhere.
	AssumeImported bool
	// Confirm, if set, is asked about the files outside the opened folder, before anything of them is returned.
	Confirm func(outside []File) error
}

// File is one to import.
type File struct {
	imports.File
	// Source is where it is on disk, with every link followed. IsOutside says that this is not in the opened folder.
	Source    string
	IsOutside bool
	// IsAssumed says that the working copy lacks it.
	IsAssumed bool

	// owner is set if nobody else may read it.
	owner *int
}

// Found is the app after the import, and what the import stores.
type Found struct {
	// App can be run with the files at hand. Its hashes are made from their real values, so no server may get it.
	App   manifest.App
	Draft *release.Draft
	Files []File
	// Vars are the variables of those files that decide the stack's shape. Empty are those that nothing sets.
	Vars  map[string]compose.FoundVar
	Empty []string
	// Known, Overridden and Unread are those of compose.Survey.
	Known, Overridden []string
	Unread            map[string][]string
	// Data are the paths under the stack's mounts that are neither in git nor imported.
	Data []string
	// Notes are about the working copy, where App.Warnings are about the app.
	Notes []string

	copy    *worktree.Copy
	options Options
}

// ToStore returns the files.
func (f *Found) ToStore() (files []imports.File) {
	for _, file := range f.Files {
		files = append(files, file.File)
	}
	return files
}

// AllVars returns the vars that the import sets.
func (f *Found) AllVars() map[string]string {
	vars := map[string]string{}
	for name, v := range f.Vars {
		vars[name] = v.Value
	}
	for _, name := range f.Empty {
		vars[name] = ""
	}
	return vars
}

// Read finds what there is to import, and checks that the app is then the same as it is in the working copy.
func Read(ctx context.Context, c *worktree.Copy, o Options) (*Found, error) {
	first, err := surveyAll(ctx, c, o)
	if first == nil {
		return nil, err
	}
	f := &Found{
		App: first.app, Draft: first.draft, Files: first.found(), Vars: first.Vars, Empty: slices.Sorted(slices.Values(first.Unset)),
		Known: text.Keys(first.Known), Overridden: first.Overridden, copy: c, options: o,
	}
	if outside := slices.DeleteFunc(slices.Clone(f.Files), func(f File) bool { return !f.IsOutside }); len(outside) > 0 && o.Confirm != nil {
		if err := o.Confirm(outside); err != nil {
			return nil, err
		}
	}
	if err != nil {
		return nil, err
	}
	if len(f.Vars)+len(f.Empty) > 0 {
		second, err := survey(ctx, c, f.withVars(), first.assumed)
		if err != nil {
			return nil, err
		}
		if err := f.refuseDifference(second.app); err != nil {
			return nil, err
		}
		f.App = second.app
	}
	if len(f.Files) > 0 || first.hasLinkOut {
		if err := f.loadAsPrepare(ctx); err != nil {
			return nil, err
		}
	}
	first.findUnread()
	f.Unread, f.Data, f.Notes = first.Unread, first.data(), first.notes(ctx)
	return f, nil
}

func (f *Found) withVars() Options {
	o := f.options
	o.Input.ProjectVars = f.AllVars()
	maps.Copy(o.Input.ProjectVars, f.options.Input.ProjectVars)
	return o
}

// loadAsPrepare shows that Prepare, which sees no value, will accept the app too. Only that reading tells
// which imports the stack has and which containers get them, and a node needs both.
func (f *Found) loadAsPrepare(ctx context.Context) error {
	stored, err := imports.Describe(f.ToStore(), f.Known)
	if err != nil {
		return err
	}
	for i, file := range f.Files {
		stored[i].Digest = digest.Of(file.Content)
	}
	o := f.withVars()
	if f.Draft, err = f.copy.Draft(ctx, o.AppDir, worktree.View{OnlyTracked: o.OnlyTracked, Imported: stored.Paths()}); err != nil {
		return err
	}
	o.Input.Draft, o.Input.Imports = f.Draft, stored
	prepared, err := manifest.Load(ctx, o.Input)
	if err != nil || len(stored) == 0 {
		return err
	}
	for i, service := range f.App.Plan.Stack.Services {
		prepared.Plan.Stack.Services[i].Definition = service.Definition
	}
	f.App.Plan.Stack = prepared.Plan.Stack
	return nil
}

// refuseDifference is needed because a var holds for the whole stack, where an included project's .env holds only for
// that project, and because a variable that is set to nothing is not quite one that is unset.
func (f *Found) refuseDifference(after manifest.App) error {
	what := difference(f.App, after)
	if what == "" {
		return nil
	}
	own := path.Join(f.options.AppDir, ".env")
	suspects := slices.DeleteFunc(text.Keys(f.AllVars()), func(name string) bool {
		return f.Vars[name].File == own && !f.Vars[name].IsRelocated
	})
	if len(suspects) == 0 {
		suspects = text.Keys(f.Vars)
	}
	return fault.New(fault.InvalidApp, "an import would change %s, since it makes project-wide vars of: %s", what, text.List(suspects)).
		WithHint("One of them has another value there, or none. Give it a name of its own, or a value in the app's .env. " +
			"For one that is to be empty, write ${NAME:-}. Write ${PWD} in the Compose file itself.")
}
