package agent

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/disk"
	"github.com/countersign-deploy/countersign/internal/host/engine"
	"github.com/countersign-deploy/countersign/internal/host/task"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

var errCutShort = errors.New("it was cut short")

// event is one line of a journal. Exactly one field is set.
type event struct {
	// Call is a deploy.v1.Call, and always the first line.
	Call  []byte       `json:"call,omitempty"`
	Began *plan.Record `json:"began,omitempty"`
	// Boot names the boot that the step in hand is about to end.
	Boot  string       `json:"boot,omitempty"`
	Ended *plan.Record `json:"ended,omitempty"`
	// Touched comes before the first change to the host.
	Touched bool     `json:"touched,omitempty"`
	Outcome *outcome `json:"outcome,omitempty"`
}

func (e event) isOfRepeatableStep() bool {
	step := cmp.Or(e.Began, e.Ended)
	return step != nil && task.Repeatable(step.Kind)
}

// isPointOfNoReturn is true of what a run that goes on after a crash must not have forgotten.
func (e event) isPointOfNoReturn() bool { return e.Touched || e.Boot != "" || e.beginsCommand() }

func (e event) beginsCommand() bool { return e.Began != nil && !task.Repeatable(e.Began.Kind) }

// ending is the word for a state in which a run ends.
type ending string

const (
	succeeded ending = "succeeded"
	failed    ending = "failed"
	canceled  ending = "canceled"
	lost      ending = "lost"
)

// outcome is how a run ended.
type outcome struct {
	State       ending        `json:"state"`
	Detail      string        `json:"detail"`
	Tasks       []plan.Record `json:"tasks,omitempty"`
	DryRun      bool          `json:"dry_run,omitempty"`
	Unsupported bool          `json:"unsupported,omitempty"`
	Untouched   bool          `json:"untouched,omitempty"`
	Time        time.Time     `json:"time,omitzero"`
}

// journal is the durable record of one run. Each line is written before what it announces happens.
type journal struct {
	path string
	size int64
	// floor is the size up to its last point of no return.
	floor int64

	call *deployv1.Call
	// ended are the steps after which the run went on.
	ended []plan.Record
	// inHand is the step that began and did not end, and boot is set if it asked for a reboot.
	inHand  plan.Record
	boot    string
	touched bool
	outcome *outcome
}

func (j *journal) begun() bool { return j.touched || len(j.ended) > 0 || j.inHand.Key != "" }

// hasUndone reports whether the run has seen its undo to the end.
func (j *journal) hasUndone() bool {
	return slices.ContainsFunc(j.ended, func(step plan.Record) bool { return step.Key == engine.UndoStep })
}

func journalPath(runDir string) string { return filepath.Join(runDir, "journal") }

func createJournal(runDir string, call *deployv1.Call) (*journal, error) {
	j := &journal{path: journalPath(runDir), floor: noFloor}
	encoded, err := proto.Marshal(call)
	if err := errors.Join(err, os.MkdirAll(runDir, 0o700)); err != nil {
		return j, err
	}
	if err := j.raiseFloor(); err != nil {
		return j, err
	}
	return j, errors.Join(j.write(event{Call: encoded}), disk.SyncDirs(runDir, filepath.Dir(runDir)))
}

// openJournal is readJournal for a run that is to go on.
func openJournal(runDir string) (*journal, error) {
	j, err := readJournal(runDir)
	if err != nil || j.call == nil {
		return j, err
	}
	return j, os.Truncate(j.path, j.size)
}

// readJournal replays a journal, which has no call if a crash came before that was accepted.
// Above the floor, a last line with no newline is dropped: nothing was done on the strength of it that cannot be repeated.
func readJournal(runDir string) (j *journal, err error) {
	j = &journal{path: journalPath(runDir)}
	if j.floor, err = readFloor(runDir); err != nil {
		return j, err
	}
	content, err := os.ReadFile(j.path)
	if errors.Is(err, fs.ErrNotExist) && j.floor <= 0 {
		return j, nil
	}
	if err != nil {
		return j, err
	}
	whole := content[:bytes.LastIndexByte(content, '\n')+1]
	if j.size = int64(len(whole)); j.size < j.floor || (j.floor == noFloor && len(whole) < len(content)) {
		return j, disk.Damaged(j.path, errCutShort)
	}
	for line := range bytes.Lines(whole) {
		var e event
		if err := errors.Join(digest.ParseStrictJSON(line, &e), j.apply(e)); err != nil {
			return j, disk.Damaged(j.path, err)
		}
	}
	return j, nil
}

func (j *journal) apply(e event) error {
	switch {
	case j.call == nil && e.Call != nil:
		j.call = new(deployv1.Call)
		return proto.Unmarshal(e.Call, j.call)
	case j.call == nil:
		return errors.New("it does not start with a call")
	case e.Touched:
		j.touched = true
	case e.Began != nil:
		if e.Began.Key != j.inHand.Key {
			j.boot = ""
		}
		j.inHand = *e.Began
	case e.Boot != "" && j.inHand.Key != "":
		j.boot = e.Boot
	case e.Ended != nil && e.Ended.Key == j.inHand.Key:
		j.inHand, j.boot, j.ended = plan.Record{}, "", append(j.ended, *e.Ended)
	case e.Outcome != nil && wire.EnumOf[deployv1.RunState](e.Outcome.State) != 0:
		j.outcome = e.Outcome
	default:
		return errors.New("a line makes no sense where it stands")
	}
	return nil
}

func (j *journal) write(e event) error {
	line, err := json.Marshal(e)
	if err != nil {
		return err
	}
	flags := os.O_WRONLY | os.O_APPEND | disk.Direct
	if j.size == 0 {
		flags |= os.O_CREATE | os.O_EXCL
	}
	file, err := os.OpenFile(j.path, flags, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	// More lines would hide the gap.
	if info, err := file.Stat(); err == nil && info.Size() < j.size {
		return disk.Damaged(j.path, errCutShort)
	}
	if _, err := file.Write(append(line, '\n')); err != nil {
		// On a full disk part of the line is written, and the next would run on from it.
		return errors.Join(err, file.Truncate(j.size))
	}
	// A step that can be repeated waits for no disk. If the power fails, the run goes on from an earlier one.
	if j.size += int64(len(line)) + 1; e.isOfRepeatableStep() {
		return j.apply(e)
	}
	if err := errors.Join(file.Sync(), j.apply(e)); err != nil || !e.isPointOfNoReturn() {
		return err
	}
	if err := j.raiseFloor(); err != nil || !e.beginsCommand() {
		return err
	}
	return disk.SyncDir(filepath.Dir(j.path))
}
