// Package publish keeps a project's forge up to date: a status on each commit that is proposed, and a comment with the
// plan on each pull request that touches the app. Both may be public.
//
// It only reads what the rest of the server has recorded, so no deploy ever waits for a forge.
package publish

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/countersign-deploy/countersign/fleet"
	"github.com/countersign-deploy/countersign/internal/app/githubapp"
	"github.com/countersign-deploy/countersign/internal/app/source"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/backend/forge"
	"github.com/countersign-deploy/countersign/internal/backend/limit"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/panics"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/base/wake"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/operator/internal/lanes"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

const maxBackoff = 5 * time.Minute

// Config is what a Service needs.
type Config struct {
	Store *store.Store
	Fleet *fleet.Fleet
	// Plan resolves an intent as it would for a requester, and stores nothing.
	Plan func(context.Context, db.Project, *deployv1.ReconcileIntent) (*deployv1.Plan, error)
	// Requests limits how often each user may ask for a comment.
	Requests *limit.Limiter
	// URL is the console's.
	URL string
	Log *slog.Logger
}

// Service handles RequestComment, and has the leader's duty of posting.
type Service struct {
	cfg  Config
	apps *githubapp.Tokens
	// planning has a semaphore for each git host.
	planning sync.Map
}

// New returns a Service.
func New(cfg Config) *Service { return &Service{cfg: cfg, apps: githubapp.NewForForge()} }

// deployKinds are the receipts that come with a change in what a plan is compared with.
var deployKinds = id.Strings([]ledger.Kind{ledger.RolloutSucceeded, ledger.RolloutNoop, ledger.RolloutFailed})

// duty is one topic of one project.
type duty struct {
	project int64
	topic   db.ForgeTopic
}

// Publish gives each duty that is due a goroutine of its own, until ctx ends.
func (s *Service) Publish(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	var busy sync.Map
	turns := map[db.ForgeTopic]*lanes.Lanes{db.ForgeTopicStatuses: {}, db.ForgeTopicComments: {}}
	report := func(err error) { s.cfg.Log.Warn("cannot post to forges", "error", err) }
	if err := s.cfg.Store.Autocommit().ResumeForgeRounds(ctx); err != nil && ctx.Err() == nil {
		report(err) // they come due by themselves, only later
	}
	wake.Every(ctx, time.Second, func(ctx context.Context) error {
		due, err := s.cfg.Store.Read().DueForgeDuties(ctx, deployKinds)
		for _, row := range due {
			d, lane := duty{row.ProjectID, row.Topic}, lanes.Key{Host: source.Host(row.Repository)}
			if _, taken := busy.LoadOrStore(d, true); taken {
				continue
			}
			if row.Failures > 0 {
				lane.Failure = fault.GitUnreachable
			}
			running.Go(func() {
				defer busy.Delete(d)
				turns[d.topic].Run(ctx, lane, func(func()) {
					// A row is missing if the forge was taken off the project meanwhile.
					if err := s.tend(ctx, d); err != nil && !store.IsMissing(err) && ctx.Err() == nil {
						report(err)
					}
				})
			})
		}
		return err
	}, report)
}

// round is one bounded turn at a duty.
type round struct {
	*Service
	*connection
	duty db.ForgeDuty
	// receipts is how many the log had when the round began.
	receipts int64
}

// progress is how far a round came.
type progress struct {
	// after is the last receipt that it has dealt with.
	after int64
	// next is the time until a round is due without a new receipt, or nil. None begins before rest has passed.
	next *time.Duration
	rest time.Duration
	// trouble is a failure that concerns one commit or pull request alone.
	trouble string
}

var topics = map[db.ForgeTopic]struct {
	work func(*round, context.Context) (progress, error)
	// behind leads in to a failure.
	behind string
}{
	db.ForgeTopicStatuses: {(*round).postStatuses, "commit statuses are behind: "},
	db.ForgeTopicComments: {(*round).postComments, "pull-request comments are behind: "},
}

// tend makes one round, and notes how it went. The error is the server's own.
func (s *Service) tend(ctx context.Context, d duty) error {
	q, topic := s.cfg.Store.Autocommit(), topics[d.topic]
	began, err := q.BeginForgeRound(ctx, d.project, d.topic)
	if err != nil {
		return err
	}
	r := &round{Service: s, connection: s.connect(began.Project), duty: began.ForgeDuty, receipts: began.Receipts}
	defer r.close()
	made, err := panics.CatchValue(func() (progress, error) { return topic.work(r, ctx) })
	if ctx.Err() != nil || fault.Is(err, fault.NotLeader) || fault.Is(err, fault.NoQuorum) {
		// The forge is not at fault, and whoever leads next is not to wait.
		return lastWord(ctx, func(ctx context.Context) error { return q.ForgeDutySoon(ctx, d.project, d.topic) })
	}
	if err != nil {
		r.forgetRefusedToken(err)
		return q.FailForgeRound(ctx, db.FailForgeRoundParams{
			ProjectID: d.project, Topic: d.topic, Settings: r.duty.Settings,
			Error: topic.behind + r.word(err), WaitSeconds: backoff(r.duty.Failures, err).Seconds(),
		})
	}
	end := db.EndForgeRoundParams{
		ProjectID: d.project, Topic: d.topic, Settings: r.duty.Settings,
		Was: r.duty.After, After: made.after, RestSeconds: made.rest.Seconds(),
	}
	if made.next != nil {
		end.NextSeconds = new(made.next.Seconds())
	}
	if made.trouble != "" {
		end.Error = topic.behind + made.trouble
	}
	return q.EndForgeRound(ctx, end)
}

// word says what has failed, for whoever may see the project. The server's own failures go to its log.
func (r *round) word(err error) string {
	if refusal, ok := errors.AsType[*forge.Error](err); ok {
		return refusal.Error()
	}
	f := fault.From(err)
	if f.Cause == fault.Internal {
		r.cfg.Log.Warn("cannot post to a forge", "org", r.project.Org, "project", r.project.Name, "error", err)
		return "the server failed; its log has the cause"
	}
	return text.Storable(strings.TrimSuffix(f.Message+". "+f.Hint, ". "), 1000)
}

// backoff returns how long to wait after a failure that had so many before it.
func backoff(earlier int32, err error) time.Duration {
	wait := min(time.Second<<min(earlier, 10), maxBackoff)
	if refusal, ok := errors.AsType[*forge.Error](err); ok {
		return max(wait, refusal.Wait)
	}
	return wait
}

// asLeader makes a write that only the leader may. It also comes before each post, since a forge checks no fence.
func (r *round) asLeader(ctx context.Context, write func(*store.Tx) error) error {
	return r.cfg.Fleet.AsLeader(ctx, func(tx *store.Tx, _ int64) error { return write(tx) })
}

// lastWordTimeout bounds a write that must be made even by a server that has ceased to lead.
const lastWordTimeout = 2 * time.Second

func lastWord(ctx context.Context, write func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastWordTimeout)
	defer cancel()
	return write(ctx)
}
