package agent

import (
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"time"

	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/base/version"
	"github.com/countersign-deploy/countersign/internal/base/wake"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const (
	// welcomeTimeout gives up on a server that takes the connection and says nothing.
	welcomeTimeout = 10 * time.Second
	// The wait before the next link is drawn from a window that grows between these, unless the server asks for more.
	firstWindow, lastWindow = 500 * time.Millisecond, 5 * time.Second
	maxSkew                 = time.Minute
)

var errRenewed = errors.New("renewed")

// keepLinked keeps a stream open to a server, and takes its calls, until ctx ends or this host is no longer the node.
// Each attempt has a new connection, so that a balancer can give it another server.
func (a *agent) keepLinked(ctx context.Context, address string) error {
	var lastComplaint string
	for window := firstWindow; ; window = min(window*3/2, lastWindow) {
		linked, err := a.link(ctx, address)
		if ctx.Err() != nil {
			return nil //nolint:nilerr // being told to stop is no failure
		}
		if a.line.detach(); linked {
			lastComplaint, window = "", firstWindow
		}
		wait := 100*time.Millisecond + rand.N(max(window, spreadAfter(err, time.Duration(a.spread.Load())))) //nolint:gosec // not a secret
		switch complaint := explain(err, address); {
		case errors.Is(err, errRenewed):
			continue
		case complaint.Cause == fault.NodeRemoved || complaint.Cause == fault.NodeCopied:
			return complaint
		case linked:
			a.log.WarnContext(ctx, "lost the link; trying again", "server", address, "in", wait.Round(time.Millisecond))
		case complaint.Message != lastComplaint:
			a.log.WarnContext(ctx, "no link; trying again", "error", strings.TrimSuffix(complaint.Message+". "+complaint.Hint, ". "))
			lastComplaint = complaint.Message
		}
		if !wake.Wait(ctx, nil, wait) {
			return nil
		}
	}
}

// spreadAfter allows for a server that fell silent. Noticing that has spread the nodes already, and has taken up to 35 seconds.
func spreadAfter(err error, spread time.Duration) time.Duration {
	if said := status.Convert(err).Message(); strings.Contains(said, "keepalive") || strings.Contains(said, "timed out") {
		return spread / 2
	}
	return spread
}

func (a *agent) link(ctx context.Context, address string) (linked bool, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	conn, err := a.credential.Load().dial(address, a.process, a.cfg.Now)
	if err != nil {
		return false, err
	}
	unwelcome := time.AfterFunc(welcomeTimeout, cancel)
	defer func() {
		if unwelcome.Stop(); !linked {
			_ = conn.Close()
		}
	}()
	now, report := a.facts(), a.wholeReport()
	stream, err := deployv1.NewNodeServiceClient(conn).Link(ctx, &deployv1.LinkRequest{
		Version: version.Version, Protocols: wire.Protocols(), Facts: now, Time: timestamppb.New(a.cfg.Now()), Checkpoint: a.keptCheckpoint().Checkpoint,
		Recipient: a.ageKey.Recipient().String(), Report: report,
	})
	for err == nil {
		var message *deployv1.LinkResponse
		switch message, err = stream.Recv(); {
		case message.GetWelcome() != nil:
			unwelcome.Stop()
			linked = true
			a.reports.noteToldWhole(report)
			a.line.attach(conn, cancel)
			a.reportedFacts.Store(&now)
			a.onWelcome(ctx, address, message.GetWelcome())
		case message.GetCall() != nil:
			a.handleCall(message.GetCall())
		case message.GetAppLogs() != nil:
			a.handleLogAsk(message.GetAppLogs())
		case message.GetTellAgain():
			a.resendState()
		case message.GetRenew():
			// A node that cannot renew goes on working. It is asked again on its next link.
			if err := a.renew(ctx); err == nil {
				return linked, errRenewed
			} else if ctx.Err() == nil {
				a.log.WarnContext(ctx, "cannot renew the certificate; will try again", "error", status.Convert(err).Message())
				time.AfterFunc(time.Minute, cancel)
			}
		}
		a.heard.Raise()
	}
	return linked, err
}

func (a *agent) onWelcome(ctx context.Context, address string, welcome *deployv1.Welcome) {
	a.spread.Store(int64(welcome.GetSpread().AsDuration()))
	a.log.InfoContext(ctx, "linked", "server", address, "node", a.self.Name, "protocol", welcome.GetProtocol())
	a.deletePoolKey(ctx)
	if skew := a.cfg.Now().Sub(welcome.GetTime().AsTime()); skew.Abs() > maxSkew {
		a.log.WarnContext(ctx, "clock skew: this host's clock is "+text.Skew(skew)+" the server's; runs go by the server's")
	}
}
