package testkit

import (
	"context"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// TakeAllSessions takes every session that a pooler has left, until release is called.
func TakeAllSessions(t testing.TB, pooled string) (release func()) {
	t.Helper()
	var taken []*pgconn.PgConn
	for {
		conn, err := pgconn.Connect(t.Context(), pooled)
		Must(t, err)
		taken = append(taken, conn)
		patient, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		err = conn.Ping(patient)
		cancel()
		if pgconn.Timeout(err) {
			break
		}
		Must(t, err)
	}
	return func() {
		for _, conn := range taken {
			_ = conn.Close(t.Context())
		}
	}
}

// Lock runs a statement in a transaction of its own, which keeps its locks until unlock is called.
func Lock(t testing.TB, url, sql string) (unlock func()) {
	t.Helper()
	conn := connect(t, url)
	_, err := conn.Exec(t.Context(), "BEGIN; "+sql)
	Must(t, err)
	return func() { Must(t, conn.Close(t.Context())) }
}
