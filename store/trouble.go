package store

import (
	"errors"
	"fmt"
	"io"
	"net"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/countersign-deploy/countersign/internal/backend/dbfault"
	"github.com/countersign-deploy/countersign/internal/base/fault"
)

const (
	diskFull           = "53100"
	outOfMemory        = "53200"
	tooManyConnections = "53300"
	readOnly           = "25006"
)

func codeOf(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Code
	}
	return ""
}

// isOutage reports whether an error means that the database, or the connection to it, is away.
func isOutage(err error) bool {
	// PgBouncer's own errors have only the first.
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok &&
		(refusal.Severity == "FATAL" || refusal.SeverityUnlocalized == "FATAL") {
		return true
	}
	_, notConnected := errors.AsType[*pgconn.ConnectError](err)
	_, cutOff := errors.AsType[*net.OpError](err)
	return notConnected || cutOff || pgconn.Timeout(err) ||
		pgconn.SafeToRetry(err) || errors.Is(err, io.ErrUnexpectedEOF)
}

// troubleOf returns the state of the database that an error is due to, or nil.
func troubleOf(err error) error {
	switch code := codeOf(err); {
	case code == diskFull:
		return dbfault.DiskFull
	case code == readOnly:
		return dbfault.ReadOnly
	case code == tooManyConnections:
		return dbfault.TooManyConnections{Needed: connectionsNeeded}
	case errors.Is(err, errPoolerFull):
		return errPoolerFull
	case code == outOfMemory:
		return dbfault.OutOfMemory
	case isOutage(err):
		return dbfault.Away
	}
	return nil
}

// Trouble returns the state of the database that an error is due to, as a fault that anyone may see.
// If it is due to none, that is nil.
func Trouble(err error) *fault.Error {
	if trouble := troubleOf(err); trouble != nil {
		return fault.From(trouble)
	}
	return nil
}

// withTrouble gives a failed write its reason, and keeps PostgreSQL's own words for the log.
func withTrouble(err error) error {
	if code := codeOf(err); code == diskFull || code == readOnly {
		return fmt.Errorf("%w: %w", troubleOf(err), err)
	}
	return err
}

// cannotConnect is for whoever starts a server.
func cannotConnect(err error) error {
	if fault.From(err).Cause != fault.Internal {
		return err
	}
	if codeOf(err) == tooManyConnections || codeOf(err) == readOnly {
		return troubleOf(err)
	}
	return dbfault.NoConnection{Cause: err}
}
