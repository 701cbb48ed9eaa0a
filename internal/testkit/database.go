package testkit

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/countersign-deploy/countersign/internal/disk"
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
			shared.server, shared.err = startShared(shared.dir)
		}
	})
	Must(t, shared.err)
	name := fmt.Sprintf("test%d", shared.databases.Add(1))
	Must(t, Exec(t, shared.server.URL("postgres"), "CREATE DATABASE "+name))
	return shared.server.URL(name)
}

func startShared(dir string) (*postgres.Server, error) {
	// SCRAM is slow under the race detector. The tests that start a server of their own use it.
	access := filepath.Join(dir, "hba.conf")
	if err := disk.WriteFile(access, []byte("host all all 127.0.0.1/32 password\n"), 0o644); err != nil {
		return nil, err
	}
	// No test kills PostgreSQL itself, so none can tell that it does not sync.
	// Autovacuum would go on visiting the database of every test that has ended.
	return postgres.Start(context.Background(), dir, "hba_file="+access, "fsync=off", "autovacuum=off", "max_connections=400")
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
