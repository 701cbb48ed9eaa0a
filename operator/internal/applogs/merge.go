package applogs

import (
	"context"
	"slices"
	"time"

	"golang.org/x/time/rate"
	"google.golang.org/protobuf/proto"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/wake"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const (
	// feedRoom is how many batches of one node may wait.
	feedRoom = 4
	// New lines are gathered for mergeWindow, and then sorted.
	mergeWindow = 500 * time.Millisecond
	// keepAlive keeps a proxy from closing a quiet stream.
	keepAlive = 15 * time.Second
	// A message ends with the line that takes it past messageSize.
	messageSize    = 128 << 10
	bytesPerSecond = 2 << 20
)

// feed is what one node sends. Its earlier lines are in order.
type feed struct {
	node    string
	batches <-chan *deployv1.AppLogBatch
	// lines have come, and are not sent yet.
	lines    []*deployv1.AppLogLine
	caughtUp bool
	failure  *deployv1.AppLogNotice
}

// hasEarlier reports whether more of its earlier lines are to come.
func (f *feed) hasEarlier() bool { return !f.caughtUp && f.failure == nil }

// merger makes one stream of several feeds.
type merger struct {
	feeds   []*feed
	notices []*deployv1.AppLogNotice
	pace    *rate.Limiter
	send    func(*deployv1.ReadAppLogsResponse) error
}

func newMerger(feeds []*feed, send func(*deployv1.ReadAppLogsResponse) error) *merger {
	return &merger{feeds: feeds, send: send, pace: rate.NewLimiter(bytesPerSecond, bytesPerSecond)}
}

func (m *merger) run(ctx context.Context, follow bool) error {
	first := new(deployv1.ReadAppLogsResponse)
	for _, f := range m.feeds {
		first.Nodes = append(first.Nodes, f.node)
	}
	if err := m.send(first); err != nil {
		return err
	}
	if err := m.sendEarlier(ctx); err != nil {
		return err
	}
	if err := m.send(&deployv1.ReadAppLogsResponse{CaughtUp: true}); err != nil || !follow {
		return err
	}
	return m.follow(ctx)
}

func (m *merger) sendEarlier(ctx context.Context) error {
	for more := true; more; more = slices.ContainsFunc(m.feeds, (*feed).hasEarlier) {
		for _, f := range m.feeds {
			for f.hasEarlier() && len(f.lines)+len(m.notices) == 0 {
				select {
				case batch := <-f.batches:
					m.accept(f, batch)
				case <-ctx.Done():
					return context.Cause(ctx)
				}
			}
		}
		if err := m.flush(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (m *merger) follow(ctx context.Context) error {
	for lastSent := time.Now(); wake.Wait(ctx, nil, mergeWindow); {
		for _, f := range m.feeds {
			for waiting := len(f.batches); waiting > 0; waiting-- {
				m.accept(f, <-f.batches)
				lastSent = time.Now()
			}
		}
		if err := m.flush(ctx); err != nil {
			return err
		}
		if time.Since(lastSent) < keepAlive {
			continue
		}
		if err := m.send(new(deployv1.ReadAppLogsResponse)); err != nil {
			return err
		}
		lastSent = time.Now()
	}
	return context.Cause(ctx)
}

// accept labels what a node has sent, so that it can speak only for itself.
func (m *merger) accept(f *feed, batch *deployv1.AppLogBatch) {
	for _, line := range batch.GetLines() {
		if line.Node = f.node; !line.GetTime().IsValid() {
			line.Time = nil
		}
	}
	for _, notice := range batch.GetNotices() {
		notice.Node = f.node
	}
	f.lines, m.notices = append(f.lines, batch.GetLines()...), append(m.notices, batch.GetNotices()...)
	f.caughtUp, f.failure = f.caughtUp || batch.GetCaughtUp(), wire.FailureIn(batch)
}

// takeDue returns lines in the order of their times, until one of a node that has more to send might come first.
func (m *merger) takeDue() (due []*deployv1.AppLogLine) {
	for {
		var next *feed
		for _, f := range m.feeds {
			switch {
			case len(f.lines) == 0 && f.hasEarlier():
				return due
			case len(f.lines) == 0:
			case next == nil || f.lines[0].GetTime().AsTime().Before(next.lines[0].GetTime().AsTime()):
				next = f
			}
		}
		if next == nil {
			return due
		}
		due, next.lines = append(due, next.lines[0]), next.lines[1:]
	}
}

// flush sends what is due, and fails once every node has.
func (m *merger) flush(ctx context.Context) error {
	failure := m.failure()
	if failure != nil && len(m.feeds) == 1 {
		m.notices = slices.DeleteFunc(m.notices, func(n *deployv1.AppLogNotice) bool { return n == m.feeds[0].failure }) // the error says it
	}
	for lines := m.takeDue(); len(lines)+len(m.notices) > 0; {
		res, size := new(deployv1.ReadAppLogsResponse), 0
		for ; len(m.notices) > 0 && size < messageSize; m.notices = m.notices[1:] {
			res.Notices, size = append(res.Notices, m.notices[0]), size+proto.Size(m.notices[0])
		}
		for ; len(lines) > 0 && size < messageSize; lines = lines[1:] {
			res.Lines, size = append(res.Lines, lines[0]), size+proto.Size(lines[0])
		}
		if !wake.Wait(ctx, nil, m.pace.ReserveN(time.Now(), size).Delay()) {
			return context.Cause(ctx)
		}
		if err := m.send(res); err != nil {
			return err
		}
	}
	return failure
}

// failure is nil while any node is being read. It takes the nodes' reason if they agree on one that a node may give.
func (m *merger) failure() error {
	first := m.feeds[0].failure
	reason := fault.Reason(first.GetReason())
	for _, f := range m.feeds {
		if f.failure == nil {
			return nil
		}
		if f.failure.GetReason() != first.GetReason() {
			reason = fault.LogsUnreadable
		}
	}
	if !slices.Contains(nodeReasons, reason) {
		reason = fault.LogsUnreadable
	}
	if len(m.feeds) > 1 {
		return fault.New(reason, "none of the %d nodes gives its logs", len(m.feeds))
	}
	return fault.New(reason, "cannot read the logs on %s: %s", m.feeds[0].node, first.GetMessage()).WithHint("%s", first.GetHint())
}

var nodeReasons = []fault.Reason{fault.NotFound, fault.Untrusted, fault.Incompatible, fault.RateLimited, fault.NodeUnreachable}
