package store

import (
	"context"
	"fmt"
	"testing"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/rollout"
)

// leftBehind is a project whose second rollout skipped every other node. It takes the number of nodes, and those runs' action.
const leftBehind = `
SET session_replication_role = replica;
INSERT INTO projects (org, name, pool, repository, path, ref, pin, stateful, placement, vars, policy, drift, poll_seconds, proposal_ttl_seconds)
VALUES ('default', 'shop', 'default', '', '', '', false, 'no', '{}', '{}', '{}', 'report', 0, 60);
INSERT INTO nodes (id, org, pool, name, labels, public_key) SELECT n, 'default', 'default', n, '{}', '' FROM generate_series(1, %[1]d) n;
INSERT INTO proposals (id, project_id, kind, state, digest, commit, nodes, intent, requester, message, change, exception, since, expires_at, closed_at, succeeded_at)
SELECT p, 1, 'apply', 'dispatched', 'sha256:' || repeat('0', 64), '', '{}', '', 'author', '', '{}', '', now(), now(), now(), now() FROM generate_series(1, 2) p;
INSERT INTO rollouts (proposal_id, project_id, cause, term, generation, state, pace, ended_at)
SELECT p, 1, 'dispatch', 1, p, 'succeeded', '{}', now() FROM generate_series(1, 2) p;
INSERT INTO runs (id, rollout_id, node_id, proposal_id, action, offline, broken, wave, effect, state, reported, due_at, started_at, ended_at)
SELECT p || '-' || n, p, n, p, 'apply', false, false, 1, 'sha256:' || repeat('0', 64), 'succeeded', 'succeeded', now(), now(), now()
FROM generate_series(1, 2) p, generate_series(1, %[1]d) n;
UPDATE runs SET action = '%[2]s', state = 'skipped', reported = NULL, due_at = NULL, started_at = NULL WHERE rollout_id = 2 AND node_id::int %% 2 = 0;
INSERT INTO app_reports (node_id, project, sequence, phase, digest, commit, generation, drained, drift_checked, health, health_reason,
                         installed_at, drained_at, drift_at, health_at, damage_at)
SELECT n, 'shop', 1, 'applied', 'sha256:' || repeat('0', 64), '', 0, false, false, '', '',
       now(), now(), now(), now(), now() FROM generate_series(1, %[1]d) n;
INSERT INTO desired_state SELECT 1, node_id, id FROM runs WHERE rollout_id = 2`

func owedNodes(ctx context.Context, q db.Reader, project int64) (owed []rollout.Unsettled, err error) {
	backlogs, err := LoadBacklogs(ctx, q, project)
	for _, b := range backlogs {
		owed = append(owed, b.Owed()...)
	}
	return owed, err
}

func TestFindingWhoIsOwedDoesNotReadTheFleetForEachNode(t *testing.T) {
	testkit.AtScale(t)
	// For a much smaller fleet the planner finds a good plan however the query is put.
	const nodes = 2000
	for _, action := range []string{"apply", "stop"} {
		for statistics, script := range map[string]string{"no": leftBehind, "stale": "ANALYZE;" + leftBehind, "fresh": leftBehind + "; ANALYZE"} {
			t.Run(fmt.Sprintf("%s with %s statistics", action, statistics), func(t *testing.T) {
				cfg, _ := install(t)
				s, ctx := open(t, cfg), t.Context()
				testkit.Must(t, testkit.Exec(t, cfg.DatabaseURL, fmt.Sprintf(script, nodes, action)))
				var read int
				testkit.Must(t, s.Write(ctx, func(tx *Tx) error {
					owed, err := owedNodes(ctx, tx, 1)
					testkit.Must(t, err)
					testkit.Equal(t, "the nodes that are owed", len(owed), nodes/2)
					return tx.open.QueryRow(ctx, "SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class WHERE relnamespace = 'public'::regnamespace").Scan(&read)
				}))
				if read < nodes/2 || read > 25*nodes {
					t.Errorf("it read %d rows for %d nodes", read, nodes)
				}
			})
		}
	}
}

func TestNodesThatNothingCanBeDoneForAreNotLoaded(t *testing.T) {
	for name, change := range map[string]string{
		"unreachable":                      "; UPDATE nodes SET unreachable = true",
		"removed":                          "; UPDATE nodes SET removed_at = now()",
		"in an archived project":           "; UPDATE projects SET archived_at = now()",
		"in a busy project":                "; UPDATE rollouts SET state = 'running', ended_at = NULL WHERE id = 2",
		"with drift that is only reported": "; UPDATE runs SET state = 'succeeded', started_at = now(), drift = '{file}'",
	} {
		t.Run(name, func(t *testing.T) {
			cfg, _ := install(t)
			testkit.Must(t, testkit.Exec(t, cfg.DatabaseURL, fmt.Sprintf(leftBehind, 4, "apply")+change))
			backlogs, err := LoadBacklogs(t.Context(), open(t, cfg).Read(), 0)
			testkit.Must(t, err)
			testkit.Equal(t, "the projects with a backlog", len(backlogs), 0)
		})
	}
}

