package inventory

import (
	"fmt"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/countersign-deploy/countersign/fleet"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// In twelveProjects, project N has a deploy on N nodes, a job and a credential. Every third has a drained node, and
// the deploy of every second has ended with no success.
const twelveProjects = `
SET session_replication_role = replica;
CREATE TEMP VIEW twelve AS SELECT generate_series(1, 12) AS n;
INSERT INTO nodes (id, org, pool, name, labels, public_key) SELECT n, 'default', 'default', n, '{}', n::text::bytea FROM twelve;
INSERT INTO projects (org, name, pool, repository, path, ref, pin, stateful, placement, vars, policy, drift, poll_seconds,
                      proposal_ttl_seconds, generation, base_sequence, base_proposal_id)
SELECT 'default', 'p' || n, 'default', '', '', '', false, 'no', '{}', '{}', '{}', 'report', 0, 60, 1, 1, 'apply' || n FROM twelve;
INSERT INTO credentials SELECT n, 'https', 'host' || n, '', '' FROM twelve;
INSERT INTO proposals (id, project_id, kind, state, digest, commit, nodes, intent, requester, message, change, exception,
                       since, expires_at, closed_at, succeeded_at)
SELECT kind || n, n, kind, 'dispatched', 'sha256:' || repeat('0', 64), '', '{}', '', 'author', '', '{}', 'on_call',
       now(), now(), now(), CASE WHEN kind = 'apply' AND n % 2 = 1 THEN now() END
FROM twelve, unnest(ARRAY['apply', 'job']) kind;
INSERT INTO rollouts (proposal_id, project_id, cause, term, generation, state, pace, ended_at)
SELECT 'apply' || n, n, 'dispatch', 1, 1, 'succeeded', '{}', now() FROM twelve;
INSERT INTO runs (id, rollout_id, node_id, proposal_id, action, offline, broken, wave, effect, state, reported, started_at, ended_at)
SELECT n || '-' || node, n, node, 'apply' || n, 'apply', false, false, 1, 'sha256:' || repeat('0', 64), 'succeeded', 'succeeded', now(), now()
FROM twelve, generate_series(1, n) node;
INSERT INTO desired_state SELECT rollout_id, node_id, id FROM runs;
INSERT INTO node_reports (node_id, process) SELECT n, 'first' FROM twelve;
INSERT INTO app_reports
SELECT node_id, 'p' || rollout_id, 1, 'applied', effect, 'commit' || rollout_id, 1, rollout_id % 3 = 0 AND node_id = '1', '{}', '{}', true,
       'healthy', '', '{}', now(), now(), now(), now(), now() FROM runs;`

func TestStatusTakesTheSameQueriesForAnyNumberOfProjects(t *testing.T) {
	url, ctx := testkit.MigratedDatabase(t), t.Context()
	testkit.Must(t, testkit.Exec(t, url, twelveProjects))
	conn := testkit.Counting(t, url)
	q := db.New(conn)
	projects, err := q.ListProjects(ctx, db.ListProjectsParams{Org: "default", WholeOrg: true, PageSize: 100})
	testkit.Must(t, err)
	testkit.Equal(t, "projects", len(projects), 12)

	conn.Statements = 0
	all, err := loadOverview(ctx, q, projects)
	testkit.Must(t, err)
	testkit.Must(t, all.countNodes(ctx, q, fleet.View{}))
	forAll, mostForOne := conn.Statements, 0
	for _, p := range projects {
		conn.Statements = 0
		alone, err := DescribeProject(ctx, q, p)
		testkit.Must(t, err)
		mostForOne = max(mostForOne, conn.Statements)
		if !proto.Equal(alone, all.described[p.ID]) {
			t.Fatalf("alone: %v\namong others: %v", alone, all.described[p.ID])
		}
		got := fmt.Sprint(alone.GetLastDispatched().GetId(), " ", alone.GetLastOneOff().GetId(), " ", alone.GetCredentials()[0].GetHost(),
			" ", alone.GetRunning()[0].GetCommit(), " ", alone.GetRunning()[0].GetNodes(), " ", alone.GetUnreviewed())
		testkit.Equal(t, p.Name, got, fmt.Sprintf("apply%[1]d job%[1]d host%[1]d commit%[1]d %[1]d [apply%[1]d job%[1]d]", p.ID))
		testkit.Equal(t, p.Name+" has a drained node", len(alone.GetDrainedNodes()) == 1, p.ID%3 == 0)
		testkit.Equal(t, p.Name+" has nodes behind", alone.GetBehind() > 0, p.ID%2 == 0)
	}
	testkit.Equal(t, "queries for all projects, as for one", forAll, mostForOne)
}

func TestStatusNamesRemovedNodesAndASuccessThatLacksSignatures(t *testing.T) {
	url, ctx := testkit.MigratedDatabase(t), t.Context()
	testkit.Must(t, testkit.Exec(t, url, twelveProjects+`
		UPDATE nodes SET removed_at = now() WHERE id IN ('11', '12');
		UPDATE proposals SET reason = 'signature_expired' WHERE id IN ('apply10', 'apply11')`))
	q := db.New(testkit.Counting(t, url))
	projects, err := q.ListProjects(ctx, db.ListProjectsParams{Org: "default", WholeOrg: true, PageSize: 100})
	testkit.Must(t, err)
	o, err := loadOverview(ctx, q, projects)
	testkit.Must(t, err)
	for project, want := range map[int64]string{10: `[] [] ""`, 11: `[11] [] "apply11"`, 12: `[11 12] [1] ""`} {
		p := o.described[project]
		got := fmt.Sprintf("%s %s %q", p.GetAbandonedNodes(), p.GetDrainedNodes(), p.GetAwaitingSignatures())
		testkit.Equal(t, p.GetName(), got, want)
	}
}

func TestLargeProjectsAreJudgedAFewAtATime(t *testing.T) {
	o := overview{rows: map[int64]db.ProjectOverviewsRow{}}
	for i, instances := range []int64{instancesAtOnce + 1, 3, instancesAtOnce - 3, 1, 0} {
		o.projects, o.rows[int64(i)] = append(o.projects, db.Project{
			ID: int64(i),
		}), db.ProjectOverviewsRow{Instances: instances}
	}
	testkit.Equal(t, "batches", fmt.Sprint(o.batches()), "[[0] [1 2] [3 4]]")
}
