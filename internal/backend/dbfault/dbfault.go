// Package dbfault has the errors by which the store says what is wrong with the database, and their words for people.
//
// Each holds only facts, and unwraps to a fault with a reason, a message and a hint. So a caller can tell them apart
// with errors.Is and errors.As, and one that only passes them on loses no hint.
package dbfault

import (
	"fmt"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/fault"
)

// Condition is a state of the database that needs no further facts.
type Condition int

// The conditions.
const (
	Away Condition = iota + 1
	DiskFull
	ReadOnly
	OutOfMemory
	// SharedSessions is a pooler that lends a connection for only a transaction or a statement at a time.
	SharedSessions
	NotInstalled
	AlreadyInstalled
	LogTampered
)

func (c Condition) Error() string { return c.Unwrap().Error() }

func (c Condition) Unwrap() error {
	switch c {
	case Away:
		return fault.New(fault.DatabaseUnreachable,
			"the server cannot reach PostgreSQL, so it can neither read nor change anything").
			WithHint("Start PostgreSQL, or mend database-url. Running apps are left alone. The server's log has the cause.")
	case DiskFull:
		return fault.New(fault.DatabaseFull, "PostgreSQL's disk is full, so nothing can be changed").
			WithHint("Make room for PostgreSQL. Running apps are left alone, and the server goes on by itself.")
	case ReadOnly:
		return fault.New(fault.DatabaseReadOnly, "PostgreSQL is read-only, so nothing can be changed").
			WithHint("Check that database-url names the primary, and that default_transaction_read_only is off. " +
				"Some providers turn that on when the disk fills.")
	case OutOfMemory:
		return fault.New(fault.DatabaseUnreachable, "PostgreSQL is out of memory").
			WithHint("PostgreSQL's own log says what took it.")
	case SharedSessions:
		return fault.New(fault.InvalidArgument, "database-url names a pooler, such as PgBouncer, "+
			"in transaction or statement mode, and the server needs whole sessions for its locks").
			WithHint("Connect to PostgreSQL directly, or set pool_mode = session for this database.")
	case NotInstalled:
		return fault.New(fault.NotFound, "this database holds no installation").
			WithHint("Make one with deployd init, or restore a backup into it.")
	case AlreadyInstalled:
		return fault.New(fault.AlreadyExists, "this database already holds an installation").
			WithHint("Start it with deployd serve. For a new admin token, run: deployd token USER")
	case LogTampered:
		return fault.New(fault.LogTampered,
			"the receipt log does not match its last signed checkpoint, so nothing can be changed").
			WithHint("Find what was altered with: deployctl audit verify")
	}
	return fmt.Errorf("the database is in unknown condition %d", int(c))
}

// TooManyConnections is PostgreSQL's refusal of one more. A server takes up to Needed.
type TooManyConnections struct{ Needed int }

func (e TooManyConnections) Error() string { return e.Unwrap().Error() }

func (e TooManyConnections) Unwrap() error {
	return fault.New(fault.DatabaseUnreachable, "PostgreSQL has too many connections, and gives the server no more").
		WithHint("Raise max_connections, or the limit of the role or the database. "+
			"Each server takes up to %d, unless database-url sets pool_max_conns.", e.Needed)
}

// PoolerFull is a pooler that has no session to give. A server takes up to Needed.
type PoolerFull struct {
	Needed int
	// AtStart is set if it gave a starting server its first connection, and no second.
	AtStart bool
}

func (e PoolerFull) Error() string { return e.Unwrap().Error() }

func (e PoolerFull) Unwrap() error {
	message := "PostgreSQL is up, but the pooler in front of it, such as PgBouncer, has no connection to give"
	if e.AtStart {
		message = "database-url names a pooler, such as PgBouncer, that has no second connection to give"
	}
	return fault.New(fault.DatabaseUnreachable, "%s", message).
		WithHint("Each server needs %d. Raise the pooler's pool_size.", e.Needed)
}

// NoConnection is for whoever starts a server, and so it keeps the cause's own words.
type NoConnection struct{ Cause error }

func (e NoConnection) Error() string { return e.Unwrap().Error() }

func (e NoConnection) Unwrap() error {
	oneLine := strings.Join(strings.Fields(e.Cause.Error()), " ")
	return fault.New(fault.DatabaseUnreachable, "cannot reach PostgreSQL: %s", oneLine).
		WithHint("Check that it runs, and the setting database-url.")
}

// NewerSchema is a database that a later deployd has migrated.
type NewerSchema struct{ Have, Known int64 }

func (e NewerSchema) Error() string { return e.Unwrap().Error() }

func (e NewerSchema) Unwrap() error {
	return fault.New(fault.Incompatible,
		"the database has schema version %d, and this deployd knows only %d", e.Have, e.Known).
		WithHint("Run the newer deployd. To go back, restore a backup from before the upgrade.")
}

// BadMasterKey is a master key that cannot be read, or is not this database's. Cause names the key's file.
type BadMasterKey struct{ Cause error }

func (e BadMasterKey) Error() string { return e.Unwrap().Error() }

func (e BadMasterKey) Unwrap() error {
	return fault.New(fault.InvalidArgument, "%v", e.Cause).
		WithHint("Every server needs the latest master key of this database, and a backup the one of its time. " +
			"Put that in this file, or name it with --master-key.")
}
