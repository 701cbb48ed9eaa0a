package operator

import (
	"cmp"
	"context"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/countersign-deploy/countersign/internal/db"
	"github.com/countersign-deploy/countersign/internal/fault"
	"github.com/countersign-deploy/countersign/internal/id"
	"github.com/countersign-deploy/countersign/internal/ledger"
	"github.com/countersign-deploy/countersign/internal/policy"
	"github.com/countersign-deploy/countersign/internal/version"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

const maxLabels = 100

func (a api) GetStatus(ctx context.Context, _ *deployv1.GetStatusRequest) (*deployv1.GetStatusResponse, error) {
	view := a.fleet.View(ctx)
	res := &deployv1.GetStatusResponse{
		Installation: a.store.Installation(), Version: version.Version, Quorum: view.Quorum, Leader: view.Leader.Name, Term: view.Leader.Term,
	}
	if err := view.Err(); err != nil {
		res.Blocked = err.Error()
	}
	return res, nil
}

func (a api) ListNodes(ctx context.Context, req *deployv1.ListNodesRequest) (*deployv1.ListNodesResponse, error) {
	org := scope(req.GetOrg(), "").Org
	_, _, denied := callerOf(ctx).visible(org)
	page, err := readPage(req)
	if err := cmp.Or(denied, err); err != nil {
		return nil, err
	}
	rows, err := a.store.Read().ListNodes(ctx, org, page.after, page.limit())
	view, res := a.fleet.View(ctx), new(deployv1.ListNodesResponse)
	rows, res.NextPageToken = cut(page, rows, func(row db.ListNodesRow) string { return row.Node.Name })
	for _, row := range rows {
		n, state := row.Node, deployv1.NodeState_NODE_STATE_IDLE
		if !view.Connected(string(n.ID)) {
			state = deployv1.NodeState_NODE_STATE_UNKNOWN
		} else if row.Busy {
			state = deployv1.NodeState_NODE_STATE_BUSY
		}
		res.Nodes = append(res.Nodes, &deployv1.Node{
			Id: string(n.ID), Name: n.Name, Pool: n.Pool, State: state, Labels: n.Labels, Facts: n.Facts, Vars: n.Vars,
			Version: n.Version, EnrolledAt: timestamppb.New(n.EnrolledAt),
		})
	}
	return res, err
}

func checkLabels(labels map[string]string) error {
	if len(labels) > maxLabels {
		return fault.New(fault.InvalidArgument, "a node may have at most %d labels", maxLabels)
	}
	return id.CheckLabels(labels)
}

func findNode(ctx context.Context, q *db.Queries, org, name string) (db.Node, error) {
	node, err := q.NodeByName(ctx, org, name)
	if store.IsMissing(err) {
		err = fault.New(fault.NotFound, "there is no node %.140q", name).WithHint("List them with: deployctl nodes")
	}
	return node, err
}

func (a api) SetNode(ctx context.Context, req *deployv1.SetNodeRequest) (*deployv1.SetNodeResponse, error) {
	c, at, res := callerOf(ctx), scope(req.GetOrg(), ""), new(deployv1.SetNodeResponse)
	if err := c.require(policy.Admin, at); err != nil {
		return nil, err
	}
	return res, a.once(ctx, req, res, func(tx *store.Tx) error {
		return changeSettings(ctx, tx, at, func() error {
			node, err := findNode(ctx, tx.Queries, at.Org, req.GetName())
			if err != nil {
				return err
			}
			receipt := ledger.Receipt{Kind: ledger.NodeChanged, Actor: c.actor(), Subject: ledger.Subject{Org: at.Org, Node: node.Name}, Summary: node.Name}
			if node.Vars, res.Changes, err = changeVars(tx, node.Vars, req, receipt); err != nil {
				return err
			}
			return tx.SetNodeVars(ctx, node.ID, node.Vars)
		})
	})
}

func (a api) LabelNode(ctx context.Context, req *deployv1.LabelNodeRequest) (*deployv1.LabelNodeResponse, error) {
	c, at, res := callerOf(ctx), scope(req.GetOrg(), ""), new(deployv1.LabelNodeResponse)
	if err := c.require(policy.Admin, at); err != nil {
		return nil, err
	}
	return res, a.once(ctx, req, res, func(tx *store.Tx) error {
		return changeSettings(ctx, tx, at, func() error {
			node, err := findNode(ctx, tx.Queries, at.Org, req.GetName())
			if err != nil {
				return err
			}
			res.Labels, err = edited("label", node.Labels, req.GetLabels(), req.GetUnset())
			if err := cmp.Or(err, checkLabels(res.GetLabels())); err != nil {
				return err
			}
			changes := ledger.Changes(node.Labels, res.GetLabels())
			if res.Changes = describeChanges(changes); len(changes) > 0 {
				tx.Record(ledger.Receipt{Kind: ledger.NodeLabelled, Actor: c.actor(), Subject: ledger.Subject{Org: at.Org, Node: node.Name},
					Summary: node.Name + ": " + wordChanges(changes), Changes: changes})
			}
			return tx.SetNodeLabels(ctx, node.ID, res.GetLabels())
		})
	})
}
