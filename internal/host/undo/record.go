// Package undo keeps the undo record: what the runs since a project's last success replaced on a node, and how to put
// that back. Each line of the record is durable before the change that it announces.
package undo

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/disk"
)

const logName = "log"

// Record is one project's. A nil Record keeps nothing, for the runs that are never undone.
type Record struct {
	Origin
	// Revision is that of the latest run. Succeeded stays set once any run of it has.
	Revision  digest.Digest
	Succeeded bool
	Units     []Unit
	Steps     []Step

	dir string
	// undone is set once an undo has given back all that the record had kept.
	undone bool
	// size is that of the log's whole lines.
	size  int64
	files []file
	// sealed counts the files of which it is known how the run left them.
	sealed int
	// noted has the same as Steps.
	noted map[Step]bool
	// tracker is nil until a program runs.
	tracker *tracker
}

// Origin is how the node stood when the record began.
type Origin struct {
	// Before is the revision that it had last applied well, if it still ran that.
	Before  digest.Digest `json:"before,omitempty"`
	Drained bool          `json:"drained,omitempty"`
}

// Unit is a systemd unit as it was before a run changed it.
type Unit struct {
	Name    string `json:"name"`
	Active  bool   `json:"active,omitempty"`
	Enabled bool   `json:"enabled,omitempty"`
	Masked  bool   `json:"masked,omitempty"`
	// Link is where its name in the folder of units led, if that was a link.
	Link string `json:"link,omitempty"`
	// Restarted and Reloaded say that its process has read what the run wrote.
	Restarted bool `json:"restarted,omitempty"`
	Reloaded  bool `json:"reloaded,omitempty"`
}

// Step is a task that ran, where the files and units do not tell all that an undo must know of it.
type Step struct {
	Key string `json:"key"`
	// Lasting is set if what it did cannot be undone, and Restarted if it ran for a restart_on.
	Lasting   bool `json:"lasting,omitempty"`
	Restarted bool `json:"restarted,omitempty"`
}

// line is one line of the log. Exactly one field is set.
type line struct {
	Origin    *Origin       `json:"origin,omitempty"`
	Revision  digest.Digest `json:"revision,omitempty"`
	Succeeded bool          `json:"succeeded,omitempty"`
	Undone    bool          `json:"undone,omitempty"`
	File      *file         `json:"file,omitempty"`
	Left      *left         `json:"left,omitempty"`
	Unit      *Unit         `json:"unit,omitempty"`
	Step      *Step         `json:"step,omitempty"`
}

// Open reads the record in a folder, and changes nothing. It returns nil if there is none.
func Open(dir string) (*Record, error) {
	r := &Record{dir: dir}
	content, err := disk.ReadFile(r.logFile())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	// Nothing was done on the strength of a last line with no newline.
	content = content[:bytes.LastIndexByte(content, '\n')+1]
	for encoded := range bytes.Lines(content) {
		var l line
		err := digest.ParseStrictJSON(encoded, &l)
		if err == nil {
			err = r.apply(l)
		}
		if err != nil {
			return nil, fmt.Errorf("the undo record %s is damaged: %w", r.logFile(), err)
		}
	}
	if r.size = int64(len(content)); r.Revision == "" {
		return nil, nil // a crash cut its beginning short
	}
	return r, nil
}

// Begin returns the record for a run of a revision. A retry adds to the record that is there, and so does a revision
// that follows a failed one, since a rollback goes back to the last success. own are files of the agent's own that
// an undo puts back whatever has become of them.
func Begin(dir string, revision digest.Digest, origin Origin, own ...string) (*Record, error) {
	// A damaged record can undo nothing, and must not keep the project from being deployed.
	r, _ := Open(dir)
	if r == nil || r.undone || (r.Succeeded && r.Revision != revision) {
		return create(dir, revision, origin, own)
	}
	if err := r.recoverFromCrash(); err != nil || r.Revision == revision {
		return r, err
	}
	return r, r.write(line{Revision: revision})
}

func create(dir string, revision digest.Digest, origin Origin, own []string) (*Record, error) {
	r := &Record{dir: dir}
	if err := Discard(dir); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	// Now, so that one sync of the folder covers both its name and the files that are kept. An empty log is no record.
	if err := os.WriteFile(r.logFile(), nil, 0o600); err != nil {
		return nil, err
	}
	files, dirs := make([]file, len(own)), disk.RealPaths{}
	for i, path := range own {
		files[i] = file{Path: rawName(dirs.Of(path)), Own: true}
	}
	lines, err := r.keep(files)
	if err != nil {
		return nil, err
	}
	if err := disk.SyncDirs(dir, filepath.Dir(dir)); err != nil {
		return nil, err
	}
	// They are sealed as they are, since an undo does not ask what has become of them.
	for i, f := range files {
		lines = append(lines, line{Left: &left{File: i, State: f.Old}})
	}
	if err := r.write(append(lines, line{Origin: &origin}, line{Revision: revision})...); err != nil {
		return nil, err
	}
	return r, nil
}

