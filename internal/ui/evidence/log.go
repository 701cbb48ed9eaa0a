package evidence

import (
	"cmp"
	"slices"
	"time"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/ui/audit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// Log keeps what a folder needs of a log, in one pass. It checks no hash: its caller verifies the same entries.
type Log struct {
	params   Params
	size     int64
	lastTime time.Time
	// withheld counts the entries that are only hashes. Those are an error unless mayWithhold is set.
	withheld    int64
	mayWithhold bool
	// err is about the first entry that has no readable receipt.
	err error

	// orgs are all that the log has receipts of.
	orgs map[string]bool
	// originals has each project's name at its creation, under every name that it has had.
	originals map[string]string
	// decisions has the receipts of each proposal and each train, but for waves and runs, which are most of a log.
	decisions map[string][]*deployv1.Receipt
	// dispatched has the changes in order, and runs has an entry for each of them from the period's start on.
	dispatched []string
	runs       map[string][]run
	// operations has the restarts and runbooks that are no changes, by their proposals.
	operations map[string]event
	notable    []exception
	access     tenures
}

// event is when something happened, and to which project, by its original name. That is empty if it is wider.
type event struct {
	Time     time.Time
	original string
}

func eventOf(r ledger.Receipt) event {
	return event{r.Time, ledger.OriginalName(r.Project, r.FormerNames)}
}

// run is one node's outcome, in the receipt's own words.
type run struct {
	Receipt                                     int64
	Time                                        time.Time
	Node, Action, Cause, State, Summary, Digest string
	DryRun, Signed                              bool
}

// NewLog starts before the first receipt.
func NewLog(p Params) *Log {
	p.Since, p.Until = p.Since.UTC(), p.Until.UTC()
	return &Log{
		params: p, orgs: map[string]bool{}, originals: map[string]string{}, decisions: map[string][]*deployv1.Receipt{},
		runs: map[string][]run{}, operations: map[string]event{}, access: tenures{open: map[holding]int{}},
	}
}

// WithholdOtherOrgs lets the log have gaps, and returns what an entry must go through before Add and the export.
// That leaves only the hash of another org's receipt, unless the folder draws on it.
func (l *Log) WithholdOtherOrgs() func(ledger.Entry) ledger.Entry {
	l.mayWithhold = true
	return func(e ledger.Entry) ledger.Entry {
		r, err := ledger.Decode(e.Body)
		if err == nil && !concerns(r, l.params.Org) {
			e.Body, e.WithheldHash = nil, e.StoredHash
		}
		return e
	}
}

func concerns(r ledger.Receipt, org string) bool {
	_, isException := exceptionIn(r, org)
	return r.Org == "" || r.Org == org || isException ||
		slices.ContainsFunc(r.Changes, func(c ledger.Change) bool { return isOverAll(r, c) })
}

// Add takes the log's next entry.
func (l *Log) Add(e ledger.Entry) {
	if l.err != nil {
		return
	}
	if l.mayWithhold && len(e.Body) == 0 {
		l.size = e.Number
		l.withheld++
		return
	}
	r, err := ledger.Decode(e.Body)
	if err != nil {
		l.err = fault.New(fault.LogTampered, "the export has a gap: it lacks the text of receipt %d", e.Number).
			WithHint("A gap could hide a change. Have an admin of the installation make the folder.")
		return
	}
	l.size, l.lastTime = e.Number, r.Time.UTC()
	l.access.add(r, l.params.Org)
	if x, ok := exceptionIn(r, l.params.Org); ok {
		l.notable = append(l.notable, x)
	}
	l.orgs[r.Org] = true
	if r.Org != l.params.Org {
		return
	}
	switch {
	case r.Kind == ledger.ProjectCreated || r.Kind == ledger.ProjectRenamed:
		l.originals[r.Project] = eventOf(r).original
	case r.FiledUnder() != "" && r.Kind != ledger.RolloutWave:
		l.addToChange(r)
	}
}

func (l *Log) otherOrgs() []string {
	return slices.DeleteFunc(append([]string{}, text.Keys(l.orgs)...), func(org string) bool {
		return org == "" || org == l.params.Org
	})
}

func (l *Log) addToChange(r ledger.Receipt) {
	which := r.FiledUnder()
	if _, isOperation := l.operations[which]; isOperation {
		return
	}
	switch passed := r.Kind == ledger.ProposalDispatched; {
	case passed && r.Request.Operation.IsPreapproved() && r.Request.Exception == "":
		l.operations[which] = eventOf(r)
		delete(l.decisions, which)
		return
	case passed:
		l.dispatched = append(l.dispatched, which)
		if !r.Time.Before(l.params.Since) {
			l.runs[which] = []run{}
		}
	case r.State != "":
		if runs, wanted := l.runs[which]; wanted {
			l.runs[which] = append(runs, runOf(r))
		}
		return
	}
	l.decisions[which] = append(l.decisions[which], wire.Receipt(r))
}

func runOf(r ledger.Receipt) run {
	cause := cmp.Or(string(r.Cause), "dispatch")
	if r.Kind == ledger.RunImported {
		cause = "bundle"
	}
	return run{
		Receipt: r.Number, Time: r.Time, Node: r.Node, Action: string(r.Action), Cause: cause, State: r.State,
		Summary: r.Summary, Digest: string(r.Digest), DryRun: r.DryRun, Signed: r.Signed.Text != "",
	}
}

// sampled is a change with all that the page says of it.
type sampled struct {
	*change
	// Steps include those of its train.
	Steps []audit.Step
	Place *audit.Place
	Runs  []run
	Diff  comparison
}

func (l *Log) explain(c *change) sampled {
	receipts := slices.Concat(l.decisions[c.Proposal], l.decisions[c.Train])
	slices.SortFunc(receipts, func(a, b *deployv1.Receipt) int { return cmp.Compare(a.GetNumber(), b.GetNumber()) })
	told := audit.Explain(receipts)
	return sampled{change: c, Steps: told.Steps, Place: told.Place, Runs: l.runs[c.Proposal]}
}
