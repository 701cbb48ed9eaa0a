//go:build system

package bench

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const (
	// groupSize is how many nodes a project has. Project n runs on group n, and group 0 has real agents.
	groupSize = 10
	// Of each sampleCycle projects, the first three copy the samples that have something to show, and the rest the last.
	sampleCycle = 20
	// The last of each downCycle groups has a node that is down.
	downCycle = 50

	metricsAddress = "127.0.0.1:7399"
)

// The samples are the projects with these numbers.
const (
	sickSample = iota
	rolledBackSample
	waitingSample
	steadySample
)

const sampleApp = oneWave + `
tasks:
  - file: {path: well, content: "${{ app.version }}"}
  - {when: app.version == "1.3.0" && node.name == "node-5", command: {run: "exit 1"}}
health: [{path: well}]
`

// estate is an installation of many projects and nodes. A few are really deployed, and the rest are copies of their rows.
type estate struct {
	*rig.Rig
	b                *testing.B
	groups, projects int
}

func projectName(n int) string {
	return fmt.Sprintf("app%d-%s", n/2, []string{"staging", "prod"}[n%2])
}

func newEstate(b *testing.B, groups int) *estate {
	if !rig.IsIsolated() {
		b.Fatal("the benchmarks need root, for a network and mounts of their own")
	}
	options := rig.Options{
		Nodes: groupSize, AsDeployed: true, ExternalEtcd: true,
		AgentEnv:    []string{servicePath},
		ServerFlags: []string{"--rate-enrol", "0", "--rate-prepare", "0", "--metrics-listen", metricsAddress},
	}
	if *statements {
		options.PostgresSettings = []string{"shared_preload_libraries=pg_stat_statements", "pg_stat_statements.track_planning=on"}
	}
	e := &estate{Rig: rig.New(b, options), b: b, groups: groups, projects: steadySample + 1}
	e.deploySamples()
	e.connectCopies()
	e.copyNodes()
	return e
}

func (e *estate) deploySamples() {
	e.Repo.Commit("Add the app", testkit.Files{"app/deploy.yaml": sampleApp})
	flags := []string{"--path", "app"}
	for _, n := range e.Nodes {
		e.Ctl("admin", "node", "label", n.Name, "region=eu-west", "tier=web").OK()
		flags = append(flags, "--node", n.Name)
	}
	for n := range e.projects {
		e.Project(projectName(n), flags...)
		for minor := range 3 {
			e.Deploy(projectName(n), "--version", fmt.Sprintf("1.%d.0", minor), "-m", "A release like any other")
		}
	}
	e.Wait(e.Launch(projectName(rolledBackSample), "--version", "1.3.0")).Exits(1)
	e.Prepare(projectName(waitingSample), "--version", "1.4.0")
	testkit.Must(e.b, os.Remove(filepath.Join(e.Nodes[0].AppDir(projectName(sickSample)), "app", "well")))
	testkit.Eventually(e.b, "the samples have settled", func() bool { return e.countStates() == e.wantedStates() })
}

type states struct{ inSync, unhealthy, unreachable, other int }

func (e *estate) wantedStates() states {
	want := states{unhealthy: (e.projects + sampleCycle - 1) / sampleCycle, unreachable: e.projects / downCycle}
	want.inSync = e.projects*groupSize - want.unhealthy - want.unreachable
	return want
}

// countStates adds up what deployctl status says of all projects.
func (e *estate) countStates() (sum states) {
	var status struct {
		Projects []struct {
			States []struct {
				Sync  string
				Nodes int
			}
		}
	}
	testkit.Must(e.b, json.Unmarshal([]byte(e.Ctl("admin", "status", "-o", "json").OK()), &status))
	for _, p := range status.Projects {
		for _, s := range p.States {
			switch s.Sync {
			case "in_sync":
				sum.inSync += s.Nodes
			case "unhealthy":
				sum.unhealthy += s.Nodes
			case "unreachable":
				sum.unreachable += s.Nodes
			default:
				sum.other += s.Nodes
			}
		}
	}
	return sum
}

// connectCopies lists the nodes in etcd, as a server does with those that have a link to it.
func (e *estate) connectCopies() {
	status, err := e.API("admin").Fleet.GetStatus(e.b.Context(), new(deployv1.GetStatusRequest))
	testkit.Must(e.b, err)
	type put struct {
		Put map[string][]byte `json:"request_put"`
	}
	var puts []put
	for i, node := range strings.Fields(e.Query("SELECT string_agg(id, ' ' ORDER BY name) FROM nodes")) {
		for group := 1; group < e.groups; group++ {
			if isDown := i == 0 && group%downCycle == downCycle-1; !isDown {
				key := fmt.Appendf(nil, "/countersign/%s/nodes/%s.%d/0", status.GetInstallation(), node, group)
				puts = append(puts, put{map[string][]byte{"key": key}})
			}
		}
	}
	host, _, _ := net.SplitHostPort(e.Server.NodeAddress)
	url := "http://" + net.JoinHostPort(host, "2379") + "/v3/kv/txn"
	for batch := range slices.Chunk(puts, 128) {
		body, err := json.Marshal(map[string][]put{"success": batch})
		testkit.Must(e.b, err)
		req, err := http.NewRequestWithContext(e.b.Context(), http.MethodPost, url, bytes.NewReader(body))
		testkit.Must(e.b, err)
		readAnswer(e.b, http.DefaultClient, req)
	}
}

