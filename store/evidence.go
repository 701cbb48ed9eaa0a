package store

import (
	"context"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/model/plan"
)

// LoadEvidence returns what a revision's targets have reported of the tasks that bring artifacts.
func LoadEvidence(ctx context.Context, q db.Reader, rev *Revision) (plan.Evidence, error) {
	effect, err := rev.Effects()
	if err != nil {
		return nil, err
	}
	asked := db.RecordsOfSuccessesParams{
		Org: rev.Org, Project: rev.Project, Kinds: []string{string(plan.AgentKind), string(plan.ComposeKind), string(plan.DownloadKind)},
	}
	for _, target := range rev.Chosen.List {
		asked.Effects = append(asked.Effects, string(effect(target)))
	}
	rows, err := q.RecordsOfSuccesses(ctx, asked)
	return convert(rows, func(row db.RecordsOfSuccessesRow) plan.Record {
		return plan.Record{
			Key: row.Key, Kind: plan.Kind(row.Kind), Hash: digest.Digest(row.Hash), Status: plan.Status(row.Status),
		}
	}), err
}
