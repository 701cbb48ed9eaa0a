package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/backend/masterkey"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/panics"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
)

// The timeout keeps a paused replica from locking the term or the receipt counter for long. And writes
// go by keys, so planning each anew for its values would only take longer than running it.
const begin = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '4s'; SET LOCAL plan_cache_mode = force_generic_plan"

const deadlockDetected = "40P01"

// Tx is a transaction. Take locks in this order: idempotency key, term, org,
// project, proposal, allocation, rollout, runs. The receipt counter comes last by itself.
// Read only through its own queries: the pool may have no other connection to give.
type Tx struct {
	*db.Queries
	open     pgx.Tx
	master   masterkey.Key
	receipts []ledger.Receipt
	notice   notice
	loosened []string
	// recordsLoss lets it append to a log that lacks what this process has seen.
	recordsLoss bool
	slow        *slowWork
}

// Record appends a receipt, if and when the transaction commits.
func (tx *Tx) Record(r ledger.Receipt) {
	tx.receipts = append(tx.receipts, r)
	tx.notice.add(r)
}

// Receipts returns those that have been recorded so far.
func (tx *Tx) Receipts() []ledger.Receipt { return tx.receipts }

// LoosenedBy runs note, and returns what that added to Loosened.
func (tx *Tx) LoosenedBy(note func()) []string {
	before := len(tx.loosened)
	note()
	return slices.Sorted(slices.Values(tx.loosened[before:]))
}

// Loosen notes a change after which the gate may let through what it did not, in words that tell it from any other.
func (tx *Tx) Loosen(format string, args ...any) {
	tx.loosened = append(tx.loosened, fmt.Sprintf(format, args...))
}

// Loosened returns what Loosen has noted.
func (tx *Tx) Loosened() []string { return tx.loosened }

// Nudge wakes every replica's loops on commit, for a change that has no receipt.
func (tx *Tx) Nudge() { tx.notice.Gate, tx.notice.Fleet = true, true }

// largeBatch is how many rows make it worth planning again.
const largeBatch = 100

// PlanFor tells how many rows the next statements are about. A plan kept from when a table was
// empty compares each of the table's rows with each of those, until the table is next analysed.
func (tx *Tx) PlanFor(ctx context.Context, rows int) error {
	if rows < largeBatch {
		return nil
	}
	_, err := tx.open.Exec(ctx, "DISCARD PLANS")
	return err
}

// Write runs change in a transaction. It runs change again after a deadlock, after slow work for Compute, and after
// putting a hold in place over lost history.
// A panic in change rolls it back, and is returned as an error.
func (s *Store) Write(ctx context.Context, change func(*Tx) error) error {
	for attempt := 1; ; attempt++ {
		err := s.writeAround(ctx, change)
		pgErr, fromDatabase := errors.AsType[*pgconn.PgError](err)
		switch {
		case attempt == 3:
			return err
		case errors.Is(err, errHistoryLost):
			if err := s.checkLog(ctx, s.pool); err != nil {
				return err
			}
		case fromDatabase && pgErr.Code == deadlockDetected:
			s.logDeadlock(ctx, pgErr)
		default:
			return withTrouble(err)
		}
	}
}

// logDeadlock tells of what a retry would hide:
// two transactions that take locks in different orders, and a second lost by each.
func (s *Store) logDeadlock(ctx context.Context, deadlock *pgconn.PgError) {
	if sample := s.deadlocks.Take("", time.Now()); sample.Keep {
		s.log.WarnContext(ctx, "a transaction met a deadlock, and is tried again",
			"detail", deadlock.Detail, "where", deadlock.Where, "left_out", sample.LeftOut)
	}
}

func (s *Store) writeOnce(ctx context.Context, on database, change func(*Tx) error) error {
	tx := Tx{master: s.master}
	var head sighting
	err := pgx.BeginTxFunc(ctx, on, pgx.TxOptions{BeginQuery: begin}, func(open pgx.Tx) (err error) {
		tx.Queries, tx.open = db.New(open), open
		if err := panics.Catch(func() error { return change(&tx) }); err != nil {
			return err
		}
		if len(tx.receipts) > 0 {
			head, err = s.append(ctx, &tx)
		} else if !tx.notice.isEmpty() {
			err = tx.Notify(ctx, tx.notice.encode(s.changed.sender))
		}
		return err
	})
	if err == nil && (len(tx.receipts) > 0 || !tx.notice.isEmpty()) {
		s.seen.note(head)
		s.changed.raise(tx.notice)
	}
	for i := 0; i < len(tx.receipts) && err == nil && s.observe != nil; i++ {
		s.observe(tx.receipts[i])
	}
	return err
}

// WriteInTerm is Write for a leader. If a later term has been taken, it refuses
// with the reason not_leader; until it commits, no later term can be taken.
func (s *Store) WriteInTerm(ctx context.Context, term int64, change func(*Tx) error) error {
	return s.Write(ctx, func(tx *Tx) error {
		current, err := tx.LockTerm(ctx)
		if err != nil {
			return err
		}
		if current != term {
			return fault.New(fault.NotLeader, "term %d is over: the database is in term %d", term, current)
		}
		return change(tx)
	})
}

// Snapshot runs read against one consistent view of the database.
func (s *Store) Snapshot(ctx context.Context, read func(db.Reader) error) error {
	options := pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}
	return pgx.BeginTxFunc(ctx, s.pool, options, func(tx pgx.Tx) error { return read(db.New(tx)) })
}
