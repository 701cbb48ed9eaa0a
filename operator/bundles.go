package operator

import (
	"context"
	"fmt"
	"slices"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/rollout"
	"github.com/countersign-deploy/countersign/internal/model/secret"
	"github.com/countersign-deploy/countersign/internal/model/signed"
	"github.com/countersign-deploy/countersign/operator/internal/call"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// Stage admits a bundle as it would a retry, since a bundle is one more way to a node.
func (a api) Stage(ctx context.Context, req *deployv1.StageRequest) (*deployv1.StageResponse, error) {
	checked := a.checkStaleness(ctx, req, "stage")
	proposal, err := a.decide(ctx, req, "stage", func(tx *store.Tx, c call.Caller, p store.Proposal) error {
		if err := maySteer(c, p, "stage"); err != nil {
			return err
		}
		if err := refuseToStage(ctx, tx, p); err != nil {
			return err
		}
		if err := admitAgain(ctx, tx, p, policy.Stage, checked); err != nil {
			return err
		}
		summary := "took the revision for a bundle"
		if req.GetPlaintextSecrets() {
			summary += ", with secrets that anyone who has it can read"
		}
		tx.Record(ledger.Receipt{Kind: ledger.ProposalStaged, Actor: c.Actor(), Subject: p.Subject(), Summary: summary})
		return nil
	})
	if err != nil {
		return nil, err
	}
	res := &deployv1.StageResponse{Proposal: proposal}
	if res.Platforms, err = a.store.Read().NodePlatforms(ctx, proposal.GetOrg(), proposal.GetNodes()); err != nil {
		return nil, err
	}
	return res, a.addFileKeys(ctx, res)
}

func refuseToStage(ctx context.Context, tx *store.Tx, p store.Proposal) error {
	if p.Proposal.Kind.IsOperation() {
		return fault.New(fault.InvalidArgument, "%s is a %s, which no bundle can carry", p.Proposal.ID, p.Proposal.Kind)
	}
	closed := refuseUnlessOpen(ctx, tx, p.Proposal)
	if fault.Is(closed, fault.Dispatched) {
		return nil
	}
	if closed != nil {
		return closed
	}
	waits := fmt.Sprintf("%s is %s, and has yet to pass the gate", p.Proposal.ID, p.Proposal.State)
	return fault.New(fault.NotApproved, "%s", call.WithMessage(waits, p.Proposal.Detail)).
		WithHint("See what it waits for with: deployctl show %s", p.Proposal.ID)
}

func (a api) ImportOutcome(
	ctx context.Context, req *deployv1.ImportOutcomeRequest,
) (*deployv1.ImportOutcomeResponse, error) {
	c, statement := call.CallerOf(ctx), wire.ReadStatement(req.GetOutcome())
	o, err := statement.Outcome()
	switch {
	case err != nil:
		return nil, fault.New(fault.BadSignature, "the outcome does not count, as %v", err)
	case o.Installation != a.store.Installation():
		return nil, fault.New(fault.BadSignature,
			"the outcome is from installation %.40q, and this is %s", o.Installation, a.store.Installation())
	case o.Proposal == "" || id.RunID.Check(string(o.Run)) != nil:
		return nil, fault.New(fault.InvalidArgument, "this is not the outcome of a bundle")
	}
	o.Detail, o.Node = text.Storable(o.Detail, 2000), id.Node(text.Storable(string(o.Node), 40))
	p, err := c.FindProposal(ctx, a.store.Read(), text.Storable(string(o.Proposal), 40))
	if err != nil {
		return nil, err
	}
	if err := maySteer(c, p, "import an outcome of"); err != nil {
		return nil, err
	}
	rev, err := a.store.Revision(ctx, p.Proposal.Digest)
	if err != nil {
		return nil, err
	}
	res := &deployv1.ImportOutcomeResponse{ProposalId: string(o.Proposal)}
	return res, call.Once(ctx, a.store, req, res, func(tx *store.Tx) error {
		p, _, err := lockProposal(ctx, tx, p)
		if err != nil {
			return err
		}
		node, err := signerOf(ctx, tx, p, o)
		if err != nil {
			return err
		}
		// This is how a node that never links registers its key. An old outcome must not bring back an old one.
		if node.Recipient == "" && secret.IsRecipient(o.Recipient) {
			if err := tx.SetNodeRecipient(ctx, node.ID, o.Recipient); err != nil {
				return err
			}
		}
		conduct := ledger.Conduct{
			Action: revision.Action(o.Action), State: o.State,
			DryRun: o.DryRun, Untouched: o.Untouched, Forgotten: store.BundleForgot(rev, o),
		}
		res.Summary = fmt.Sprintf("%s, from a bundle: %s", conduct.Words(node.Name), o.Detail)
		if res.Repeat, err = tx.RunHasReceipt(ctx, string(o.Run)); res.GetRepeat() || err != nil {
			return err
		}
		receipt := ledger.Receipt{
			Kind: ledger.RunImported, Actor: c.Actor(), Subject: p.Subject(),
			Summary: res.GetSummary(), Signed: statement,
			Conduct: conduct,
		}
		receipt.Pool, receipt.Node, receipt.Run = node.Pool, node.Name, o.Run
		tx.Record(receipt)
		res.Warning, err = noteImported(ctx, tx, p, rev, node, o)
		return err
	})
}

// signerOf returns the node whose key signed the outcome, if that can be an outcome of the proposal.
func signerOf(ctx context.Context, tx *store.Tx, p store.Proposal, o signed.Outcome) (db.Node, error) {
	node, err := tx.GetNode(ctx, o.Node)
	ends := []rollout.RunState{rollout.RunSucceeded, rollout.RunFailed, rollout.RunCanceled, rollout.RunLost}
	switch {
	case store.IsMissing(err) || node.RemovedAt != nil || (err == nil && node.Org != p.Project.Org):
		return node, fault.New(fault.BadSignature,
			"the outcome is from %.40q, which is not a node here, or was removed", o.Node)
	case err != nil:
		return node, err
	case o.Key != signed.NodeKey(node.PublicKey):
		return node, fault.New(fault.BadSignature, "the outcome is not signed with the key that %s has now", node.Name)
	case o.Digest != p.Proposal.Digest || p.Proposal.State != db.ProposalStateDispatched:
		return node, fault.New(fault.DigestMismatch,
			"%s ran revision %s, which was not dispatched as %s", node.Name, o.Digest.Short(), p.Proposal.ID)
	case wire.EnumOf[deployv1.Action](o.Action) == 0 || !slices.Contains(ends, rollout.RunState(o.State)):
		return node, fault.New(fault.InvalidArgument,
			"this version does not know the action %.40q or the state %.40q", o.Action, o.State)
	}
	return node, nil
}

// addFileKeys wraps the keys of a staged revision's age files for each node that could run it.
func (a api) addFileKeys(ctx context.Context, res *deployv1.StageResponse) error {
	rev, err := a.store.Revision(ctx, digest.Digest(res.GetProposal().GetDigest()))
	if err != nil || rev.Kind == revision.Stop {
		return err
	}
	keys, err := a.store.FileKeys(ctx, rev.Revision)
	if err != nil || len(keys) == 0 {
		return err
	}
	nodes, err := a.store.Read().OrgRecipients(ctx, rev.Org)
	if err != nil {
		return err
	}
	actions := map[id.Node]revision.Action{}
	for _, target := range rev.Chosen.List {
		actions[target.ID] = target.Action
	}
	res.FileKeys = map[string][]byte{}
	for _, n := range nodes {
		action, chosen := actions[n.ID]
		follows := !chosen && rev.Kind == revision.Apply && rev.Placement.Follow &&
			n.Pool == rev.Pool && rev.Placement.Matches(n.Labels)
		if !follows && (!chosen || action == revision.ActionStop) {
			continue
		}
		if n.Recipient == "" {
			res.KeylessNodes = append(res.KeylessNodes, n.Name)
		} else if res.FileKeys[string(n.ID)], err = keys.Wrap(n.Recipient); err != nil {
			return err
		}
	}
	return nil
}
