package present

import (
	"fmt"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/text"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// Warnings are a review's, as they are shown. Each list starts with what matters most.
type Warnings struct {
	New, ApprovedBefore WarningList
}

// WarningList is some of a review's warnings.
type WarningList []*deployv1.Warning

// WarningsOf sets the new warnings apart.
func WarningsOf(r *deployv1.Review) (all Warnings) {
	for _, w := range wire.WarningsOf(r) {
		if w.GetApprovedBefore() {
			all.ApprovedBefore = append(all.ApprovedBefore, w)
		} else {
			all.New = append(all.New, w)
		}
	}
	return all
}

// CountNew words how many are new, or nothing if none is. They are called new only beside others.
func (w Warnings) CountNew() string {
	if len(w.ApprovedBefore) == 0 {
		return w.New.count("warning")
	}
	return w.New.count("new warning")
}

// CountApprovedBefore is CountNew for the others. It does not call them approved: a policy may need no approval.
func (w Warnings) CountApprovedBefore() string {
	return w.ApprovedBefore.count("unchanged warning")
}

func (l WarningList) count(noun string) string {
	if len(l) == 0 {
		return ""
	}
	words := text.Count(len(l), noun)
	if n := l.Dangers(); n > 0 {
		words += fmt.Sprintf(" (%s)", text.Count(n, "danger"))
	}
	return words
}

// Dangers counts those of the highest rank.
func (l WarningList) Dangers() (n int) {
	for _, w := range l {
		if w.GetRank() == deployv1.WarningRank_WARNING_RANK_DANGER {
			n++
		}
	}
	return n
}

// Lines words each warning.
func (l WarningList) Lines() (lines []string) {
	for _, w := range l {
		lines = append(lines, RankLabel(w)+w.GetText())
	}
	return lines
}

// RankLabel goes before a warning's text, so that its rank shows without colour.
func RankLabel(w *deployv1.Warning) string {
	return map[deployv1.WarningRank]string{
		deployv1.WarningRank_WARNING_RANK_DANGER: "DANGER: ", deployv1.WarningRank_WARNING_RANK_NOTE: "Note: ",
	}[w.GetRank()]
}
