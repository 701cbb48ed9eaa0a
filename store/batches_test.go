package store

import (
	"fmt"
	"slices"
	"testing"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
)

func addNodes(t *testing.T, s *Store, count int) (nodes []id.Node) {
	t.Helper()
	for i := range count {
		n := db.CreateNodeParams{ID: id.NewNode(), Org: id.Default, Pool: id.Default, Name: fmt.Sprint("node-", i), PublicKey: []byte("key"), Labels: db.StringMap{}}
		_, err := s.Autocommit().CreateNode(t.Context(), n)
		testkit.Must(t, err)
		nodes = append(nodes, n.ID)
	}
	return nodes
}

func TestALargeBatchIsNotRunByThePlanForAnEmptyTable(t *testing.T) {
	cfg, _ := install(t)
	exec := func(url, sql string) { testkit.Must(t, testkit.Exec(t, url, sql)) }
	url := cfg.DatabaseURL
	cfg.DatabaseURL += "&pool_max_conns=1"
	s, ctx := open(t, cfg), t.Context()
	rowsRead := func(batch int) (read int) {
		runs, projects, nodes := make([]id.Run, batch), make([]int64, batch), make([]string, batch)
		testkit.Must(t, s.Write(ctx, func(tx *Tx) error {
			_, err := tx.LockRuns(ctx, runs...)
			testkit.Must(t, err)
			_, err = tx.LockTaskStates(ctx, projects, nodes)
			testkit.Must(t, err)
			return tx.open.QueryRow(ctx, "SELECT pg_stat_get_xact_tuples_returned('task_states_pkey'::regclass)").Scan(&read)
		}))
		return read
	}
	exec(url, "VACUUM ANALYZE")
	rowsRead(1)
	exec(url, "SET session_replication_role = replica; INSERT INTO task_states SELECT generate_series(1, 5000), '"+string(id.NewNode())+"', 1, '[]'")
	testkit.Equal(t, "rows read for keys that none has", rowsRead(largeBatch), 0)
}

func TestEachNodeOfABatchGetsTheAnswerToItsOwnCheckpoint(t *testing.T) {
	cfg, _ := install(t)
	s, ctx := open(t, cfg), t.Context()
	var showings []*showing
	for _, node := range addNodes(t, s, 12) {
		testkit.Must(t, s.Write(ctx, func(tx *Tx) error {
			tx.Record(ledger.Receipt{Summary: string(node)})
			return nil
		}))
		latest, _, err := s.Witness(ctx, node, "", nil)
		testkit.Must(t, err)
		showings = append(showings, &showing{node: node, checkpoint: latest})
	}
	// This one has the size of another's, and a root from a history that the log does not have.
	rival, err := s.openCheckpoint(showings[3].checkpoint)
	testkit.Must(t, err)
	rival.Root[0]++
	diverged := showings[4]
	diverged.checkpoint, err = rival.Sign(s.keys.signer)
	testkit.Must(t, err)

	testkit.Must(t, s.weighAll(ctx, showings))
	for _, shown := range showings {
		testkit.Must(t, shown.err)
		held, _ := s.openCheckpoint(shown.checkpoint)
		latest, _ := s.openCheckpoint(shown.latest)
		testkit.Equal(t, fmt.Sprint("the answer extends a checkpoint of ", held.Size), latest.Extends(held, shown.proof), shown != diverged)
	}
	testkit.Fails(t, refuseIfDiverged(ctx, s.Read()), "kept by node-4")
}

func TestOnlyNodesWithNothingToJudgeAreLinkedAgainTogether(t *testing.T) {
	cfg, _ := install(t)
	s, ctx := open(t, cfg), t.Context()
	var links db.NoteLinksAgainParams
	nodes := addNodes(t, s, 8)
	links.Ids = id.Strings(nodes)
	links.Processes, links.PublicKeys, links.Facts = make([]string, 8), slices.Repeat([][]byte{[]byte("key")}, 8), slices.Repeat([]string{"{}"}, 8)
	links.Versions, links.Addresses, links.Authorities, links.Skews = links.Ids, links.Ids, links.Ids, make([]int64, 8)
	for i, change := range []string{"process = 'other'", "public_key = 'other'", "next_key = 'key'", "unreachable = true", "removed_at = now()"} {
		testkit.Must(t, testkit.Exec(t, cfg.DatabaseURL, fmt.Sprintf("UPDATE nodes SET %s WHERE id = '%s'", change, nodes[1+i])))
	}
	testkit.Must(t, s.Write(ctx, func(tx *Tx) error {
		_, err := tx.LockNode(ctx, nodes[6])
		testkit.Must(t, err)
		places, err := s.Autocommit().NoteLinksAgain(ctx, links)
		testkit.Equal(t, "the places of those that were let in", fmt.Sprint(slices.Sorted(slices.Values(places))), "[0 7]")
		return err
	}))
	testkit.Equal(t, "nodes that have what they said", testkit.Query(t, cfg.DatabaseURL, "SELECT count(*) FROM nodes WHERE version = id"), "2")
}
