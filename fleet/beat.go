package fleet

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/countersign-deploy/countersign/internal/db"
	"github.com/countersign-deploy/countersign/internal/version"
	"github.com/countersign-deploy/countersign/internal/wake"
)

const (
	beatInterval = 2 * time.Second
	// pingBeats is how often the nodes' last pings are written, and troubleBeats how long trouble must last to be acted on.
	pingBeats    = 5
	troubleBeats = 2
)

var (
	errNoDatabase = errors.New("this server cannot reach PostgreSQL")
	errCutOff     = errors.New("this server cannot reach etcd, and another can")
)

// beat tells the other servers of this one. A server that is cut off still accepts connections, so no
// balancer moves its nodes, and one with etcd but no database would lead for ever. So it steps aside by itself.
func (f *Fleet) beat(ctx context.Context) {
	for beats, troubled := 0, 0; ; beats++ {
		trouble := f.announce(ctx)
		if trouble == nil && beats%pingBeats == 0 {
			f.notePings(ctx)
		}
		if troubled++; trouble == nil {
			troubled = 0
		}
		if troubled >= troubleBeats && ctx.Err() == nil {
			f.stepAside(trouble)
		}
		if !wake.Wait(ctx, nil, beatInterval) {
			last, cancel := context.WithTimeout(context.WithoutCancel(ctx), 200*time.Millisecond)
			_ = f.store.Pulse().NoteServerGone(last, f.cfg.Name) // or it is missed a little later
			cancel()
			return
		}
	}
}

func (f *Fleet) announce(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, beatInterval)
	defer cancel()
	q, leased := f.store.Pulse(), f.leased.Load()
	if q.NoteServer(ctx, db.NoteServerParams{
		Name: f.cfg.Name, Version: version.Version, OwnNode: f.cfg.OwnNode, Quorum: leased, Links: int32(f.links.count()),
	}) != nil {
		return errNoDatabase
	} else if leased {
		return nil
	}
	servers, _ := q.ListServers(ctx)
	if slices.ContainsFunc(servers, func(s db.ListServersRow) bool { return s.Up && s.Server.Quorum }) {
		return errCutOff
	}
	return nil
}

// notePings is for people to look at. What it fails to write, the next round writes.
func (f *Fleet) notePings(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, beatInterval)
	defer cancel()
	if nodes, ages := f.links.pings(); nodes != nil {
		_ = f.store.Pulse().NotePings(ctx, nodes, ages)
	}
	if count, err := f.store.Pulse().CountNodes(ctx); err == nil {
		f.nodeCount.Store(count)
	}
}

func (f *Fleet) stepAside(why error) {
	if ours := f.leading.Load(); ours != nil {
		ours.resign(why)
	}
	linked := f.links.all()
	if len(linked) > 0 {
		f.log.Warn("closing the nodes' links, so that they find another server", "error", why)
	}
	for _, l := range linked {
		l.close()
	}
}
