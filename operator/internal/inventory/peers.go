package inventory

import (
	"context"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/model/peers"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// peerCheck is what addOutdatedPeers went by.
type peerCheck struct {
	inventory *peers.Inventory
	// deployed has the revision of each project with peers, by the project's ID.
	deployed map[int64]digest.Digest
}

func askerOf(p db.Project) peers.Project { return peers.Project{Name: p.Name, Pool: p.Pool} }

// addOutdatedPeers says which projects are due a deploy. It makes one query if none has peers, and else four.
func (o overview) addOutdatedPeers(ctx context.Context, q db.Reader) (check peerCheck, err error) {
	rows, err := q.DeployedPeers(ctx, idsOf(o.projects))
	if err != nil || len(rows) == 0 {
		return check, err
	}
	org, summaries := o.projects[0].Org, make(map[int64]peers.Summaries, len(rows))
	check.deployed = make(map[int64]digest.Digest, len(rows))
	var named []string
	for _, row := range rows {
		summaries[row.ProjectID], check.deployed[row.ProjectID] = row.Summaries, row.Digest
		for _, s := range row.Summaries {
			named = append(named, s.Project)
		}
	}
	if check.inventory, err = store.LoadInventory(ctx, q, org); err != nil {
		return check, err
	}
	if err := store.AddPeerProjects(ctx, q, org, check.inventory, named...); err != nil {
		return check, err
	}
	for _, p := range o.projects {
		for _, name := range check.inventory.Outdated(askerOf(p), summaries[p.ID]) {
			out := o.described[p.ID]
			out.DeployDue, out.OutdatedPeers = true, append(out.OutdatedPeers, &deployv1.OutdatedPeers{Name: name})
		}
	}
	return check, nil
}

// addPeerChanges is addOutdatedPeers for one project. It also says what has changed, which takes the revision.
func (s *Service) addPeerChanges(ctx context.Context, q db.Reader, o overview, p db.Project) error {
	check, err := o.addOutdatedPeers(ctx, q)
	if err != nil || !o.described[p.ID].GetDeployDue() {
		return err
	}
	rev, err := s.store.RevisionIn(ctx, q, check.deployed[p.ID])
	if err != nil {
		return err
	}
	for _, out := range o.described[p.ID].GetOutdatedPeers() {
		deployed := rev.Plan.Peers[out.GetName()]
		if now, err := check.inventory.Find(askerOf(p), deployed.Selector); err != nil {
			out.Refusal = fault.From(err).Message
		} else {
			out.Changes = wire.PeerChanges(peers.Compare(deployed.Nodes, now))
		}
	}
	return nil
}
