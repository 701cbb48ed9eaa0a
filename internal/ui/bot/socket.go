package bot

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"sync"
	"time"

	"github.com/slack-go/slack"
	"github.com/slack-go/slack/socketmode"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/wake"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const (
	// connections overlap, so that clicks arrive while Slack has one of them reconnect.
	connections = 2
	// requestTimeout lets a Prepare wait for a long fetch, and ends within the half hour of a response URL.
	requestTimeout = 15 * time.Minute
)

// listen keeps one Socket Mode connection open. It returns an error if Slack refuses the token.
func (b *bot) listen(ctx, work context.Context) error {
	var handling sync.WaitGroup
	defer handling.Wait()
	// The library reconnects by itself, but gives up on a 404, which a proxy may send for a while.
	for failures := 0; ; failures++ {
		err := b.receive(ctx, work, &handling)
		if classify(err) == badToken {
			return tokenRefused("app-level token", err)
		}
		if ctx.Err() == nil {
			b.log.Warn("cannot connect to Slack; trying again", "error", err)
		}
		if !wake.Wait(ctx, nil, retryAfter(failures)) {
			return nil
		}
	}
}

// receive acknowledges first, since Slack waits only three seconds.
func (b *bot) receive(ctx, work context.Context, handling *sync.WaitGroup) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	socket, ended := socketmode.New(b.slack), make(chan error, 1)
	go func() { ended <- socket.RunContext(ctx) }()
	for {
		select {
		case err := <-ended:
			return err
		case event := <-socket.Events:
			if event.Request != nil && event.Request.EnvelopeID != "" {
				_ = socket.AckCtx(ctx, event.Request.EnvelopeID, nil)
			}
			switch data := event.Data.(type) {
			case *socketmode.ConnectedEvent:
				b.log.Info("connected to Slack")
			case *slack.ConnectionErrorEvent:
				if classify(data.ErrorObj) == badToken {
					return data.ErrorObj
				}
				b.log.Warn("cannot connect to Slack; trying again", "error", data.ErrorObj)
			case slack.SlashCommand:
				handling.Go(func() { b.command(work, data) })
			case slack.InteractionCallback:
				handling.Go(func() { b.interaction(work, data) })
			}
		}
	}
}

// request is a person's click or command.
type request struct {
	handle, responseURL string
	// key is the same if Slack delivers it again.
	key string
}

func newRequest(team, user, trigger, responseURL string) request {
	return request{handle: "slack:" + team + ":" + user, key: trigger, responseURL: responseURL}
}

// answer does something on a person's behalf, and tells them alone what came of it: their roles may show more than the channel's.
func (b *bot) answer(ctx context.Context, r request, do func(context.Context) ([]slack.Block, error)) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	blocks, err := do(onBehalfOf(ctx, r.handle))
	if err != nil && explain(err).Cause == fault.NotLinked {
		blocks, err = b.offerLink(ctx, r)
	}
	if err != nil {
		f := explain(err)
		blocks = []slack.Block{section(fmt.Sprintf("❌ %s [%s]", f.Message, f.Cause), f.Hint)}
	}
	b.reply(ctx, r, blocks)
}

// reply may be used five times for one request.
func (b *bot) reply(ctx context.Context, r request, blocks []slack.Block) {
	reply := &slack.WebhookMessage{ResponseType: slack.ResponseTypeEphemeral, Text: "Countersign has answered.", Blocks: &slack.Blocks{BlockSet: blocks}}
	if err := slack.PostWebhookCustomHTTPContext(ctx, r.responseURL, b.http, reply); err != nil {
		b.log.Warn("cannot answer", "to", r.handle, "error", withoutURL(err))
	}
}

func (b *bot) offerLink(ctx context.Context, r request) ([]slack.Block, error) {
	offer, err := b.api.access.OfferLink(ctx, &deployv1.OfferLinkRequest{Handle: r.handle})
	return []slack.Block{
		section("Nothing was done, as your Slack account is not linked yet. Run this where you are signed in, within ten minutes, and then try again:"),
		section("deployctl link " + offer.GetCode()),
		small("Give the code to nobody. It links this Slack account to whoever runs that."),
	}, err
}

// withoutURL keeps a response URL, with which anyone can post, out of the log.
func withoutURL(err error) error {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return withURL.Err
	}
	return err
}
