package store

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/countersign-deploy/countersign/internal/db"
	"github.com/countersign-deploy/countersign/internal/fault"
	"github.com/countersign-deploy/countersign/internal/id"
	"github.com/countersign-deploy/countersign/internal/ledger"
	"github.com/countersign-deploy/countersign/internal/text"
)

// RefuseIfDiverged holds changes while a node has shown a checkpoint that the log does not extend.
func RefuseIfDiverged(ctx context.Context, q *db.Queries) error {
	nodes, err := q.DivergedNodes(ctx)
	if len(nodes) == 0 {
		return err
	}
	return fault.New(fault.LogDiverged, "the receipt log was cut, rewritten or restored: it does not extend the checkpoint held by %s", text.List(nodes)).
		WithHint("Find out why. An admin then lets changes go on with: deployctl audit accept -m WHY")
}

// Witness weighs the checkpoint that a node holds. It returns the latest, with the proof
// that it extends the node's, or nothing if the node should keep its own as evidence.
func (s *Store) Witness(ctx context.Context, node id.Node, shown string) (latest string, proof tlog.TreeProof, err error) {
	head, headErr := s.Read().LatestCheckpoint(ctx)
	was, err := s.Read().GetWitness(ctx, node)
	if err != nil || (headErr != nil && !IsMissing(headErr)) {
		return "", nil, errors.Join(headErr, err)
	}
	// One that we never signed proves nothing, or any node could halt the fleet.
	held, forged := ledger.OpenCheckpoint(shown, s.keys.verifier)
	ours, _ := ledger.OpenCheckpoint(head.Note, s.keys.verifier)
	extends := forged != nil || held == ours
	if !extends && held.Size < ours.Size {
		if proof, err = tlog.ProveTree(ours.Size, held.Size, storedHashes{ctx, s.Read()}); err != nil {
			return "", nil, err
		}
		extends = ours.Extends(held, proof)
	}
	switch {
	case extends && was == db.WitnessExcused:
		if _, err = s.Read().NoteWitness(ctx, db.WitnessAgrees, node, was); IsMissing(err) {
			err = nil
		}
	case was == db.WitnessDiverged:
		return "", nil, nil
	case !extends && was == db.WitnessAgrees:
		return "", nil, s.noteDivergence(ctx, node, held, ours)
	}
	return head.Note, proof, err
}

func (s *Store) noteDivergence(ctx context.Context, node id.Node, held, ours ledger.Checkpoint) error {
	return s.Write(ctx, func(tx *Tx) error {
		n, err := tx.NoteWitness(ctx, db.WitnessDiverged, node, db.WitnessAgrees)
		if IsMissing(err) {
			return nil
		}
		tx.Record(ledger.Receipt{Kind: ledger.LogDiverged, Actor: ledger.Fleet, Subject: NodeSubject(n), Reason: fault.LogDiverged,
			Summary: fmt.Sprintf("%s holds a signed checkpoint of %d receipts, with the root %s, which this log of %d does not extend; changes are held",
				n.Name, held.Size, held.Root, ours.Size)})
		return err
	})
}

// AcceptLog ends the hold, and returns the nodes that had caused it. Those that are away hold the lost history too, so all are excused.
func (tx *Tx) AcceptLog(ctx context.Context, by ledger.Actor, why string) ([]string, error) {
	nodes, err := tx.DivergedNodes(ctx)
	if err != nil {
		return nil, err
	} else if len(nodes) == 0 {
		return nil, fault.New(fault.InvalidArgument, "no node has shown another history, so there is nothing to accept")
	}
	tx.Record(ledger.Receipt{Kind: ledger.LogAccepted, Actor: by, Subject: ledger.Subject{Org: id.Default}, Nodes: nodes,
		Summary: fmt.Sprintf("accepted this log in place of the one that %s saw: %s", text.List(nodes), why)})
	return nodes, tx.ExcuseNodes(ctx)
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
