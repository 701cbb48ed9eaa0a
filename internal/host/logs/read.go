package logs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/base/wake"
	"github.com/countersign-deploy/countersign/internal/model/applog"
	"github.com/countersign-deploy/countersign/internal/model/secret"
)

const (
	maxSources = 100
	// mostMissed is how far back a follow looks for what came while it was not attached. That is more than a buffer
	// takes, so the reader hears of a longer gap.
	mostMissed = 40_000
	// followPeriod is how often new lines are passed on, and new containers looked for.
	followPeriod = 400 * time.Millisecond
	// findTimeout and earlierTimeout keep a Docker that hangs from hiding the units.
	findTimeout    = 10 * time.Second
	earlierTimeout = 20 * time.Second
	retryDelay     = 5 * time.Second
)

var errTooSlow = errors.New("it took too long")

// Part is the next lines, in the order of their times.
type Part struct {
	Lines   []applog.Line
	Notices []applog.Notice
}

// Read sends the earlier lines as one part and, if the query follows, new ones until ctx ends. While send blocks,
// the logs are still read and the oldest new lines dropped, so nothing on the host waits for a reader.
func Read(ctx context.Context, app App, query applog.Query, send func(Part)) error {
	r := &reading{app: app, query: query, listedAt: time.Now(), mask: new(secret.Mask), logs: map[string]*log{}}
	defer r.readers.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if err := r.readEarlier(ctx); err != nil {
		return err
	}
	if query.Follow {
		r.attach(ctx)
	}
	send(r.takePart())
	for query.Follow && wake.Wait(ctx, nil, followPeriod) {
		if err := app.Permit(ctx, r.mask); err != nil {
			return err
		}
		r.attach(ctx)
		if err := r.collect(ctx); err != nil {
			return err
		}
		if part := r.takePart(); len(part.Lines)+len(part.Notices) > 0 {
			send(part)
		}
	}
	return nil
}

type reading struct {
	app     App
	query   applog.Query
	mask    *secret.Mask
	logs    map[string]*log
	readers sync.WaitGroup
	part    Part
	// listedAt is when all sources were last known.
	listedAt time.Time
	// told has the troubles that the reader has heard of, which would otherwise come at every try.
	told []applog.Notice
}

func (r *reading) readEarlier(ctx context.Context) error {
	if err := r.app.Permit(ctx, r.mask); err != nil {
		return err
	}
	sources, whole := r.find(ctx)
	if len(sources) == 0 && whole {
		return r.explainNone()
	}
	patient, cancel := context.WithTimeoutCause(ctx, earlierTimeout, errTooSlow)
	defer cancel()
	for _, source := range sources {
		l := r.newLog(source, len(sources), r.query.Since)
		r.logs[source.ID] = l
		r.readers.Go(func() { l.read(patient, source, Span{Last: r.query.ToRead()}) })
	}
	r.readers.Wait()
	anyRead := false
	for _, source := range sources {
		l := r.logs[source.ID]
		anyRead = anyRead || l.failure == nil
		lines, dropped, err := r.take(ctx, l)
		if err != nil {
			return err
		}
		lines, limited := r.query.Earlier(lines, dropped > 0)
		if r.part.Lines = append(r.part.Lines, lines...); limited {
			r.tell(l.service, "earlier lines are left out: the last "+text.Count(len(lines), "line")+" reached the limit")
		}
	}
	if anyRead || len(r.part.Lines) > 0 || r.query.Follow {
		return nil
	}
	// No lines would pass for an app that has printed nothing.
	var causes []string
	for _, notice := range r.told {
		causes = append(causes, strings.TrimPrefix(notice.Service+": "+notice.Message, ": "))
	}
	return fault.New(fault.LogsUnreadable, "%s", strings.Join(causes, "; "))
}

