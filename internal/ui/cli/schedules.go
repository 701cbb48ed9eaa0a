package cli

import (
	"cmp"

	"github.com/countersign-deploy/countersign/internal/api/present"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func (p *printer) schedules(schedules []*deployv1.Schedule) {
	if len(schedules) == 0 {
		return
	}
	t := newTable("RUNBOOK", "SCHEDULE", "NEXT", "PROPOSAL", "LAST")
	for _, s := range schedules {
		t.add(normal.of(s.GetRunbook()), normal.f("%s in %s", s.GetCron(), s.GetZone()), normal.of(present.NextDue(s)),
			normal.of(cmp.Or(s.GetLast().GetProposalId(), "-")), said(present.LastDue(s)))
	}
	p.line()
	p.table("", t)
}
