package review

import (
	"slices"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/warning"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const maxWarning = 2000

// SetWarnings gives a review its ranked warnings, and their sentences. running are those of the revision that runs now.
func SetWarnings(r *deployv1.Review, found, running warning.List) {
	setRanked(r, wire.Warnings(found.Lines(running)))
}

// AddWarnings puts new warnings ahead of the review's others of their rank.
func AddWarnings(r *deployv1.Review, more ...warning.Warning) {
	if len(more) == 0 {
		return
	}
	all := append(wire.Warnings(warning.List(more).Lines(nil)), wire.WarningsOf(r)...)
	fresh := slices.IndexFunc(all, (*deployv1.Warning).GetApprovedBefore)
	if fresh < 0 {
		fresh = len(all)
	}
	slices.SortStableFunc(all[:fresh], func(a, b *deployv1.Warning) int { return int(a.GetRank() - b.GetRank()) })
	setRanked(r, all)
}

func setRanked(r *deployv1.Review, ranked []*deployv1.Warning) {
	r.RankedWarnings, r.Warnings = ranked, nil
	for _, w := range ranked {
		w.Text = text.Storable(w.GetText(), maxWarning)
		r.Warnings = append(r.Warnings, w.GetText())
	}
}
