// Package store keeps an installation's state in PostgreSQL, and appends to its
// receipt log. The SQL is in the folder queries.
//
// Programs outside this module need Init, Open and Close. The other methods
// serve the sibling packages, and use internal types.
package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"

	"github.com/countersign-deploy/countersign/internal/backend/batch"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/backend/dbfault"
	"github.com/countersign-deploy/countersign/internal/backend/limit"
	"github.com/countersign-deploy/countersign/internal/backend/masterkey"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/memo"
	"github.com/countersign-deploy/countersign/internal/base/panics"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/migrations"
)

// A plan is kept, and one rollout makes a small table large long before its statistics say so: a scan
// that was cheapest would then be repeated for every batch. And compiling takes longer than any query here runs.
const planning = "SET enable_seqscan = off; SET jit = off"

const (
	defaultPoolSize = 16
	// connectionsBesidePool are those of Pulse, Join, listen and TryWriting.
	connectionsBesidePool = 4
	connectionsNeeded     = defaultPoolSize + connectionsBesidePool
)

// Config says where the state is.
type Config struct {
	DatabaseURL string
	// MasterKeyFile has the key that the installation's private keys are encrypted to.
	MasterKeyFile string
	// Logger defaults to slog.Default().
	Logger *slog.Logger
}

// Store is an open installation.
type Store struct {
	pool     *pgxpool.Pool
	pulse    *pgxpool.Pool
	log      *slog.Logger
	master   masterkey.Key
	keys     keys
	changed  signals
	relayed  relayed
	seen     lastSeen
	writable writability
	// probing is locked by anyAnswers.
	probing sync.Mutex
	// revisions and checkpoints are those that were last checked.
	// One revision can have a whole fleet's targets, so few are kept.
	revisions   memo.Cache[digest.Digest, *Revision]
	checkpoints memo.Cache[string, ledger.Checkpoint]
	showings    *batch.Queue[*showing]
	// guarded is set once the master key is known to be the database's.
	guarded atomic.Bool
	observe func(ledger.Receipt)
	// deadlocks chooses those that are logged.
	deadlocks limit.Sampler

	stopListening context.CancelFunc
	listener      sync.WaitGroup
}

// Open connects to an installation that Init has made, and brings its schema up to date.
func Open(ctx context.Context, cfg Config) (*Store, error) {
	s, err := connect(ctx, cfg)
	if err != nil {
		return nil, err
	}
	if err := s.loadKeys(ctx, cfg.MasterKeyFile); err != nil {
		s.pool.Close()
		return nil, err
	}
	single := s.pool.Config()
	single.MinConns, single.MaxConns = 0, 1
	if s.pulse, err = pgxpool.NewWithConfig(ctx, single); err != nil {
		s.pool.Close()
		return nil, err
	}
	s.guard(true)
	if err := s.addMissingProjectKeys(ctx); err != nil {
		s.pulse.Close()
		s.pool.Close()
		return nil, fmt.Errorf("make the projects' keys: %w", err)
	}
	ctx, s.stopListening = context.WithCancel(context.WithoutCancel(ctx))
	s.listener.Go(func() { s.listen(ctx) })
	return s, nil
}

// Close ends the store's connections.
func (s *Store) Close() {
	s.stopListening()
	s.listener.Wait()
	s.pulse.Close()
	s.pool.Close()
}

// Read returns the queries that only read, outside any transaction.
func (s *Store) Read() db.Reader { return db.New(s.pool) }

// Autocommit returns all queries, outside any transaction. It is for a write of one statement that needs no receipt.
func (s *Store) Autocommit() *db.Queries { return db.New(s.pool) }

// Pulse is Autocommit on a connection of its own, so that a busy pool is not taken for a lost database.
func (s *Store) Pulse() *db.Queries { return db.New(s.pulse) }

// Observe has each receipt that this process commits passed to a function. Call it before the store is used.
func (s *Store) Observe(committed func(ledger.Receipt)) { s.observe = committed }

// IsMissing reports whether a query found no row.
func IsMissing(err error) bool { return errors.Is(err, pgx.ErrNoRows) }

func connect(ctx context.Context, cfg Config) (*Store, error) {
	poolConfig, err := pgxpool.ParseConfig(cfg.DatabaseURL)
	if err != nil {
		return nil, fault.New(fault.InvalidArgument, "the database URL is not valid: %v", err)
	}
	if !strings.Contains(cfg.DatabaseURL, "pool_max_conns") {
		poolConfig.MaxConns = defaultPoolSize
	}
	if poolConfig.ConnConfig.ConnectTimeout == 0 {
		poolConfig.ConnConfig.ConnectTimeout = 10 * time.Second
	}
	poolConfig.ConnConfig.DialFunc = dialer(poolConfig.ConnConfig.ConnectTimeout).DialContext
	if err := refuseSharedSessions(ctx, poolConfig.ConnConfig); err != nil {
		return nil, cannotConnect(err)
	}
	s := &Store{
		log: cfg.Logger, changed: signals{sender: rand.Text()},
		revisions: memo.New[digest.Digest, *Revision](8), checkpoints: memo.New[string, ledger.Checkpoint](256),
	}
	s.showings = batch.New(50, s.weighAll)
	s.deadlocks.Burst, s.deadlocks.Interval = 5, time.Minute
	if s.log == nil {
		s.log = slog.Default()
	}
	s.writable.reconnecting.Interval = reconnectInterval
	poolConfig.ConnConfig.Tracer = refusals{s}
	poolConfig.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		return panics.Catch(func() error { return s.setUp(ctx, conn) }) // the pool calls it in a goroutine of its own
	}
	if s.pool, err = pgxpool.NewWithConfig(ctx, poolConfig); err != nil {
		return nil, err
	}
	if err = s.pool.Ping(ctx); err != nil {
		err = cannotConnect(err)
	} else if err = s.migrate(ctx); err != nil && !fault.Is(err, fault.Incompatible) {
		err = fmt.Errorf("migrate the database: %w", withTrouble(err))
	}
	if err != nil {
		s.pool.Close()
		return nil, err
	}
	return s, nil
}

// setUp comes before the first use of each of the pool's connections.
func (s *Store) setUp(ctx context.Context, conn *pgx.Conn) error {
	// A store that is still being opened has no older connection to ask.
	if s.guarded.Load() {
		if err := s.awaitSession(ctx, conn); err != nil {
			return err
		}
	}
	if _, err := conn.Exec(ctx, planning); err != nil {
		return err
	}
	if !s.guarded.Load() {
		return nil // the schema or the keys may be missing
	}
	if err := s.lockOutRotation(ctx, conn); err != nil {
		return err
	}
	return s.checkConnection(ctx, conn)
}

func (s *Store) migrate(ctx context.Context) error {
	locker, err := lock.NewPostgresSessionLocker(lock.WithLockTimeout(1, 300))
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectPostgres, stdlib.OpenDBFromPool(s.pool), migrations.FS,
		goose.WithSessionLocker(locker))
	if err != nil {
		return err
	}
	defer provider.Close()
	if _, err := provider.Up(ctx); err != nil {
		return err
	}
	have, known, err := provider.GetVersions(ctx)
	if err == nil && have > known {
		err = dbfault.NewerSchema{Have: have, Known: known}
	}
	return err
}
