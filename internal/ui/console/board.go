package console

import (
	"cmp"
	"maps"
	"slices"

	"github.com/countersign-deploy/countersign/internal/model/environment"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const (
	// mostColumns is how many environments fit side by side. The others share a last column.
	mostColumns     = 5
	mostTilesInCell = 4
)

// board is the overview's grid: a row for each app, and a column for each environment.
type board struct {
	// Columns end with the empty name if some project is in no environment, or in one that has no column.
	Columns []environment.Name
	Rows    []boardRow
	// Counts are of all projects, whichever rows are shown.
	Counts boardCounts
	byName map[string]*tile
}

type boardCounts struct{ All, Trouble, Changing, Waiting int }

type boardRow struct {
	App   string
	Cells []boardCell
	tiles []*tile
}

type boardCell struct {
	Column environment.Name
	Tiles  []*tile
	More   int
}

// boardFilter says which projects to show. Any other value shows all.
type boardFilter string

const (
	onlyTrouble  boardFilter = "trouble"
	onlyChanging boardFilter = "changing"
	onlyWaiting  boardFilter = "waiting"
)

func (f boardFilter) takes(t *tile) bool {
	switch f {
	case onlyTrouble:
		return t.urgency >= needsALook
	case onlyChanging:
		return t.isChanging
	case onlyWaiting:
		return t.isWaiting
	}
	return true
}

// newBoard has the whole row of each app of which a project is wanted, with the worst trouble first.
func newBoard(projects []*deployv1.Project, open []*deployv1.Proposal, show boardFilter, find string) board {
	tiles := tilesOf(projects, open)
	b := board{Columns: columnsOf(tiles), Counts: countTiles(tiles), byName: map[string]*tile{}}
	byApp := map[string][]*tile{}
	for _, t := range tiles {
		b.byName[t.GetName()], byApp[t.GetApp()] = t, append(byApp[t.GetApp()], t)
	}
	isWanted := func(t *tile) bool { return show.takes(t) && projectMatches(t.Project, find) }
	for app, own := range byApp {
		if slices.ContainsFunc(own, isWanted) {
			b.Rows = append(b.Rows, newRow(app, own, b.Columns, isWanted))
		}
	}
	slices.SortFunc(b.Rows, func(x, y boardRow) int {
		return cmp.Or(cmp.Compare(y.tiles[0].urgency, x.tiles[0].urgency), cmp.Compare(x.App, y.App))
	})
	return b
}

func countTiles(tiles []*tile) boardCounts {
	count := func(f boardFilter) (n int) {
		for _, t := range tiles {
			if f.takes(t) {
				n++
			}
		}
		return n
	}
	return boardCounts{len(tiles), count(onlyTrouble), count(onlyChanging), count(onlyWaiting)}
}

// columnsOf goes by all projects, so that the columns stay put from page to page. The most used environments get one.
func columnsOf(tiles []*tile) []environment.Name {
	uses := map[environment.Name]int{}
	for _, t := range tiles {
		uses[t.environment()]++
	}
	needsRest := uses[""] > 0 || len(uses) > mostColumns
	delete(uses, "")
	names := slices.SortedFunc(maps.Keys(uses), func(a, b environment.Name) int {
		return cmp.Or(cmp.Compare(uses[b], uses[a]), environment.Compare(b, a))
	})
	names = names[:min(len(names), mostColumns)]
	slices.SortFunc(names, environment.Compare)
	if needsRest {
		return append(names, "")
	}
	return names
}

func newRow(app string, tiles []*tile, columns []environment.Name, isWanted func(*tile) bool) boardRow {
	slices.SortStableFunc(tiles, func(a, b *tile) int { return cmp.Compare(b.urgency, a.urgency) })
	row := boardRow{App: app, tiles: tiles}
	for _, column := range columns {
		// A full cell must not hide what was searched for.
		var wanted, others []*tile
		for _, t := range tiles {
			switch {
			case t.columnAmong(columns) != column:
			case isWanted(t):
				wanted = append(wanted, t)
			default:
				others = append(others, t)
			}
		}
		here := slices.Concat(wanted, others)
		for _, t := range here {
			t.IsNamed = len(here) > 1 || (t.GetName() != app && t.GetName() != app+"-"+string(column))
		}
		shown := min(len(here), mostTilesInCell)
		row.Cells = append(row.Cells, boardCell{column, here[:shown], len(here) - shown})
	}
	return row
}

// offerPromotions is for the rows of one page.
func (b board) offerPromotions(mayRequest func(project string) bool) {
	for _, row := range b.Rows {
		for _, cell := range row.Cells {
			for _, t := range cell.Tiles {
				if from := b.sourceOf(t, row); from != nil && mayRequest(t.GetName()) {
					t.Promotion = promotionBetween(from, t)
				}
			}
		}
	}
}

// sourceOf returns the project that the policy names, or else one of the row's nearest earlier stage, if any.
func (b board) sourceOf(to *tile, row boardRow) (from *tile) {
	if named := to.GetPolicy().GetPromote().GetFrom(); named != "" {
		return b.byName[named]
	}
	if to.environment() == "" {
		return nil
	}
	for _, t := range row.tiles {
		if t.stage < to.stage && t.hasSourceOf(to) && (from == nil || t.stage > from.stage) {
			from = t
		}
	}
	return from
}
