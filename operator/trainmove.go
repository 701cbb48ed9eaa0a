package operator

import (
	"context"
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/countersign-deploy/countersign/internal/api/review"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/train"
	"github.com/countersign-deploy/countersign/internal/model/warning"
	"github.com/countersign-deploy/countersign/internal/server/propose"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// advanceTrain locks a train, moves it to where its members put it, and returns it as it then is.
func advanceTrain(ctx context.Context, tx *store.Tx, which id.Train) (store.Train, error) {
	locked, err := tx.LockTrain(ctx, which)
	if err != nil {
		return locked, err
	}
	trains := []store.Train{locked}
	if err := addOvertakers(ctx, tx, trains); err != nil {
		return locked, err
	}
	return moveTrain(ctx, tx, ledger.Gate, trains[0], trains[0].Next())
}

// addOvertakers finds, for each train that is under way, an exception or a rollback that must not wait for it.
func addOvertakers(ctx context.Context, q db.Reader, trains []store.Train) error {
	underWay := map[string]*store.Train{}
	for i, t := range trains {
		if t.State.IsUnderWay() {
			underWay[string(t.ID)] = &trains[i]
		}
	}
	if len(underWay) == 0 {
		return nil
	}
	rivals, err := q.TrainRivals(ctx, text.Keys(underWay))
	for _, rival := range rivals {
		if request := propose.RequestOf(store.Proposal(rival)); request.Exception != "" || request.Rollback {
			underWay[string(*rival.Project.TakenBy)].Overtaker = rival.Proposal.ID
		}
	}
	return err
}

// warnOfTrain tells the approver what the change means beside a train that has taken its project.
func warnOfTrain(project db.Project, prepared *deployv1.ReconcileRevision, request propose.Request) *deployv1.ReconcileRevision {
	if project.TakenBy == nil {
		return prepared
	}
	kind, words := warning.Other, "Train %s has this project, so this waits until that has ended. It goes stale if the train deploys here first."
	if request.Exception != "" || prepared.GetIntent().GetRollback() {
		kind, words = warning.Loss, "Train %s has this project. Once this passes the gate, it CANCELS the train's remaining stages, even if a freeze holds it."
	}
	warned := proto.CloneOf(prepared)
	review.AddWarnings(warned.GetReview(), warning.New(kind, "", words, *project.TakenBy))
	return warned
}

// moveTrain is the one way in which a locked train changes. It returns the train as it then is.
func moveTrain(
	ctx context.Context, tx *store.Tx, by ledger.Actor, t store.Train, next train.Position,
) (store.Train, error) {
	if next == t.Position {
		return t, noteWaits(ctx, tx, t)
	}
	t.Position = next
	if err := tx.UpdateTrain(ctx, t.Train); err != nil {
		return t, err
	}
	if kind, recorded := next.State.ReceiptKind(); recorded {
		recordTrain(tx, by, t, kind, next.Detail)
	}
	if t.Row.Drain != nil && next.State != t.Row.State {
		if err := tendDrainedNode(ctx, tx, t); err != nil {
			return t, err
		}
	}
	for _, m := range t.ToCancel() {
		if err := cancelRollout(ctx, tx, by, t.ProposalOf(m), m.Try, false); err != nil {
			return t, err
		}
	}
	// The later stages of a failed train stay approved, for a retry.
	if next.State.IsFinal() && t.CheckRetry() != nil {
		why := fmt.Sprintf("its train %s %s", t.ID, next.State.Verb())
		if err := endOpenMembers(ctx, tx, by, t, next.State.Reason(), why); err != nil {
			return t, err
		}
	}
	t, err := store.LoadTrain(ctx, tx, t.ID)
	if err != nil {
		return t, err
	}
	return t, noteWaits(ctx, tx, t)
}

func endOpenMembers(
	ctx context.Context, tx *store.Tx, by ledger.Actor, t store.Train, reason fault.Reason, why string,
) error {
	for _, p := range t.Proposals {
		if err := tx.EndProposal(ctx, by, p, reason, why); err != nil {
			return err
		}
	}
	return nil
}

// wait is what an approved member says of why it has not been dispatched. It is empty once its turn has come.
type wait struct {
	member         id.Proposal
	reason, detail string
}

// changedWaits returns the waits that differ from what the members say now.
func changedWaits(t store.Train) (waits []wait) {
	for _, p := range t.Proposals {
		row := p.Proposal
		is, was := wait{member: row.ID}, wait{member: row.ID}
		if refusal := t.RefuseOutOfTurn(t.ID, int(row.Stage), false); refusal != nil {
			is.reason, is.detail = string(fault.InTrain), refusal.Error()
		}
		// In its turn it may wait for something else, such as a freeze.
		if row.Reason == string(fault.InTrain) {
			was.reason, was.detail = row.Reason, row.Detail
		}
		if row.State == db.ProposalStateApproved && is != was {
			waits = append(waits, is)
		}
	}
	return waits
}

func noteWaits(ctx context.Context, tx *store.Tx, t store.Train) error {
	for _, w := range changedWaits(t) {
		tx.Nudge()
		if _, err := tx.DelayProposal(ctx, w.member, w.reason, w.detail); err != nil {
			return err
		}
	}
	return nil
}
