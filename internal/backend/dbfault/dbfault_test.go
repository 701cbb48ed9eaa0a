package dbfault

import (
	"errors"
	"fmt"
	"testing"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func TestEachErrorKeepsItsReasonAndItsHintWhenItIsWrapped(t *testing.T) {
	for _, c := range []struct {
		err           error
		reason        fault.Reason
		message, hint string
	}{
		{Away, fault.DatabaseUnreachable, "cannot reach", "Start PostgreSQL"},
		{DiskFull, fault.DatabaseFull, "disk is full", "Make room"},
		{ReadOnly, fault.DatabaseReadOnly, "read-only", "is off. Some providers"},
		{OutOfMemory, fault.DatabaseUnreachable, "out of memory", "own log"},
		{SharedSessions, fault.InvalidArgument, "PgBouncer, in transaction", "pool_mode = session"},
		{NotInstalled, fault.NotFound, "no installation", "deployd init"},
		{AlreadyInstalled, fault.AlreadyExists, "already holds", "deployd serve"},
		{LogTampered, fault.LogTampered, "does not match", "audit verify"},
		{TooManyConnections{Needed: 20}, fault.DatabaseUnreachable, "too many", "database. Each server takes up to 20"},
		{PoolerFull{Needed: 20}, fault.DatabaseUnreachable, "no connection", "needs 20"},
		{PoolerFull{Needed: 20, AtStart: true}, fault.DatabaseUnreachable, "no second connection", "needs 20"},
		{NoConnection{errors.New("dial:\n\trefused")}, fault.DatabaseUnreachable, "dial: refused", "database-url"},
		{NewerSchema{Have: 9, Known: 8}, fault.Incompatible, "version 9, and this deployd knows only 8", "newer"},
		{BadMasterKey{errors.New("key: missing")}, fault.InvalidArgument, "key: missing", "time. Put that"},
	} {
		f := fault.From(fmt.Errorf("open: %w", c.err))
		testkit.Equal(t, "the reason", f.Cause, c.reason)
		testkit.Equal(t, "the error's text", c.err.Error(), f.Message)
		testkit.Contains(t, f.Message, c.message)
		testkit.Contains(t, f.Hint, c.hint)
	}
}
