package audit

import (
	"cmp"
	"slices"
	"time"

	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// FigureKinds are the kinds of receipts that a report's figures rest on, with those of AddSuccesses.
const FigureKinds = "proposal.dispatched,rollout.started,rollout.succeeded,rollout.failed,rollout.canceled,rollout.noop," +
	"run.failed,run.lost,run.imported"

// Report is what changed in a period.
type Report struct {
	Since time.Time `json:"since"`
	Until time.Time `json:"until"`
	// Changes were dispatched in it. Those with a flag come first.
	Changes []Change `json:"changes"`
	// Operations are the runbooks and restarts that needed no approval of their own, and took no exception.
	Operations []Change `json:"operations"`
	// Loosenings are listed whether or not a change followed. Breaks are where the log itself is in doubt.
	Loosenings []Loosening `json:"loosenings"`
	Breaks     []Step      `json:"log_breaks"`
	// Replacements are where someone who had signed in before did so anew, with a token that another person made.
	Replacements []Step  `json:"tokens_replaced"`
	Figures      Figures `json:"figures"`

	// inOrder has the changes as they were dispatched, and then those after the period.
	inOrder []Change
}

// Loosening is a change of settings after which the gate let more through.
type Loosening struct {
	Step
	Project string   `json:"project"`
	What    []string `json:"what"`
}

// Figures count applies. docs/guides/audit.md defines each. One that has nothing to go on is nil.
type Figures struct {
	Deploys        int      `json:"deploys"`
	Succeeded      int      `json:"succeeded"`
	PerDay         float64  `json:"per_day"`
	LeadSeconds    *float64 `json:"lead_time_seconds"`
	Failures       int      `json:"failures"`
	FailureRate    *float64 `json:"failure_rate"`
	RestoreSeconds *float64 `json:"time_to_restore_seconds"`
	NotRestored    int      `json:"not_restored"`
}

// NewReport reads receipts, oldest first, from the period's start up to now: a change that began in it may have ended, or been undone, later.
func NewReport(receipts []*deployv1.Receipt, since, until time.Time) Report {
	report := Report{Since: since, Until: until, Changes: []Change{}, Operations: []Change{}, Loosenings: []Loosening{}, Breaks: []Step{}, Replacements: []Step{}}
	byProposal := map[string][]*deployv1.Receipt{}
	var dispatched []string
	for _, r := range receipts {
		byProposal[r.GetProposalId()] = append(byProposal[r.GetProposalId()], r)
		switch kind := ledger.Kind(r.GetKind()); {
		case kind == ledger.ProposalDispatched:
			dispatched = append(dispatched, r.GetProposalId())
		case !r.GetTime().AsTime().Before(until):
		case kind == ledger.LogDiverged || kind == ledger.LogRecovered:
			report.Breaks = append(report.Breaks, stepOf(r))
		case kind == ledger.TokenReplaced:
			report.Replacements = append(report.Replacements, stepOf(r))
		case len(r.GetLoosened()) > 0:
			report.Loosenings = append(report.Loosenings, Loosening{stepOf(r), r.GetProject(), r.GetLoosened()})
		}
	}
	var all []Change
	for _, proposal := range dispatched {
		c, listed := ChangeOf(byProposal[proposal]), &report.Changes
		if c.Operation.IsPreapproved() && len(c.Flags) == 0 {
			listed = &report.Operations
		} else {
			all = append(all, c)
		}
		if c.DispatchedAt.Before(until) {
			*listed = append(*listed, c)
		}
	}
	report.inOrder, report.Figures = all, figures(all, len(report.Changes), until.Sub(since))
	slices.SortStableFunc(report.Changes, func(a, b Change) int { return min(len(b.Flags), 1) - min(len(a.Flags), 1) })
	return report
}

// Split returns the figures of each part of the period, given when the parts start. A change counts where it was
// dispatched, whenever it ended, so the parts' counts add up to the report's.
func (r Report) Split(starts []time.Time) (parts []Figures) {
	var first int
	for i, start := range starts {
		end, last := r.Until, len(r.Changes)
		if i+1 < len(starts) {
			end = starts[i+1]
			if n := slices.IndexFunc(r.inOrder[first:last], func(c Change) bool { return !c.DispatchedAt.Before(end) }); n >= 0 {
				last = first + n
			}
		}
		parts, first = append(parts, figures(r.inOrder[first:], last-first, end.Sub(start))), last
	}
	return parts
}

// figures counts the first so many of the changes, and looks to the rest for what became of them.
func figures(all []Change, counted int, period time.Duration) (f Figures) {
	var leads, restores []time.Duration
	for i, c := range all[:counted] {
		if revision.Kind(c.Kind) != revision.Apply || (c.SucceededAt == nil && c.FailedAt == nil) {
			continue
		}
		if f.Deploys++; c.SucceededAt != nil {
			if f.Succeeded++; c.CommittedAt != nil && !c.Rollback {
				leads = append(leads, max(0, c.SucceededAt.Sub(*c.CommittedAt)))
			}
		}
		if broke, mended := failureOf(c, all[i+1:]); broke != nil && mended != nil {
			f.Failures, restores = f.Failures+1, append(restores, max(0, mended.Sub(*broke)))
		} else if broke != nil {
			f.Failures, f.NotRestored = f.Failures+1, f.NotRestored+1
		}
	}
	if f.Deploys > 0 {
		f.FailureRate = new(float64(f.Failures) / float64(f.Deploys))
	}
	f.PerDay, f.LeadSeconds, f.RestoreSeconds = float64(f.Succeeded)/max(1, period.Hours()/24), median(leads), median(restores)
	return f
}

// failureOf returns when a deploy failed, or went out if a person then rolled it back, and when its project was next well.
func failureOf(c Change, later []Change) (broke, mended *time.Time) {
	broke, mended = c.FailedAt, cmp.Or(c.RestoredAt, c.SucceededAt)
	for _, next := range later {
		if !next.isOfSameProject(c) || !revision.Kind(next.Kind).ChangesDesiredState() {
			continue
		}
		if broke == nil && next.Rollback && c.SucceededAt != nil {
			broke, mended = c.SucceededAt, nil
		}
		if broke == nil || mended != nil {
			break
		}
		mended = next.SucceededAt
	}
	return broke, mended
}

func median(durations []time.Duration) *float64 {
	if len(durations) == 0 {
		return nil
	}
	slices.Sort(durations)
	return new((durations[(len(durations)-1)/2] + durations[len(durations)/2]).Seconds() / 2)
}
