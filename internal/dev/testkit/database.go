package testkit

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"database/sql"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	_ "github.com/jackc/pgx/v5/stdlib" // the driver that goose uses
	"github.com/pressly/goose/v3"

	"github.com/countersign-deploy/countersign/internal/base/disk"
	"github.com/countersign-deploy/countersign/internal/dev/postgres"
	"github.com/countersign-deploy/countersign/migrations"
)

// One server for each test binary, started by the first test that needs it.
var shared struct {
	once      sync.Once
	dir       string
	server    *postgres.Server
	err       error
	databases atomic.Int64

	migrateOnce sync.Once
	migrateErr  error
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
	return copyDatabase(t, "template1")
}

// MigratedDatabase is Database with the schema in place. Copying that is much quicker than migrating for each test.
func MigratedDatabase(t testing.TB) string {
	t.Helper()
	const template = "migrated"
	server := sharedServer(t)
	shared.migrateOnce.Do(func() {
		if shared.migrateErr = Exec(t, server.URL("postgres"), "CREATE DATABASE "+template); shared.migrateErr == nil {
			shared.migrateErr = migrate(t.Context(), server.URL(template))
		}
	})
	Must(t, shared.migrateErr)
	return copyDatabase(t, template)
}

func migrate(ctx context.Context, url string) error {
	conn, err := sql.Open("pgx", url)
	if err != nil {
		return err
	}
	defer conn.Close()
	provider, err := goose.NewProvider(goose.DialectPostgres, conn, migrations.FS)
	if err != nil {
		return err
	}
	_, err = provider.Up(ctx)
	return err
}

func copyDatabase(t testing.TB, template string) string {
	t.Helper()
	server, name := sharedServer(t), fmt.Sprintf("test%d", shared.databases.Add(1))
	// By default each page would also go through the buffers and the log.
	Must(t, Exec(t, server.URL("postgres"), "CREATE DATABASE "+name+" TEMPLATE "+template+" STRATEGY FILE_COPY"))
	return server.URL(name)
}

func sharedServer(t testing.TB) *postgres.Server {
	t.Helper()
	NeedPostgres(t)
	shared.once.Do(func() {
		if shared.dir, shared.err = os.MkdirTemp(MemoryDir(), "countersign-postgres"); shared.err == nil {
			shared.server, shared.err = startShared(t, shared.dir)
		}
	})
	Must(t, shared.err)
	return shared.server
}

func startShared(t testing.TB, dir string) (*postgres.Server, error) {
	// Clients send the password itself, since OpenTofu's refuses a verifier of one round. Tests with a server of their own use SCRAM.
	access := filepath.Join(dir, "hba.conf")
	if err := disk.WriteFile(access, []byte("host all all 127.0.0.1/32 password\n"), 0o644); err != nil {
		return nil, err
	}
	// No test kills PostgreSQL itself, so none can tell that it does not sync, or that its log would not restore it.
	// Autovacuum would go on visiting the database of every test that has ended.
	server, err := postgres.Start(context.Background(), dir, "hba_file="+access,
		"fsync=off", "full_page_writes=off", "autovacuum=off", "max_connections=400")
	if err != nil {
		return nil, err
	}
	return server, Exec(t, server.URL("postgres"), "ALTER ROLE CURRENT_USER PASSWORD '"+cheapVerifier(t, server)+"'")
}

// cheapVerifier is the server's password, hashed once in place of 4096 times for each connection.
// The password is long and random, so it needs no stretching.
func cheapVerifier(t testing.TB, server *postgres.Server) string {
	t.Helper()
	config, err := pgx.ParseConfig(server.URL("postgres"))
	Must(t, err)
	mac := func(key []byte, message string) []byte {
		h := hmac.New(sha256.New, key)
		h.Write([]byte(message))
		return h.Sum(nil)
	}
	salt, encode := rand.Text(), base64.StdEncoding.EncodeToString
	salted := mac([]byte(config.Password), salt+"\x00\x00\x00\x01") // RFC 5802's Hi, with one round
	stored := sha256.Sum256(mac(salted, "Client Key"))
	return fmt.Sprintf("SCRAM-SHA-256$1:%s$%s:%s", encode([]byte(salt)), encode(stored[:]),
		encode(mac(salted, "Server Key")))
}

func connect(t testing.TB, url string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	Must(t, err)
	return conn
}

// kept has a *pgxpool.Pool for each URL that was given to KeepConnections.
var kept sync.Map

// KeepConnections has Exec and Query use their connections to a database again, until the test ends. A new one costs
// more than most statements. It is not for a test that cuts connections off, or counts them.
func KeepConnections(t testing.TB, url string) {
	t.Helper()
	// A statement that stayed prepared would not survive a change of the schema.
	pool, err := pgxpool.New(t.Context(), url+"&default_query_exec_mode=exec")
	Must(t, err)
	kept.Store(url, pool)
	t.Cleanup(func() {
		kept.Delete(url)
		pool.Close()
	})
}

// borrow returns a kept connection, or else a new one.
func borrow(t testing.TB, url string) (conn *pgx.Conn, release func()) {
	t.Helper()
	entry, _ := kept.Load(url)
	if pool, ok := entry.(*pgxpool.Pool); ok {
		pooled, err := pool.Acquire(t.Context())
		Must(t, err)
		return pooled.Conn(), pooled.Release
	}
	conn = connect(t, url)
	return conn, func() { _ = conn.Close(t.Context()) }
}

// Exec runs statements as the database's owner.
func Exec(t testing.TB, url, sql string) error {
	t.Helper()
	conn, release := borrow(t, url)
	defer release()
	_, err := conn.Exec(t.Context(), sql)
	return err
}

// Query returns the one value that a query selects, as text.
func Query(t testing.TB, url, sql string) string {
	t.Helper()
	conn, release := borrow(t, url)
	defer release()
	var value string
	Must(t, conn.QueryRow(t.Context(), "SELECT coalesce(("+sql+")::text, '')").Scan(&value))
	return value
}

// InTransactionsAtOnce has some connections each in a transaction at one time, and then ends them all. That fills a pooler's pool.
func InTransactionsAtOnce(t testing.TB, url string, connections int) {
	t.Helper()
	if connections == 0 {
		return
	}
	conn := connect(t, url)
	defer conn.Close(t.Context())
	Must(t, pgx.BeginFunc(t.Context(), conn, func(pgx.Tx) error {
		InTransactionsAtOnce(t, url, connections-1)
		return nil
	}))
}
