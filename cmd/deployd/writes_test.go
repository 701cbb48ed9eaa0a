package main

import (
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func TestARunOfTheFirstWaveIsSavedAsOffered(t *testing.T) {
	r := scenario.Shop(t, rig.Options{Nodes: 1})
	r.Exec(`CREATE TABLE writes (state run_state);
		CREATE FUNCTION note_write() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO writes (state) VALUES (NEW.state); RETURN NULL; END';
		CREATE TRIGGER noted AFTER INSERT OR UPDATE OF state ON runs FOR EACH ROW EXECUTE FUNCTION note_write()`)
	r.Deploy("shop")
	// Each state once, since a leader that was elected again would offer the run again.
	written := r.Query("SELECT array_agg(DISTINCT state ORDER BY state) FROM writes")
	testkit.Equal(t, "the states that were written", written, "{allocated,running,succeeded}")
}

func TestACancelWhoseNotificationIsLostStillStopsTheRun(t *testing.T) {
	r := scenario.Shop(t, rig.Options{Nodes: 1})
	p, _ := scenario.InMidRun(t, r, "")
	r.Exec("UPDATE rollouts SET state = 'canceling', kill = true")
	r.AwaitReceipt(p, "run.canceled")
	r.AwaitReceipt(p, "rollout.canceled")
}
