package fleet

import (
	"crypto/tls"
	"net"
	"sync/atomic"
	"time"
)

// heardConn notes when it last received anything. That includes the answers to HTTP/2 pings, which no handler sees.
type heardConn struct {
	net.Conn
	opened time.Time
	// heard is the time from opened to the last read.
	heard atomic.Int64
}

func (c *heardConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if n > 0 {
		c.heard.Store(int64(time.Since(c.opened)))
	}
	return n, err
}

func (c *heardConn) silence() time.Duration {
	return time.Since(c.opened) - time.Duration(c.heard.Load())
}

type heardListener struct{ net.Listener }

func (l heardListener) Accept() (net.Conn, error) {
	c, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &heardConn{Conn: c, opened: time.Now()}, nil
}

func heardConnOf(c net.Conn) *heardConn {
	if secure, ok := c.(*tls.Conn); ok {
		c = secure.NetConn()
	}
	heard, _ := c.(*heardConn)
	return heard
}
