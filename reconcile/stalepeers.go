package reconcile

import (
	"context"
	"errors"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/panics"
	"github.com/countersign-deploy/countersign/internal/model/peers"
	"github.com/countersign-deploy/countersign/internal/server/propose"
	"github.com/countersign-deploy/countersign/store"
)

// endProposalsWithOldPeers spares people the review of a proposal that its dispatch would find stale.
func (s *Service) endProposalsWithOldPeers(ctx context.Context) error {
	open, err := s.store.Read().OpenProposalsWithPeers(ctx)
	if err != nil {
		return err
	}
	inventories := map[string]*peers.Inventory{}
	var failures []error
	for _, row := range open {
		p, org := store.Proposal(row), row.Project.Org
		if inventories[org] == nil {
			if inventories[org], err = store.LoadInventory(ctx, s.store.Read(), org); err != nil {
				return err
			}
		}
		err := panics.Catch(func() error { return s.checkPeers(ctx, inventories[org], p) })
		if fault.Is(err, fault.StaleRevision) {
			err = s.endStale(ctx, p, err)
		}
		if !fault.Is(err, fault.StaleRevision) {
			failures = append(failures, err)
		}
	}
	return errors.Join(failures...)
}

// checkPeers fails with the reason stale_revision if a proposal would now have other peers. It asks nothing of git.
func (s *Service) checkPeers(ctx context.Context, inventory *peers.Inventory, p store.Proposal) error {
	intent, err := propose.IntentOf(p)
	// A drain keeps the peers that are deployed.
	if err != nil || intent.GetDrain() != nil {
		return err
	}
	rev, err := s.store.Revision(ctx, p.Proposal.Digest)
	if err != nil {
		return err
	}
	finder := peerFinder{
		store: s.store, inventory: inventory, project: p.Project, intent: intent, chosen: rev.Chosen.Names(rev.Kind.Action()),
	}
	now := peers.Groups{}
	for name, g := range rev.Plan.Peers {
		now[name], err = finder.find(ctx, g.Selector)
		if fault.Is(err, fault.NotFound) {
			return fault.New(fault.StaleRevision, "peers.%s no longer resolves: %s", name, fault.From(err).Message)
		}
		if err != nil {
			return err
		}
	}
	if found := peers.Differences(rev.Plan.Peers, now); found != nil {
		return fault.New(fault.StaleRevision, "%s", strings.Join(found, "; "))
	}
	return nil
}