// explainNone lets a reading go on with no log if one may yet come.
func (r *reading) explainNone() error {
	services := r.app.Services()
	switch {
	case len(services) == 0:
		return fault.New(fault.NotFound, "the project has no container and no unit there")
	case !slices.ContainsFunc(services, r.query.Wants):
		return fault.New(fault.NotFound, "the project has no service or unit %s there", r.query.Service).
			WithHint("It has: %s", r.mask.Hide(text.List(services)))
	case !r.query.Follow:
		return fault.New(fault.NotFound, "no container of it has started there, or it was removed with its log").
			WithHint("A deploy that failed has the end of that log in its output: deployctl logs ID")
	}
	return nil
}

func (r *reading) find(ctx context.Context) (_ []Source, whole bool) {
	patient, cancel := context.WithTimeoutCause(ctx, findTimeout, errTooSlow)
	defer cancel()
	sources, err := r.app.Sources(patient)
	if err != nil {
		r.tell("", err.Error())
	}
	sources = slices.DeleteFunc(sources, func(s Source) bool { return !r.query.Wants(s.Service) })
	if len(sources) > maxSources {
		r.tell("", fmt.Sprintf("only the first %d containers and units are read: name a service", maxSources))
		sources = sources[:maxSources]
	}
	return sources, err == nil
}

// attach follows each source that may have more to say, and is not being followed.
func (r *reading) attach(ctx context.Context) {
	since, now := r.listedAt, time.Now() // a unit that is new to the project may have a long past
	if r.query.Since.After(since) {
		since = r.query.Since
	}
	sources, whole := r.find(ctx)
	if whole {
		r.listedAt = now
		for _, l := range r.logs {
			l.missed++
		}
	}
	for _, source := range sources {
		if r.logs[source.ID] == nil {
			r.logs[source.ID] = r.newLog(source, len(sources), since)
		}
		l := r.logs[source.ID]
		l.missed = 0
		if cursor, due := l.claim(source); due {
			following, stop := context.WithCancel(ctx)
			l.stop = stop
			r.readers.Go(func() {
				defer stop()
				l.read(following, source, Span{After: cursor, Last: mostMissed, Follow: true})
			})
		}
	}
}

// collect takes what has come since the last part.
func (r *reading) collect(ctx context.Context) error {
	for _, id := range text.Keys(r.logs) {
		l := r.logs[id]
		lines, dropped, err := r.take(ctx, l)
		if err != nil {
			return err
		}
		r.part.Lines = append(r.part.Lines, applog.Since(lines, l.since)...)
		if dropped > 0 {
			r.part.Notices = append(r.part.Notices, applog.Notice{Service: r.mask.Hide(l.service), Dropped: dropped,
				Message: "dropped " + text.Count(dropped, "line") + ", which came faster than they were read"})
		}
		// It is no longer the project's. A container that was removed has had one period for its last lines.
		if l.missed > 1 {
			l.stop()
			delete(r.logs, id)
		}
	}
	return nil
}

// take brings the mask up to date while no entry can be added. A secret is recorded before an app gets it, so the mask
// then knows every secret that the entries may contain.
func (r *reading) take(ctx context.Context, l *log) (lines []applog.Line, dropped int, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.failure != nil {
		r.tell(l.service, "cannot read its log: "+l.failure.Error())
		l.failure = nil
	}
	if l.buffer.IsEmpty() {
		return nil, 0, nil
	}
	if err := r.app.Permit(ctx, r.mask); err != nil {
		return nil, 0, err
	}
	lines, dropped = l.buffer.Take()
	service := r.mask.Hide(l.service)
	for i := range lines {
		lines[i].Service, lines[i].Replica = service, l.replica
	}
	return lines, dropped, nil
}

func (r *reading) tell(service, message string) {
	notice := applog.Notice{Service: r.mask.Hide(service), Message: r.mask.Hide(message)}
	if !slices.Contains(r.told, notice) {
		r.told, r.part.Notices = append(r.told, notice), append(r.part.Notices, notice)
	}
}

func (r *reading) takePart() (part Part) {
	part, r.part = r.part, Part{}
	slices.SortStableFunc(part.Lines, func(a, b applog.Line) int { return a.Time.Compare(b.Time) })
	return part
}
