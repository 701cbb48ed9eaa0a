package rollout

import (
	"cmp"
	"slices"

	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/revision"
)

// Assignment is a run before it has a wave.
type Assignment struct {
	Work
	// These three become the run's.
	candidates      []string
	offline, broken bool
	// group is the node's value of the label that the rollout is spread over.
	group string
	// late is set if the run would tell nothing: its node is away, only checks, or owes its train a stage.
	late bool
}

// Plan is what a rollout is to do.
type Plan struct {
	Assignments []Assignment
	// before has the first node run the before tasks, ahead of all waves.
	before bool
}

// Runs gives each assignment its wave. The runs have no IDs yet.
func (p Plan) Runs(pace plan.Pace) (runs []Run) {
	for i, wave := range waves(p.Assignments, pace) {
		for _, a := range wave {
			runs = append(runs, Run{
				Work: a.Work, Candidates: a.candidates, Offline: a.offline, Broken: a.broken,
				Wave: int32(i + 1), State: RunQueued,
			})
		}
	}
	if p.before && runs[0].Action == revision.ActionApply {
		first := runs[0]
		first.Action, first.Wave = revision.ActionBefore, 0
		runs = append(runs, first)
	}
	return runs
}

// waves splits the assignments: a canary, then batches, and last the stops, once the nodes that
// replace them are done. Nodes that are out of service already go first, and late ones last.
// Undos wait as stops do, and go in batches, since each may restart what ran on its node before.
func waves(all []Assignment, pace plan.Pace) [][]Assignment {
	var first, present, late, undos, stops []Assignment
	for _, a := range all {
		switch {
		case a.Undo:
			undos = append(undos, a)
		case a.Action == revision.ActionStop:
			stops = append(stops, a)
		case a.late:
			late = append(late, a)
		case a.broken:
			first = append(first, a)
		default:
			present = append(present, a)
		}
	}
	applies := slices.Concat(first, spread(present), spread(late))
	// A late node is in the canary only if there is no other.
	canary := min(pace.Canary, cmp.Or(len(applies)-len(late), len(applies)))
	out := [][]Assignment{applies[:canary]}
	out = slices.AppendSeq(out, slices.Chunk(applies[canary:], pace.Batch))
	out = slices.AppendSeq(out, slices.Chunk(brokenFirst(undos), pace.Batch))
	return slices.DeleteFunc(append(out, stops), func(wave []Assignment) bool { return len(wave) == 0 })
}

func brokenFirst(all []Assignment) []Assignment {
	broken := where(all, func(a Assignment) bool { return a.broken })
	return append(broken, where(all, func(a Assignment) bool { return !a.broken })...)
}

// spread orders assignments so that any stretch of them has about the same part of each group.
func spread(all []Assignment) []Assignment {
	sizes, seen := map[string]float64{}, map[string]float64{}
	for _, a := range all {
		sizes[a.group]++
	}
	places := make(map[id.Node]float64, len(all))
	for _, a := range all {
		places[a.NodeID] = (seen[a.group] + 0.5) / sizes[a.group]
		seen[a.group]++
	}
	return slices.SortedStableFunc(slices.Values(all), func(a, b Assignment) int {
		return cmp.Or(cmp.Compare(places[a.NodeID], places[b.NodeID]), cmp.Compare(a.group, b.group))
	})
}
