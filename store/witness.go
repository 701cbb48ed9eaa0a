package store

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/policy"
)

// LoadLostHistory returns what shows that the database has lost history, if anything does.
// That is known before any node links, and even if nobody saw what was lost.
func LoadLostHistory(ctx context.Context, q db.Reader) (policy.LostHistory, error) {
	found, err := q.Divergence(ctx)
	return policy.LostHistory{Witnesses: ledger.Witnesses(found.Nodes, found.Server), Restored: found.Restored}, err
}

// showing is the checkpoint that a node has, and then the answer to it.
type showing struct {
	node       id.Node
	checkpoint string
	trusted    db.StringMap

	latest string
	proof  tlog.TreeProof
	err    error
}

// Witness weighs the checkpoint that a node has. It returns the latest, with the proof
// that it extends the node's, or nothing if the node should keep its own as evidence.
// It also notes the keys that the node trusts, unless they are nil.
func (s *Store) Witness(
	ctx context.Context, node id.Node, shown string, trusted db.StringMap,
) (latest string, proof tlog.TreeProof, err error) {
	ours := &showing{node: node, checkpoint: shown, trusted: trusted}
	if err := s.showings.Do(ctx, ours, len(shown)); err != nil {
		return "", nil, err
	}
	return ours.latest, ours.proof, ours.err
}

// weighAll takes two queries for any number of nodes, while all is well.
func (s *Store) weighAll(ctx context.Context, showings []*showing) error {
	nodes := make([]string, len(showings))
	for i, shown := range showings {
		nodes[i] = string(shown.node)
	}
	rows, err := s.Read().ListWitnesses(ctx, nodes)
	if err != nil || len(rows) == 0 {
		return err
	}
	known := make(map[id.Node]db.ListWitnessesRow, len(rows))
	for _, row := range rows {
		known[row.ID] = row
	}
	ours, _ := s.openCheckpoint(rows[0].Latest)
	theirs := make([]ledger.Checkpoint, len(showings))
	for i, shown := range showings {
		// One that we never signed proves nothing, or any node could halt the fleet.
		if theirs[i], err = s.openCheckpoint(shown.checkpoint); err != nil {
			theirs[i] = ours
		}
	}
	proofs, err := s.prove(ctx, ours, theirs)
	for i := 0; i < len(showings) && err == nil; i++ {
		shown := showings[i]
		shown.err = s.weigh(ctx, shown, known[shown.node], theirs[i], ours, proofs[theirs[i].Size])
	}
	return err
}

func (s *Store) weigh(
	ctx context.Context, shown *showing, known db.ListWitnessesRow, theirs, ours ledger.Checkpoint,
	proof tlog.TreeProof,
) (err error) {
	if shown.trusted != nil && !maps.Equal(shown.trusted, known.TrustedKeys) {
		if err := s.Autocommit().NoteTrustedKeys(ctx, shown.node, shown.trusted); err != nil {
			return err
		}
	}
	extends := theirs == ours || (theirs.Size < ours.Size && ours.Extends(theirs, proof))
	switch was := known.Witness; {
	case extends && was == db.WitnessExcused:
		if _, err = s.Autocommit().NoteWitness(ctx, db.NoteWitnessParams{
			ID: shown.node, OldState: was, NewState: db.WitnessAgrees,
		}); IsMissing(err) {
			err = nil
		}
	case was == db.WitnessDiverged:
		return nil
	case extends || theirs.Root.String() == known.ExcusedRoot:
	case was == db.WitnessExcused:
		err = s.Autocommit().NoteExcusedRoot(ctx, shown.node, theirs.Root.String())
	default:
		return s.noteDivergence(ctx, shown.node, theirs, ours)
	}
	if shown.latest = known.Latest; extends {
		shown.proof = proof
	}
	return err
}

// prove returns what the log offers as proof that it extends each smaller checkpoint, by that one's size.
func (s *Store) prove(
	ctx context.Context, ours ledger.Checkpoint, theirs []ledger.Checkpoint,
) (map[int64]tlog.TreeProof, error) {
	proofs, hashes := map[int64]tlog.TreeProof{}, storedHashes{}
	for _, h := range theirs {
		if _, seen := proofs[h.Size]; !seen && h.Size < ours.Size {
			proofs[h.Size], _ = tlog.ProveTree(ours.Size, h.Size, hashes) // only to learn which hashes it takes
		}
	}
	if len(hashes) == 0 {
		return proofs, nil
	}
	rows, err := s.Read().ReceiptHashes(ctx, slices.Collect(maps.Keys(hashes)))
	for _, row := range rows {
		var hash tlog.Hash
		copy(hash[:], row.Hash)
		hashes[row.Index] = hash
	}
	for size := range proofs {
		if err == nil {
			proofs[size], err = tlog.ProveTree(ours.Size, size, hashes)
		}
	}
	return proofs, err
}

// SizeOf returns how many receipts a checkpoint covers, or zero if we did not sign it.
func (s *Store) SizeOf(checkpoint string) int64 {
	theirs, err := s.openCheckpoint(checkpoint)
	if err != nil {
		return 0
	}
	return theirs.Size
}

func (s *Store) noteDivergence(ctx context.Context, node id.Node, theirs, ours ledger.Checkpoint) error {
	return s.Write(ctx, func(tx *Tx) error {
		return tx.NoteDivergence(ctx, node, theirs.Size, fmt.Sprintf("a signed checkpoint of %d receipts, with the root %s, which this log of %d does not extend", theirs.Size, theirs.Root, ours.Size))
	})
}

// NoteDivergence holds changes, because a node has something of ours that the database does not know of.
func (tx *Tx) NoteDivergence(ctx context.Context, node id.Node, witnessed int64, evidence string) error {
	n, err := tx.NoteWitness(ctx, db.NoteWitnessParams{
		ID: node, OldState: db.WitnessAgrees, NewState: db.WitnessDiverged, Witnessed: witnessed,
	})
	if IsMissing(err) {
		return nil
	}
	tx.Record(ledger.Receipt{Kind: ledger.LogDiverged, Actor: ledger.Fleet, Subject: NodeSubject(n), Reason: fault.LogDiverged,
		Summary: fmt.Sprintf("%s has %s; changes are held", n.Name, evidence)})
	return err
}

// storedHashes is part of the tree. A hash that it lacks is noted as zero, and so proves nothing.
type storedHashes map[int64]tlog.Hash

func (s storedHashes) ReadHashes(indexes []int64) ([]tlog.Hash, error) {
	hashes := make([]tlog.Hash, len(indexes))
	for i, index := range indexes {
		hashes[i] = s[index]
		s[index] = hashes[i]
	}
	return hashes, nil
}
