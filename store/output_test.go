package store

import (
	"fmt"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func TestEachPieceOfOutputInABatchIsJudgedByItself(t *testing.T) {
	cfg, _ := install(t)
	testkit.Must(t, testkit.Exec(t, cfg.DatabaseURL, fmt.Sprintf(leftBehind, 4, "apply")+
		"; UPDATE runs SET state = 'running', reported = NULL, ended_at = NULL WHERE id IN ('1-1', '1-2', '1-3')"))
	testkit.Must(t, open(t, cfg).Write(t.Context(), func(tx *Tx) error {
		sizes, err := tx.SaveOutput(t.Context(), []OutputPiece{
			{OutputSource{"1-1", "2"}, 0, []byte("another node's"), "wrong"},
			{OutputSource{"1-1", "1"}, 0, []byte("first"), "one"},
			{OutputSource{"1-1", "1"}, 0, []byte("first, sent again"), "one"},
			{OutputSource{"1-2", "2"}, 7, []byte("after a gap"), "two"},
			{OutputSource{"1-3", "3"}, 0, nil, "three"},
			{OutputSource{"1-4", "4"}, 0, []byte("after the outcome"), "four"},
		})
		testkit.Equal(t, "the sizes", fmt.Sprint(sizes), "map[{1-1 1}:5 {1-2 2}:0 {1-3 3}:0]")
		return err
	}))
	query := func(sql string) string { return testkit.Query(t, cfg.DatabaseURL, sql) }
	testkit.Equal(t, "the output", query("SELECT string_agg(run_id || ' ' || encode(data, 'escape'), ',') FROM run_output"), "1-1 first")
	testkit.Equal(t, "the steps", query("SELECT string_agg(detail, ',' ORDER BY id) FROM runs WHERE rollout_id = 1"), "one,two,three,")
}
