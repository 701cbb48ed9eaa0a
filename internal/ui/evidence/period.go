package evidence

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/ui/audit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// period is what the log says of the time and the scope that were asked for.
type period struct {
	// changes are the population, as they were dispatched.
	changes []*change
	// operations counts the restarts and runbooks that needed no approval, and so are no changes.
	operations int
	exceptions []exception
	access     []tenure
}

// change is one member of the population.
type change struct {
	audit.Change
	// Receipt is that of its dispatch.
	Receipt int64
	// Lot decides whether it is sampled.
	Lot string
	// Earlier is what it is compared with, or nil.
	Earlier *change
}

func (c *change) original() string { return ledger.OriginalName(c.Project, c.FormerNames) }

// What names the kind of change.
func (c *change) What() string {
	switch {
	case c.Rollback:
		return "rollback"
	case c.Operation != nil:
		return strings.TrimSpace(c.Kind + " " + c.Operation.Runbook + c.Operation.Service)
	}
	return c.Kind
}

// lot is a rule that an auditor can follow with sha256sum.
func lot(seed, proposal string) string { return digest.Of([]byte(seed + ":" + proposal)).Hex() }

// draw returns the changes with the lowest lots, lowest first. A larger sample therefore contains a smaller one.
func draw(population []*change, size int) []*change {
	byLot := slices.SortedFunc(slices.Values(population), func(a, b *change) int { return cmp.Compare(a.Lot, b.Lot) })
	return byLot[:min(size, len(byLot))]
}

// end is the first moment that the log cannot vouch for. Receipts are timed to the microsecond, and those of one
// transaction share a time and a checkpoint.
func (l *Log) end() time.Time { return l.lastTime.Add(time.Microsecond) }

// fitPeriod ends the period with the log, if it would end later or has no end.
func (l *Log) fitPeriod() error {
	if l.err != nil {
		return l.err
	}
	if l.lastTime.Before(l.params.Since) {
		return fault.New(fault.InvalidArgument, "the log has no receipt since the period's start: its last is of %s",
			l.lastTime.Format(time.RFC3339)).WithHint("Give an earlier --since, or wait until the log has a later receipt.")
	}
	if l.params.Until.IsZero() || l.params.Until.After(l.end()) {
		l.params.Until = l.end()
	}
	return nil
}

// checkCoverage refuses a log that could make an incomplete answer pass for a clean one.
func (l *Log) checkCoverage() error {
	p, end := l.params, l.lastTime.Format(time.RFC3339Nano)
	switch {
	case l.err != nil:
		return l.err
	case !l.orgs[p.Org]:
		return fault.New(fault.NotFound, "the log has no org %.80q", p.Org)
	case p.Project != "" && l.originals[p.Project] == "":
		return fault.New(fault.NotFound, "org %s has never had a project %.80q", p.Org, p.Project)
	case p.Until.After(l.end()):
		// A checkpoint has no time, so only a later receipt shows that nothing was cut from the period's end.
		return fault.New(fault.InvalidArgument, "the log may end before the period does: its last receipt is of %s, "+
			"and the period ends at %s", end, p.Until.Format(time.RFC3339Nano)).
			WithHint("Do not rely on the folder. Ask for a new one.")
	case !p.Since.Before(p.Until):
		return fault.New(fault.InvalidArgument, "the period is empty: it starts at %s, and ends at %s",
			p.Since.Format(time.RFC3339Nano), p.Until.Format(time.RFC3339Nano))
	}
	return nil
}

func (l *Log) inScope(original string) bool {
	return l.params.Project == "" || original == "" || original == l.originals[l.params.Project]
}

func (l *Log) has(e event) bool { return l.params.covers(e.Time) && l.inScope(e.original) }

func (l *Log) period() (p period, err error) {
	if err := l.checkCoverage(); err != nil {
		return p, err
	}
	p.changes = l.population()
	for _, e := range l.operations {
		if l.has(e) {
			p.operations++
		}
	}
	for _, x := range l.notable {
		if l.has(x.event) {
			p.exceptions = append(p.exceptions, x)
		}
	}
	for _, c := range p.changes {
		if len(c.Flags) > 0 {
			p.exceptions = append(p.exceptions, exceptionOf(c))
		}
	}
	slices.SortFunc(p.exceptions, func(a, b exception) int { return cmp.Compare(a.Receipt, b.Receipt) })
	for _, t := range l.access.all {
		if t.overlaps(l.params) && l.inScope(t.original) {
			p.access = append(p.access, t)
		}
	}
	slices.SortStableFunc(p.access, func(a, b tenure) int { return cmp.Compare(a.User, b.User) })
	return p, nil
}

// population compares each change with the last that succeeded, and not with its base. If the base was rolled back,
// whatever it brought would be on both sides, though it first stayed on the nodes with this change.
func (l *Log) population() (changes []*change) {
	type line struct {
		project string
		isJob   bool
	}
	lastGood := map[line]*change{}
	for _, proposal := range l.dispatched {
		receipts := l.decisions[proposal]
		c := &change{Change: audit.ChangeOf(receipts), Lot: lot(l.params.Seed, proposal)}
		c.Receipt = receipts[slices.IndexFunc(receipts, isDispatch)].GetNumber()
		kind := revision.Kind(c.Kind)
		of := line{c.original(), kind == revision.Job}
		if !kind.IsOperation() {
			c.Earlier = lastGood[of]
		}
		if c.Outcome == audit.Succeeded && (kind == revision.Apply || kind == revision.Job) {
			lastGood[of] = c
		}
		if l.has(event{*c.DispatchedAt, c.original()}) {
			changes = append(changes, c)
		}
	}
	return changes
}

func isDispatch(r *deployv1.Receipt) bool {
	return ledger.Kind(r.GetKind()) == ledger.ProposalDispatched
}

// exception is a change that took a short cut, or something else that an auditor should look at twice.
type exception struct {
	event
	Receipt                                            int64
	Kinds, Project, Proposal, Actor, ReviewedBy, Words string
}

func exceptionOf(c *change) exception {
	return exception{
		event: event{Time: *c.DispatchedAt}, Receipt: c.Receipt, Kinds: strings.Join(id.Strings(c.Flags), " "),
		Project: c.Project, Proposal: c.Proposal, Actor: c.Requester, ReviewedBy: c.ReviewedBy,
		Words: strings.TrimPrefix(strings.Join(append([]string{c.Message}, c.Loosened...), "; "), "; "),
	}
}

// exceptionIn finds those that are no change. The log and the users belong to every org.
func exceptionIn(r ledger.Receipt, org string) (exception, bool) {
	x := exception{event: eventOf(r), Receipt: r.Number, Project: r.Project, Actor: r.Name, Words: r.Summary}
	switch {
	case r.Kind == ledger.LogDiverged || r.Kind == ledger.LogRecovered:
		x.Kinds = "log_in_doubt"
	case r.Kind == ledger.TokenReplaced:
		x.Kinds = "token_replaced"
	case r.Org == org && len(r.Loosened) > 0 && r.Kind != ledger.ProposalDispatched:
		x.Kinds, x.Words = string(audit.PolicyLoosened), strings.Join(r.Loosened, "; ")
	}
	return x, x.Kinds != ""
}
