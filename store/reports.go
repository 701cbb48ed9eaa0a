package store

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/status"
)

// Occasion is why a node sends a report.
type Occasion int

// The occasions. A report that comes with an outcome has only that run's project, and the others have all.
const (
	AtLink Occasion = iota
	OnChange
	WithSuccess
	WithOtherOutcome
)

func (o Occasion) isWhole() bool { return o == AtLink || o == OnChange }

// NodeReport is what one agent process says that its node has.
type NodeReport struct {
	Node     id.Node
	Process  string
	Occasion Occasion
	// Missing is set if the agent has linked with no report, being too old to send any.
	Missing  bool
	Sequence int64
	Damage   []string
	Apps     []ReportedApp
}

// IsOnlyOf reports whether there is a report, and it is about this project alone.
func (r *NodeReport) IsOnlyOf(org, project string) bool {
	return r != nil && len(r.Apps) == 1 && r.Apps[0].Org == org && r.Apps[0].Project == project
}

// ReportedApp is one project of a report.
type ReportedApp struct {
	Org, Project string
	status.App
}

// AppOf converts a stored report.
func AppOf(r db.AppReport) status.App {
	return status.App{
		Phase: r.Phase, Digest: digest.Digest(r.Digest), Commit: r.Commit, Version: r.Version,
		Generation: r.Generation, Drained: r.Drained,
		VolumeServices: r.VolumeServices, Drift: r.Drift, DriftChecked: r.DriftChecked, Health: r.Health, HealthReason: r.HealthReason,
		Damage: r.Damage, InstalledAt: r.InstalledAt, DrainedAt: r.DrainedAt, DriftAt: r.DriftAt, HealthAt: r.HealthAt, DamageAt: r.DamageAt,
	}
}

// appRow and nodeRow are written as JSON, under the names of their tables' columns.
type appRow struct {
	Node     id.Node `json:"node_id"`
	Project  string  `json:"project"`
	Sequence int64   `json:"sequence"`
	status.App
}

type nodeRow struct {
	Node     id.Node   `json:"node_id"`
	Process  string    `json:"process"`
	Sequence int64     `json:"sequence"`
	Damage   []string  `json:"damage"`
	DamageAt time.Time `json:"damage_at"`
}

// reporter is a node whose reports are being saved. Its apps are by project.
type reporter struct {
	org, pool, name string
	// linked is the agent process that last linked.
	linked        string
	before, after nodeRow
	appsBefore    map[string]appRow
	apps          map[string]appRow
	// compare is set if its reports may contradict what its runs did, and whole if apps then has all its projects.
	compare, whole bool
}

// take drops what a later report has overtaken. One that comes with a link counts whatever its sequence,
// since a node that was put back to a snapshot of its memory counts from there again.
func (n *reporter) take(r *NodeReport, now time.Time) {
	afresh := r.Occasion == AtLink || (r.Occasion == OnChange && r.Process != n.after.Process)
	if r.Process != n.linked || (!afresh && r.Process == n.after.Process && r.Sequence <= n.after.Sequence) {
		return
	}
	isOvertaken := func(row appRow) bool { return !afresh && row.Sequence > r.Sequence }
	named := map[string]bool{}
	for _, app := range r.Apps {
		project := app.Project
		if app.Org != n.org {
			project = app.Org + "/" + app.Project
		}
		named[project] = true
		if was := n.apps[project]; !isOvertaken(was) {
			n.apps[project] = appRow{n.after.Node, project, r.Sequence, status.After(was.App, app.App, now)}
			changed := r.Occasion != WithSuccess && status.ChangesHistory(was.App, n.apps[project].App)
			n.compare = n.compare || changed || r.Occasion == WithOtherOutcome
		}
	}
	if !r.Occasion.isWhole() {
		return
	}
	n.whole = true
	for project, row := range n.apps {
		if !named[project] && !isOvertaken(row) {
			delete(n.apps, project)
			n.compare = true
		}
	}
	n.compare = n.compare || n.after.Process == ""
	if !slices.Equal(n.after.Damage, r.Damage) {
		n.after.Damage, n.after.DamageAt = r.Damage, now
	}
	if n.after.Process, n.after.Sequence = r.Process, r.Sequence; r.Missing {
		n.after.Process, n.compare = "", false
	}
}

