package operator

import (
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/countersign-deploy/countersign/internal/db"
	"github.com/countersign-deploy/countersign/internal/fault"
	"github.com/countersign-deploy/countersign/internal/id"
	"github.com/countersign-deploy/countersign/internal/ledger"
	"github.com/countersign-deploy/countersign/internal/policy"
	"github.com/countersign-deploy/countersign/internal/text"
	"github.com/countersign-deploy/countersign/internal/wire"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

type proposalRequest interface {
	mutation
	GetMessage() string
}

func (a api) Prepare(ctx context.Context, req *deployv1.PrepareRequest) (*deployv1.PrepareResponse, error) {
	intent := req.GetIntent()
	if intent.GetClearance() != nil || intent.GetReuse() != "" || len(intent.GetImages()) > 0 {
		return nil, fault.New(fault.InvalidArgument, "only the gate sets an intent's clearance, reuse and images")
	}
	proposal, err := a.propose(ctx, req, intent.GetOrg(), intent.GetProject(), func(db.Project) (*deployv1.ReconcileIntent, error) { return intent, nil })
	return &deployv1.PrepareResponse{Proposal: proposal}, err
}

func (a api) Rollback(ctx context.Context, req *deployv1.RollbackRequest) (*deployv1.RollbackResponse, error) {
	proposal, err := a.propose(ctx, req, req.GetOrg(), req.GetProject(), func(project db.Project) (*deployv1.ReconcileIntent, error) {
		return a.rollbackIntent(ctx, project)
	})
	return &deployv1.RollbackResponse{Proposal: proposal}, err
}

// propose is the one way in which a proposal comes before the gate.
func (a api) propose(ctx context.Context, req proposalRequest, org, name string, intend func(db.Project) (*deployv1.ReconcileIntent, error)) (*deployv1.Proposal, error) {
	c := callerOf(ctx)
	project, err := c.findProject(ctx, a.store.Read(), policy.Requester, org, name)
	if err != nil {
		at := scope(org, name)
		if id.OrgName.Check(at.Org) != nil {
			return nil, err
		}
		return nil, a.recordRefusal(ctx, ledger.Subject{Org: at.Org, Project: at.Project}, "prepare", err)
	}
	if err := checkMessage(req.GetMessage()); err != nil {
		return nil, err
	}
	// A repeat is answered before git is asked, which may since have changed or gone down.
	opened := new(deployv1.Proposal)
	if err := a.replay(ctx, a.store.Read(), req, opened); err == nil {
		return a.loadProposal(ctx, id.Proposal(opened.GetId()), whole)
	} else if !store.IsMissing(err) {
		return nil, err
	}

	intent, err := intend(project)
	if err != nil {
		return nil, err
	}
	prepared, err := a.reconciler.Prepare(ctx, intent)
	if err != nil {
		return nil, a.recordRefusal(ctx, ledger.Subject{Org: project.Org, Project: project.Name}, "prepare", err)
	}
	err = a.once(ctx, req, opened, func(tx *store.Tx) error {
		if _, err := tx.HoldSettings(ctx, project.Org); err != nil {
			return err
		}
		current, err := store.FindActiveProject(ctx, tx.Queries, project.Org, project.Name)
		if err != nil {
			return err
		}
		p, err := tx.OpenProposal(ctx, c.actor(), current, prepared, req.GetMessage())
		if err != nil {
			return err
		}
		opened.Id = string(p.Proposal.ID)
		return settle(ctx, tx, &p)
	})
	if err != nil {
		return nil, err
	}
	return a.loadProposal(ctx, id.Proposal(opened.GetId()), whole)
}

// rollbackIntent asks again for an earlier release and its images, and for the vars and placement
// that intents had set at the time. The project's own settings stay as they are now.
func (a api) rollbackIntent(ctx context.Context, project db.Project) (*deployv1.ReconcileIntent, error) {
	earlier, err := a.store.Read().RollbackTarget(ctx, project.ID)
	if store.IsMissing(err) {
		return nil, fault.New(fault.NotFound, "project %s has no earlier successful deploy to go back to", project.Name).
			WithHint("To take it off its nodes, run: deployctl stop %s", project.Name)
	} else if err != nil {
		return nil, err
	}
	rev, err := a.store.Revision(ctx, earlier.Digest)
	if err != nil {
		return nil, err
	}
	review, err := loadReview(ctx, a.store.Read(), earlier.ID)
	intent := &deployv1.ReconcileIntent{
		Org: project.Org, Project: project.Name, Reuse: string(rev.Digest), Vars: rev.Vars.Intent.Plain(), UnsetPlacement: true,
	}
	if origin := review.GetPlacementOrigin(); origin == deployv1.Origin_ORIGIN_INTENT || origin == deployv1.Origin_ORIGIN_CARRIED {
		intent.Placement, intent.UnsetPlacement = wire.Placement(rev.Placement), false
	}
	for _, name := range text.Keys(project.CarriedVars) {
		if rev.Vars.Intent[name] == nil {
			intent.UnsetVars = append(intent.UnsetVars, name)
		}
	}
	return intent, err
}

func loadReview(ctx context.Context, q *db.Queries, proposal id.Proposal) (*deployv1.Review, error) {
	body, err := q.GetReview(ctx, proposal)
	if err != nil {
		return nil, err
	}
	review := new(deployv1.Review)
	return review, proto.Unmarshal(body, review)
}
