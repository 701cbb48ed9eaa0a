package agent

import (
	"context"
	"sync"
	"time"

	"golang.org/x/time/rate"
	"google.golang.org/protobuf/proto"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/panics"
	"github.com/countersign-deploy/countersign/internal/host/logs"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const (
	maxReadings = 8
	// A batch ends with the line that takes it past logBatchSize.
	logBatchSize      = 64 << 10
	logBytesPerSecond = 512 << 10
)

// readings are the app logs that are being read, by the servers' words for them.
type readings struct {
	mu   sync.Mutex
	byID map[string]*reading
}

type reading struct {
	asks chan *deployv1.AppLogAsk
	stop context.CancelFunc
}

// handleLogAsk waits for nothing, since calls come on the same link.
func (a *agent) handleLogAsk(ask *deployv1.AppLogAsk) {
	a.readings.mu.Lock()
	defer a.readings.mu.Unlock()
	r := a.readings.byID[ask.GetReading()]
	switch {
	case r == nil && (ask.GetStop() || ask.GetIdle()):
	case r == nil && ask.GetBatch() > 0:
		a.refuseLogAsk(ask, fault.New(fault.NodeUnreachable, "its agent has restarted, or has been without a link for too long"))
	case r == nil && len(a.readings.byID) >= maxReadings:
		a.refuseLogAsk(ask, fault.New(fault.RateLimited, "it serves %d readings of logs already, which is its limit", maxReadings))
	case r == nil:
		a.beginReading(ask)
	case ask.GetStop():
		r.stop()
	default:
		select {
		case r.asks <- ask:
		default: // the server asks again
		}
	}
}

func (a *agent) refuseLogAsk(ask *deployv1.AppLogAsk, why error) {
	batch := wire.AppLogFailure(why)
	batch.Reading, batch.Batch = ask.GetReading(), ask.GetBatch()
	a.alive.Go(func() { a.sendLogs(a.stopping, batch) })
}

// sendLogs tries once. If the batch is lost, the server asks for it again.
func (a *agent) sendLogs(ctx context.Context, batch *deployv1.AppLogBatch) {
	ctx, cancel := context.WithTimeout(ctx, wire.AppLogLapse/2)
	defer cancel()
	_, _ = a.server.SendAppLogs(ctx, &deployv1.SendAppLogsRequest{Batch: batch})
}

// beginReading is for whoever has the lock of the readings.
func (a *agent) beginReading(first *deployv1.AppLogAsk) {
	ctx, stop := context.WithCancel(a.stopping)
	r := &reading{asks: make(chan *deployv1.AppLogAsk, 4), stop: stop}
	r.asks <- first
	if a.readings.byID == nil {
		a.readings.byID = map[string]*reading{}
	}
	a.readings.byID[first.GetReading()] = r

	batches := make(chan *deployv1.AppLogBatch)
	send := func(batch *deployv1.AppLogBatch) {
		select {
		case batches <- batch:
		case <-ctx.Done():
		}
	}
	a.alive.Go(func() {
		if err := panics.Catch(func() error { return a.readLogs(ctx, first.GetQuery(), send) }); err != nil {
			send(wire.AppLogFailure(err))
		}
	})
	a.alive.Go(func() {
		a.answerLogAsks(ctx, r.asks, batches)
		stop()
		a.readings.mu.Lock()
		defer a.readings.mu.Unlock()
		delete(a.readings.byID, first.GetReading())
	})
}

// answerLogAsks keeps the last batch until the next is asked for. It returns once no server asks any more.
func (a *agent) answerLogAsks(ctx context.Context, asks <-chan *deployv1.AppLogAsk, batches <-chan *deployv1.AppLogBatch) {
	last := &deployv1.AppLogBatch{Batch: -1}
	for {
		var ask *deployv1.AppLogAsk
		select {
		case ask = <-asks:
		case <-time.After(wire.AppLogLapse):
			return
		case <-ctx.Done():
			return
		}
		if ask.GetIdle() {
			continue
		}
		if ask.GetBatch() == last.GetBatch()+1 {
			select {
			case last = <-batches:
			case <-time.After(wire.AppLogHeartbeat):
				last = new(deployv1.AppLogBatch)
			case <-ctx.Done():
				return
			}
			last.Reading, last.Batch = ask.GetReading(), ask.GetBatch()
		}
		if ask.GetBatch() == last.GetBatch() {
			a.sendLogs(ctx, last)
		}
	}
}

func (a *agent) readLogs(ctx context.Context, asked *deployv1.AppLogQuery, send func(*deployv1.AppLogBatch)) error {
	query, err := wire.ReadAppLogQuery(asked)
	if err != nil {
		return err
	}
	// These become paths.
	if err := id.OrgName.Check(asked.GetOrg()); err != nil {
		return err
	}
	if err := id.ProjectName.Check(asked.GetProject()); err != nil {
		return err
	}
	app := a.newLoggedApp(ctx, projectKey(asked.GetOrg()+"/"+asked.GetProject()))
	defer app.containers.Close()
	a.log.InfoContext(ctx, "asked for logs", "project", app.project, "service", query.Service, "follow", query.Follow)
	defer a.log.InfoContext(ctx, "done with logs", "project", app.project)

	pace, isFirst := rate.NewLimiter(logBytesPerSecond, logBytesPerSecond), true
	return logs.Read(ctx, app, query, func(part logs.Part) {
		batches := inBatches(part)
		batches[len(batches)-1].CaughtUp, isFirst = isFirst, false
		for _, batch := range batches {
			if pace.WaitN(ctx, proto.Size(batch)) == nil {
				send(batch)
			}
		}
	})
}

// inBatches returns at least one.
func inBatches(part logs.Part) []*deployv1.AppLogBatch {
	batches, size := []*deployv1.AppLogBatch{{}}, 0
	withRoomFor := func(m proto.Message) *deployv1.AppLogBatch {
		if size >= logBatchSize {
			batches, size = append(batches, new(deployv1.AppLogBatch)), 0
		}
		size += proto.Size(m)
		return batches[len(batches)-1]
	}
	for _, n := range part.Notices {
		notice := wire.AppLogNotice(n)
		batch := withRoomFor(notice)
		batch.Notices = append(batch.Notices, notice)
	}
	for _, l := range part.Lines {
		line := wire.AppLogLine(l)
		batch := withRoomFor(line)
		batch.Lines = append(batch.Lines, line)
	}
	return batches
}
