package task

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Plan is what nodes do, in order, and how a rollout paces them.
type Plan struct {
	Tasks   []Task  `json:"tasks"`
	Stop    []Task  `json:"stop"`
	Rollout Rollout `json:"rollout"`
	// UsesCommit says that some expression reads app.commit, so that a new
	// commit is a change even if the app's files are the same.
	UsesCommit bool `json:"uses_commit"`
}

// Rollout holds the settings under `rollout:`.
type Rollout struct {
	// Canary is the size of the first wave, or zero for no special first wave.
	Canary  int      `json:"canary"`
	Batch   Batch    `json:"batch"`
	Timeout Duration `json:"timeout"`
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
