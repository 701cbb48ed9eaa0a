package store

import (
	"bytes"
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
)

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
	hashes, checkpoints := make(map[int64][]byte, len(rows)), map[int64]string{}
	for _, row := range hashRows {
		hashes[row.Index] = row.Hash
	}
	for _, row := range checkpointRows {
		checkpoints[row.Size] = row.Note
	}
	entries := make([]LogEntry, len(rows))
	for i, row := range rows {
		entries[i] = LogEntry{Org: row.Org, Project: row.Project, Entry: ledger.Entry{
			Number: row.Number, Body: row.Body, StoredHash: hashes[indexes[i]], Checkpoint: checkpoints[row.Number],
		}}
		if !beginsWithItsColumns(&rows[i]) {
			entries[i].AlteredColumn = alteredColumn(row)
		}
	}
	return entries, errors.Join(hashErr, checkpointErr)
}

// LogEntry is a stored receipt, and the scope that decides who may read it.
type LogEntry struct {
	ledger.Entry
	Org, Project string
}

// alteredColumn names a searchable column that disagrees with the body.
// An edit there would hide a receipt from searches.
func alteredColumn(row db.Receipt) string {
	r, err := ledger.Decode(row.Body)
	for _, column := range []struct {
		name   string
		agrees bool
	}{
		{"body", err == nil}, {"number", row.Number == r.Number}, {"time", row.Time.Equal(r.Time)},
		{"kind", row.Kind == string(r.Kind)}, {"actor", row.Actor == r.Name}, {"org", row.Org == r.Org},
		{"project", row.Project == r.Project}, {"node", row.Node == r.Node},
		{"proposal_id", row.ProposalID == r.FiledUnder()},
		{"run_id", row.RunID == string(r.Run)}, {"pool", row.Pool == r.Pool},
		{"digest", row.Digest == string(r.Digest)}, {"commit", row.Commit == r.Commit}, {"version", row.Version == r.Version},
	} {
		if !column.agrees {
			return column.name
		}
	}
	return ""
}

// beginsWithItsColumns clears most receipts without decoding them,
// which would take longer than all else that is done to verify one.
// A body has its searchable fields first and in this order, and then its fence or its summary.
func beginsWithItsColumns(row *db.Receipt) bool {
	want := strconv.AppendInt(append(make([]byte, 0, 512), `{"number":`...), row.Number, 10)
	want = append(row.Time.UTC().AppendFormat(append(want, `,"time":"`...), time.RFC3339Nano), '"')
	for _, field := range [...][2]string{
		{"kind", row.Kind}, {"actor", row.Actor}, {"org", row.Org}, {"project", row.Project}, {"proposal_id", row.ProposalID},
		{"digest", row.Digest}, {"commit", row.Commit}, {"version", row.Version},
		{"pool", row.Pool}, {"node", row.Node}, {"run_id", row.RunID},
	} {
		value := field[1]
		if strings.IndexByte(value, '"') >= 0 || strings.IndexByte(value, '\\') >= 0 {
			return false
		}
		if value != "" {
			want = append(append(append(append(append(want, `,"`...), field[0]...), `":"`...), value...), '"')
		}
	}
	rest, begins := bytes.CutPrefix(row.Body, want)
	return begins && (bytes.HasPrefix(rest, []byte(`,"fence":`)) || bytes.HasPrefix(rest, []byte(`,"summary":`)))
}
