package store

import (
	"errors"
	"io"
	"net"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/sys/unix"
)

// IsOutage reports whether an error means that the database, or the connection to it, is away.
func IsOutage(err error) bool {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.SeverityUnlocalized == "FATAL" {
		return true
	}
	_, notConnected := errors.AsType[*pgconn.ConnectError](err)
	_, cutOff := errors.AsType[*net.OpError](err)
	return notConnected || cutOff || pgconn.Timeout(err) || pgconn.SafeToRetry(err) || errors.Is(err, io.ErrUnexpectedEOF)
}

// silenceLimit is how long the database's host may leave packets unanswered. The kernel's own limit is a quarter of an hour.
const silenceLimit = 10 * time.Second

func dialer(timeout time.Duration) *net.Dialer {
	return &net.Dialer{
		Timeout: timeout, KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: silenceLimit / 2, Interval: time.Second},
		Control: func(_, _ string, conn syscall.RawConn) error {
			return conn.Control(func(fd uintptr) {
				_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, int(silenceLimit.Milliseconds())) // a Unix socket has no such option
			})
		},
	}
}
