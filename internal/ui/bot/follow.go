package bot

import (
	"context"
	"slices"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/wake"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// followed has what happens to proposals and trains, the settings by which open ones are judged, summaries of health,
// and schedules that start or stop failing.
var followed = &deployv1.ReceiptFilter{Kind: "proposal,train,rollout,run,policy,grant,group,user,health.summary,schedule.failing,schedule.recovered"}

// follow reads the log, and marks the messages that are due. It returns only for what waiting cannot mend.
func (b *bot) follow(ctx context.Context) error {
	for reported := ""; ; {
		err := explain(b.watch(ctx, func() { reported = "" }))
		if class := err.Cause.Class(); class == fault.ClassSignedOut || class == fault.ClassForbidden || class == fault.ClassInvalid {
			return err
		}
		if ctx.Err() == nil && err.Message != reported {
			reported = err.Message
			b.log.Warn("cannot follow the log; trying again", "error", err)
		}
		if !wake.Wait(ctx, nil, time.Second) {
			return nil
		}
	}
}

func (b *bot) watch(ctx context.Context, began func()) error {
	after, err := b.catchUp(ctx)
	if err != nil {
		return err
	}
	stream, err := b.api.audit.Watch(ctx, &deployv1.WatchRequest{After: after, Filter: followed})
	if err != nil {
		return err
	}
	began()
	b.log.Info("following the log", "after", after)
	for {
		res, err := stream.Recv()
		if err != nil {
			return err
		}
		r := res.GetReceipt()
		if kind := ledger.Kind(r.GetKind()); kind == ledger.HealthSummary || kind.IsSchedule() {
			if err := b.noteHealth(ctx, r); err != nil {
				return err
			}
			continue
		}
		about := subjectOf(r.GetProposalId(), r.GetTrainId())
		if about == (subject{}) {
			// Votes may now count differently, or the bot may read more.
			if _, err := b.catchUp(ctx); err != nil {
				return err
			}
		}
		// A repair or a late outcome is no cause to post an old proposal, and a scheduled run gets no message.
		var channels []string
		isNew := ledger.Kind(r.GetKind()) == ledger.ProposalPrepared && !r.GetScheduled()
		if isNew || r.GetCause() == deployv1.Cause_CAUSE_RETRY {
			channels = b.routes.channelsOf(r.GetOrg(), r.GetProject(), r.GetFormerNames()...)
		}
		b.state.note(r.GetNumber(), about, channels)
	}
}

// catchUp makes every open proposal's messages due, and adds those that it lacks, as on a first start or in a new channel.
func (b *bot) catchUp(ctx context.Context) (after int64, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	me, err := b.api.access.WhoAmI(ctx, new(deployv1.WhoAmIRequest))
	if err != nil {
		return 0, err
	}
	server, err := b.api.signIn.GetSignIn(ctx, new(deployv1.GetSignInRequest))
	if err != nil {
		return 0, err
	}
	status, err := b.api.fleet.GetStatus(ctx, new(deployv1.GetStatusRequest))
	if err != nil {
		return 0, err
	}
	latest, err := b.api.audit.ListReceipts(ctx, &deployv1.ListReceiptsRequest{Filter: followed, NewestFirst: true, PageSize: 1})
	if err != nil {
		return 0, err
	}
	b.consoleURL.Store(new(server.GetUrl()))
	if after, err = b.state.resume(status.GetInstallation(), append(latest.GetReceipts(), nil)[0].GetNumber()); err != nil {
		return 0, err
	}
	if was := b.self.Swap(me); was == nil || !slices.Equal(b.routes.unreadable(was), b.routes.unreadable(me)) {
		for _, pattern := range b.routes.unreadable(me) {
			b.log.Warn("a channel gets no messages, as the bot has no role on its projects", "projects", pattern, "remedy", "deployctl grant add "+me.GetUser()+" viewer --org ORG")
		}
	}
	for _, org := range orgsOf(me) {
		open, err := b.api.openProposals(ctx, org, "")
		if err != nil {
			return 0, err
		}
		for _, p := range slices.Backward(open) {
			b.state.note(0, subjectOf(p.GetId(), p.GetTrainId()), b.routes.channelsOf(p.GetOrg(), p.GetProject(), p.GetFormerNames()...))
		}
	}
	return after, b.state.save()
}

func orgsOf(me *deployv1.WhoAmIResponse) (orgs []string) {
	for _, g := range me.GetGrants() {
		orgs = append(orgs, g.GetOrg())
	}
	return slices.Compact(slices.Sorted(slices.Values(orgs)))
}
