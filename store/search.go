package store

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/policy"
)

// Search selects receipts. A field that is zero selects all.
type Search struct {
	// Within are the orgs and projects that the reader may see. Everything lifts that limit, and nothing else does.
	Within     []policy.Scope
	Everything bool

	Org, Project, Actor, Node, Run, Pool, Version string
	// Proposal may be a train, for its own receipts and its members'.
	Proposal string
	Kinds    []string
	// Digest and Commit may be only the start of one.
	Digest, Commit string
	Since, Until   *time.Time
	// After and Before are numbers, and are not included.
	After, Before int64

	NewestFirst bool
	Limit       int32

	// renames has the projects that are or were called Project.
	renames ledger.Renames
}

// Found is a receipt's number and body.
type Found struct {
	Number int64
	Body   []byte
}

// FindReceipts is the one query that is put together as it is asked, and planned for its values.
// A plan that had to serve every filter would read the whole log for some.
func (s *Store) FindReceipts(ctx context.Context, search Search) ([]Found, error) {
	if err := s.completeSearch(ctx, &search); err != nil {
		return nil, err
	}
	numbers, page, values := search.query()
	sql := "SELECT number, body FROM receipts WHERE number = ANY (ARRAY(" + numbers + "))" + page
	rows, _ := s.pool.Query(ctx, sql, append([]any{pgx.QueryExecModeExec}, values...)...) // its error is the rows' too
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Found])
}

// CountReceipts returns how many FindReceipts would, so no more than the search's limit.
func (s *Store) CountReceipts(ctx context.Context, search Search) (count int32, err error) {
	if err := s.completeSearch(ctx, &search); err != nil {
		return 0, err
	}
	numbers, _, values := search.query()
	sql := "SELECT count(*) FROM (" + numbers + ") found"
	err = s.pool.QueryRow(ctx, sql, append([]any{pgx.QueryExecModeExec}, values...)...).Scan(&count)
	return min(count, search.Limit), err
}

func (s *Store) completeSearch(ctx context.Context, search *Search) (err error) {
	if err := s.timesToNumbers(ctx, search); err != nil {
		return err
	}
	if search.Project != "" {
		search.renames, err = LoadRenames(ctx, s.Read(), search.Project)
	}
	return err
}

// timesToNumbers lets every index serve a search by time.
// Times follow numbers, unless the database's clock was set back past them.
func (s *Store) timesToNumbers(ctx context.Context, search *Search) error {
	if search.Since != nil {
		if first, err := s.Read().FirstReceiptFrom(ctx, *search.Since); first.Exact {
			search.Since, search.After = nil, max(search.After, first.Number-1)
		} else if err != nil && !IsMissing(err) {
			return err
		}
	}
	if search.Until != nil {
		if first, err := s.Read().FirstReceiptFrom(ctx, *search.Until); first.Exact &&
			(search.Before == 0 || first.Number < search.Before) {
			search.Until, search.Before = nil, first.Number
		} else if err != nil && !IsMissing(err) {
			return err
		}
	}
	return nil
}

// maxBranches is how many scopes are each searched by themselves, through the index that has them in order.
const maxBranches = 16

// query returns SQL for the numbers of a page from each scope, and the clause that cuts one page from those.
func (search Search) query() (numbers, page string, values []any) {
	value := func(v any) string {
		values = append(values, v)
		return fmt.Sprint("$", len(values))
	}
	where := "number > " + value(search.After)
	if search.Before > 0 {
		where += " AND number < " + value(search.Before)
	}
	if id.IsTrain(search.Proposal) {
		train := value(search.Proposal) + "::text"
		where += " AND proposal_id = ANY (ARRAY(SELECT id::text FROM proposals WHERE train_id = " + train + ") || " + train + ")"
		search.Proposal = ""
	}
	if search.Project != "" {
		named := "project = " + value(search.Project)
		for _, r := range search.renames {
			named += fmt.Sprintf(" OR (org = %s AND project = ANY (%s))", value(r.Org), value(append(r.FormerNames, r.Name)))
		}
		where += " AND (" + named + ")"
	}
	for _, field := range [][2]string{
		{"org", search.Org}, {"actor", search.Actor}, {"node", search.Node},
		{"proposal_id", search.Proposal}, {"run_id", search.Run}, {"pool", search.Pool}, {"version", search.Version},
	} {
		if field[1] != "" {
			where += fmt.Sprintf(" AND %s = %s", field[0], value(field[1]))
		}
	}
	for _, field := range [][2]string{{"digest", search.Digest}, {"commit", search.Commit}} {
		if field[1] != "" {
			where += fmt.Sprintf(" AND %s >= %s AND %[1]s < %[3]s", field[0], value(field[1]), value(field[1]+"g"))
		}
	}
	if len(search.Kinds) == 1 {
		where += " AND kind = " + value(search.Kinds[0])
	} else if len(search.Kinds) > 1 {
		where += " AND kind = ANY (" + value(search.Kinds) + ")"
	}
	if search.Since != nil {
		where += " AND time >= " + value(*search.Since)
	}
	if search.Until != nil {
		where += " AND time < " + value(*search.Until)
	}
	page = " ORDER BY number LIMIT " + value(search.Limit)
	if search.NewestFirst {
		page = strings.Replace(page, "number", "number DESC", 1)
	}

	branches := []string{"true"}
	if !search.Everything {
		branches = nil
		for _, scope := range search.Within {
			if branches = append(branches, "org = "+value(scope.Org)); scope.Project != "" {
				branches[len(branches)-1] += " AND project = " + value(scope.Project)
			}
		}
	}
	if len(branches) == 0 {
		branches = []string{"false"}
	}
	if len(branches) > maxBranches {
		branches = []string{"(" + strings.Join(branches, " OR ") + ")"}
	}
	for i, branch := range branches {
		branches[i] = "(SELECT number FROM receipts WHERE " + where + " AND " + branch + page + ")"
	}
	return strings.Join(branches, " UNION "), page, values
}