func TestWhatAProjectsOtherNodesKeepWaiting(t *testing.T) {
	const (
		failed   = "; UPDATE runs SET state = 'failed', reported = 'failed' WHERE id = '2-1'"
		stranded = failed + "; UPDATE rollouts SET cause = 'catch_up' WHERE id = 2"
		wasDue   = "; UPDATE runs SET due_at = now() - interval '1 hour', ended_at = now() - interval '1 hour'"
	)
	for _, c := range []struct {
		name, action, change string
		owed                 int
	}{
		{"a failed deploy holds no apply", "apply", failed, 2},
		{"a failed catch-up halts the applies", "apply", stranded, 0},
		{"but no stop that was due", "stop", stranded + wasDue, 2},
		{"a stop that was held back waits for the app", "stop", failed, 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			cfg, _ := install(t)
			testkit.Must(t, testkit.Exec(t, cfg.DatabaseURL, fmt.Sprintf(leftBehind, 4, c.action)+c.change))
			owed, err := owedNodes(t.Context(), open(t, cfg).Read(), 0)
			testkit.Must(t, err)
			testkit.Equal(t, "the nodes that are owed", len(owed), c.owed)
		})
	}
}

// manyLeftBehind has projects that each skipped the same 6 nodes, and a catch-up of the first that missed node 1 again.
const manyLeftBehind = `
SET session_replication_role = replica;
INSERT INTO projects (org, name, pool, repository, path, ref, pin, stateful, placement, vars, policy, drift, poll_seconds, proposal_ttl_seconds)
SELECT 'default', p, 'default', '', '', '', false, 'no', '{}', '{}', '{}', 'report', 0, 60 FROM generate_series(1, %d) p;
INSERT INTO nodes (id, org, pool, name, labels, public_key, hold_told_at)
SELECT n, 'default', 'default', n, '{}', '', 'epoch' FROM generate_series(1, 6) n;
INSERT INTO proposals (id, project_id, kind, state, digest, commit, nodes, intent, requester, message, change, exception, since, expires_at, closed_at, succeeded_at)
SELECT id, id, 'apply', 'dispatched', 'sha256:' || lpad(id::text, 64, '0'), '', '{}', '', 'author', '', '{}', '', now(), now(), now(), now() FROM projects;
INSERT INTO rollouts (proposal_id, project_id, cause, term, generation, state, pace, ended_at)
SELECT id, id, (ARRAY['dispatch', 'catch_up'])[g], 1, g, 'succeeded', '{}', now() FROM projects, generate_series(1, 2) g;
INSERT INTO runs (id, rollout_id, node_id, proposal_id, action, offline, broken, wave, effect, state, due_at, ended_at)
SELECT r.id || '-' || n, r.id, n, r.proposal_id, 'apply', false, false, 1, 'sha256:' || repeat('0', 64), 'skipped', now(), now()
FROM rollouts r, generate_series(1, 6) n WHERE r.cause = 'dispatch' OR (n = 1 AND r.project_id = 1);
INSERT INTO desired_state SELECT project_id, node_id, runs.id FROM runs JOIN rollouts r ON r.id = rollout_id WHERE r.cause = 'dispatch';
ANALYZE`

func TestFindingWhoIsOwedDoesNotReadANodesRunsForEachProject(t *testing.T) {
	const projects, instances = 100, 6 * 100
	cfg, _ := install(t)
	s, ctx := open(t, cfg), t.Context()
	testkit.Must(t, testkit.Exec(t, cfg.DatabaseURL, fmt.Sprintf(manyLeftBehind, projects)))
	var read int
	testkit.Must(t, s.Write(ctx, func(tx *Tx) error {
		backlogs, err := LoadBacklogs(ctx, tx, 0)
		testkit.Must(t, err)
		testkit.Equal(t, "the projects with a backlog", len(backlogs), projects)
		for _, b := range backlogs {
			for _, u := range b.Nodes {
				what := fmt.Sprintf("a catch-up of project %d has failed on node %s", b.Project, u.Run.NodeID)
				testkit.Equal(t, what, !u.UpkeepFailedAt.IsZero(), b.Project == 1 && u.Run.NodeID == "1")
			}
		}
		return tx.open.QueryRow(ctx, "SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class WHERE relnamespace = 'public'::regnamespace").Scan(&read)
	}))
	if read < instances || read > 25*instances {
		t.Errorf("it read %d rows for %d instances", read, instances)
	}
}
