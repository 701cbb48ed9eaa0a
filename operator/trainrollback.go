package operator

import (
	"context"

	"github.com/countersign-deploy/countersign/internal/api/review"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/train"
	"github.com/countersign-deploy/countersign/internal/model/warning"
	"github.com/countersign-deploy/countersign/internal/server/admission"
	"github.com/countersign-deploy/countersign/internal/server/propose"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

func (a api) RollbackTrain(ctx context.Context, req *deployv1.RollbackTrainRequest) (*deployv1.RollbackTrainResponse, error) {
	shown, err := a.proposeTrain(ctx, req, func() (wantedTrain, error) { return a.reverseTrain(ctx, id.Train(req.GetId())) })
	return &deployv1.RollbackTrainResponse{Train: shown}, err
}

// reverseTrain asks for what ran before each member that may still be on a node, the last stage first.
func (a api) reverseTrain(ctx context.Context, which id.Train) (wantedTrain, error) {
	t, err := findWholeTrain(ctx, a.store.Read(), which)
	if err != nil {
		return wantedTrain{}, err
	}
	members, err := t.ToReverse()
	if err != nil {
		return wantedTrain{}, err
	}
	wanted := wantedTrain{org: t.Row.Org, rollsBack: &which}
	if t.Row.Drain != nil {
		if wanted.drain, err = a.reverseDrain(ctx, t); err != nil {
			return wanted, err
		}
	}
	for i, stage := range members {
		for _, m := range stage {
			project, err := a.findProjectToChange(ctx, t.Row.Org, m.Project)
			if err != nil {
				return wanted, err
			}
			wanted.members = append(wanted.members, wantedMember{int32(i + 1), project, a.reverser(ctx, m, t.ProposalOf(m))})
		}
	}
	return wanted, nil
}

// reverser prepares an ordinary rollback or, where the app did not run before the member, a stop.
func (a api) reverser(ctx context.Context, m train.Member, p store.Proposal) preparer {
	return func(project db.Project, request *propose.Request) (*deployv1.ReconcileRevision, error) {
		if err := refuseToReverse(ctx, a.store.Read(), p); err != nil {
			return nil, err
		}
		earlier, err := a.store.Read().SucceededBefore(ctx, p.Proposal.ID)
		if store.IsMissing(err) || (err == nil && earlier.Kind == revision.Stop) {
			stop := &deployv1.ReconcileIntent{Org: project.Org, Project: project.Name, Kind: deployv1.Kind_KIND_STOP}
			prepared, err := a.resolve(ctx, stop)
			return prepared, withHint(err, "It did not run before the train, so to go back is to stop it. Take the projects one by one, "+
				"with deployctl rollback PROJECT or, for one like this, deployctl stop PROJECT.")
		}
		if err != nil {
			return nil, err
		}
		asked, err := propose.IntentOf(p)
		if err != nil {
			return nil, err
		}
		if step := asked.GetDrain(); step != nil {
			return a.prepareRollback(ctx, returnIntent(project, earlier.Digest, step), earlier, request)
		}
		prepared, err := a.rollbackPreparer(ctx, earlier, nil)(project, request)
		if err == nil && m.Irreversible && p.Proposal.Kind == revision.Apply {
			review.AddWarnings(prepared.GetReview(), warning.New(warning.Loss, "",
				"This goes back from %s, whose settings allow no automatic rollback. "+
					"Check that the earlier release can run on what that has changed.", m.Proposal))
		}
		return prepared, err
	}
}

// refuseToReverse keeps a rollback from going back past a later deploy, which would undo that too, unasked.
func refuseToReverse(ctx context.Context, q db.Reader, member store.Proposal) error {
	return withHint(admission.RefuseIfSuperseded(ctx, q, member),
		"Roll the projects back one by one, with: deployctl rollback PROJECT --to ID")
}

// withHint replaces the hint of a refusal, which was written for one project, with one that fits a train.
func withHint(err error, hint string) error {
	if err == nil || fault.From(err).Cause.Class() != fault.ClassRefused {
		return err
	}
	return fault.From(err).WithHint("%s", hint)
}
