package ansible

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/countersign-deploy/countersign/internal/model/secret"
)

// maxLine is above the longest event.
const maxLine = 1 << 20

type eventKind string

const (
	taskEnded     eventKind = "task"
	playBegan     eventKind = "play"
	playUnmatched eventKind = "unmatched"
	refused       eventKind = "refused"
	secretOpened  eventKind = "secret"
	playbookEnded eventKind = "end"
)

// event is a line that our plugins write.
type event struct {
	Kind    eventKind `json:"event"`
	Name    string    `json:"name"`
	Outcome outcome   `json:"outcome"`
	Detail  string    `json:"detail"`
	// Deed is set for a task that always says changed, or is a handler. Implicit is set for the gathering of facts.
	Deed     bool `json:"deed"`
	Implicit bool `json:"implicit"`
}

// Listener takes all that Ansible prints, and makes a log and a report of it. Events share a stream with
// Ansible's own words, so that what a vault contains is masked before anything can repeat it.
type Listener struct {
	Report
	marker []byte
	paths  *strings.Replacer
	log    io.Writer
	mask   *secret.Mask
	line   []byte
}

// Listen returns the listener for a job in this workspace.
func (w *Workspace) Listen(job Job, log io.Writer, mask *secret.Mask) *Listener {
	return &Listener{
		Report: Report{job: job}, marker: []byte(w.marker + "{"), log: log, mask: mask,
		paths: strings.NewReplacer(w.root+"/", "", w.private+"/", ""),
	}
}

func (l *Listener) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		if l.line = append(l.line, piece...); bytes.HasSuffix(piece, []byte("\n")) || len(l.line) > maxLine {
			l.Flush()
		}
	}
	return len(p), nil
}

// Flush takes a last line that has no end.
func (l *Listener) Flush() {
	words, rest, isEvent := bytes.Cut(l.line, l.marker)
	defer func() { l.line = l.line[:0] }()
	if said := l.paths.Replace(string(words)); strings.TrimSpace(said) != "" {
		fmt.Fprint(l.log, said)
		l.hear(strings.TrimSpace(said))
	}
	if !isEvent {
		return
	}
	var e event
	if err := json.Unmarshal(append([]byte("{"), rest...), &e); err != nil {
		l.refusal = errors.New("what Ansible said of a task cannot be read")
		return
	}
	l.take(e)
}

// hear keeps Ansible's first complaint, for a playbook that fails outside any task.
func (l *Listener) hear(line string) {
	for _, start := range []string{"ERROR! ", "ERROR: ", "[ERROR]: "} {
		if said, is := strings.CutPrefix(line, start); is && l.complaint == "" {
			l.complaint = said
		}
	}
}

func (l *Listener) take(e event) {
	if e.Kind == secretOpened {
		l.mask.AddFound(e.Detail)
		return
	}
	e.Detail = l.paths.Replace(e.Detail)
	switch e.Kind {
	case refused:
		if l.refusal == nil {
			l.refusal = errors.New(e.Detail)
		}
	case playBegan:
		l.plays++
	case playbookEnded:
		l.ended = true
	case playUnmatched, taskEnded:
		part := l.add(e)
		fmt.Fprintf(l.log, "%s: %s\n", part.Status.Words(), part.Name)
		if part.Detail != "" {
			// Its later lines are not indented, so that a secret of several lines stays as the mask knows it.
			fmt.Fprintf(l.log, "  %s\n", strings.TrimSpace(part.Detail))
		}
	}
}
