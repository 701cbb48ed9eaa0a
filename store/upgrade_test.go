package store

import (
	"database/sql"
	"testing"

	"github.com/pressly/goose/v3"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/migrations"
)

// firstRelease is the version of the first release's schema.
const firstRelease = 6

// upgraded returns the URL of a database that ran the script under the first release, and was then migrated.
func upgraded(t *testing.T, script string) string {
	t.Helper()
	url := testkit.Database(t)
	conn, err := sql.Open("pgx", url)
	testkit.Must(t, err)
	provider, err := goose.NewProvider(goose.DialectPostgres, conn, migrations.FS)
	testkit.Must(t, err)
	defer provider.Close()
	_, err = provider.UpTo(t.Context(), firstRelease)
	testkit.Must(t, err)
	testkit.Must(t, testkit.Exec(t, url, script))
	_, err = provider.Up(t.Context())
	testkit.Must(t, err)
	return url
}

func TestAnUpgradeTurnsARollbacksUnstartedStopsIntoUndos(t *testing.T) {
	url := upgraded(t, history(
		"a dispatch apply failed", "a rollback stop succeeded",
		"b dispatch apply failed", "b rollback stop skipped", "b catch_up stop allocated",
		// Once a retry has succeeded, a stop is that of a replica which was replaced.
		"b retry apply succeeded", "b catch_up stop skipped",
		"c dispatch stop skipped",
		"d dispatch apply failed", "d rollback stop queued",
	))
	undos := testkit.Query(t, url, "SELECT string_agg(id, ' ' ORDER BY rollout_id) FROM runs WHERE undo")
	testkit.Equal(t, "the undos", undos, "4 5 10")
}

func TestAnUpgradeFindsTheStopsThatRanNoTask(t *testing.T) {
	const stop = "dispatch stop succeeded"
	url := upgraded(t, history("a dispatch apply succeeded", "b "+stop, "c "+stop, "d "+stop, "e dispatch stop failed")+`
		INSERT INTO run_results VALUES
		('3', '[{"key": "(drain) out", "status": "changed"}, {"key": "kill", "status": "skipped"}]'),
		('4', '[{"key": "kill", "status": "unchanged"}]')`)
	runs := testkit.Query(t, url, "SELECT string_agg(id, ' ' ORDER BY id) FROM runs WHERE forgotten")
	testkit.Equal(t, "the runs", runs, "2 3")
	testkit.Equal(t, "their count", testkit.Query(t, url, "SELECT sum(forgotten_runs)::text FROM rollouts"), "2")
}

func TestAnUpgradeFindsWhoStartedEachRollout(t *testing.T) {
	url := upgraded(t, history("a dispatch apply failed", "a retry apply succeeded", "a repair apply succeeded")+`
		INSERT INTO receipts (number, body, time, kind, actor, org, project, node, proposal_id, run_id, pool, digest, commit)
		SELECT 1, convert_to('{"fence":{"term":0,"generation":' || generation || '}}', 'UTF8'), now(), 'rollout.started', 'bob',
		       '', '', '', proposal_id, '', '', '', ''
		FROM rollouts WHERE cause = 'retry'`)
	starters := testkit.Query(t, url, "SELECT string_agg(started_by, ',' ORDER BY id) FROM rollouts")
	testkit.Equal(t, "who started them", starters, testkit.Query(t, url, "SELECT requester::text FROM proposals")+",bob,")
}
