package plan

import (
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/digest"
)

// Status is how a step went.
type Status string

// The statuses.
const (
	Changed   Status = "changed"
	Unchanged Status = "unchanged"
	// WouldChange is Changed in a dry run.
	WouldChange Status = "would_change"
	Failed      Status = "failed"
	// Ignored is Failed under ignore_errors.
	Ignored Status = "ignored"
	// Skipped is for a `when` that is false, LeftOut for tags, and NotReached for what follows a failure.
	Skipped    Status = "skipped"
	LeftOut    Status = "left_out"
	NotReached Status = "not_reached"
)

// Words spells the status for people.
func (s Status) Words() string { return strings.ReplaceAll(string(s), "_", " ") }

// Record is what is kept of a step. Nothing in it is computed from a secret's value.
type Record struct {
	// Key is the same from run to run: the ids of the task and of the `uses` above it, each with its item.
	Key  string `json:"key"`
	Kind Kind   `json:"kind"`
	// Hash covers the parameters.
	Hash    digest.Digest `json:"hash,omitempty"`
	Summary string        `json:"summary,omitempty"`
	Status  Status        `json:"status,omitempty"`
	// Detail is what changed, or why the step failed.
	Detail string `json:"detail,omitempty"`
	// Parts are the tasks of its playbook, and MoreParts counts those that had no room.
	Parts     []Part `json:"parts,omitempty"`
	MoreParts int    `json:"more_parts,omitempty"`
	// Saved is the plan that the step has saved. It is only on the node: the server is told apart from the records.
	Saved *SavedPlan `json:"saved_plan,omitempty"`
}

// State is the latest record of each step on one node.
type State []Record

func (s State) byKey() map[string]Record {
	records := make(map[string]Record, len(s))
	for _, r := range s {
		records[r.Key] = r
	}
	return records
}

// After returns the state once a run has had these results. A step that did not get its
// turn keeps its record, and one that has left the plan loses it only if the run succeeded.
func (s State) After(results []Record, succeeded bool) State {
	before, after := s.byKey(), State{}
	for _, r := range results {
		if r.Phase() != "" {
			continue
		}
		r.Parts, r.MoreParts = nil, 0 // the run keeps those
		if r.Status != LeftOut && r.Status != NotReached {
			after = append(after, r)
		} else if old, ok := before[r.Key]; ok {
			after = append(after, old)
		}
		delete(before, r.Key)
	}
	for _, r := range s {
		if _, gone := before[r.Key]; gone && !succeeded {
			after = append(after, r)
		}
	}
	return after
}

// Comparison is how a planned step differs from its record.
type Comparison string

// The comparisons.
const (
	IsNew       Comparison = "new"
	IsChanged   Comparison = "changed"
	IsUnchanged Comparison = "unchanged"
	IsRemoved   Comparison = "removed"
	// IsStatusOnly has the same parameters, and did not run well last time, or will not run now.
	IsStatusOnly Comparison = "status_only"
)

// Difference is one line of a diff.
type Difference struct {
	Record
	Comparison Comparison
	Note       string
}

// Diff compares the planned steps with the state. It says nothing of the host itself: that takes a dry run.
func (s State) Diff(planned []Record) (diff []Difference) {
	recorded := s.byKey()
	for _, step := range planned {
		old, known := recorded[step.Key]
		if delete(recorded, step.Key); step.Status == LeftOut {
			continue
		}
		d := Difference{Record: step, Comparison: IsUnchanged}
		switch {
		case step.Status == Skipped:
			d.Note = "skipped: its condition is false"
		case old.Status == Skipped:
			d.Note = "was skipped, and now runs"
		case old.Status == Failed || old.Status == Ignored:
			d.Note = "failed last time"
		}
		switch {
		case !known:
			d.Comparison = IsNew
		case old.Hash != step.Hash:
			d.Comparison = IsChanged
		case d.Note != "":
			d.Comparison = IsStatusOnly
		}
		diff = append(diff, d)
	}
	planEnd := len(diff)
	for _, old := range recorded {
		diff = append(diff, Difference{Record: old, Comparison: IsRemoved, Note: "what it did is not undone"})
	}
	slices.SortFunc(diff[planEnd:], func(a, b Difference) int { return strings.Compare(a.Key, b.Key) })
	return diff
}
