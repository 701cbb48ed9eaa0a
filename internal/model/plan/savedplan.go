package plan

import (
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/text"
)

// These keep a saved plan's description well within a revision.
const (
	MaxSavedChanges = 1000
	maxSavedLine    = 400
	MaxSavedDiff    = 256 << 10
)

// SavedPlan is a plan file that stays on its node, as approvers see it. It contains no secret that the node knows of.
type SavedPlan struct {
	Digest digest.Digest `json:"digest"`
	// Summary counts the changes, and Changes lists them, the gravest first.
	Summary string   `json:"summary"`
	Changes []string `json:"changes"`
	// Diff is in the engine's own words.
	Diff string `json:"diff"`
}

// Bounded returns the plan in a form that can be stored, and put in a revision. It leaves a bounded one as it is.
func (p SavedPlan) Bounded() SavedPlan {
	// Cleaning comes first, since it can make a text longer.
	cut := func(s string, limit int) string { return text.Storable(text.Storable(s, len(s)), limit) }
	out := SavedPlan{Digest: p.Digest, Summary: cut(p.Summary, maxSavedLine), Changes: []string{}, Diff: cut(p.Diff, MaxSavedDiff)}
	for _, change := range p.Changes[:min(len(p.Changes), MaxSavedChanges)] {
		out.Changes = append(out.Changes, cut(change, maxSavedLine))
	}
	return out
}
