package task

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/countersign-deploy/countersign/internal/expr"
)

// Directory makes a folder, and its parents.
type Directory struct {
	Path expr.Template `json:"path"`
	Mode *Mode         `json:"mode,omitempty"`
}

// Validate implements Spec.
func (d *Directory) Validate(App) error {
	if d.Path == "" {
		return errNoPath
	}
	return nil
}

// Bind implements Spec.
func (d *Directory) Bind(h *Host) (Step, error) {
	path, err := h.path(d.Path)
	return directoryStep{path, d.Mode}, err
}

type directoryStep struct {
	path string
	mode *Mode
}

func (s directoryStep) Check(context.Context) (bool, error) {
	info, err := os.Stat(s.path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return true, nil
	case err != nil:
		return false, err
	case !info.IsDir():
		return false, fmt.Errorf("%s exists and is not a folder", s.path)
	}
	return s.mode.differs(info), nil
}

func (s directoryStep) Apply(context.Context) error {
	if s.mode == nil {
		return os.MkdirAll(s.path, 0o755)
	}
	if err := os.MkdirAll(filepath.Dir(s.path), 0o755); err != nil {
		return err
	}
	// Never wider than asked, not even for an instant.
	if err := os.MkdirAll(s.path, s.mode.fileMode().Perm()); err != nil {
		return err
	}
	return os.Chmod(s.path, s.mode.fileMode())
}
