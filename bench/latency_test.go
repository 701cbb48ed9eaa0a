//go:build system

package bench

import (
	"bytes"
	"flag"
	"io"
	"net"
	"testing"
	"time"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

var roundTrip = flag.Duration("round-trip", 80*time.Millisecond, "the round trip of the far node's link")

// BenchmarkLatency times the reference change on a node whose link is slow, and on one whose link is not.
// Both links go through the same kind of proxy, since not every kernel has netem.
func BenchmarkLatency(b *testing.B) {
	measure := func(name string, roundTrip time.Duration, report func(b *testing.B, median time.Duration)) {
		b.Run(name, func(b *testing.B) {
			r := install(b, 0)
			r.AddNode("NODE_AGENT_SERVER=" + delayingProxy(b, r.Server.NodeAddress, roundTrip/2))
			median := timeReferenceChange(b, r).median()
			b.ReportMetric(ms(median), "median-ms")
			report(b, median)
		})
	}
	var near time.Duration
	measure("near", 0, func(_ *testing.B, median time.Duration) { near = median })
	measure("far", *roundTrip, func(b *testing.B, far time.Duration) {
		testkit.Equal(b, "the link is slow", far > *roundTrip, true)
		if near > 0 {
			b.ReportMetric(ratio(far-near, *roundTrip), "round-trips-longer")
		}
	})
}

// delayingProxy returns an address that leads to another, and takes this long in each direction.
func delayingProxy(b *testing.B, to string, oneWay time.Duration) string {
	b.Helper()
	listener, err := new(net.ListenConfig).Listen(b.Context(), "tcp", rig.NewHost()+":0")
	testkit.Must(b, err)
	b.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			node, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := new(net.Dialer).DialContext(b.Context(), "tcp", to)
			if err != nil {
				_ = node.Close()
				continue
			}
			go copyLate(server, node, oneWay)
			go copyLate(node, server, oneWay)
		}
	}()
	return listener.Addr().String()
}

// copyLate delays each piece by itself, so that many are on their way at once, as on a long wire.
func copyLate(to io.WriteCloser, from io.Reader, delay time.Duration) {
	type piece struct {
		data []byte
		due  time.Time
	}
	wire := make(chan piece, 1024)
	go func() {
		defer close(wire)
		for buffer := make([]byte, 64<<10); ; {
			n, err := from.Read(buffer)
			if wire <- (piece{bytes.Clone(buffer[:n]), time.Now().Add(delay)}); err != nil {
				return
			}
		}
	}()
	defer to.Close()
	for p := range wire {
		time.Sleep(time.Until(p.due))
		_, _ = to.Write(p.data) // the other direction notices the end
	}
}
