package inventory

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/countersign-deploy/countersign/fleet"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const mixedProjects, mixedNodes = 150, 24

// In mixedHistories, each project has had two deploys, and a rollback or a repair. The first few nodes are each odd in one way.
const mixedHistories = `
SET session_replication_role = replica;
CREATE TEMP VIEW each_project AS SELECT generate_series(1, %d) AS n;
INSERT INTO nodes (id, org, pool, name, labels, public_key, unreachable, cordoned, removed_at)
SELECT n, CASE n WHEN 1 THEN 'other' ELSE 'default' END, 'default', n, '{}', '', n = 2, n = 3, CASE n WHEN 4 THEN now() END
FROM generate_series(1, %d) n;
INSERT INTO node_reports (node_id, process, damage)
SELECT id, CASE id WHEN '5' THEN '' ELSE 'first' END, CASE id WHEN '6' THEN '{fences}' ELSE '{}' END::text[] FROM nodes WHERE id <> '7';
INSERT INTO projects (org, name, pool, repository, path, ref, pin, stateful, placement, vars, policy, drift, poll_seconds,
                      proposal_ttl_seconds, generation, base_sequence, base_proposal_id)
SELECT 'default', 'p' || n, 'default', '', '', '', false, 'no', '{}', '{}', '{}', 'report', 0, 60, 3, 2, n || '-2' FROM each_project;
INSERT INTO proposals (id, project_id, kind, state, digest, commit, nodes, intent, requester, message, change, exception,
                       since, expires_at, closed_at, partial, succeeded_at)
SELECT n || '-' || k, n, 'apply', 'dispatched', 'sha256:' || repeat(k::text, 64), '', '{}', '', 'author', '', '{}', '',
       now(), now(), now() + k * interval '1s', k = 2 AND n %% 5 = 0, CASE WHEN k = 1 OR n %% 3 > 0 THEN now() END
FROM each_project, generate_series(1, 2) k;
INSERT INTO rollouts (id, proposal_id, project_id, cause, term, generation, state, pace, ended_at) OVERRIDING SYSTEM VALUE
SELECT 10 * n + k, n || '-' || least(k, 2), n, CASE WHEN k < 3 THEN 'dispatch' WHEN n %% 2 = 0 THEN 'rollback' ELSE 'repair' END,
       1, k, 'succeeded', '{}', now()
FROM each_project, generate_series(1, 3) k;
CREATE TEMP TABLE drawn (n int, node text, asked bool, rollout int, proposal int, action text, undo bool, dry_run bool, untouched bool,
    forgotten bool, drift text[], state run_state, reported run_state, had_turn bool,
    told bool, phase text, digest text, commit text, version text, generation int, drained bool, health text, damage text[]);
INSERT INTO drawn VALUES %s;
INSERT INTO runs (id, rollout_id, node_id, proposal_id, action, undo, dry_run, untouched, forgotten, drift, state, reported,
                  offline, broken, wave, effect, detail, due_at, started_at, ended_at)
SELECT n || '-' || node, 10 * n + rollout, node, n || '-' || proposal, action, undo AND action = 'stop',
       dry_run, untouched, forgotten, drift, state, reported, false, false, 1, 'sha256:' || repeat('0', 64), 'why', now(),
       CASE WHEN state NOT IN ('queued', 'skipped') THEN now() END, CASE WHEN state NOT IN ('queued', 'running') THEN now() END
FROM drawn WHERE asked AND node <> '1';
INSERT INTO desired_state SELECT rollout_id / 10, node_id, id FROM runs;
INSERT INTO runs (id, rollout_id, node_id, proposal_id, action, state, reported, offline, broken, wave, effect, due_at, started_at, ended_at)
SELECT n || '-' || node || '-before', 10 * n + rollout - 1, node, n || '-' || (rollout - 1), 'apply', 'succeeded', 'succeeded',
       false, false, 1, 'sha256:' || repeat('0', 64), now(), now(), now()
FROM drawn WHERE had_turn AND rollout > 1;
INSERT INTO app_reports
SELECT node, 'p' || n, 1, phase, 'sha256:' || repeat(digest, 64), commit, generation, drained, '{}', '{}', true, health, '', damage,
       now(), now(), now(), now(), now(), version FROM drawn WHERE told;`

// drawnValues has those of each column of the table drawn, from asked on. The first is the usual one.
var drawnValues = [][]string{
	{"true", "false"}, {"2", "1", "3", "3"}, {"2", "1"}, {"'apply'", "'stop'"}, {"false", "true"}, {"false", "true"},
	{"false", "true"}, {"false", "true"}, {"'{}'", "'{file}'"},
	{"'succeeded', 'succeeded'", "'failed', 'failed'", "'lost', NULL", "'lost', 'succeeded'", "'running', NULL", "'queued', NULL", "'skipped', NULL"},
	{"true", "false"},
	{"true", "false"}, {"'applied'", "'unfinished'", "'stopped'", "'absent'"}, {"'2'", "'1'", "'9'"}, {"'b'", "'a'"}, {"''", "'1.0'"},
	{"2", "1", "4"}, {"false", "true"}, {"'healthy'", "'unhealthy'", "'unchecked'", "'unprobed'", "''"}, {"NULL", "'{record}'"},
}

// drawInstances has each node differ from its project's others in at most one column, so that no column hides another.
func drawInstances(random *rand.Rand) string {
	redraw := func(row []string, times int) []string {
		row = slices.Clone(row)
		for range times {
			column := random.IntN(len(row))
			row[column] = drawnValues[column][random.IntN(len(drawnValues[column]))]
		}
		return row
	}
	var usual, rows []string
	for _, values := range drawnValues {
		usual = append(usual, values[0])
	}
	for project := 1; project <= mixedProjects; project++ {
		common := redraw(usual, project%16)
		for node := 1; node <= mixedNodes; node++ {
			rows = append(rows, fmt.Sprintf("(%d, %d, %s)", project, node, strings.Join(redraw(common, 1), ", ")))
		}
	}
	return strings.Join(rows, ", ")
}

func TestCountingNodesThatAreAlikeComesToTheSameAsJudgingEach(t *testing.T) {
	url, ctx := testkit.MigratedDatabase(t), t.Context()
	drawn := drawInstances(rand.New(rand.NewPCG(1, 1)))
	testkit.Must(t, testkit.Exec(t, url, fmt.Sprintf(mixedHistories, mixedProjects, mixedNodes, drawn)+"ANALYZE"))
	q := db.New(testkit.Counting(t, url))
	var projects []int64
	counted := map[int64]*deployv1.Project{}
	for project := range int64(mixedProjects) {
		projects, counted[project+1] = append(projects, project+1), new(deployv1.Project)
	}
	testkit.Must(t, countAlike(ctx, q, projects, fleet.View{}, counted))
	instances, err := loadInstances(ctx, q, projects, "", fleet.View{})
	testkit.Must(t, err)
	states := map[deployv1.Sync]bool{}
	for _, project := range projects {
		judged := new(deployv1.Project)
		if summarise(instances[project], judged); !proto.Equal(judged, counted[project]) {
			t.Errorf("project %d\neach judged: %v\n    counted: %v", project, judged, counted[project])
		}
		for _, count := range judged.GetStates() {
			states[count.GetSync()] = true
		}
	}
	testkit.Equal(t, "the states that were met", len(states), len(deployv1.Sync_name)-1)
}
