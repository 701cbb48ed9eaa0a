package cli

import (
	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/api/review"
	"github.com/countersign-deploy/countersign/internal/model/warning"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// warnings prints sentences that have no rank.
func (p *printer) warnings(sentences []string) {
	p.rankedWarnings(reviewOf(warning.Others(sentences...)))
}

// reviewOf ranks warnings where nothing is known to run.
func reviewOf(found warning.List) *deployv1.Review {
	r := new(deployv1.Review)
	review.SetWarnings(r, found, nil)
	return r
}

func (p *printer) rankedWarnings(r *deployv1.Review) {
	all := present.WarningsOf(r)
	if len(all.New) > 0 && len(all.ApprovedBefore) > 0 {
		p.heading("New warnings")
	} else if len(all.New) > 0 {
		p.heading("Warnings")
	}
	for i, line := range all.New.Lines() {
		switch all.New[i].GetRank() {
		case deployv1.WarningRank_WARNING_RANK_DANGER:
			p.line(bad.of("  ! " + line))
		case deployv1.WarningRank_WARNING_RANK_NOTE:
			p.line(normal.of("  ! " + line))
		default:
			p.line(caution.of("  ! " + line))
		}
	}
	if len(all.ApprovedBefore) > 0 {
		p.heading("Unchanged warnings")
	}
	for _, line := range all.ApprovedBefore.Lines() {
		p.line(faint.of("  = " + line))
	}
}
