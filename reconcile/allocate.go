package reconcile

import (
	"context"
	"fmt"
	"slices"

	"github.com/countersign-deploy/countersign/fleet"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/rollout"
	"github.com/countersign-deploy/countersign/internal/server/admission"
	"github.com/countersign-deploy/countersign/store"
)

// allocateIfNeeded looks without locks first. It returns the view, which it reads only if a job needs it.
func (s *Service) allocateIfNeeded(ctx context.Context) (view fleet.View, err error) {
	slots, err := store.LoadSlots(ctx, s.store.Read())
	if err != nil {
		return view, err
	}
	if slices.ContainsFunc(slots.Claims, rollout.Claim.IsForAnyNode) {
		view = s.fleet.View(ctx)
	}
	slots.Connected = view.Connected
	if len(slots.Allocate()) == 0 {
		return view, nil
	}
	if err := admission.RefuseIfDiverged(ctx, s.store.Read()); err != nil {
		return view, err
	}
	return view, s.fleet.AsLeader(ctx, func(tx *store.Tx, term int64) error {
		if err := tx.LockAllocation(ctx); err != nil {
			return err
		}
		allocated, err := allocateRuns(ctx, tx, term, view)
		if err != nil {
			return err
		}
		return tx.Offer(ctx, term, text.Keys(allocated))
	})
}

// allocateRuns returns the runs that get a slot, which the transaction must then offer. It has the allocation lock.
func allocateRuns(
	ctx context.Context, tx *store.Tx, term int64, view fleet.View, due ...rollout.Claim,
) (map[id.Run]bool, error) {
	slots, err := store.LoadSlots(ctx, tx, due...)
	if err != nil {
		return nil, err
	}
	slots.Connected = view.Connected
	allocated := map[id.Run]bool{}
	for _, a := range slots.Allocate() {
		placed, err := placeJob(ctx, tx, term, a)
		if err != nil {
			return nil, err
		}
		if placed {
			allocated[a.Claim.ID] = true
		}
	}
	return allocated, nil
}

// placeJob gives a job for any node to the node that was chosen. Any other run has its place already.
func placeJob(ctx context.Context, tx *store.Tx, term int64, a rollout.Allocation) (placed bool, err error) {
	if !a.Claim.IsForAnyNode() {
		return true, nil
	}
	// The node that it would leave may have started it since we looked.
	if rows, err := tx.PlaceRun(ctx, string(a.To.ID), a.Claim.ID); err != nil || rows == 0 {
		return false, err
	}
	if a.From.ID == "" {
		return true, nil
	}
	runs, err := tx.LockRuns(ctx, a.Claim.ID)
	if err != nil {
		return false, err
	}
	subject := runs[a.Claim.ID].Subject()
	subject.Fence.Term = term
	tx.Record(ledger.Receipt{
		Kind: ledger.RunMoved, Actor: ledger.Reconciler, Subject: subject,
		Summary: fmt.Sprintf("the job moved to %s, since %s went before it started", a.To.Name, a.From.Name),
	})
	return true, nil
}
