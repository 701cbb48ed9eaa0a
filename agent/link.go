package agent

import (
	"context"
	"math/rand/v2"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/countersign-deploy/countersign/internal/facts"
	"github.com/countersign-deploy/countersign/internal/version"
	"github.com/countersign-deploy/countersign/internal/wake"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const (
	callTimeout   = 30 * time.Second
	maxRetryDelay = 2 * time.Second
)

// keepLinked holds a stream to a server, and takes its calls, until ctx ends.
func (a *agent) keepLinked(ctx context.Context, address string) {
	var lastComplaint string
	for {
		linked, err := a.link(ctx, address)
		if ctx.Err() != nil {
			return
		}
		if complaint := explain(err, address).Message; linked {
			a.log.WarnContext(ctx, "lost the link; trying again", "server", address)
			lastComplaint = ""
		} else if complaint != lastComplaint {
			a.log.WarnContext(ctx, "no link; trying again", "error", complaint)
			lastComplaint = complaint
		}
		// The jitter spreads a fleet that lost its server at one instant.
		if !wake.Wait(ctx, nil, 100*time.Millisecond+rand.N(500*time.Millisecond)) { //nolint:gosec // not a secret
			return
		}
	}
}

func (a *agent) link(ctx context.Context, address string) (linked bool, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	now := facts.Gather(a.cfg.DryRun)
	stream, err := a.server.Link(ctx, &deployv1.LinkRequest{Version: version.Version, Facts: now})
	if err != nil {
		return false, err
	}
	for {
		message, err := stream.Recv()
		if err != nil {
			return linked, err
		}
		if !linked {
			linked = true
			a.reportedFacts.Store(&now)
			a.log.InfoContext(ctx, "linked", "server", address, "node", a.self.Name)
		}
		if call := message.GetCall(); call != nil {
			a.take(call)
		}
		a.heard.Raise()
	}
}

// persist repeats a call to the server until it gets an answer, or ctx ends.
func (a *agent) persist(ctx context.Context, call func(context.Context) error) error {
	for delay := 50 * time.Millisecond; ; delay = min(2*delay, maxRetryDelay) {
		heard := a.heard.Next()
		err := call(ctx)
		if ctx.Err() != nil && err != nil {
			return context.Cause(ctx)
		}
		if s, fromServer := status.FromError(err); err == nil || !fromServer || s.Code() == codes.NotFound || s.Code() == codes.InvalidArgument {
			return err
		}
		if !wake.Wait(ctx, heard, delay) {
			return context.Cause(ctx)
		}
	}
}

// ask is persist for a unary call, each try of which has a deadline.
func (a *agent) ask(ctx context.Context, call func(context.Context) error) error {
	return a.persist(ctx, func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		return call(ctx)
	})
}
