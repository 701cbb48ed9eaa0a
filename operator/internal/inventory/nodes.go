package inventory

import (
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/countersign-deploy/countersign/fleet"
	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/operator/internal/call"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// ListNodes lists an org's nodes to anyone with a role in it.
func (s *Service) ListNodes(ctx context.Context, req *deployv1.ListNodesRequest) (*deployv1.ListNodesResponse, error) {
	query := db.ListNodesParams{
		Org: call.Org(req), Pool: req.GetPool(), HideServerNodes: req.GetHideServerNodes(), OnlyDown: req.GetOnlyDown(),
		Names: req.GetNames(),
	}
	wholeOrg, _, err := call.CallerOf(ctx).Visible(query.Org)
	if err != nil {
		return nil, err
	}
	page, err := call.ReadPage(req)
	if err != nil {
		return nil, err
	}
	if err := checkNames(query.Names); err != nil {
		return nil, err
	}
	if err := CheckPoolFilter(ctx, s.store.Read(), query.Org, query.Pool); err != nil {
		return nil, err
	}
	query.After, query.PageSize = page.After, page.Limit()
	nodes, _, err := s.describeNodes(ctx, query, wholeOrg)
	res := new(deployv1.ListNodesResponse)
	res.Nodes, res.NextPageToken = call.Cut(page, nodes, (*deployv1.Node).GetName)
	return res, err
}

func checkNames(names []string) error {
	if len(names) > call.MaxPageSize {
		return fault.New(fault.InvalidArgument, "a call can name at most %d nodes", call.MaxPageSize)
	}
	for _, name := range names {
		if err := id.NodeName.Check(name); err != nil {
			return err
		}
	}
	return nil
}

// GetNode returns a node, with those of its projects that the caller may see.
func (s *Service) GetNode(ctx context.Context, req *deployv1.GetNodeRequest) (*deployv1.GetNodeResponse, error) {
	org := call.Org(req)
	wholeOrg, visible, err := call.CallerOf(ctx).Visible(org)
	if err != nil {
		return nil, err
	}
	if err := id.NodeName.Check(req.GetName()); err != nil {
		return nil, err
	}
	nodes, view, err := s.describeNodes(ctx, db.ListNodesParams{
		Org: org, FromName: req.GetName(), PageSize: 1,
	}, wholeOrg)
	if err != nil {
		return nil, err
	}
	if len(nodes) == 0 || nodes[0].GetName() != req.GetName() {
		return nil, fault.New(fault.NotFound, "org %s has no node %s", org, req.GetName()).
			WithHint("List them with: deployctl nodes")
	}
	res, node := &deployv1.GetNodeResponse{Node: nodes[0]}, id.Node(nodes[0].GetId())
	return res, s.store.Snapshot(ctx, func(q db.Reader) error {
		projects, err := q.ProjectsOn(ctx, org, node)
		if err != nil {
			return err
		}
		projects = slices.DeleteFunc(projects, func(p db.Project) bool {
			return !wholeOrg && !slices.Contains(visible, p.Name)
		})
		instances, err := loadInstances(ctx, q, idsOf(projects), node, view)
		if err != nil {
			return err
		}
		for _, p := range projects {
			described := describeInstances(p, instances[p.ID])
			if req.GetWithAbilities() {
				if err := s.addAbilities(ctx, q, p, described); err != nil {
					return err
				}
			}
			res.Instances = append(res.Instances, described...)
		}
		return nil
	})
}

// describeNodes also returns who is connected. What names a project is only for those who may see the whole org.
func (s *Service) describeNodes(
	ctx context.Context, query db.ListNodesParams, wholeOrg bool,
) ([]*deployv1.Node, fleet.View, error) {
	servers, err := s.store.Read().ListServers(ctx)
	if err != nil {
		return nil, fleet.View{}, err
	}
	query.BesideServers = []string{}
	for _, row := range servers {
		query.BesideServers = append(query.BesideServers, row.Server.OwnNode)
	}
	rows, err := s.store.Read().ListNodes(ctx, query)
	if err != nil {
		return nil, fleet.View{}, err
	}
	listed := make([]string, len(rows))
	for i, row := range rows {
		listed[i] = string(row.Node.ID)
	}
	view := s.fleet.ViewOf(ctx, listed)
	nodes, byID := make([]*deployv1.Node, len(rows)), make(map[id.Node]*deployv1.Node, len(rows))
	for i, row := range rows {
		nodes[i] = describeNode(row, view.Connected(listed[i]))
		byID[row.Node.ID] = nodes[i]
	}
	if err := addTrust(ctx, s.store.Read(), listed, byID, wholeOrg); err != nil || !wholeOrg {
		return nodes, view, err
	}
	unknown, err := s.store.Read().UnknownApps(ctx, listed)
	for _, app := range unknown {
		byID[app.NodeID].UnknownApps = append(byID[app.NodeID].UnknownApps, app.Project)
	}
	return nodes, view, err
}

func describeNode(row db.ListNodesRow, connected bool) *deployv1.Node {
	n := row.Node
	out := &deployv1.Node{
		Id: string(n.ID), Name: n.Name, Pool: n.Pool, Labels: n.Labels,
		Facts: n.Facts, Vars: n.Vars, Version: n.Version, Address: n.Address, PeerAddress: n.PeerAddress,
		MaxJobs: n.MaxJobs, Runs: row.Runs, Cordoned: n.Cordoned, BesideServer: row.BesideServer, Hold: n.Hold,
		DrainedBy: string(store.TrainID(n.DrainedBy)),
		Reports:   row.Reports, Damage: row.Damage, Trust: unreportedTrust(len(n.TrustedKeys) > 0),
		State:      nodeState(connected, len(row.Runs) > 0, n.Exited, n.Unreachable),
		EnrolledAt: timestamppb.New(n.EnrolledAt),
		LastPingAt: wire.Time(row.HeardAt), CopySeenAt: wire.Time(n.CopySeenAt),
	}
	if n.Process != "" && (row.HeardAt == nil || row.HeardAt.Before(n.LinkedAt)) {
		out.LastPingAt = timestamppb.New(n.LinkedAt)
	}
	if n.SkewSeconds != 0 {
		out.ClockSkew = durationpb.New(time.Duration(n.SkewSeconds) * time.Second)
	}
	return out
}

func nodeState(connected, busy, exited, unreachable bool) deployv1.NodeState {
	switch {
	case connected && busy:
		return deployv1.NodeState_NODE_STATE_BUSY
	case connected:
		return deployv1.NodeState_NODE_STATE_IDLE
	case exited:
		return deployv1.NodeState_NODE_STATE_EXITED
	case unreachable:
		return deployv1.NodeState_NODE_STATE_ERRORED
	}
	return deployv1.NodeState_NODE_STATE_UNKNOWN
}
