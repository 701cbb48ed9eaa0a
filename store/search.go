package store

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/countersign-deploy/countersign/internal/db"
)

// FindReceipts first puts the search in the terms of the indexes, so that a page takes as long in a large log as in a small one.
func (s *Store) FindReceipts(ctx context.Context, search db.FindReceiptsParams) ([]db.FindReceiptsRow, error) {
	narrowToScopes(&search)
	// Times follow numbers, unless the database's clock has been set back past them.
	for _, limit := range []struct {
		time  **time.Time
		apply func(first int64)
	}{
		{&search.Since, func(first int64) { search.After = max(search.After, first-1) }},
		{&search.Until, func(first int64) { search.Before = min(search.Before, first) }},
	} {
		if *limit.time == nil {
			continue
		}
		if first, err := s.Read().FirstReceiptFrom(ctx, **limit.time); err == nil && first.Exact {
			limit.apply(first.Number)
			*limit.time = nil
		} else if err != nil && !IsMissing(err) {
			return nil, err
		}
	}
	return s.Read().FindReceipts(ctx, search)
}

func narrowToScopes(search *db.FindReceiptsParams) {
	if search.Everything {
		return
	}
	scopes := slices.Compact(slices.Sorted(slices.Values(search.Scopes)))
	for _, scope := range scopes {
		org, project, isProject := strings.Cut(scope, "/")
		if isProject {
			search.ScopeOrgs, search.ScopeProjects = append(search.ScopeOrgs, org), append(search.ScopeProjects, project)
		}
		// With one scope, the filter alone can say it, and an index then gives the receipts in order.
		if len(scopes) == 1 && (search.Org == "" || search.Org == org) && (!isProject || search.Project == "" || search.Project == project) && org != "" {
			if search.Org, search.Everything = org, true; isProject {
				search.Project = project
			}
		}
	}
}
