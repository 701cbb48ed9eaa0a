package testkit

import (
	"context"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/countersign-deploy/countersign/internal/postgres"
)

// One server for each test binary, started by the first test that needs it.
var shared struct {
	once      sync.Once
	dir       string
	server    *postgres.Server
	err       error
	databases atomic.Int64
}

// Main runs a package's tests, and then stops the PostgreSQL server that they used.
func Main(m *testing.M) {
	m.Run()
	if shared.server != nil {
		shared.server.Stop()
	}
	_ = os.RemoveAll(shared.dir)
}

// NeedPostgres calls Missing unless PostgreSQL is installed.
func NeedPostgres(t testing.TB) {
	t.Helper()
	if _, err := postgres.FindPrograms(); err != nil {
		Missing(t, "PostgreSQL")
	}
}

// Database makes an empty database, and returns its URL. The package's TestMain must call Main.
func Database(t testing.TB) string {
	t.Helper()
	NeedPostgres(t)
	shared.once.Do(func() {
		if shared.dir, shared.err = os.MkdirTemp("", "countersign-postgres"); shared.err == nil {
			// No test kills PostgreSQL itself, so none can tell that it does not sync.
			// Autovacuum would go on visiting the database of every test that has ended.
			shared.server, shared.err = postgres.Start(context.Background(), shared.dir, "fsync=off", "autovacuum=off", "max_connections=400")
		}
	})
	Must(t, shared.err)
	name := fmt.Sprintf("test%d", shared.databases.Add(1))
	Must(t, Exec(t, shared.server.URL("postgres"), "CREATE DATABASE "+name))
	return shared.server.URL(name)
}

func connect(t testing.TB, url string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	Must(t, err)
	return conn
}

// Exec runs statements as the database's owner.
func Exec(t testing.TB, url, sql string) error {
	t.Helper()
	conn := connect(t, url)
	defer conn.Close(t.Context())
	_, err := conn.Exec(t.Context(), sql)
	return err
}

// Query returns the one value that a query selects, as text.
func Query(t testing.TB, url, sql string) string {
	t.Helper()
	conn := connect(t, url)
	defer conn.Close(t.Context())
	var value string
	Must(t, conn.QueryRow(t.Context(), "SELECT coalesce(("+sql+")::text, '')").Scan(&value))
	return value
}
