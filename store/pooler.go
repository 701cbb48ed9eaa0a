package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/countersign-deploy/countersign/internal/backend/dbfault"
)

// answerTimeout is ample for a connection that has its session.
const answerTimeout = 2 * time.Second

var errPoolerFull = dbfault.PoolerFull{Needed: connectionsNeeded}

// refuseSharedSessions refuses a pooler that lends a connection for only a transaction or a statement at a time. There
// our locks and settings would pass to other clients, and outlive us.
// So this takes no lock, and sets and prepares nothing.
//
// Seeing the same backend twice proves nothing, since an idle pooler hands out the same one. The proof of a session is
// that a notification reaches a client which is saying nothing: only then has the pooler kept a backend for it.
func refuseSharedSessions(ctx context.Context, config *pgx.ConnConfig) error {
	plain := config.Config.Copy()
	plain.OnNotification = nil
	listener, err := pgconn.ConnectConfig(ctx, plain)
	if err != nil {
		return err
	}
	defer listener.Close(ctx)
	patient, cancel := context.WithTimeout(ctx, config.ConnectTimeout)
	defer cancel()
	// A pooler makes up the process ID that it greets a client with.
	if backend, err := backendAfter(patient, listener, ""); err != nil || backend == strconv.Itoa(int(listener.PID())) {
		return err
	}

	channel := pgx.Identifier{"countersign " + rand.Text()}.Sanitize()
	listening, err := backendAfter(patient, listener, "LISTEN "+channel)
	if err != nil {
		return err
	}
	sending, err := notifyFromAnother(patient, plain, channel)
	if pgconn.Timeout(err) && ctx.Err() == nil {
		return dbfault.PoolerFull{Needed: connectionsNeeded, AtStart: true}
	}
	if err != nil {
		return err
	}
	if sending == listening {
		return dbfault.SharedSessions
	}
	waiting, cancel := context.WithTimeout(ctx, config.ConnectTimeout)
	defer cancel()
	if err = listener.WaitForNotification(waiting); pgconn.Timeout(err) && ctx.Err() == nil {
		return dbfault.SharedSessions
	}
	return err
}

// awaitSession waits until a new connection has a backend. A pooler greets a client at once, and keeps back its first
// statement until one is free. It does the same while PostgreSQL is away,
// so it is blamed only if an older connection still answers.
func (s *Store) awaitSession(ctx context.Context, conn *pgx.Conn) error {
	patient, cancel := context.WithTimeout(ctx, conn.Config().ConnectTimeout)
	defer cancel()
	err := conn.Ping(patient)
	if !pgconn.Timeout(err) && !isQueueTimeout(err) {
		return err
	}
	if !s.anyAnswers(context.WithoutCancel(ctx)) { // the caller's own time may be up by now
		return err
	}
	return fmt.Errorf("%w: %w", errPoolerFull, err)
}

// isQueueTimeout reports whether PgBouncer has ended a client's wait. All its errors have the same code.
func isQueueTimeout(err error) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && refusal.Message == "query_wait_timeout"
}

// anyAnswers reports whether an idle connection answers. It makes no new one, which would wait at the pooler too.
func (s *Store) anyAnswers(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	// Connections that began to wait together give up together, and would each find the idle ones taken by the first.
	s.probing.Lock()
	defer s.probing.Unlock()
	idle := s.pool.AcquireAllIdle(ctx)
	if s.pulse != nil {
		idle = append(idle, s.pulse.AcquireAllIdle(ctx)...)
	}
	if len(idle) == 0 {
		return false
	}
	for _, spare := range idle[1:] {
		spare.Release()
	}
	defer idle[0].Release()
	return idle[0].Ping(ctx) == nil
}

// notifyFromAnother returns the backend that sent the notification.
// If that is the listener's, it leaves it as it was before.
func notifyFromAnother(ctx context.Context, config *pgconn.Config, channel string) (backend string, err error) {
	sender, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return "", err
	}
	defer sender.Close(ctx)
	return backendAfter(ctx, sender, "UNLISTEN "+channel+"; NOTIFY "+channel)
}

// backendAfter runs statements, and returns the process ID of the backend that ran them.
func backendAfter(ctx context.Context, conn *pgconn.PgConn, statements string) (string, error) {
	results, err := conn.Exec(ctx, statements+"; SELECT pg_backend_pid()").ReadAll()
	if err != nil {
		return "", err
	}
	return string(results[len(results)-1].Rows[0][0]), nil
}
