package store

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/backend/dbfault"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/merkle"
)

// maxCheckpoint keeps what nodes show from filling the cache with rubbish.
const maxCheckpoint = 4 << 10

// append numbers the transaction's receipts, adds them to the tree, and signs
// the result. No receipt is ever committed without a checkpoint over it.
func (s *Store) append(ctx context.Context, tx *Tx) (sighting, error) {
	size, err := tx.LockReceiptCounter(ctx)
	if err != nil {
		return sighting{}, err
	}
	seen := s.seen.get()
	end, err := tx.ReadFrontier(ctx, db.ReadFrontierParams{
		Size: size, Peaks: merkle.PeakIndexes(size), EarlierSize: seen.Size,
		Projects: slices.Compact(convert(tx.receipts, func(r ledger.Receipt) string { return r.Project })),
	})
	if err != nil {
		return sighting{}, err
	}
	var renames ledger.Renames
	if err := json.Unmarshal(end.Renames, &renames); err != nil {
		return sighting{}, err
	}
	tree := new(merkle.Frontier)
	if size > 0 || tx.receipts[0].Kind != ledger.InstallationCreated {
		if tree, err = s.signedFrontier(size, end); err != nil {
			return sighting{}, err
		}
	}
	if seen.isLost(end.Earlier, end.Floor) && !tx.recordsLoss {
		return sighting{}, errHistoryLost
	}
	rows := db.AppendReceiptsParams{Time: end.Now.UTC(), Notice: tx.notice.encode(s.changed.sender)}
	for _, r := range tx.receipts {
		r.Number, r.Time = tree.Size()+1, rows.Time
		// Only now is it certain what the project is called: a node uses its original name, and a rename may have come first.
		project := renames.Of(r.Org, r.Project)
		r.Project, r.FormerNames = project.Name, project.FormerNames
		body, err := json.Marshal(r)
		if err != nil {
			return sighting{}, err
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
		rows.ProposalIds = append(rows.ProposalIds, r.FiledUnder())
		rows.RunIds = append(rows.RunIds, string(r.Run))
		rows.Pools = append(rows.Pools, r.Pool)
		rows.Digests = append(rows.Digests, string(r.Digest))
		rows.Commits = append(rows.Commits, r.Commit)
		rows.Versions = append(rows.Versions, r.Version)
	}
	head := ledger.Checkpoint{Size: tree.Size(), Root: tree.Root()}
	if rows.Checkpoint, err = head.Sign(s.keys.signer); err != nil {
		return sighting{}, err
	}
	rows.Size = head.Size
	_, _ = s.checkpoints.Get(rows.Checkpoint, func() (ledger.Checkpoint, error) { return head, nil })
	return sighting{head, rows.Checkpoint, end.Floor}, tx.AppendReceipts(ctx, rows)
}

// openCheckpoint refuses one that we did not sign.
func (s *Store) openCheckpoint(signed string) (ledger.Checkpoint, error) {
	if len(signed) > maxCheckpoint {
		return ledger.Checkpoint{}, errors.New("it is too long for a checkpoint")
	}
	return s.checkpoints.Get(signed, func() (ledger.Checkpoint, error) {
		return ledger.OpenCheckpoint(signed, s.keys.verifier)
	})
}

// signedFrontier checks the tree against the last checkpoint.
// Without that, the next append would put our signature on a rewritten history.
func (s *Store) signedFrontier(size int64, end db.ReadFrontierRow) (*merkle.Frontier, error) {
	tree, treeErr := merkle.NewFrontier(size, end.Peaks)
	last, lastErr := s.openCheckpoint(end.Checkpoint)
	if errors.Join(treeErr, lastErr) != nil || last != (ledger.Checkpoint{Size: size, Root: tree.Root()}) {
		return nil, dbfault.LogTampered
	}
	return tree, nil
}
