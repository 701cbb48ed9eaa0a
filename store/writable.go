package store

import (
	"context"
	"crypto/rand"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/time/rate"

	"github.com/countersign-deploy/countersign/internal/backend/dbfault"
)

const (
	// writeNothing is refused by a read-only database, and otherwise leaves no trace.
	writeNothing = "UPDATE leadership SET term = term WHERE false"
	// takeRoom needs a mebibyte in a new file: a full database still takes small writes, in the pages that it has.
	takeRoom = "BEGIN; CREATE UNLOGGED TABLE %s AS SELECT repeat('x', 1000) FROM generate_series(1, 1000); ROLLBACK"

	trialTimeout = 10 * time.Second
	// trialInterval bounds what probes and doctors can make the database do.
	trialInterval = time.Second
	// reconnectInterval is how often connections are made anew while the database is read-only.
	reconnectInterval = 2 * time.Second
)

// writability is what this process knows of whether the database takes writes.
type writability struct {
	// full is set by any query that finds no room, and cleared by a trial that does.
	full         atomic.Bool
	reconnecting rate.Sometimes

	mu      sync.Mutex
	triedAt time.Time
	outcome error
}

// CheckWritable returns why the database takes no changes, if it is away, read-only or known to be full.
func (s *Store) CheckWritable(ctx context.Context) error {
	if _, err := s.pool.Exec(ctx, writeNothing); err != nil {
		return withTrouble(err)
	}
	if s.writable.full.Load() {
		_ = s.TryWriting(ctx) // which clears it, if there is room again
	}
	if s.writable.full.Load() {
		return dbfault.DiskFull
	}
	return nil
}

// TryWriting makes a new connection, and takes some room on it and gives that back.
// So it finds trouble that no call has met yet.
func (s *Store) TryWriting(ctx context.Context) error {
	w := &s.writable
	w.mu.Lock()
	defer w.mu.Unlock()
	if time.Since(w.triedAt) < trialInterval {
		return w.outcome
	}
	// Others are given the outcome, so it must not depend on this caller's patience.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), trialTimeout)
	defer cancel()
	w.outcome = withTrouble(s.trial(ctx))
	w.triedAt = time.Now()
	if w.outcome == nil && w.full.Swap(false) {
		s.log.InfoContext(ctx, "PostgreSQL has room again")
	}
	return w.outcome
}

func (s *Store) trial(ctx context.Context) error {
	conn, err := pgx.ConnectConfig(ctx, s.pool.Config().ConnConfig)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	if err := s.awaitSession(ctx, conn); err != nil {
		return err
	}
	_, err = conn.Exec(ctx, fmt.Sprintf(takeRoom, "room_"+rand.Text()))
	return err
}

// refusals sees the end of every query, as a pgx tracer.
type refusals struct{ store *Store }

func (refusals) TraceQueryStart(ctx context.Context, _ *pgx.Conn, _ pgx.TraceQueryStartData) context.Context {
	return ctx
}

func (r refusals) TraceQueryEnd(_ context.Context, _ *pgx.Conn, end pgx.TraceQueryEndData) {
	r.note(end.Err)
}

func (refusals) TraceCopyFromStart(ctx context.Context, _ *pgx.Conn, _ pgx.TraceCopyFromStartData) context.Context {
	return ctx
}

func (r refusals) TraceCopyFromEnd(_ context.Context, _ *pgx.Conn, end pgx.TraceCopyFromEndData) {
	r.note(end.Err)
}

func (r refusals) note(err error) {
	switch s := r.store; codeOf(err) {
	case diskFull:
		if !s.writable.full.Swap(true) {
			s.log.Error("PostgreSQL's disk is full", "error", err)
		}
	case readOnly:
		// A connection stays with its standby, and keeps the settings that it began with. A new one may do better.
		if s.guarded.Load() {
			s.writable.reconnecting.Do(func() {
				s.pool.Reset()
				s.pulse.Reset()
			})
		}
	}
}
