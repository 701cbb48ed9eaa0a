package store

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"testing"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
)

func record(t *testing.T, s *Store, summary string) {
	t.Helper()
	testkit.Must(t, s.Write(t.Context(), func(tx *Tx) error {
		tx.Record(ledger.Receipt{Summary: summary})
		return nil
	}))
}

// cutLog drops the receipts after a size, as a failover would.
func cutLog(t *testing.T, cfg Config, size int64) {
	t.Helper()
	testkit.Must(t, testkit.Exec(t, cfg.DatabaseURL, fmt.Sprintf(`SET session_replication_role = replica;
		DELETE FROM receipts WHERE number > %[1]d; DELETE FROM checkpoints WHERE size > %[1]d;
		DELETE FROM receipt_hashes WHERE index >= %[2]d; UPDATE receipt_counter SET size = %[1]d`, size, tlog.StoredHashIndex(0, size))))
}

// deafen stops a replica from hearing of others' commits, as if it were cut off.
func deafen(s *Store) {
	s.stopListening()
	s.listener.Wait()
}

func acceptLoss(t *testing.T, s *Store) {
	t.Helper()
	testkit.Must(t, s.Write(t.Context(), func(tx *Tx) error {
		_, err := tx.LeapAhead(t.Context())
		tx.Record(ledger.Receipt{Kind: ledger.LogRecovered})
		return errors.Join(err, tx.ForgetLostCheckpoints(t.Context()))
	}))
}

func TestAReplicaHoldsChangesOverACommitThatItOnlyHeardOf(t *testing.T) {
	cfg, _ := install(t)
	follower, leader, ctx := open(t, cfg), open(t, cfg), t.Context()
	before := follower.seen.get().Size
	record(t, follower, "rejected")
	testkit.Eventually(t, "the leader has heard of it", func() bool { return leader.seen.get().Size > before })
	deafen(follower)
	deafen(leader)
	cutLog(t, cfg, before)

	testkit.Fails(t, leader.Write(ctx, func(tx *Tx) error {
		tx.Record(ledger.Receipt{Summary: "dispatched"})
		return refuseIfDiverged(ctx, tx.Queries)
	}), "kept by a server")
	testkit.Fails(t, refuseIfDiverged(ctx, open(t, cfg).Read()), "kept by a server")

	// The follower was away for all of that, and for the recovery.
	acceptLoss(t, leader)
	record(t, follower, "back")
	testkit.Must(t, refuseIfDiverged(ctx, follower.Read()))
	testkit.Equal(t, "receipts of divergence", testkit.Query(t, cfg.DatabaseURL, "SELECT count(*) FROM receipts WHERE kind = 'log.diverged'"), "1")
}

func TestALogThatHasGrownAgainStillLacksWhatWasLost(t *testing.T) {
	cfg, _ := install(t)
	witness := open(t, cfg)
	deafen(witness)
	before := witness.seen.get().Size
	record(t, witness, "lost")
	cutLog(t, cfg, before)
	newcomer := open(t, cfg)
	record(t, newcomer, "in its place")
	record(t, newcomer, "after that")

	testkit.Must(t, witness.checkLog(t.Context(), witness.pool))
	testkit.Fails(t, refuseIfDiverged(t.Context(), newcomer.Read()), "kept by a server")
}

func TestRivalAndFailedCommitsAreNoLoss(t *testing.T) {
	cfg, _ := install(t)
	// This fails a transaction at its commit, after its checkpoint was signed.
	testkit.Must(t, testkit.Exec(t, cfg.DatabaseURL, `CREATE CONSTRAINT TRIGGER doomed AFTER INSERT ON receipts INITIALLY DEFERRED
		FOR EACH ROW WHEN (NEW.kind = 'doomed') EXECUTE FUNCTION refuse_rewrite()`))
	replicas, ctx := []*Store{open(t, cfg), open(t, cfg)}, t.Context()
	var writers sync.WaitGroup
	for i := range 60 {
		kind := []ledger.Kind{"sound", "sound", "doomed"}[i%3]
		writers.Go(func() {
			err := replicas[i%2].Write(ctx, func(tx *Tx) error {
				tx.Record(ledger.Receipt{Kind: kind})
				return nil
			})
			if (err != nil) != (kind == "doomed") {
				t.Errorf("a %s commit: %v", kind, err)
			}
		})
	}
	writers.Wait()
	for _, s := range replicas {
		record(t, s, "last")
		testkit.Must(t, refuseIfDiverged(ctx, s.Read()))
	}
}

func TestASlowCallMayShowAnExcusedCheckpointAgain(t *testing.T) {
	cfg, _ := install(t)
	s, ctx := open(t, cfg), t.Context()
	node := addNodes(t, s, 1)[0]
	show := func(checkpoint string) string {
		latest, _, err := s.Witness(ctx, node, checkpoint, nil)
		testkit.Must(t, err)
		return latest
	}
	lost := func(size int64) string {
		signed, err := ledger.Checkpoint{Size: size, Root: tlog.Hash{byte(size)}}.Sign(s.keys.signer)
		testkit.Must(t, err)
		return signed
	}
	testkit.Must(t, s.Autocommit().ExcuseNodes(ctx))
	show(show(lost(100)))
	show(lost(100))
	testkit.Must(t, refuseIfDiverged(ctx, s.Read()))
	show(lost(101))
	testkit.Fails(t, refuseIfDiverged(ctx, s.Read()), "kept by node-0")
}

func TestAServerThatWasRestartedStillNoticesWhatWasLost(t *testing.T) {
	cfg, _ := install(t)
	file := filepath.Join(t.TempDir(), "checkpoint.json")
	restart := func(work func(*Store)) {
		s, err := Open(t.Context(), cfg)
		testkit.Must(t, err)
		defer s.Close()
		stop, err := s.WitnessAcrossRestarts(t.Context(), file)
		testkit.Must(t, err)
		defer stop()
		work(s)
	}
	var size int64
	restart(func(s *Store) {
		record(t, s, "a vote")
		size = s.seen.get().Size
		record(t, s, "a rejection")
	})
	restart(func(s *Store) { testkit.Must(t, refuseIfDiverged(t.Context(), s.Read())) })
	cutLog(t, cfg, size)
	restart(func(s *Store) {
		testkit.Fails(t, refuseIfDiverged(t.Context(), s.Read()), "does not extend")
		acceptLoss(t, s)
	})
	restart(func(s *Store) { testkit.Must(t, refuseIfDiverged(t.Context(), s.Read())) })
}

func refuseIfDiverged(ctx context.Context, q db.Reader) error {
	lost, err := LoadLostHistory(ctx, q)
	if err != nil {
		return err
	}
	return lost.Refusal()
}
