package fleet

import (
	"context"
	"maps"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// logAsk is all that the server with a node's link knows of a reading. The reader's server repeats its asks, so a
// reading goes on when the node links to another.
type logAsk struct {
	*deployv1.AppLogAsk
	// answer takes the batch to the reader, and does not wait.
	answer func(*deployv1.AppLogBatch)
	at     time.Time
	sent   bool
}

var errTooOldForLogs = fault.New(fault.Incompatible, "its agent is too old to serve logs").WithHint("Upgrade node-agent there.")

func (l *link) askForLogs(ask *deployv1.AppLogAsk, answer func(*deployv1.AppLogBatch)) {
	if l.protocol < wire.ProtocolOfAppLogs {
		refusal := wire.AppLogFailure(errTooOldForLogs)
		refusal.Reading, refusal.Batch = ask.GetReading(), ask.GetBatch()
		answer(refusal)
		return
	}
	l.queue(func() {
		if l.logAsks == nil {
			l.logAsks = map[string]*logAsk{}
		}
		maps.DeleteFunc(l.logAsks, func(_ string, old *logAsk) bool { return time.Since(old.at) > wire.AppLogLapse })
		l.logAsks[ask.GetReading()] = &logAsk{AppLogAsk: ask, answer: answer, at: time.Now()}
	})
}

// takeLogAsks is for whoever has the lock.
func (l *link) takeLogAsks() (messages []*deployv1.LinkResponse) {
	for reading, ask := range l.logAsks {
		if !ask.sent {
			messages, ask.sent = append(messages, &deployv1.LinkResponse{AppLogs: ask.AppLogAsk}), true
		}
		if ask.GetStop() || ask.GetIdle() {
			delete(l.logAsks, reading)
		}
	}
	return messages
}

// settleLogAsk returns the ask that a batch answers, or nil. Each has one answer, so no node can flood a server.
func (l *link) settleLogAsk(batch *deployv1.AppLogBatch) *logAsk {
	l.mu.Lock()
	defer l.mu.Unlock()
	ask := l.logAsks[batch.GetReading()]
	if ask == nil || !ask.sent || ask.GetBatch() != batch.GetBatch() {
		return nil
	}
	delete(l.logAsks, batch.GetReading())
	return ask
}

func (s *nodeService) SendAppLogs(ctx context.Context, req *deployv1.SendAppLogsRequest) (*deployv1.SendAppLogsResponse, error) {
	if proto.Size(req.GetBatch()) > wire.MaxAppLogBatch {
		return nil, fault.New(fault.InvalidArgument, "a batch of logs may have %d KiB", wire.MaxAppLogBatch>>10)
	}
	if l := s.links.get(caller(ctx)); l != nil {
		if ask := l.settleLogAsk(req.GetBatch()); ask != nil {
			ask.answer(req.GetBatch())
		}
	}
	return new(deployv1.SendAppLogsResponse), nil
}
