package logs

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/panics"
	"github.com/countersign-deploy/countersign/internal/model/applog"
)

// log is how far one source has been read.
type log struct {
	service string
	replica int
	since   time.Time
	// missed is how many listings in a row have lacked the source.
	missed int
	stop   context.CancelFunc

	mu     sync.Mutex
	buffer *applog.Buffer
	cursor string
	busy   bool
	// readAll is the state in which the source was last read to its end.
	readAll *string
	failure error
	retryAt time.Time
}

// newLog returns one of so many logs, whose lines are wanted from a time on.
func (r *reading) newLog(source Source, logs int, since time.Time) *log {
	return &log{
		service: source.Service, replica: source.Replica, since: since, stop: func() {},
		buffer: applog.NewBuffer(r.mask, logs, since),
	}
}

// claim reports whether the source is to be read now. One that has stopped is read once more, since Docker may end a
// follow before its last lines.
func (l *log) claim(source Source) (cursor string, due bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	isOver := !source.Live && l.readAll != nil && *l.readAll == source.State
	if l.busy || isOver || time.Now().Before(l.retryAt) {
		return "", false
	}
	l.busy = true
	return l.cursor, true
}

func (l *log) read(ctx context.Context, source Source, span Span) {
	cursor, err := panics.CatchValue(func() (string, error) { return source.Read(ctx, span, l.add) })
	l.mu.Lock()
	defer l.mu.Unlock()
	l.busy, l.cursor = false, cmp.Or(cursor, l.cursor)
	if err != nil {
		l.failure, l.retryAt = err, time.Now().Add(retryDelay)
		return
	}
	l.readAll = &source.State
}

func (l *log) add(e applog.Entry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.buffer.Add(e)
}
