package bot

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/slack-go/slack"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/wake"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const (
	// pace keeps to Slack's one message a second in a channel, and its fifty edits a minute.
	pace       = 1200 * time.Millisecond
	maxBackoff = 30 * time.Second
	// recheckAfter is how soon a proposal is read again while a run may start, since a start leaves no receipt.
	recheckAfter = 3 * time.Second
	// recheckResting is the same for a train that waits, and whose receipts the bot may not read.
	recheckResting = 30 * time.Second
)

// gone are Slack's answers to an edit after which only a new message will do.
var gone = []string{"message_not_found", "cant_update_message", "edit_window_closed"}

// deliver sends a channel's due messages. A message says how its proposal stands when it is sent,
// so a thousand receipts in a second are one edit. It returns an error if Slack refuses the token.
func (b *bot) deliver(ctx, work context.Context, channel string) error {
	for outages, reported := 0, ""; ctx.Err() == nil; {
		changed := b.state.changed.Next()
		m, idle := b.state.next(channel, time.Now())
		if idle > 0 {
			wake.Wait(ctx, changed, idle)
			continue
		}
		called, err := b.send(work, &m)
		failed := classify(err)
		if failed == badToken {
			return tokenRefused("bot token", err)
		}
		if m.record(failed, time.Now()) {
			b.log.Error("cannot post; giving up", "channel", channel, m.logged(), "error", withAdvice(err))
		} else if err != nil && err.Error() != reported {
			b.log.Warn("cannot post; trying again", "channel", channel, m.logged(), "error", withAdvice(err))
		}
		if reported = ""; err != nil {
			reported = err.Error()
		}
		if failed != outage {
			if err := b.state.settle(m); err != nil {
				b.log.Warn("cannot save the state", "error", err)
			}
		}
		var wait time.Duration
		if limited, ok := errors.AsType[*slack.RateLimitedError](err); ok {
			wait = max(pace, limited.RetryAfter)
		} else if failed == outage {
			wait, outages = retryAfter(outages), outages+1
		} else if outages = 0; called {
			wait = pace
		}
		wake.Wait(ctx, nil, wait)
	}
	return nil
}

// send brings a message up to date, and reports whether that took a call to Slack.
func (b *bot) send(ctx context.Context, m *message) (called bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout+slackTimeout)
	defer cancel()
	if m.Notice != nil {
		return true, b.postNotice(ctx, m)
	}
	draw := b.drawProposal
	if m.Train != "" {
		draw = b.drawTrain
	}
	d, err := draw(ctx, m)
	if err != nil && explain(err).Cause == fault.NotFound {
		m.EndedAt = time.Now() // it went with a restore of the database
		return false, nil
	}
	if err != nil {
		return false, explain(err)
	}
	forms := d.forms()
	// The first form stands for all, so that one which was refused is not sent again until there is news.
	encoded, err := json.Marshal(forms[0])
	if err != nil || m.Content == digest.Of(encoded) {
		return false, err
	}
	blocks := forms[min(m.rejections, len(forms)-1)]
	return true, b.show(ctx, m, digest.Of(encoded), slack.MsgOptionText(d.notification, true), slack.MsgOptionBlocks(blocks...))
}

// drawProposal also notes in m whether the proposal has ended, or is to be read again.
func (b *bot) drawProposal(ctx context.Context, m *message) (drawing, error) {
	p, err := b.proposalForChat(ctx, string(m.Proposal))
	if err != nil {
		return drawing{}, err
	}
	if m.EndedAt = (time.Time{}); present.Ended(p) {
		m.EndedAt = time.Now()
	} else if mayStartRun(present.Current(p)) {
		m.recheck = time.Now().Add(recheckAfter)
	}
	return drawingOf(p, b.linksTo("/proposals/"+p.GetId())), nil
}

// drawTrain is drawProposal for a train.
func (b *bot) drawTrain(ctx context.Context, m *message) (drawing, error) {
	t, err := b.trainIn(ctx, string(m.Train), m.Channel)
	if err != nil {
		return drawing{}, err
	}
	mayStart := slices.ContainsFunc(present.Members(t), func(p *deployv1.Proposal) bool { return mayStartRun(present.Current(p)) })
	// A train's own receipts are only for those who have a role on its whole org.
	missesReceipts := !hasRoleOnOrg(b.self.Load(), t.GetOrg())
	switch m.EndedAt = (time.Time{}); {
	case present.TrainEnded(t):
		m.EndedAt = time.Now()
	case mayStart || (missesReceipts && present.TrainIsMoving(t)):
		m.recheck = time.Now().Add(recheckAfter)
	case missesReceipts:
		m.recheck = time.Now().Add(recheckResting)
	}
	return drawing{trainCard(t, b.linksTo("/trains/"+t.GetId())), t.GetId(), trainNotification(t)}, nil
}

// show posts or edits a card. It changes m only if Slack has taken that.
func (b *bot) show(ctx context.Context, m *message, content digest.Digest, options ...slack.MsgOption) error {
	if m.TS == "" {
		channelID, ts, err := b.slack.PostMessageContext(ctx, m.Channel, options...)
		if err == nil {
			m.ChannelID, m.TS, m.Content = channelID, ts, content
		}
		return err
	}
	_, _, _, err := b.slack.UpdateMessageContext(ctx, m.ChannelID, m.TS, options...)
	if slices.Contains(gone, slackCode(err)) {
		m.TS, m.Content, m.Wanted = "", "", m.Shown // settled as still due, and posted at its next turn
		return nil
	}
	if err == nil {
		m.Content = content
	}
	return err
}

func mayStartRun(rollout *deployv1.Rollout) bool {
	return slices.ContainsFunc(rollout.GetRuns(), func(r *deployv1.Run) bool {
		return r.GetState() == deployv1.RunState_RUN_STATE_ALLOCATED ||
			r.GetState() == deployv1.RunState_RUN_STATE_QUEUED && rollout.GetState() == deployv1.RolloutState_ROLLOUT_STATE_RUNNING
	})
}
