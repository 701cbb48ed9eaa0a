package inventory

import (
	"context"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func (o overview) addSchedules(ctx context.Context, q db.Reader) error {
	rows, err := q.ListSchedules(ctx, idsOf(o.projects))
	for _, row := range rows {
		s := row.Schedule
		described := &deployv1.Schedule{
			Runbook: s.Runbook, Cron: s.Cron, Zone: s.Zone, NextAt: wire.Time(&s.AwaitedAt),
			Trouble: s.Trouble, TroubleSince: wire.Time(s.TroubleSince), WaitsFor: s.WaitsFor,
		}
		if row.ProposalID != nil {
			described.Last = &deployv1.ScheduledRun{
				ProposalId: string(*row.ProposalID), DueAt: wire.Time(row.DueAt),
				State: wire.EnumOf[deployv1.ScheduledState](row.State),
			}
		}
		o.described[s.ProjectID].Schedules = append(o.described[s.ProjectID].Schedules, described)
	}
	return err
}
