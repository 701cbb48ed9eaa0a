package plan

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/text"
)

// Rollout contains the settings under `rollout:`.
type Rollout struct {
	Canary           int       `json:"canary" doc:"Nodes in the first wave, or 0 for no special first wave."`
	PauseAfterCanary bool      `json:"pause_after_canary,omitempty" doc:"Waits for a person's resume once the canary is done."`
	Batch            Batch     `json:"batch" doc:"Nodes in each later wave: a count or a percentage."`
	Spread           string    `json:"spread,omitempty" doc:"A label, such as zone. Each wave takes evenly from its values."`
	Soak             Duration  `json:"soak,omitempty" doc:"How long a node must stay healthy, in service, before its wave is done."`
	MaxFailures      Share     `json:"max_failures" doc:"Nodes after the canary that may fail: a count or a percentage."`
	MaxOffline       Share     `json:"max_offline" doc:"Nodes that may be left behind: a count or a percentage."`
	OnFailure        OnFailure `json:"on_failure" doc:"What follows when the rollout fails."`
	Irreversible     bool      `json:"irreversible,omitempty" doc:"Pauses where it would roll back."`
	Timeout          Duration  `json:"timeout" doc:"How long one node's run may take, besides the soak."`
}

// OnFailure is what follows a failure.
type OnFailure string

// The choices.
const (
	RollBack OnFailure = "rollback"
	Pause    OnFailure = "pause"
	Halt     OnFailure = "stop"
)

// Choices implements yamlfile.Choice.
func (*OnFailure) Choices() []string { return []string{string(RollBack), string(Pause), string(Halt)} }

// DefaultRollout is one node first, then the rest in quarters.
var DefaultRollout = Rollout{
	Canary: 1, Batch: Batch{Share{25, true}}, MaxOffline: Share{25, true}, OnFailure: RollBack, Timeout: Duration(time.Hour),
}

// Limit returns how long a run may take in all.
func (r Rollout) Limit() time.Duration { return time.Duration(r.Timeout + r.Soak) }

// Pace is the settings worked out for one rollout's nodes.
type Pace struct {
	Canary           int       `json:"canary"`
	PauseAfterCanary bool      `json:"pause_after_canary"`
	Batch            int       `json:"batch"`
	MaxFailures      int       `json:"max_failures"`
	MaxOffline       int       `json:"max_offline"`
	OnFailure        OnFailure `json:"on_failure"`
	Limit            Duration  `json:"limit"`
}

// For returns the pace for this many nodes.
func (r Rollout) For(nodes int) Pace {
	p := Pace{
		Canary: min(r.Canary, nodes), PauseAfterCanary: r.PauseAfterCanary, Batch: max(1, r.Batch.up(nodes)),
		MaxFailures: r.MaxFailures.down(nodes), MaxOffline: r.MaxOffline.up(nodes), OnFailure: r.OnFailure, Limit: Duration(r.Limit()),
	}
	if r.Irreversible && p.OnFailure == RollBack {
		p.OnFailure = Pause
	}
	return p
}

// Words tells an approver how it will go on this many nodes.
func (r Rollout) Words(nodes int) string {
	p := r.For(nodes)
	parts := []string{text.Count(p.Batch, "node") + " at a time"}
	switch {
	case nodes <= p.Canary && p.PauseAfterCanary:
		parts = []string{"one wave, with NO PAUSE, as the canary takes every node"}
	case nodes <= max(1, p.Canary):
		parts = []string{"one wave"}
	case p.Canary > 0 && p.PauseAfterCanary:
		parts[0] = fmt.Sprintf("a canary of %d, a pause, then %s", p.Canary, parts[0])
	case p.Canary > 0:
		parts[0] = fmt.Sprintf("a canary of %d, then %s", p.Canary, parts[0])
	}
	if r.Spread != "" {
		parts[0] += ", spread over " + r.Spread
	}
	if r.Soak > 0 {
		parts = append(parts, "each soaks for "+text.Duration(time.Duration(r.Soak)))
	}
	if p.MaxFailures > 0 {
		parts = append(parts, fmt.Sprintf("%d may fail", p.MaxFailures))
	}
	after := map[OnFailure]string{RollBack: "rolls back", Pause: "pauses", Halt: "stops, and undoes nothing"}[p.OnFailure]
	if r.Irreversible {
		after += " (IRREVERSIBLE)"
	}
	return strings.Join(append(parts, "a failure "+after), "; ")
}

// Share is a number of nodes, or a percentage of them.
type Share struct {
	n       int
	percent bool
}

func (s Share) up(nodes int) int   { return s.of(nodes, 99) }
func (s Share) down(nodes int) int { return s.of(nodes, 0) }

func (s Share) of(nodes, rounding int) int {
	if s.percent {
		return (nodes*s.n + rounding) / 100
	}
	return s.n
}

// MarshalText writes "3" or "25%".
func (s Share) MarshalText() ([]byte, error) {
	if s.percent {
		return fmt.Appendf(nil, "%d%%", s.n), nil
	}
	return fmt.Appendf(nil, "%d", s.n), nil
}

// UnmarshalText reads "3" or "25%".
func (s *Share) UnmarshalText(written []byte) error { return s.read(written, 0) }

func (s *Share) read(written []byte, least int) error {
	number, percent := strings.CutSuffix(string(written), "%")
	n, err := strconv.Atoi(number)
	if err != nil || n < least || (percent && n > 100) {
		return fmt.Errorf("%q is not a number of nodes, or a percentage from %d%% to 100%%", written, least)
	}
	*s = Share{n: n, percent: percent}
	return nil
}

// Batch is a Share that is not zero.
type Batch struct{ Share }

// UnmarshalText implements encoding.TextUnmarshaler.
func (b *Batch) UnmarshalText(written []byte) error { return b.read(written, 1) }
