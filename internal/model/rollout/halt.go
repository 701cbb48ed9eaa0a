package rollout

import (
	"fmt"
	"slices"

	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/plan"
)

// halt is why no further wave may start. Rules read its reason, and people its words.
type halt struct {
	reason haltReason
	words  string
}

type haltReason int

const (
	noHalt haltReason = iota
	canceled
	beforeTasksFailed
	tooManyFailed
	tooManyAway
)

const canceledWords = "the rollout was canceled"

func (p Progress) halt(t *tally) halt {
	// A rollback goes on past a node that was broken anyway.
	broken := where(t.broken(), func(r Run) bool { return !r.Broken || !p.isRollback() })
	away := where(slices.Concat(t.behind(), t.unavailable()), Run.isMain)
	switch maxOffline := p.Rollout.Pace.MaxOffline; {
	case p.Rollout.State == Canceling:
		return halt{canceled, canceledWords}
	case slices.ContainsFunc(slices.Concat(broken, t.behind()), Run.isBefore):
		return halt{beforeTasksFailed, "the before tasks did not succeed"}
	case len(broken) > max(p.mayFail(), int(p.Rollout.AcceptedBroken)):
		return halt{tooManyFailed, "the rollout stopped at " + text.List(NodeNames(broken))}
	case len(away) > max(maxOffline, int(p.Rollout.AcceptedBehind)):
		return halt{tooManyAway, p.describeAway(away)}
	}
	return halt{}
}

// pausesFor reports whether a person is to decide what follows a halt.
func (p Progress) pausesFor(h halt) bool {
	if h.reason != tooManyFailed && h.reason != tooManyAway {
		return false
	}
	begun := slices.ContainsFunc(p.Runs, func(r Run) bool { return r.StartedAt != nil })
	return begun && p.Rollout.Pace.OnFailure == plan.Pause
}

func (p Progress) describeAway(away []Run) string {
	how := "cannot be reached"
	if refused := len(where(away, Run.wasRefused)); refused == len(away) {
		how = "refused the call"
	} else if refused > 0 {
		how += " or refused the call"
	}
	if slices.ContainsFunc(away, func(r Run) bool { return p.Turnstile.holds(r.NodeID) }) {
		how += " or must first catch up with the train"
	}
	return fmt.Sprintf("%s %s (%s), and max_offline allows %d",
		text.Count(len(away), "node"), how, text.List(NodeNames(away)), p.Rollout.Pace.MaxOffline)
}
