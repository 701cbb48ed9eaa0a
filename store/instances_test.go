package store

import (
	"fmt"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

// rolledBackWithTags makes leftBehind's second rollout a rollback of a partial proposal that failed, on nodes that
// have drifted. Its runs then need every part of their past.
const rolledBackWithTags = `;
UPDATE runs SET state = 'succeeded', reported = 'succeeded', started_at = now(), drift = '{file}' WHERE rollout_id = 2;
UPDATE rollouts SET cause = 'rollback' WHERE id = 2;
UPDATE proposals SET partial = true, succeeded_at = NULL WHERE id = '2'`

func TestLoadingPastsDoesNotReadTheFleetForEachNode(t *testing.T) {
	testkit.AtScale(t)
	const nodes = 2000
	fleet := fmt.Sprintf(leftBehind, nodes, "apply") + rolledBackWithTags
	for statistics, script := range map[string]string{"no": fleet, "stale": "ANALYZE;" + fleet, "fresh": fleet + "; ANALYZE"} {
		t.Run("with "+statistics+" statistics", func(t *testing.T) {
			cfg, _ := install(t)
			s, ctx := open(t, cfg), t.Context()
			testkit.Must(t, testkit.Exec(t, cfg.DatabaseURL, script))
			rows, err := s.Read().ListInstances(ctx, []int64{1}, "")
			testkit.Must(t, err)
			var read int
			testkit.Must(t, s.Write(ctx, func(tx *Tx) error {
				const soFar = "SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class WHERE relnamespace = 'public'::regnamespace"
				var before int
				testkit.Must(t, tx.open.QueryRow(ctx, soFar).Scan(&before))
				pasts, err := LoadPasts(ctx, tx, convert(rows, InstanceOf))
				testkit.Must(t, err)
				testkit.Equal(t, "the pasts", len(pasts), nodes)
				past := pasts["2-1"]
				testkit.Equal(t, "it had a turn", past.LastTurn != nil, true)
				testkit.Equal(t, "it had a whole deploy", past.DeployedWhole && past.LastWhole.Succeeded, true)
				err = tx.open.QueryRow(ctx, soFar).Scan(&read)
				read -= before
				return err
			}))
			t.Logf("it read %d rows for %d nodes", read, nodes)
			if read < nodes || read > 50*nodes {
				t.Fail()
			}
		})
	}
}
