package wire

import (
	"strings"

	"github.com/countersign-deploy/countersign/internal/model/warning"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// Warnings returns the messages for ranked lines.
func Warnings(lines []warning.Line) (all []*deployv1.Warning) {
	for _, line := range lines {
		w := &deployv1.Warning{
			Text: line.Text, Kind: string(line.Kind), Rank: EnumOf[deployv1.WarningRank](line.Rank), ApprovedBefore: line.ApprovedBefore,
		}
		for _, subject := range line.Subjects {
			w.Subjects = append(w.Subjects, strings.ToValidUTF8(subject, "\ufffd"))
		}
		all = append(all, w)
	}
	return all
}

// WarningsOf returns a review's ranked warnings. A review that was stored with only sentences has those, each as new.
func WarningsOf(r *deployv1.Review) (all []*deployv1.Warning) {
	if ranked := r.GetRankedWarnings(); len(ranked) == len(r.GetWarnings()) {
		return ranked
	}
	for _, sentence := range r.GetWarnings() {
		all = append(all, Warnings(warning.Others(sentence).Lines(nil))...)
	}
	return all
}
