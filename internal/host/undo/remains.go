package undo

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/disk"
)

// Remains are what undos have failed to put back. They outlast the record, so that a later rollback, which has nothing
// left to undo, cannot pass for a whole one.
type Remains struct {
	// Before is the revision that the node was to go back to.
	Before digest.Digest `json:"before,omitempty"`
	Files  []stuckFile   `json:"files,omitempty"`
	// Others are the failures of which the node cannot tell whether someone has mended them.
	Others []string `json:"others,omitempty"`
}

// stuckFile is a file, a link or a folder, in the state in which an undo had to leave it.
type stuckFile struct {
	Path  rawName `json:"path"`
	State state   `json:"state,omitzero"`
}

type stuckError struct {
	error
	file stuckFile
}

// failure says why the file could not be put back.
func (f file) failure(now state, cause error) error {
	err := fmt.Errorf("cannot put back %s: %w", f.path(), bare(cause))
	if f.Own || now.same(f.Old) {
		return err
	}
	return stuckError{err, stuckFile{f.Path, now}}
}

// LoadRemains returns none if there is no such file. If it cannot be read, that is what remains.
func LoadRemains(path string) Remains {
	remains, err := disk.ReadNonNull[Remains](path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Remains{Others: []string{err.Error()}}
	}
	return remains
}

// NoteRemains adds the failures of this record's undo to a file. hide takes the secrets out of their words.
func (r *Record) NoteRemains(path string, failures []error, hide func(string) string) error {
	if len(failures) == 0 {
		return nil
	}
	remains := LoadRemains(path)
	remains.Before = r.Before
	for _, failure := range failures {
		stuck, isFile := errors.AsType[stuckError](failure)
		switch words := hide(failure.Error()); {
		case isFile && !slices.Contains(remains.Files, stuck.file):
			remains.Files = append(remains.Files, stuck.file)
		case !isFile && !slices.Contains(remains.Others, words):
			remains.Others = append(remains.Others, words)
		}
	}
	return disk.WriteJSON(path, remains)
}

// DiscardRemains deletes their file, if there is one.
func DiscardRemains(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Unmended returns the paths that are not known to have changed since their undo failed.
func (r Remains) Unmended() (paths []string) {
	for _, f := range r.Files {
		if now, err := stateAt(string(f.Path)); err != nil || now == f.State {
			paths = append(paths, string(f.Path))
		}
	}
	return paths
}
