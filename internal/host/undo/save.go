package undo

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/disk"
)

// file is a file, a link or a folder that a run changed. What was there is kept in the record's folder, under its number.
type file struct {
	Path rawName `json:"path"`
	Old  state   `json:"old,omitzero"`
	// Own marks a file of the agent's own.
	Own  bool `json:"own,omitempty"`
	left state
	// rewritten is set if its content changed while a program of the run's was running.
	rewritten bool
}

// left is how a run left the file with that number.
type left struct {
	File      int   `json:"file"`
	State     state `json:"state,omitzero"`
	Rewritten bool  `json:"rewritten,omitempty"`
}

func (f file) path() string { return string(f.Path) }

func (f file) changed() bool { return f.left != f.Old }

// present returns the file's state now. Commands ask that often, so one lstat is enough
// where it finds the file as the run left it. Nothing is noted then, whichever way the path has led there.
func (f file) present() (state, error) {
	if now, err := stateOf(f.path()); err == nil && now == f.left {
		return now, nil
	}
	return stateAt(f.path())
}

func (r *Record) keptName(number int) string { return filepath.Join(r.dir, strconv.Itoa(number)) }

// Save notes how to put back paths that are about to be replaced, made or deleted, and the folders that will be made for
// them. The paths have no link among their folders, and come in the order of the changes. A file must be replaced by
// another, and not written to, since the record may refer to it by a hard link. Seal follows the changes.
func (r *Record) Save(paths ...string) error {
	if r == nil || len(paths) == 0 {
		return nil
	}
	var files []file
	seen := map[string]bool{}
	var add func(path string)
	add = func(path string) {
		if seen[path] {
			return
		}
		seen[path] = true
		if parent := filepath.Dir(path); !seen[parent] {
			if _, err := os.Lstat(parent); errors.Is(err, fs.ErrNotExist) {
				add(parent)
			}
		}
		files = append(files, file{Path: rawName(path)})
	}
	for _, path := range paths {
		add(path)
	}
	lines, err := r.keep(files)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(files, func(f file) bool { return f.Old.Exists }) {
		if err := disk.SyncDir(r.dir); err != nil {
			return err
		}
	}
	return r.write(lines...)
}

// keep puts what is at each path into the record's folder, and returns the lines that say so. It takes a hard link
// where it can, and otherwise a copy, once it knows that all the copies fit. The caller syncs the folder, and then
// writes the lines.
func (r *Record) keep(files []file) (lines []line, err error) {
	first := len(r.files)
	defer func() {
		for i := 0; err != nil && i < len(files); i++ {
			_ = os.Remove(r.keptName(first + i))
		}
	}()
	var toCopy []int
	var sizes []int64
	for i := range files {
		f := &files[i]
		linked, err := f.link(r.keptName(first + i))
		if err != nil {
			return nil, fmt.Errorf("cannot keep %s for an undo: %w", f.path(), err)
		}
		if f.Old.Exists && !linked && f.Old.canBeCopied() {
			toCopy, sizes = append(toCopy, i), append(sizes, f.Old.Size)
		}
		lines = append(lines, line{File: f})
	}
	if err := disk.NeedRoom(r.dir, sizes); err != nil {
		return nil, fmt.Errorf("cannot keep what it would replace, for an undo: %w", err)
	}
	for _, i := range toCopy {
		if err := inPlace(files[i].path(), func(pinned string) error { return clone(pinned, r.keptName(first+i)) }); err != nil {
			return nil, fmt.Errorf("cannot keep %s for an undo: %w", files[i].path(), err)
		}
	}
	return lines, nil
}

// link reads the file's state, and tries a hard link. That fails for a folder, and across file systems.
func (f *file) link(kept string) (linked bool, err error) {
	err = inPlace(f.path(), func(pinned string) error {
		if f.Old, err = stateOf(pinned); err != nil || !f.Old.Exists {
			return err
		}
		_ = os.Remove(kept) // a crash may have left one that the log does not know
		linked = !f.Old.isDir() && os.Link(pinned, kept) == nil
		return nil
	})
	if errors.Is(err, errNoFolder) {
		return false, nil
	}
	return linked, err
}

// Seal notes how the run has left the files that were saved since the last Seal.
func (r *Record) Seal() error {
	if r == nil {
		return nil
	}
	var lines []line
	// Backwards, since a path that was saved twice was left by the first change as the second found it.
	next := map[string]state{}
	for i := len(r.files) - 1; i >= r.sealed; i-- {
		f := r.files[i]
		now, savedAgain := next[f.path()]
		if !savedAgain {
			var err error
			if now, err = stateAt(f.path()); err != nil {
				return err
			}
		}
		// Some programs, such as cron, refuse a file that has a second link.
		if next[f.path()] = f.Old; now == f.Old && !f.Own {
			_ = os.Remove(r.keptName(i))
		}
		lines = append(lines, line{Left: &left{File: i, State: now}})
	}
	slices.Reverse(lines)
	return r.writeLazily(lines)
}

// latest returns the number of the last change to each path at which the run left something.
func (r *Record) latest() (numbers []int) {
	seen := map[string]bool{}
	for i, f := range slices.Backward(r.files) {
		if f.Own || !f.changed() || seen[f.path()] {
			continue
		}
		if seen[f.path()] = true; f.left.Exists {
			numbers = append(numbers, i)
		}
	}
	return numbers
}

// processStart tells the temporary files of an agent that died from those that another run is writing now.
var processStart = time.Now()

// recoverFromCrash finishes the record of a step that was cut short, and deletes the files that it had half written.
func (r *Record) recoverFromCrash() error {
	swept := map[string]bool{}
	for _, f := range r.files[r.sealed:] {
		if dir := filepath.Dir(f.path()); !swept[dir] {
			swept[dir] = true
			_ = inPlace(f.path(), func(pinned string) error { return sweep(filepath.Dir(pinned)) })
		}
	}
	return r.Seal()
}

func sweep(dir string) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), disk.TempPrefix) {
			continue
		}
		if info, err := entry.Info(); err == nil && info.ModTime().Before(processStart) {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
	return err
}