// SaveNodeReports stores what nodes report, with a receipt for each change that people should know of.
func (tx *Tx) SaveNodeReports(ctx context.Context, reports []*NodeReport) error {
	if len(reports) == 0 {
		return nil
	}
	nodes, err := tx.lockReporters(ctx, reports)
	if err != nil {
		return err
	}
	now := time.Now()
	for _, r := range reports {
		if n := nodes[r.Node]; n != nil {
			n.take(r, now)
		}
	}
	inOrder := make([]*reporter, 0, len(nodes))
	for _, node := range slices.Sorted(maps.Keys(nodes)) {
		inOrder = append(inOrder, nodes[node])
	}
	if err := tx.writeReports(ctx, inOrder); err != nil {
		return err
	}
	if err := tx.recordReportChanges(ctx, inOrder); err != nil {
		return err
	}
	return tx.compareWithRuns(ctx, nodes)
}

// lockReporters reads what is stored of the nodes, and of the projects that their reports are about.
func (tx *Tx) lockReporters(ctx context.Context, reports []*NodeReport) (map[id.Node]*reporter, error) {
	var all, whole []string
	for _, r := range reports {
		if all = append(all, string(r.Node)); r.Occasion.isWhole() {
			whole = append(whole, string(r.Node))
		}
	}
	if len(whole) > 0 {
		if err := tx.PlanFor(ctx, len(whole)); err != nil {
			return nil, err
		}
		if err := tx.AddNodeReports(ctx, whole); err != nil {
			return nil, err
		}
	}
	locked, err := tx.LockNodeReports(ctx, all)
	if err != nil {
		return nil, err
	}
	nodes := make(map[id.Node]*reporter, len(locked))
	for _, row := range locked {
		r := row.NodeReport
		stored := nodeRow{r.NodeID, r.Process, r.Sequence, r.Damage, r.DamageAt}
		nodes[r.NodeID] = &reporter{
			org: row.Org, pool: row.Pool, name: row.Name, linked: row.LinkedProcess,
			before: stored, after: stored, appsBefore: map[string]appRow{}, apps: map[string]appRow{},
		}
	}
	// An empty project asks for all of a node's.
	asked, projects := whole, make([]string, len(whole))
	for _, r := range reports {
		for i := 0; i < len(r.Apps) && !r.Occasion.isWhole(); i++ {
			asked, projects = append(asked, string(r.Node)), append(projects, r.Apps[i].Project)
		}
	}
	apps, err := tx.AppReportsOf(ctx, asked, projects)
	for _, row := range apps {
		if r, n := row.AppReport, nodes[row.AppReport.NodeID]; n != nil {
			n.appsBefore[r.Project] = appRow{r.NodeID, r.Project, r.Sequence, AppOf(r)}
			n.apps[r.Project] = n.appsBefore[r.Project]
		}
	}
	return nodes, err
}

func (tx *Tx) writeReports(ctx context.Context, nodes []*reporter) error {
	var wholes []nodeRow
	var apps []appRow
	var goneFrom, gone []string
	for _, n := range nodes {
		if n.whole {
			wholes = append(wholes, n.after)
		}
		apps = slices.AppendSeq(apps, maps.Values(n.apps))
		for project := range n.appsBefore {
			if _, kept := n.apps[project]; !kept {
				goneFrom, gone = append(goneFrom, string(n.after.Node)), append(gone, project)
			}
		}
	}
	if len(wholes) > 0 {
		encoded, err := json.Marshal(wholes)
		if err != nil {
			return err
		}
		if err := tx.PutNodeReports(ctx, encoded); err != nil {
			return err
		}
	}
	if len(gone) > 0 {
		if err := tx.DeleteAppReports(ctx, goneFrom, gone); err != nil {
			return err
		}
	}
	return tx.putApps(ctx, apps)
}

func (tx *Tx) putApps(ctx context.Context, apps []appRow) error {
	if len(apps) == 0 {
		return nil
	}
	encoded, err := json.Marshal(apps)
	if err != nil {
		return err
	}
	return tx.PutAppReports(ctx, encoded)
}
