package fleet

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/panics"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/base/wake"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/rollout"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// All offered runs are read now and then, in case a notification was lost: less often, the more there are.
const deliveryPoll, deliveryPollPerRun = 2 * time.Second, 500 * time.Microsecond

// deliver passes committed runs on to the nodes that are linked to this server.
// It reads them from the table, so no node hears of a run that is not recorded.
func (f *Fleet) deliver(ctx context.Context) {
	d := deliverer{Fleet: f, news: f.store.FollowCalls(), sent: map[id.Run]sent{}, mustReadAll: true}
	poll := time.NewTicker(deliveryPoll)
	defer poll.Stop()
	for replaced := f.store.DatabaseReplaced(); ; {
		called, linked := d.news.Next(), f.links.changed.Next()
		if err := d.pass(ctx); err != nil && ctx.Err() == nil {
			f.log.WarnContext(ctx, "cannot deliver runs", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-called:
		case <-linked:
		case now := <-poll.C:
			d.mustReadAll = d.mustReadAll || !now.Before(d.restUntil)
		case <-replaced:
			// Every call goes again, so that a node learns if the start of its run was lost.
			replaced, d.mustReadAll = f.store.DatabaseReplaced(), true
			clear(d.sent)
		}
	}
}

// deliverer mostly reads only the runs of the rollouts that a commit has named, and of nodes that have just linked.
type deliverer struct {
	*Fleet
	news        *wake.Follower[int64]
	sent        map[id.Run]sent
	mustReadAll bool
	restUntil   time.Time
}

// sent is a call as it was last sent. It goes again on a new link, and when its term or its request to stop changes.
type sent struct {
	link *link
	term int64
	stop deployv1.Stop
}

func (d *deliverer) pass(ctx context.Context) error {
	news, arrived := d.news.Take(), d.links.take(&d.links.uncalled)
	if news.All = news.All || d.mustReadAll; news.IsEmpty() && len(arrived) == 0 {
		return nil
	}
	runs, err := d.store.Read().OfferedRuns(ctx, news.All, news.Names, id.Strings(text.Keys(arrived)))
	// What was taken above does not come again.
	if d.mustReadAll = err != nil; err != nil {
		return err
	}
	if news.All {
		d.forgetEnded(runs)
		d.restUntil = time.Now().Add(time.Duration(len(runs)) * deliveryPollPerRun)
	}
	return d.sendAll(ctx, slices.DeleteFunc(runs, func(run db.OfferedRunsRow) bool {
		now := d.callFor(run)
		return now.link == nil || now == d.sent[run.ID]
	}))
}

func (d *deliverer) forgetEnded(offered []db.OfferedRunsRow) {
	kept := make(map[id.Run]sent, len(offered))
	for _, run := range offered {
		kept[run.ID] = d.sent[run.ID]
	}
	d.sent = kept
}

func (d *deliverer) callFor(run db.OfferedRunsRow) sent {
	now := sent{link: d.links.get(run.NodeID), term: run.Term}
	switch {
	case run.Kill:
		now.stop = deployv1.Stop_STOP_KILL
	case run.RolloutState == rollout.Canceling:
		now.stop = deployv1.Stop_STOP_INTERRUPT
	}
	return now
}

func (d *deliverer) sendAll(ctx context.Context, runs []db.OfferedRunsRow) error {
	signatures, err := d.signaturesFor(ctx, runs)
	if err != nil {
		return err
	}
	// One damaged revision must not delay other projects.
	failures, revisions := map[string]error{}, map[digest.Digest]*store.Revision{}
	for _, run := range runs {
		if err := panics.Catch(func() error {
			return d.send(ctx, run, signatures[run.ProposalID], revisions)
		}); err != nil {
			failures[err.Error()] = err
		}
	}
	return errors.Join(slices.Collect(maps.Values(failures))...)
}

func (d *deliverer) signaturesFor(
	ctx context.Context, runs []db.OfferedRunsRow,
) (map[id.Proposal][]*deployv1.SignedStatement, error) {
	if len(runs) == 0 {
		return nil, nil
	}
	signatures := map[id.Proposal][]*deployv1.SignedStatement{}
	for _, run := range runs {
		signatures[run.ProposalID] = nil
	}
	rows, err := d.store.Read().ListSignatures(ctx, id.Strings(text.Keys(signatures)))
	for _, row := range rows {
		signatures[row.ProposalID] = append(signatures[row.ProposalID], &deployv1.SignedStatement{
			Statement: row.Statement, Signature: row.Signature,
		})
	}
	return signatures, err
}

func (d *deliverer) send(
	ctx context.Context, run db.OfferedRunsRow, signatures []*deployv1.SignedStatement,
	revisions map[digest.Digest]*store.Revision,
) (err error) {
	now := d.callFor(run)
	if now.link == nil {
		return nil
	}
	rev := revisions[run.Digest]
	if rev == nil {
		if rev, err = d.store.Revision(ctx, run.Digest); err != nil {
			return err
		}
		revisions[run.Digest] = rev
	}
	proof := revision.Proof{Leaf: run.Follower}
	if run.Follower == nil {
		if proof, err = rev.Chosen.ProveNode(run.NodeID); err != nil {
			return fmt.Errorf("run %s: %w", run.ID, err)
		}
	}
	d.sent[run.ID] = now
	now.link.offer(&deployv1.Call{
		RunId: string(run.ID), ProposalId: string(run.ProposalID),
		Fence:  &deployv1.Fence{Term: run.Term, Generation: run.Generation},
		Digest: string(run.Digest), Revision: rev.Body, Signatures: signatures,
		Target: proof.Leaf, TargetIndex: proof.Index, TargetProof: proof.Hashes,
		Started: run.State == rollout.RunRunning, Follower: run.Follower != nil, Stop: now.stop,
		Action: wire.EnumOf[deployv1.Action](store.ActionOf(run.Action, run.Undo)),
		Cause:  wire.EnumOf[deployv1.Cause](run.Cause),
	})
	return nil
}
