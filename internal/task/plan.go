package task

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/countersign-deploy/countersign/internal/digest"
	"github.com/countersign-deploy/countersign/internal/stack"
)

// Plan is what nodes do, in order, and how a rollout paces them.
type Plan struct {
	Tasks   []Task            `json:"tasks"`
	Stop    []Task            `json:"stop"`
	Rollout Rollout           `json:"rollout"`
	Secrets map[string]Secret `json:"secrets,omitempty"`
	// Stack is what Prepare made of the Compose files. It has only a name if the plan does nothing but take it down.
	Stack *stack.Stack `json:"stack,omitempty"`
	// UsesCommit says that some expression reads app.commit, so that a new
	// commit is a change even if the app's files are the same.
	UsesCommit bool `json:"uses_commit"`
}

// Runs returns the Compose stack that the plan keeps running, or nil.
func (p Plan) Runs() *stack.Stack {
	if p.Stack == nil || len(p.Stack.Services) == 0 {
		return nil
	}
	return p.Stack
}

// Secret says where a secret's value comes from. Exactly one of Age, File and Command is set.
type Secret struct {
	// Age is the path of an age file in the release, and Digest is that file's.
	Age    string        `json:"age,omitempty"`
	Digest digest.Digest `json:"digest,omitempty"`
	// File and Command are on the node.
	File    string   `json:"file,omitempty"`
	Command []string `json:"command,omitempty"`
}

// Fingerprint changes with a secret's source, and tells nothing of its value.
func (s Secret) Fingerprint() digest.Digest {
	return digest.Of(fmt.Appendf(nil, "%q %q %q", s.Digest, s.File, s.Command))
}

// String words the source.
func (s Secret) String() string {
	switch {
	case s.Age != "":
		return s.Age
	case s.File != "":
		return "the node's file " + s.File
	}
	return "the node's command " + strings.Join(s.Command, " ")
}

// Rollout holds the settings under `rollout:`.
type Rollout struct {
	Canary  int      `json:"canary" doc:"Nodes in the first wave, or 0 for no special first wave."`
	Batch   Batch    `json:"batch" doc:"Nodes in each later wave: a count or a percentage."`
	Timeout Duration `json:"timeout" doc:"How long one node's run may take."`
}

// DefaultRollout is one node first, then the rest in quarters.
var DefaultRollout = Rollout{Canary: 1, Batch: Batch{n: 25, percent: true}, Timeout: Duration(time.Hour)}

// Batch is a wave's size: a number of nodes, or a percentage of them.
type Batch struct {
	n       int
	percent bool
}

// Of returns the size of a wave for this many nodes. It is at least 1.
func (b Batch) Of(nodes int) int {
	if b.percent {
		return max(1, (nodes*b.n+99)/100)
	}
	return max(1, b.n)
}

// MarshalText writes "3" or "25%".
func (b Batch) MarshalText() ([]byte, error) {
	if b.percent {
		return fmt.Appendf(nil, "%d%%", b.n), nil
	}
	return fmt.Appendf(nil, "%d", b.n), nil
}

// UnmarshalText reads "3" or "25%".
func (b *Batch) UnmarshalText(text []byte) error {
	number, percent := strings.CutSuffix(string(text), "%")
	n, err := strconv.Atoi(number)
	if err != nil || n < 1 || (percent && n > 100) {
		return fmt.Errorf("%q is not a number of nodes, or a percentage from 1%% to 100%%", text)
	}
	*b = Batch{n: n, percent: percent}
	return nil
}

// Duration is written as Go writes one, such as "1m30s".
type Duration time.Duration

// or returns the duration, or a default if it is not given.
func (d Duration) or(otherwise time.Duration) time.Duration {
	return cmp.Or(time.Duration(d), otherwise)
}

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(time.Duration(d).String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	if err != nil || parsed < time.Second {
		return fmt.Errorf("%q is not a duration of a second or more, such as 90s or 10m", text)
	}
	*d = Duration(parsed)
	return nil
}
