package store

import (
	"context"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/status"
)

// untoldChange is a change of health that waits for its project's next summary.
type untoldChange struct {
	org, project string
	status.HealthChange
}

func (tx *Tx) keepForSummary(ctx context.Context, changes []untoldChange) error {
	if len(changes) == 0 {
		return nil
	}
	var rows db.AddUntoldHealthParams
	for _, c := range changes {
		rows.Orgs = append(rows.Orgs, c.org)
		rows.Projects = append(rows.Projects, c.project)
		rows.Nodes = append(rows.Nodes, c.Node)
		rows.Healths = append(rows.Healths, string(c.Health))
		rows.Reasons = append(rows.Reasons, c.Reason)
		rows.Digests = append(rows.Digests, string(c.Digest))
	}
	return tx.AddUntoldHealth(ctx, rows)
}

// ProjectRef names a project as nodes do, by its original name.
type ProjectRef struct{ Org, Name string }

// DueHealthSummaries returns the projects whose changes of health have waited long enough for others to join them.
func (s *Store) DueHealthSummaries(ctx context.Context) (due []ProjectRef, err error) {
	rows, err := s.Read().HealthBacklogs(ctx)
	for _, row := range rows {
		if (status.Backlog{Changes: row.Changes, Oldest: row.Oldest, Newest: row.Newest}).IsDue(row.Now) {
			due = append(due, ProjectRef{row.Org, row.Project})
		}
	}
	return due, err
}

// SumUpHealth records one receipt for all of a project's untold changes, if it has any.
// They are deleted by the same commit, so each is told once, whichever server leads.
func (tx *Tx) SumUpHealth(ctx context.Context, project ProjectRef) error {
	rows, err := tx.TakeUntoldHealth(ctx, project.Org, project.Name)
	if err != nil || len(rows) == 0 {
		return err
	}
	troubled, err := tx.CountTroubled(ctx, project.Org, project.Name)
	if err != nil {
		return err
	}
	changes := make([]status.HealthChange, len(rows))
	for i, row := range rows {
		changes[i] = status.HealthChange{
			Node: row.Node, Health: row.Health, Reason: row.Reason, Digest: digest.Digest(row.Digest),
		}
	}
	name, err := CurrentName(ctx, tx, project.Org, project.Name)
	if err != nil {
		return err
	}
	summary := status.SumUp(name, changes, int(troubled))
	tx.Record(ledger.Receipt{
		Kind: ledger.HealthSummary, Actor: ledger.Fleet, Summary: summary.Words, Nodes: summary.Troubled,
		Subject: ledger.Subject{Org: project.Org, Project: project.Name, Digest: summary.Digest},
	})
	return nil
}
