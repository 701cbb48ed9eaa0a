package importer

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/countersign-deploy/countersign/internal/app/compose"
	"github.com/countersign-deploy/countersign/internal/app/manifest"
	"github.com/countersign-deploy/countersign/internal/app/worktree"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/release"
)

// surveying is one reading of the app with the working copy's own files.
type surveying struct {
	compose.Survey
	copy    *worktree.Copy
	options Options
	// folder is the opened one, with links followed.
	folder string
	// assumed are the variables that a lacking env file is taken to set.
	assumed []string

	app        manifest.App
	draft      *release.Draft
	files      map[string]*File
	hasLinkOut bool
}

// survey returns what it has found so far beside an error of the app's.
func survey(ctx context.Context, c *worktree.Copy, o Options, assumed []string) (*surveying, error) {
	folder, err := realPath(c.OnDisk(c.Dir))
	if err != nil {
		return nil, err
	}
	s := &surveying{Survey: compose.NewSurvey(), copy: c, options: o, folder: folder, assumed: assumed, files: map[string]*File{}}
	s.Public, s.AllowUnset = o.Public, o.AllowUnset
	s.List = s.list
	// A fresh clone is not where the stack is started by hand.
	if !o.AssumeImported {
		s.Getenv = o.Getenv
	}
	s.Find = func(name string, role compose.Role) ([]byte, bool, error) { return s.find(ctx, name, role) }
	if err := s.refuseUncommittedApp(); err != nil {
		return nil, err
	}
	view := worktree.View{OnlyTracked: o.OnlyTracked, LinkOut: func(string) { s.hasLinkOut = true }}
	if s.draft, err = c.Draft(ctx, o.AppDir, view); err != nil {
		return nil, err
	}
	in := o.Input
	in.Draft, in.Survey = s.draft, &s.Survey
	if s.app, err = manifest.Load(ctx, in); err != nil && s.Lacking != "" {
		err = s.explainLack(ctx, fault.From(err))
	}
	return s, err
}

func realPath(name string) (string, error) {
	absolute, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(absolute)
}

// surveyAll settles what is to become of the variables that nothing sets.
func surveyAll(ctx context.Context, c *worktree.Copy, o Options) (*surveying, error) {
	s, err := survey(ctx, c, o, nil)
	for s != nil && s.assumesVariables() {
		for _, name := range text.Keys(s.Vars) {
			if file := s.Vars[name].File; s.files[file].IsAssumed {
				return s, fault.New(fault.InvalidApp, "the variable %s decides the stack's shape, and this working copy lacks %s", name, file).
					WithHint("Give it with --var %s=VALUE. Or use deployctl plan, which has the project's vars and imports.", name)
			}
		}
		names := slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.assumed, s.Unset, s.Required))))
		if len(names) == len(s.assumed) {
			break
		}
		s, err = survey(ctx, c, o, names)
	}
	return s, err
}

func (s *surveying) assumesVariables() bool {
	return slices.ContainsFunc(s.found(), func(f File) bool { return f.IsAssumed && f.Format.IsEnv() })
}

func (s *surveying) found() (files []File) {
	for _, name := range text.Keys(s.files) {
		files = append(files, *s.files[name])
	}
	return files
}

// refuseUncommittedApp keeps an import from being made for another app than the one in the folder.
func (s *surveying) refuseUncommittedApp() error {
	for _, names := range [][]string{manifest.FileNames, compose.FileNames} {
		for _, name := range names {
			name = path.Join(s.options.AppDir, name)
			if _, err := os.Lstat(s.copy.OnDisk(name)); err != nil {
				continue
			}
			if s.options.OnlyTracked && s.copy.StandingOf(name) == worktree.Untracked {
				return fault.New(fault.InvalidApp, "%s is not in git", name).
					WithHint("Commit the app first. An import takes only what git ignores.")
			}
			break
		}
	}
	return nil
}

func (s *surveying) explainLack(ctx context.Context, refused *fault.Error) error {
	refused.Message += ", and there is no such file in this working copy"
	if !s.copy.WouldIgnore(ctx, s.Lacking) {
		return refused.WithHint("Check the name. If the file has secrets, add it to .gitignore, put it in place, and import it with deployctl project import.")
	}
	return refused.WithHint("Git ignores it. Copy it here from where the stack runs, and import it with deployctl project import.\n" +
		"To check a fresh clone, as in CI, use deployctl validate --assume-imported, or deployctl plan.")
}