// changes are SQL expressions, by column. They can use the original row, t, and the number of the copy, n.
type changes map[string]string

// copying returns a statement that copies the rows of a table that a join gives.
func (e *estate) copying(table, join string, changed changes) string {
	columns := strings.Fields(e.Query(fmt.Sprintf(`SELECT string_agg(column_name, ' ') FROM information_schema.columns
		WHERE table_schema = 'public' AND table_name = '%s' AND is_generated = 'NEVER'`, table)))
	values := make([]string, len(columns))
	for i, column := range columns {
		if values[i] = changed[column]; values[i] == "" {
			values[i] = "t." + column
		}
	}
	return fmt.Sprintf("INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT %s FROM %s t %s ORDER BY n;\n",
		table, strings.Join(columns, ", "), strings.Join(values, ", "), table, join)
}

// copyOf is the ID or name that the copy has in place of the original's.
func copyOf(column string) string { return "t." + column + " || '.' || n" }

func (e *estate) copyNodes() {
	each, ofNode := fmt.Sprintf(", generate_series(1, %d) n", e.groups-1), changes{"node_id": copyOf("node_id")}
	e.Exec(e.copying("nodes", each, changes{
		"id": copyOf("id"), "name": copyOf("name"),
		"unreachable": fmt.Sprintf("t.name = 'node-1' AND n %% %d = %d", downCycle, downCycle-1),
	}) + e.copying("node_pings", each, ofNode) + e.copying("node_reports", each, ofNode) + e.copying("node_trust", each, ofNode))
}

// growTo copies the samples, each with its proposals, revisions, rollouts, runs and reports, but not its receipts.
func (e *estate) growTo(projects int) {
	var rows []string
	for n := e.projects; n < projects; n++ {
		rows = append(rows, fmt.Sprintf("(%d, '%s', '%s')", n, projectName(min(n%sampleCycle, steadySample)), projectName(n)))
	}
	const (
		ofProject = "JOIN copies ON copies.sample_id = t.project_id"
		// A copy's revision names its project, and so has a digest of its own.
		body = "convert_to(replace(convert_from(body, 'UTF8'), sample, copy), 'UTF8')"
		sum  = "'sha256:' || encode(sha256(" + body + "), 'hex')"
		// Copies are numbered clear of the samples.
		project, rollout = "1000 * n", "1000 * n + t.rollout_id"
	)
	digest := "(SELECT " + sum + " FROM revisions WHERE revisions.digest = t.digest)"
	// Projects and proposals refer to each other, so the foreign keys are not checked.
	e.Exec(`SET LOCAL session_replication_role = replica;
		CREATE TEMPORARY TABLE copies ON COMMIT DROP AS SELECT n, sample, copy, projects.id AS sample_id
		FROM (VALUES ` + strings.Join(rows, ", ") + `) wanted (n, sample, copy) JOIN projects ON projects.name = sample;` +
		e.copying("projects", "JOIN copies ON copies.sample_id = t.id", changes{
			"id": project, "name": "copy", "base_proposal_id": copyOf("base_proposal_id"),
		}) +
		e.copying("revisions", "JOIN proposals USING (digest) JOIN copies ON copies.sample_id = proposals.project_id", changes{
			"digest": sum, "body": body,
		}) +
		e.copying("proposals", ofProject, changes{
			"id": copyOf("id"), "position": "1000 * n + t.position", "project_id": project, "digest": digest,
		}) +
		e.copying("rollouts", ofProject, changes{
			"id": "1000 * n + t.id", "proposal_id": copyOf("proposal_id"), "project_id": project,
		}) +
		e.copying("runs", "JOIN rollouts ON rollouts.id = t.rollout_id JOIN copies ON copies.sample_id = rollouts.project_id", changes{
			"id": copyOf("id"), "rollout_id": rollout, "node_id": copyOf("node_id"),
			"proposal_id": copyOf("proposal_id"), "replaced_id": copyOf("replaced_id"),
		}) +
		e.copying("desired_state", ofProject, changes{
			"project_id": project, "node_id": copyOf("node_id"), "run_id": copyOf("run_id"),
		}) +
		e.copying("schedule_sources", ofProject, changes{"project_id": project, "proposal_id": copyOf("proposal_id")}) +
		e.copying("app_reports", "JOIN copies ON copies.sample = t.project", changes{
			"node_id": copyOf("node_id"), "project": "copy", "digest": digest,
		}))
	e.projects = projects
	e.Exec("VACUUM ANALYZE") // which PostgreSQL would have done by itself in the time that so many deploys take
	e.Exec("CHECKPOINT")
}
