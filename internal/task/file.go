package task

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/countersign-deploy/countersign/internal/digest"
	"github.com/countersign-deploy/countersign/internal/disk"
	"github.com/countersign-deploy/countersign/internal/expr"
)

// File writes a file atomically, or removes one.
type File struct {
	Path    expr.Template  `json:"path"`
	Content *expr.Template `json:"content,omitempty"`
	// Source is a file of the app to copy, and Template one to render.
	Source   string `json:"source,omitempty"`
	Template string `json:"template,omitempty"`
	Absent   bool   `json:"absent,omitempty"`
	Mode     *Mode  `json:"mode,omitempty"`
}

// Validate implements Spec.
func (f *File) Validate(app App) error {
	given := 0
	for _, is := range []bool{f.Content != nil, f.Source != "", f.Template != "", f.Absent} {
		if is {
			given++
		}
	}
	switch {
	case f.Path == "":
		return errNoPath
	case given != 1:
		return errors.New("give exactly one of content, source, template and absent")
	case f.Source != "":
		return app.HasFile(f.Source)
	case f.Template != "":
		return app.CheckTemplateFile(f.Template)
	}
	return nil
}

// Bind implements Spec.
func (f *File) Bind(h *Host) (Step, error) {
	path, err := h.path(f.Path)
	if err != nil {
		return nil, err
	}
	step := fileStep{path: path, mode: f.Mode, absent: f.Absent}
	switch {
	case f.Source != "":
		step.source = filepath.Join(h.Scope.AppDir, f.Source)
	case f.Content != nil:
		step.content, err = f.Content.Render(h.Scope)
	case f.Template != "":
		var template []byte
		if template, err = os.ReadFile(filepath.Join(h.Scope.AppDir, f.Template)); err == nil {
			step.content, err = expr.Template(template).Render(h.Scope)
		}
	}
	return step, err
}

type fileStep struct {
	path            string
	source, content string
	mode            *Mode
	absent          bool
}

// copyTo writes the wanted content to w.
func (s fileStep) copyTo(w io.Writer) (digest.Digest, error) {
	if s.source == "" {
		return digest.Copy(w, strings.NewReader(s.content))
	}
	return digest.CopyFile(w, s.source)
}

func (s fileStep) Check(context.Context) (bool, error) {
	info, err := os.Lstat(s.path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return !s.absent, nil
	case err != nil:
		return false, err
	case info.IsDir():
		return false, fmt.Errorf("%s is a folder", s.path)
	case s.absent || !info.Mode().IsRegular() || s.mode.differs(info):
		return true, nil
	}
	have, err := digest.CopyFile(io.Discard, s.path)
	if err != nil {
		return false, err
	}
	want, err := s.copyTo(io.Discard)
	return have != want, err
}

func (s fileStep) Apply(context.Context) error {
	if s.absent {
		return os.Remove(s.path)
	}
	if err := os.MkdirAll(filepath.Dir(s.path), 0o755); err != nil {
		return err
	}
	// Without a mode, a file keeps the one it has, and a new one takes its source's.
	mode := fs.FileMode(0o644)
	old, err := os.Lstat(s.path)
	replaces := err == nil && old.Mode().IsRegular()
	if s.mode != nil {
		mode = s.mode.fileMode()
	} else if replaces {
		mode = old.Mode() & modeBits
	} else if source, err := os.Stat(s.source); err == nil {
		mode = source.Mode().Perm()
	}
	return disk.Replace(s.path, mode, func(f *os.File) error {
		if _, err := s.copyTo(f); err != nil || !replaces {
			return err
		}
		return copyOwner(f, old)
	})
}
