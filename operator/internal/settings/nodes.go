package settings

import (
	"context"
	"fmt"
	"maps"

	"google.golang.org/protobuf/proto"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/peers"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/server/lookup"
	"github.com/countersign-deploy/countersign/operator/internal/edit"
	"github.com/countersign-deploy/countersign/operator/internal/guard"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

const (
	maxLabels  = 100
	maxMaxJobs = 1000
)

func checkLabels(labels map[string]string) error {
	if len(labels) > maxLabels {
		return fault.New(fault.InvalidArgument, "a node may have at most %d labels", maxLabels)
	}
	return id.CheckLabels(labels)
}

type nodeRequest interface {
	guard.OrgRequest
	GetName() string
}

// nodeChange is given the start of its receipt.
type nodeChange func(tx *store.Tx, n db.Node, receipt ledger.Receipt) error

func (s *Service) changeNode(ctx context.Context, req nodeRequest, res proto.Message, change nodeChange) error {
	return s.guard.AsOrgAdmin(ctx, req, res, func(tx *store.Tx, by ledger.Actor, org string) error {
		n, err := lookup.Node(ctx, tx, org, req.GetName())
		if err != nil {
			return err
		}
		return change(tx, n, ledger.Receipt{Actor: by, Subject: store.NodeSubject(n), Summary: n.Name})
	})
}

func saveNode(ctx context.Context, tx *store.Tx, n db.Node) error {
	return tx.SaveNode(ctx, db.SaveNodeParams{
		ID: n.ID, Labels: n.Labels, Vars: n.Vars, MaxJobs: n.MaxJobs, Cordoned: n.Cordoned, PeerAddress: n.PeerAddress,
	})
}

// nodeFields spells a node's settings for receipts.
func nodeFields(n db.Node) map[string]string {
	fields := map[string]string{"max_jobs": fmt.Sprint(n.MaxJobs), "cordoned": fmt.Sprint(n.Cordoned)}
	if n.PeerAddress != "" {
		fields["address"] = n.PeerAddress
	}
	maps.Copy(fields, edit.VarFields(n.Vars))
	return fields
}

// SetNode changes a node's vars and address, how many runs it takes at once, and whether it is cordoned.
func (s *Service) SetNode(ctx context.Context, req *deployv1.SetNodeRequest) (*deployv1.SetNodeResponse, error) {
	res := new(deployv1.SetNodeResponse)
	return res, s.changeNode(ctx, req, res, func(tx *store.Tx, n db.Node, receipt ledger.Receipt) (err error) {
		if res.Changes, err = editNode(tx, &n, receipt, req); err != nil {
			return err
		}
		return saveNode(ctx, tx, n)
	})
}

// editNode records the changes that it makes to n, and leaves saving them to its caller.
func editNode(tx *store.Tx, n *db.Node, receipt ledger.Receipt, req *deployv1.SetNodeRequest) (_ []*deployv1.Change, err error) {
	before := nodeFields(*n)
	edit.SetIfGiven(&n.MaxJobs, req.MaxJobs)
	edit.SetIfGiven(&n.Cordoned, req.Cordoned)
	if edit.SetIfGiven(&n.PeerAddress, req.Address); req.GetAddress() != "" {
		if n.PeerAddress, err = peers.ParseAddress(req.GetAddress()); err != nil {
			return nil, err
		}
	}
	if n.Vars, err = edit.Vars(n.Vars, req); err != nil {
		return nil, err
	}
	if err := revision.CheckVars(n.Vars); err != nil {
		return nil, err
	}
	if n.MaxJobs < 1 || n.MaxJobs > maxMaxJobs {
		return nil, fault.New(fault.InvalidArgument, "max jobs must be from 1 to %d", maxMaxJobs).
			WithHint("To give it no runs, use: deployctl node cordon %s", n.Name)
	}
	receipt.Kind = ledger.NodeChanged
	return edit.Record(tx, before, nodeFields(*n), receipt), nil
}

// LabelNode sets and unsets a node's labels.
func (s *Service) LabelNode(ctx context.Context, req *deployv1.LabelNodeRequest) (*deployv1.LabelNodeResponse, error) {
	res := new(deployv1.LabelNodeResponse)
	return res, s.changeNode(ctx, req, res, func(tx *store.Tx, n db.Node, receipt ledger.Receipt) (err error) {
		if res.Changes, err = editLabels(tx, &n, receipt, req.GetLabels(), req.GetUnset()); err != nil {
			return err
		}
		res.Labels = n.Labels
		return saveNode(ctx, tx, n)
	})
}

// editLabels is editNode for labels.
func editLabels(tx *store.Tx, n *db.Node, receipt ledger.Receipt, set map[string]string, unset []string) (_ []*deployv1.Change, err error) {
	before := n.Labels
	if n.Labels, err = edit.Map("label", before, set, unset); err != nil {
		return nil, err
	}
	if err := checkLabels(n.Labels); err != nil {
		return nil, err
	}
	receipt.Kind = ledger.NodeLabelled
	return edit.Record(tx, before, n.Labels, receipt), nil
}

// RemoveNode refuses a node that may still run something, unless it is forced.
func (s *Service) RemoveNode(
	ctx context.Context, req *deployv1.RemoveNodeRequest,
) (*deployv1.RemoveNodeResponse, error) {
	res := new(deployv1.RemoveNodeResponse)
	return res, s.changeNode(ctx, req, res, func(tx *store.Tx, n db.Node, receipt ledger.Receipt) (err error) {
		if res.Projects, err = tx.ProjectsThatMayRunOn(ctx, n.ID); err != nil {
			return err
		}
		receipt.Kind = ledger.NodeRemoved
		receipt.Summary = fmt.Sprintf("removed %s (%s), and revoked its certificate", n.Name, n.ID)
		running := text.List(res.GetProjects())
		if running != "" && !req.GetForce() {
			return fault.New(fault.NodeInUse,
				"%s may still run %s, and nothing could stop that once it is removed", n.Name, running).
				WithHint("Empty it first, with: deployctl node drain %s. Or deployctl stop each, with --forget if it has no stop tasks. "+
					"If the host is gone or not to be trusted, add --force.", n.Name)
		}
		if running != "" {
			receipt.Summary += "; it may still run " + running
		}
		tx.Record(receipt)
		return tx.RemoveNode(ctx, n.ID)
	})
}
