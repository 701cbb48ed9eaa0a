package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/countersign-deploy/countersign/internal/db"
	"github.com/countersign-deploy/countersign/internal/digest"
	"github.com/countersign-deploy/countersign/internal/enum"
	"github.com/countersign-deploy/countersign/internal/id"
	"github.com/countersign-deploy/countersign/internal/revision"
	"github.com/countersign-deploy/countersign/internal/text"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// deliver passes committed runs on to the nodes that are linked to this server.
// It reads them from the table, so no node hears of a run that is not recorded.
func (f *Fleet) deliver(ctx context.Context) {
	d := deliverer{Fleet: f}
	poll := time.NewTicker(2 * time.Second)
	defer poll.Stop()
	for {
		committed, linked := f.store.Changed(), f.links.changed.Next()
		if err := cmp.Or(d.alert(ctx), d.pass(ctx)); err != nil && ctx.Err() == nil {
			f.log.WarnContext(ctx, "cannot deliver runs", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-committed:
		case <-linked:
		case <-poll.C:
		}
	}
}

type deliverer struct {
	*Fleet
	// revisions are those that the last pass needed.
	revisions map[digest.Digest]*provable
}

// provable is a revision with its targets indexed by node.
type provable struct {
	*store.Revision
	index map[id.Node]int
}

func (p *provable) prove(run db.OfferedRunsRow) (revision.Proof, error) {
	if run.Follower != nil {
		return revision.Proof{Leaf: run.Follower}, nil
	} else if index, ok := p.index[run.NodeID]; ok {
		return p.Chosen.Prove(index)
	}
	return revision.Proof{}, fmt.Errorf("run %s is for a node that is not a target of its revision", run.ID)
}

// alert cuts off the nodes that were removed, transfers and all, and has those whose identity is contested change their key.
func (d *deliverer) alert(ctx context.Context) error {
	nodes, err := d.store.Read().NodesToAlert(ctx)
	for _, n := range nodes {
		if l := d.links.get(n.ID); l != nil && n.Removed {
			_ = l.conn.Close()
		} else if l != nil {
			l.askToRenew()
		}
	}
	return err
}

func (d *deliverer) pass(ctx context.Context) error {
	runs, err := d.store.Read().OfferedRuns(ctx)
	if err != nil {
		return err
	}
	signatures, err := d.signaturesFor(ctx, runs)
	if err != nil {
		return err
	}
	needed := map[digest.Digest]*provable{}
	calls := map[*link][]*deployv1.Call{}
	var failures []error
	for _, run := range runs {
		l := d.links.get(run.NodeID)
		if l == nil {
			continue
		}
		call, err := d.call(ctx, run, needed)
		if err != nil {
			// One damaged revision must not hold up other projects.
			failures = append(failures, err)
			continue
		}
		call.Signatures = signatures[run.ProposalID]
		calls[l] = append(calls[l], call)
	}
	for l, list := range calls {
		l.offer(list)
	}
	d.revisions = needed
	return errors.Join(failures...)
}

func (d *deliverer) signaturesFor(ctx context.Context, runs []db.OfferedRunsRow) (map[id.Proposal][]*deployv1.SignedStatement, error) {
	if len(runs) == 0 {
		return nil, nil
	}
	signatures := map[id.Proposal][]*deployv1.SignedStatement{}
	for _, run := range runs {
		signatures[run.ProposalID] = nil
	}
	rows, err := d.store.Read().ListSignatures(ctx, id.Strings(text.Keys(signatures)))
	for _, row := range rows {
		signatures[row.ProposalID] = append(signatures[row.ProposalID], &deployv1.SignedStatement{Statement: row.Statement, Signature: row.Signature})
	}
	return signatures, err
}

func (d *deliverer) call(ctx context.Context, run db.OfferedRunsRow, needed map[digest.Digest]*provable) (*deployv1.Call, error) {
	rev := needed[run.Digest]
	if rev == nil {
		rev = d.revisions[run.Digest]
	}
	if rev == nil {
		stored, err := d.store.Revision(ctx, run.Digest)
		if err != nil {
			return nil, err
		}
		rev = &provable{Revision: stored, index: map[id.Node]int{}}
		for i, target := range stored.Chosen.List {
			rev.index[target.ID] = i
		}
	}
	needed[run.Digest] = rev

	proof, err := rev.prove(run)
	call := &deployv1.Call{
		RunId: string(run.ID), ProposalId: string(run.ProposalID), Fence: &deployv1.Fence{Term: run.Term, Generation: run.Generation},
		Digest: string(run.Digest), Revision: rev.Body,
		Target: proof.Leaf, TargetIndex: proof.Index, TargetProof: proof.Hashes,
		Started: run.State == db.RunStateRunning, Follower: run.Follower != nil,
		Action: enum.Of[deployv1.Action](run.Action), Cause: enum.Of[deployv1.Cause](run.Cause),
	}
	switch {
	case run.Kill:
		call.Stop = deployv1.Stop_STOP_KILL
	case run.RolloutState == db.RolloutStateCanceling:
		call.Stop = deployv1.Stop_STOP_INTERRUPT
	}
	return call, err
}
