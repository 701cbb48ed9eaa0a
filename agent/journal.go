package agent

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"google.golang.org/protobuf/proto"

	"github.com/countersign-deploy/countersign/internal/canon"
	"github.com/countersign-deploy/countersign/internal/disk"
	"github.com/countersign-deploy/countersign/internal/enum"
	"github.com/countersign-deploy/countersign/internal/task"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// event is one line of a journal. Exactly one of Call, Began, Ended and Outcome is set.
type event struct {
	// Call is a deploy.v1.Call, and always the first line.
	Call    []byte      `json:"call,omitempty"`
	Began   string      `json:"began,omitempty"`
	Ended   string      `json:"ended,omitempty"`
	Result  task.Result `json:"result,omitempty"`
	Outcome string      `json:"outcome,omitempty"`
	Detail  string      `json:"detail,omitempty"`
}

// outcome is how a run ended.
type outcome struct {
	state  deployv1.RunState
	detail string
}

// journal is the durable record of one run. Each line is on disk before what it announces happens.
type journal struct {
	file *os.File

	call *deployv1.Call
	// results has an entry for each task that ended well, in order.
	results []task.Result
	// inHand is the task that began and did not end.
	inHand  string
	outcome *outcome
}

func journalPath(runDir string) string { return filepath.Join(runDir, "journal") }

func createJournal(runDir string, call *deployv1.Call) (*journal, error) {
	j := new(journal)
	encoded, err := proto.Marshal(call)
	if err := errors.Join(err, os.MkdirAll(runDir, 0o700)); err != nil {
		return j, err
	}
	if j.file, err = os.OpenFile(journalPath(runDir), os.O_WRONLY|os.O_CREATE|os.O_EXCL|os.O_APPEND, 0o600); err != nil {
		return j, err
	}
	return j, errors.Join(j.write(event{Call: encoded}), disk.SyncDir(runDir), disk.SyncDir(filepath.Dir(runDir)))
}

// openJournal replays a journal. A last line with no newline was never
// acknowledged as written, so nothing was done on the strength of it.
func openJournal(runDir string) (*journal, error) {
	j := new(journal)
	content, err := os.ReadFile(journalPath(runDir))
	if err != nil {
		return j, err
	}
	content = content[:bytes.LastIndexByte(content, '\n')+1]
	for line := range bytes.Lines(content) {
		var e event
		if err := errors.Join(canon.Unmarshal(line, &e), j.apply(e)); err != nil {
			return j, fmt.Errorf("%s is damaged: %w", journalPath(runDir), err)
		}
	}
	if j.file, err = os.OpenFile(journalPath(runDir), os.O_WRONLY|os.O_APPEND, 0); err != nil {
		return j, err
	}
	return j, j.file.Truncate(int64(len(content)))
}

func (j *journal) apply(e event) error {
	switch {
	case j.call == nil && e.Call != nil:
		j.call = new(deployv1.Call)
		return proto.Unmarshal(e.Call, j.call)
	case j.call == nil:
		return errors.New("it does not start with a call")
	case e.Began != "":
		j.inHand = e.Began
	case e.Ended != "" && e.Ended == j.inHand:
		j.inHand, j.results = "", append(j.results, e.Result)
	case enum.Of[deployv1.RunState](e.Outcome) != 0:
		j.outcome = &outcome{enum.Of[deployv1.RunState](e.Outcome), e.Detail}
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
	if _, err := j.file.Write(append(line, '\n')); err != nil {
		return err
	}
	return errors.Join(j.file.Sync(), j.apply(e))
}

func (j *journal) close() { _ = j.file.Close() }
