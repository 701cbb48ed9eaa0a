// Package bot is the Slack app. It knows the server only through the public gRPC API, and decides nothing:
// each click and command is sent on behalf of the person who made it.
package bot

import (
	"context"
	_ "embed"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/slack-go/slack"

	"github.com/countersign-deploy/countersign/internal/api/client"
	"github.com/countersign-deploy/countersign/internal/base/credential"
	"github.com/countersign-deploy/countersign/internal/base/disk"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/memo"
	"github.com/countersign-deploy/countersign/internal/model/train"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const (
	slackTimeout = 15 * time.Second
	// stopGrace lets a post be noted, and a click that was acknowledged be carried out.
	stopGrace = 5 * time.Second
)

// Manifest describes the app to Slack.
//
//go:embed manifest.yaml
var Manifest string

// Config is what a bot needs.
type Config struct {
	Server                                 client.Context
	SlackURL, SlackAppToken, SlackBotToken string
	Routes                                 Routes
	StateDir                               string
	// Ready is as in agent.Config.
	Ready  func(alive func())
	Logger *slog.Logger
}

type bot struct {
	api    *api
	slack  *slack.Client
	http   *http.Client
	routes Routes
	state  *state
	log    *slog.Logger
	// consoleURL is where the server says that people reach it.
	consoleURL atomic.Pointer[string]
	// self has the bot's own roles.
	self atomic.Pointer[deployv1.WhoAmIResponse]
	// vars are by their revision's digest.
	vars memo.Cache[string, revisionVars]
}

func (c Config) check() error {
	switch u, err := url.Parse(c.SlackURL); {
	case err != nil || !credential.IsGuarded(u):
		return fault.New(fault.InvalidArgument, "--slack-url must be an https URL")
	case !strings.HasPrefix(c.SlackAppToken, "xapp-"):
		return fault.New(fault.InvalidArgument, "an app-level token starts with xapp-").WithHint("Make one on the app's page Basic Information, with the scope connections:write.")
	case !strings.HasPrefix(c.SlackBotToken, "xoxb-"):
		return fault.New(fault.InvalidArgument, "a bot token starts with xoxb-").WithHint("It is on the app's page OAuth & Permissions.")
	}
	return nil
}

// Run returns when ctx ends, or when the server or Slack refuses its token. It waits out an outage of either.
func Run(ctx context.Context, cfg Config) error {
	if err := cfg.check(); err != nil {
		return err
	}
	b := &bot{http: &http.Client{Timeout: slackTimeout}, routes: cfg.Routes, log: cfg.Logger, vars: memo.New[string, revisionVars](2 * train.MaxMembers)}
	b.slack = slack.New(cfg.SlackBotToken,
		slack.OptionAppLevelToken(cfg.SlackAppToken), slack.OptionAPIURL(strings.TrimSuffix(cfg.SlackURL, "/")+"/"), slack.OptionHTTPClient(b.http))
	b.consoleURL.Store(new(strings.TrimSuffix(cfg.Server.Server, "/")))
	if err := os.MkdirAll(cfg.StateDir, 0o700); err != nil {
		return err
	}
	unlock, err := disk.Lock(cfg.StateDir, "deploybot")
	if err != nil {
		return err
	}
	defer unlock()
	if b.state, err = loadState(cfg.StateDir); err != nil {
		return err
	}
	if b.api, err = dial(cfg.Server); err != nil {
		return err
	}
	defer b.api.conn.Close()
	if _, err := b.slack.AuthTestContext(ctx); classify(err) == badToken {
		return tokenRefused("bot token", err)
	} else if err != nil {
		b.log.Warn("cannot check the bot token; starting anyway", "error", err)
	}
	cfg.Ready(func() {
		b.state.mu.Lock()
		defer b.state.mu.Unlock()
	})
	return b.run(ctx)
}

func (b *bot) run(outer context.Context) error {
	ctx, stop := context.WithCancelCause(outer)
	defer stop(nil)
	work, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	context.AfterFunc(ctx, func() { time.AfterFunc(stopGrace, abandon) })

	var running sync.WaitGroup
	running.Go(func() { stop(b.follow(ctx)) })
	for _, channel := range b.routes.channels() {
		running.Go(func() { stop(b.deliver(ctx, work, channel)) })
	}
	for range connections {
		running.Go(func() { stop(b.listen(ctx, work)) })
	}
	running.Wait()
	if outer.Err() == nil {
		return errors.Join(context.Cause(ctx), b.state.save())
	}
	return b.state.save()
}

func (b *bot) page(path string) string { return *b.consoleURL.Load() + path }
