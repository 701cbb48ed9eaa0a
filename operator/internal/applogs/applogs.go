// Package applogs lets those on call read the logs of running apps. It keeps none of them.
package applogs

import (
	"context"
	"sync"
	"time"

	"connectrpc.com/connect"

	"github.com/countersign-deploy/countersign/fleet"
	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/backend/limit"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/panics"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/base/wake"
	"github.com/countersign-deploy/countersign/internal/model/applog"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/operator/internal/call"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

const (
	readingsPerMinute = 60
	// maxReadings and maxReadingsOfUser are at once, on this server.
	maxReadings, maxReadingsOfUser = 32, 8
	// rightsPoll notices a token that expires. Any other loss of the right is a commit, which wakes the check.
	rightsPoll, rightsPause = 2 * time.Second, 250 * time.Millisecond
	// readerPatience is how long a reader may take nothing.
	readerPatience = 5 * time.Minute
)

var errSlowReader = fault.New(fault.Interrupted, "the reading was ended, since nothing of it was taken for %s", text.Duration(readerPatience))

// Config is what a Service needs.
type Config struct {
	Store *store.Store
	Fleet *fleet.Fleet
	// RefreshCaller looks the caller up again.
	RefreshCaller func(context.Context) (call.Caller, error)
}

// Service handles AppLogService.
type Service struct {
	Config
	begun *limit.Limiter

	mu sync.Mutex
	// open counts the readings of each user, and total those of all.
	open  map[string]int
	total int
}

// New returns a Service.
func New(cfg Config) *Service {
	return &Service{Config: cfg, begun: limit.New(readingsPerMinute, "readings of logs by this user"), open: map[string]int{}}
}

// ReadAppLogs commits a receipt, and then streams the merged logs of a project's nodes.
func (s *Service) ReadAppLogs(
	ctx context.Context, req *deployv1.ReadAppLogsRequest, stream *connect.ServerStream[deployv1.ReadAppLogsResponse],
) error {
	c := call.CallerOf(ctx)
	if err := id.ProjectName.Check(req.GetProject()); err != nil {
		return err
	}
	if err := c.Require(policy.OnCallRole, call.Scope(req.GetOrg(), req.GetProject())); err != nil {
		return err
	}
	// As for any viewer, a former name leads to the project.
	project, err := c.FindProject(ctx, s.Store.Read(), policy.Viewer, req.GetOrg(), req.GetProject())
	if err != nil {
		return err
	}
	asked := &deployv1.AppLogQuery{
		Org: project.Org, Project: project.OriginalName,
		Service: req.GetService(), Since: req.GetSince(), Tail: req.Tail, Follow: req.GetFollow(),
	}
	query, err := wire.ReadAppLogQuery(asked)
	if err != nil {
		return err
	}
	nodes, err := s.nodesOf(ctx, project, req.GetNodes())
	if err != nil {
		return err
	}
	leave, err := s.enter(c.LimitKey())
	if err != nil {
		return err
	}
	defer leave()
	if err := s.record(ctx, project, nodes, query); err != nil {
		return err
	}

	var working sync.WaitGroup
	defer working.Wait()
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	context.AfterFunc(ctx, leave) // a send to a reader that has stalled may never return
	working.Go(func() { end(panics.Catch(func() error { return s.awaitLossOfRight(ctx, call.ScopeOf(project)) })) })
	merged := newMerger(s.pull(ctx, &working, nodes, asked), func(res *deployv1.ReadAppLogsResponse) error {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		defer time.AfterFunc(readerPatience, func() { end(errSlowReader) }).Stop()
		return stream.Send(res)
	})
	return merged.run(ctx, query.Follow)
}

func (s *Service) enter(user string) (leave func(), err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	const hint = "End one that follows, and try again."
	switch {
	case s.open[user] >= maxReadingsOfUser:
		return nil, fault.New(fault.RateLimited, "you have %d readings of logs open, which is the limit", maxReadingsOfUser).WithHint(hint)
	case s.total >= maxReadings:
		return nil, fault.New(fault.RateLimited, "this server has %d readings of logs open, which is its limit", maxReadings).WithHint(hint)
	}
	if err := s.begun.Allow(user); err != nil {
		return nil, err
	}
	s.open[user]++
	s.total++
	return sync.OnceFunc(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.total--
		if s.open[user]--; s.open[user] == 0 {
			delete(s.open, user)
		}
	}), nil
}

// record files the receipt under the change that the nodes got last, so that the audit of that change shows it.
func (s *Service) record(ctx context.Context, project db.Project, nodes []node, query applog.Query) error {
	receipt := ledger.Receipt{
		Kind: ledger.LogsRead, Actor: call.CallerOf(ctx).Actor(), Nodes: namesOf(nodes), Logs: &query, Summary: query.Summary(namesOf(nodes)),
		Subject: ledger.Subject{Org: project.Org, Project: project.Name, Proposal: latestChange(nodes)},
	}
	if len(nodes) == 1 {
		receipt.Node = nodes[0].name
	}
	return s.Store.Write(ctx, func(tx *store.Tx) error {
		tx.Record(receipt)
		return nil
	})
}

// awaitLossOfRight also ends a reading whose right cannot be looked up.
func (s *Service) awaitLossOfRight(ctx context.Context, scope policy.Scope) error {
	for {
		changed := s.Store.Changed()
		c, err := s.RefreshCaller(ctx)
		if err != nil {
			return err
		}
		if err := c.Require(policy.OnCallRole, scope); err != nil {
			return err
		}
		if !wake.Wait(ctx, nil, rightsPause) || !wake.Wait(ctx, changed, rightsPoll) {
			return ctx.Err()
		}
	}
}

// pull starts to read each node.
func (s *Service) pull(ctx context.Context, working *sync.WaitGroup, nodes []node, query *deployv1.AppLogQuery) (feeds []*feed) {
	view := s.Fleet.ViewOf(ctx, idsOf(nodes))
	for _, n := range nodes {
		batches := make(chan *deployv1.AppLogBatch, feedRoom)
		feeds = append(feeds, &feed{node: n.name, batches: batches})
		// With no quorum nobody can tell who is linked, and logs are needed all the more.
		if view.Quorum && !view.Connected(string(n.id)) {
			batches <- wire.AppLogFailure(fault.New(fault.NodeUnreachable, "its agent has no link"))
			continue
		}
		working.Go(func() {
			if err := panics.Catch(func() error { return s.Fleet.PullAppLogs(ctx, n.id, query, batches) }); err != nil {
				select {
				case batches <- wire.AppLogFailure(err):
				case <-ctx.Done():
				}
			}
		})
	}
	return feeds
}
