package inventory

import (
	"context"

	"github.com/countersign-deploy/countersign/operator/internal/call"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// GroupNodes names all of an org's nodes, by their state and their trust file, to anyone with a role in it.
func (s *Service) GroupNodes(
	ctx context.Context, req *deployv1.GroupNodesRequest,
) (*deployv1.GroupNodesResponse, error) {
	org, q := call.Org(req), s.store.Read()
	wholeOrg, _, err := call.CallerOf(ctx).Visible(org)
	if err != nil {
		return nil, err
	}
	rows, err := q.NodeStates(ctx, org)
	if err != nil {
		return nil, err
	}
	type key struct {
		state deployv1.NodeState
		trust trustReport
	}
	res, view, groups := new(deployv1.GroupNodesResponse), s.fleet.View(ctx), map[key]*deployv1.NodeGroup{}
	for _, n := range rows {
		k := key{
			nodeState(view.Connected(string(n.ID)), n.Busy, n.Exited, n.Unreachable),
			trustReport{isGiven: n.TrustGiven, hasKeys: n.HasKeys, digest: n.TrustDigest, damage: n.TrustDamage},
		}
		group := groups[k]
		if group == nil {
			group = &deployv1.NodeGroup{State: k.state}
			if group.Trust, err = k.trust.describe(ctx, q, wholeOrg); err != nil {
				return nil, err
			}
			groups[k], res.Groups = group, append(res.Groups, group)
		}
		group.Names = append(group.Names, n.Name)
	}
	return res, nil
}
