package store

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/countersign-deploy/countersign/internal/db"
	"github.com/countersign-deploy/countersign/internal/fault"
	"github.com/countersign-deploy/countersign/internal/id"
	"github.com/countersign-deploy/countersign/internal/ledger"
	"github.com/countersign-deploy/countersign/internal/text"
)

// RefuseIfDiverged holds changes while a node has shown a checkpoint that the log does not extend, or the database
// has come from a dump. The second is known before any node links, and even if none saw what was lost.
func RefuseIfDiverged(ctx context.Context, q *db.Queries) error {
	found, err := q.Divergence(ctx)
	if err != nil || (len(found.Nodes) == 0 && !found.Restored) {
		return err
	} else if len(found.Nodes) == 0 {
		return fault.New(fault.LogDiverged, "the database was restored from a dump, and may lack what happened after it").
			WithHint("An admin lets changes go on with: deployctl recover -m WHY")
	}
	return fault.New(fault.LogDiverged, "the receipt log was cut, rewritten or restored: it does not extend the checkpoint held by %s", text.List(found.Nodes)).
		WithHint("Find out why. An admin then lets changes go on with: deployctl recover -m WHY")
}

// Witness weighs the checkpoint that a node holds. It returns the latest, with the proof
// that it extends the node's, or nothing if the node should keep its own as evidence.
// It also notes the keys that the node trusts, unless they are nil.
func (s *Store) Witness(ctx context.Context, node id.Node, shown string, trusted db.StringMap) (latest string, proof tlog.TreeProof, err error) {
	known, err := s.Read().GetWitness(ctx, node)
	if err == nil && trusted != nil && !maps.Equal(trusted, known.TrustedKeys) {
		err = s.Read().NoteTrustedKeys(ctx, node, trusted)
	}
	if err != nil {
		return "", nil, err
	}
	was := known.Witness
	// One that we never signed proves nothing, or any node could halt the fleet.
	held, forged := s.openCheckpoint(shown)
	ours, _ := s.openCheckpoint(known.Latest)
	extends := forged != nil || held == ours
	if !extends && held.Size < ours.Size {
		if proof, extends, err = s.prove(ctx, held, ours); err != nil {
			return "", nil, err
		}
	}
	switch {
	case extends && was == db.WitnessExcused:
		if _, err = s.Read().NoteWitness(ctx, db.NoteWitnessParams{ID: node, OldState: was, NewState: db.WitnessAgrees}); IsMissing(err) {
			err = nil
		}
	case was == db.WitnessDiverged:
		return "", nil, nil
	case !extends && was == db.WitnessAgrees:
		return "", nil, s.noteDivergence(ctx, node, held, ours)
	}
	return known.Latest, proof, err
}

var errNoProof = errors.New("the log does not extend the checkpoint")

// prove keeps the proofs that hold, since after a rollout most nodes have the same checkpoint.
func (s *Store) prove(ctx context.Context, held, ours ledger.Checkpoint) (proof tlog.TreeProof, extends bool, err error) {
	proof, err = s.proofs.Get([2]ledger.Checkpoint{held, ours}, func() (tlog.TreeProof, error) {
		proof, err := tlog.ProveTree(ours.Size, held.Size, storedHashes{ctx, s.Read()})
		if err == nil && !ours.Extends(held, proof) {
			err = errNoProof
		}
		return proof, err
	})
	if errors.Is(err, errNoProof) {
		return proof, false, nil
	}
	return proof, err == nil, err
}

// SizeOf returns how many receipts a checkpoint covers, or zero if we did not sign it.
func (s *Store) SizeOf(checkpoint string) int64 {
	held, err := s.openCheckpoint(checkpoint)
	if err != nil {
		return 0
	}
	return held.Size
}

func (s *Store) noteDivergence(ctx context.Context, node id.Node, held, ours ledger.Checkpoint) error {
	return s.Write(ctx, func(tx *Tx) error {
		return tx.NoteDivergence(ctx, node, held.Size, fmt.Sprintf("a signed checkpoint of %d receipts, with the root %s, which this log of %d does not extend", held.Size, held.Root, ours.Size))
	})
}

// NoteDivergence holds changes, because a node has something of ours that the database does not know of.
func (tx *Tx) NoteDivergence(ctx context.Context, node id.Node, witnessed int64, evidence string) error {
	n, err := tx.NoteWitness(ctx, db.NoteWitnessParams{ID: node, OldState: db.WitnessAgrees, NewState: db.WitnessDiverged, Witnessed: witnessed})
	if IsMissing(err) {
		return nil
	}
	tx.Record(ledger.Receipt{Kind: ledger.LogDiverged, Actor: ledger.Fleet, Subject: NodeSubject(n), Reason: fault.LogDiverged,
		Summary: fmt.Sprintf("%s holds %s; changes are held", n.Name, evidence)})
	return err
}

// storedHashes reads the tree. A hash that is missing reads as zero, and so proves nothing.
type storedHashes struct {
	ctx context.Context
	q   *db.Queries
}

func (s storedHashes) ReadHashes(indexes []int64) ([]tlog.Hash, error) {
	rows, err := s.q.ReceiptHashes(s.ctx, indexes)
	stored := map[int64][]byte{}
	for _, row := range rows {
		stored[row.Index] = row.Hash
	}
	hashes := make([]tlog.Hash, len(indexes))
	for i, index := range indexes {
		copy(hashes[i][:], stored[index])
	}
	return hashes, err
}
