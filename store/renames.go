package store

import (
	"context"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
)

// LoadRenames returns the renamed projects, of any org, that have or had one of the names.
func LoadRenames(ctx context.Context, q db.Reader, names ...string) (ledger.Renames, error) {
	if len(names) == 0 {
		return nil, nil
	}
	rows, err := q.RenamedProjects(ctx, names)
	return convert(rows, func(row db.RenamedProjectsRow) ledger.Rename { return ledger.Rename(row) }), err
}

// CurrentName returns what a project is called now. A name that no project had is returned as it is.
func CurrentName(ctx context.Context, q db.Reader, org, name string) (string, error) {
	if name == "" {
		return "", nil
	}
	renames, err := LoadRenames(ctx, q, name)
	return renames.Of(org, name).Name, err
}
