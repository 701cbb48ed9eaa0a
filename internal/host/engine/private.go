package engine

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/countersign-deploy/countersign/internal/host/checkout"
	"github.com/countersign-deploy/countersign/internal/host/ownership"
	"github.com/countersign-deploy/countersign/internal/host/stack"
	"github.com/countersign-deploy/countersign/internal/host/task"
	"github.com/countersign-deploy/countersign/internal/host/undo"
)

// folderStep returns the step that says who may enter the app's folder, or nil. One for the release's root comes first.
func (r *Run) folderStep() (step *task.Step, mode fs.FileMode, ofRoot bool) {
	for _, s := range r.steps {
		if asked, isRoot, gives := s.FolderMode(r.Host); gives && (isRoot || !ofRoot) {
			step, mode, ofRoot = s, asked, isRoot
		}
	}
	return step, mode, ofRoot
}

// keepsFolderClosed is true of a Compose app, whose folder has its .env and its data, unless a task gives the release's root a mode.
func (r *Run) keepsFolderClosed() bool {
	_, _, ofRoot := r.folderStep()
	return r.Host.App.Plan.Stack != nil && !ofRoot
}

func (r *Run) needsEnclosing() bool {
	s := r.Host.App.Plan.Stack
	return r.keepsFolderClosed() && slices.Contains(slices.Concat(s.Mounted(true), s.Mounted(false)), ".")
}

// encloseFolder changes the real path of all in the folder, and so comes before anything looks at those.
func (r *Run) encloseFolder() error {
	if !r.needsEnclosing() {
		return nil
	}
	err := r.checkout().Enclose(r.followMove)
	if err == nil {
		return nil
	}
	err = fmt.Errorf("cannot close %s to the node's other users, since a service mounts all of it and it cannot be moved: %w; "+
		"mount a folder within it, or give the release's root a mode with a directory task", r.Host.Site.Root, err)
	if !r.Upkeep && !r.Undoes {
		return err
	}
	// What has run here before must be able to run again.
	r.note(err.Error())
	r.staysOpen = true
	return nil
}

func (r *Run) followMove(from, to string) (err error) {
	move, workDir := ownership.Move{From: from, To: to}, r.Host.Site.WorkDir
	if ownership.Exists(workDir) {
		if err := ownership.Update(workDir, move.Record); err != nil {
			return err
		}
	}
	if err := stack.MoveUndo(UndoDir(workDir), move); err != nil {
		return err
	}
	if err := undo.Move(UndoDir(workDir), move.Path); err != nil || r.Undo.First == nil {
		return err
	}
	r.Undo.First, err = undo.Open(UndoDir(workDir))
	return err
}

// guardFolder closes the app's folder to the node's other users, or opens it again for a revision that is no Compose app.
func (r *Run) guardFolder(ctx context.Context) error {
	step, mode, ofRoot := r.folderStep()
	if r.Host.App.Plan.Stack == nil || (step != nil && mode&0o001 != 0) {
		if err := r.checkout().CloseImports(r.files); err != nil {
			return err
		}
	}
	switch {
	case r.staysOpen || r.Host.App.Plan.Stack == nil:
		return r.checkout().Reopen(0o755)
	case ofRoot:
		return r.checkout().Reopen(mode)
	}
	h := r.hostFor(ReleaseStep)
	users, err := task.UsersOfFolder(ctx, h, r.steps)
	if err != nil {
		return err
	}
	if step == nil {
		return r.checkout().Close(users, checkout.Opening{})
	}
	// The way to the app's folder leads through the root, which lets in the same users and no others.
	uid, gid, err := step.FolderOwner(ctx, h)
	if err != nil {
		return err
	}
	if uid >= 0 && uid != os.Geteuid() {
		users = append(users, uid)
	}
	if gid < 0 {
		mode &^= 0o070
	}
	return r.checkout().Close(users, checkout.Opening{Group: gid, Mode: mode & 0o055})
}

// followFolderStep lets in a group or an owner that did not exist when the release was installed.
func (r *Run) followFolderStep(ctx context.Context, s *task.Step) error {
	if _, _, gives := s.FolderMode(r.Host); !gives || r.DryRun || r.stops() || r.operates() {
		return nil
	}
	return r.guardFolder(ctx)
}

// CloseInstalled closes the folder of a Compose app that is installed, and changes nothing else.
func (r *Run) CloseInstalled(ctx context.Context) error {
	app := r.Host.App
	if app.Plan.Stack == nil {
		return nil
	}
	if _, err := r.fetch(ctx); err != nil {
		return err
	}
	// With no steps, nothing asks for the folder to be open.
	r.steps, _ = app.Bind(ctx, app.Plan.Tasks, r.Host.Node, r.Host.Site.Root, nil)
	if err := r.encloseFolder(); err != nil {
		return err
	}
	return r.guardFolder(ctx)
}