// Discard deletes the record in a folder, with all that it has kept.
func Discard(dir string) error {
	// The log goes first, so that a crash leaves no record with parts missing.
	if err := os.Remove(filepath.Join(dir, logName)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.RemoveAll(dir)
}

// LogFile is the file that changes with the record in a folder.
func LogFile(dir string) string { return filepath.Join(dir, logName) }

func (r *Record) logFile() string { return LogFile(r.dir) }

// NoteUnit is called before a run changes a unit.
func (r *Record) NoteUnit(u Unit) error {
	if r == nil {
		return nil
	}
	return r.write(line{Unit: &u})
}

// NoteStep is called before a step is applied.
func (r *Record) NoteStep(s Step) error {
	if r == nil || (!s.Lasting && !s.Restarted) || r.noted[s] {
		return nil
	}
	return r.write(line{Step: &s})
}

// NoteSuccess is called once a run has succeeded. The next revision then starts a record of its own.
func (r *Record) NoteSuccess() error {
	if r == nil {
		return nil
	}
	r.stopTracking()
	if r.Succeeded {
		return nil
	}
	return r.write(line{Succeeded: true})
}

func (r *Record) apply(l line) error {
	switch {
	case l.Origin != nil:
		r.Origin = *l.Origin
	case l.Revision != "":
		r.Revision = l.Revision
	case l.Succeeded:
		r.Succeeded = true
	case l.Undone:
		r.undone = true
	case l.File != nil && filepath.IsAbs(l.File.path()):
		r.files = append(r.files, *l.File)
		r.tracker.add(l.File.path(), len(r.files)-1)
	case l.Left != nil && l.Left.File >= 0 && l.Left.File < len(r.files):
		r.files[l.Left.File].left, r.sealed = l.Left.State, max(r.sealed, l.Left.File+1)
		r.files[l.Left.File].rewritten = r.files[l.Left.File].rewritten || l.Left.Rewritten
		r.tracker.doubt(r.files[l.Left.File].path())
	case l.Unit != nil:
		r.addUnit(*l.Unit)
	case l.Step != nil:
		r.addStep(*l.Step)
	default:
		return errors.New("a line makes no sense where it stands")
	}
	return nil
}

func (r *Record) addStep(s Step) {
	if r.noted == nil {
		r.noted = map[Step]bool{}
	}
	r.Steps, r.noted[s] = append(r.Steps, s), true
}

// addUnit keeps the first state that was noted of a unit, and all that was done to it since.
func (r *Record) addUnit(u Unit) {
	i := slices.IndexFunc(r.Units, func(known Unit) bool { return known.Name == u.Name })
	if i < 0 {
		r.Units = append(r.Units, u)
		return
	}
	r.Units[i].Restarted = r.Units[i].Restarted || u.Restarted
	r.Units[i].Reloaded = r.Units[i].Reloaded || u.Reloaded
}

// write adds lines to the log, and waits for the disk.
func (r *Record) write(lines ...line) error { return r.add(lines, (*os.File).Sync) }

// writeLazily is for lines that can be worked out again after a power cut.
func (r *Record) writeLazily(lines []line) error {
	return r.add(lines, func(*os.File) error { return nil })
}

func (r *Record) add(lines []line, finish func(*os.File) error) error {
	if len(lines) == 0 {
		return nil
	}
	var encoded bytes.Buffer
	for _, l := range lines {
		if err := json.NewEncoder(&encoded).Encode(l); err != nil {
			return err
		}
	}
	log, err := os.OpenFile(r.logFile(), os.O_WRONLY|os.O_CREATE|os.O_APPEND|disk.Direct, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	// A crash or a full disk may have left part of a line.
	if err := log.Truncate(r.size); err != nil {
		return err
	}
	if _, err := log.Write(encoded.Bytes()); err != nil {
		return errors.Join(err, log.Truncate(r.size))
	}
	if err := finish(log); err != nil {
		return err
	}
	r.size += int64(encoded.Len())
	for _, l := range lines {
		if err := r.apply(l); err != nil {
			return err
		}
	}
	return nil
}
