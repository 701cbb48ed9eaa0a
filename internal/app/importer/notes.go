package importer

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/compose-spec/compose-go/v2/loader"

	"github.com/countersign-deploy/countersign/internal/app/worktree"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/plan"
)

// notes are what the user should know of the working copy.
func (s *surveying) notes(ctx context.Context) []string {
	return slices.Concat(s.notesOnName(), s.notesOnVariables(ctx), s.notesOnAbsolutePaths(), s.notesOnUntracked(), s.notesOnPlaybookVars())
}

// notesOnName is for an import into a project whose stack would not find the volumes of the one in this folder.
func (s *surveying) notesOnName() []string {
	stack := s.app.Plan.Runs()
	if stack == nil || s.NamesItself || !s.options.OnlyTracked || s.options.Input.StackName == "" {
		return nil
	}
	folder, err := filepath.Abs(s.copy.OnDisk(path.Dir(path.Join(s.options.AppDir, stack.Files[0]))))
	byHand := loader.NormalizeProjectName(filepath.Base(folder))
	isNamedAfterStack := func(v plan.Resource) bool { return v.Name == "" }
	if err != nil || byHand == stack.Name || !slices.ContainsFunc(stack.Volumes, isNamedAfterStack) {
		return nil
	}
	return []string{fmt.Sprintf("Compose by hand calls this stack %[1]s, and it is deployed as %[2]s, with volumes of its own. "+
		"To take over a running %[1]s and its volumes, set the project's --compose-name.", byHand, stack.Name)}
}

func (s *surveying) notesOnVariables(ctx context.Context) (notes []string) {
	for _, name := range s.Overridden {
		notes = append(notes, fmt.Sprintf("The var %s has another value than the one in .env, and Compose gets the var's.", name))
	}
	for _, file := range text.Keys(s.Unread) {
		notes = append(notes, fmt.Sprintf("%s sets %s, and the Compose files read only .env, so they do not get that. "+
			"If you start the stack with --env-file, make .env a link to that file.", file, text.List(s.Unread[file])))
	}
	if len(s.FromShell) > 0 {
		notes = append(notes, fmt.Sprintf("Your shell sets %s. Compose by hand would use that, and a deploy will not. "+
			"If the stack needs it, put it in .env.", text.List(s.FromShell)))
	}
	if len(s.UnsetInShape) > 0 {
		notes = append(notes, fmt.Sprintf("Setting %s to nothing changes the stack's shape, as ${DIR}/data becomes /data. "+
			"Unless that is meant, give a value in .env or with --var.", text.List(s.UnsetInShape)))
	}
	envFile := path.Join(s.options.AppDir, ".env")
	if _, err := os.Stat(s.copy.OnDisk(envFile)); err != nil && len(s.Unset) > 0 && s.copy.WouldIgnore(ctx, envFile) {
		notes = append(notes, fmt.Sprintf("This working copy has no %s. If the stack has one where it runs, copy it here before you import.", envFile))
	}
	return notes
}

// notesOnAbsolutePaths is for the common DIR=/the/clone in .env, with which the stack goes on using this working copy.
func (s *surveying) notesOnAbsolutePaths() []string {
	root, err := realPath(s.copy.Root)
	if err != nil || s.copy.NoClone != nil {
		return nil
	}
	var inside []string
	for _, name := range text.Keys(s.OnNode) {
		if source, err := realPath(name); err == nil && isWithin(root, source) {
			inside = append(inside, name)
		}
	}
	if len(inside) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("The stack names %s in this working copy by an absolute path, such as %s. Such a path is read on the node as it is: "+
		"no import stores it, and no deploy updates it. For a config or a secret, write a relative path.", text.Count(len(inside), "place"), inside[0])}
}

func (s *surveying) notesOnUntracked() (notes []string) {
	stack := s.app.Plan.Runs()
	// In an app that is new altogether, every file is untracked.
	if stack == nil || s.copy.StandingOf(path.Join(s.options.AppDir, stack.Files[0])) != worktree.Tracked {
		return nil
	}
	for _, name := range s.UsedFromGit {
		if s.copy.StandingOf(name) == worktree.Untracked {
			notes = append(notes, fmt.Sprintf("Git neither tracks nor ignores %s, so it counts as committed here. %s", name, ignoreOrCommit))
		}
	}
	return notes
}
