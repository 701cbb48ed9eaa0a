package store

import (
	"context"
	"encoding/json"
	"errors"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/countersign-deploy/countersign/internal/db"
	"github.com/countersign-deploy/countersign/internal/fault"
	"github.com/countersign-deploy/countersign/internal/ledger"
	"github.com/countersign-deploy/countersign/internal/merkle"
)

// maxCheckpoint keeps what nodes show from filling the cache with rubbish.
const maxCheckpoint = 4 << 10

// append numbers the transaction's receipts, adds them to the tree, and signs
// the result. No receipt is ever committed without a checkpoint over it.
func (s *Store) append(ctx context.Context, tx *Tx, notice string) error {
	size, err := tx.LockReceiptCounter(ctx)
	if err != nil {
		return err
	}
	end, err := tx.ReadFrontier(ctx, size, merkle.PeakIndexes(size))
	if err != nil {
		return err
	}
	tree := new(merkle.Frontier)
	if size > 0 || tx.receipts[0].Kind != ledger.InstallationCreated {
		if tree, err = s.signedFrontier(size, end); err != nil {
			return err
		}
	}
	rows := db.AppendReceiptsParams{Time: end.Now.UTC(), Notice: notice}
	for _, r := range tx.receipts {
		r.Number, r.Time = tree.Size()+1, rows.Time
		body, err := json.Marshal(r)
		if err != nil {
			return err
		}
		first := tlog.StoredHashIndex(0, tree.Size())
		for i, hash := range tree.Append(tlog.RecordHash(body)) {
			rows.Indexes, rows.Hashes = append(rows.Indexes, first+int64(i)), append(rows.Hashes, hash[:])
		}
		rows.Numbers = append(rows.Numbers, r.Number)
		rows.Bodies = append(rows.Bodies, body)
		rows.Kinds = append(rows.Kinds, string(r.Kind))
		rows.Actors = append(rows.Actors, r.Name)
		rows.Orgs = append(rows.Orgs, r.Org)
		rows.Projects = append(rows.Projects, r.Project)
		rows.Nodes = append(rows.Nodes, r.Node)
		rows.ProposalIds = append(rows.ProposalIds, string(r.Proposal))
		rows.RunIds = append(rows.RunIds, string(r.Run))
		rows.Pools = append(rows.Pools, r.Pool)
		rows.Digests = append(rows.Digests, string(r.Digest))
		rows.Commits = append(rows.Commits, r.Commit)
	}
	head := ledger.Checkpoint{Size: tree.Size(), Root: tree.Root()}
	if rows.Checkpoint, err = head.Sign(s.keys.signer); err != nil {
		return err
	}
	rows.Size = head.Size
	_, _ = s.checkpoints.Get(rows.Checkpoint, func() (ledger.Checkpoint, error) { return head, nil })
	return tx.AppendReceipts(ctx, rows)
}

// openCheckpoint refuses one that we did not sign.
func (s *Store) openCheckpoint(signed string) (ledger.Checkpoint, error) {
	if len(signed) > maxCheckpoint {
		return ledger.Checkpoint{}, errors.New("it is too long for a checkpoint")
	}
	return s.checkpoints.Get(signed, func() (ledger.Checkpoint, error) { return ledger.OpenCheckpoint(signed, s.keys.verifier) })
}

// signedFrontier checks the tree against the last checkpoint.
// Without that, the next append would put our signature on a rewritten history.
func (s *Store) signedFrontier(size int64, end db.ReadFrontierRow) (*merkle.Frontier, error) {
	tree, treeErr := merkle.NewFrontier(size, end.Peaks)
	last, lastErr := s.openCheckpoint(end.Checkpoint)
	if errors.Join(treeErr, lastErr) != nil || last != (ledger.Checkpoint{Size: size, Root: tree.Root()}) {
		return nil, fault.New(fault.LogTampered, "the receipt log does not match its last signed checkpoint, so nothing can be changed").
			WithHint("Find what was altered with: deployctl audit verify")
	}
	return tree, nil
}

// ReadLog returns up to limit receipts after a number, as a verifier needs them.
func (s *Store) ReadLog(ctx context.Context, after int64, limit int32) ([]LogEntry, error) {
	q := s.Read()
	rows, err := q.ReadReceipts(ctx, after, limit)
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	indexes := make([]int64, len(rows))
	for i, row := range rows {
		indexes[i] = tlog.StoredHashIndex(0, row.Number-1)
	}
	hashRows, hashErr := q.ReceiptHashes(ctx, indexes)
	checkpointRows, checkpointErr := q.CheckpointsBetween(ctx, rows[0].Number, rows[len(rows)-1].Number)
	hashes, checkpoints := map[int64][]byte{}, map[int64]string{}
	for _, row := range hashRows {
		hashes[row.Index] = row.Hash
	}
	for _, row := range checkpointRows {
		checkpoints[row.Size] = row.Note
	}
	entries := make([]LogEntry, len(rows))
	for i, row := range rows {
		entries[i] = LogEntry{Org: row.Org, Project: row.Project, Entry: ledger.Entry{
			Number: row.Number, Body: row.Body, StoredHash: hashes[indexes[i]],
			Checkpoint: checkpoints[row.Number], AlteredColumn: alteredColumn(row),
		}}
	}
	return entries, errors.Join(hashErr, checkpointErr)
}

// LogEntry is a stored receipt, and the scope that decides who may read it.
type LogEntry struct {
	ledger.Entry
	Org, Project string
}

// alteredColumn names a searchable column that disagrees with the body. An edit there would hide a receipt from searches.
func alteredColumn(row db.Receipt) string {
	r, err := ledger.Decode(row.Body)
	for _, column := range []struct {
		name   string
		agrees bool
	}{
		{"body", err == nil}, {"number", row.Number == r.Number}, {"time", row.Time.Equal(r.Time)},
		{"kind", row.Kind == string(r.Kind)}, {"actor", row.Actor == r.Name}, {"org", row.Org == r.Org},
		{"project", row.Project == r.Project}, {"node", row.Node == r.Node}, {"proposal_id", row.ProposalID == string(r.Proposal)},
		{"run_id", row.RunID == string(r.Run)}, {"pool", row.Pool == r.Pool},
		{"digest", row.Digest == string(r.Digest)}, {"commit", row.Commit == r.Commit},
	} {
		if !column.agrees {
			return column.name
		}
	}
	return ""
}
