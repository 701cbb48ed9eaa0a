package operator

import (
	"context"
	"fmt"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/train"
	"github.com/countersign-deploy/countersign/internal/server/admission"
	"github.com/countersign-deploy/countersign/store"
)

// stalenessOfMembers resolves each member again that has yet to succeed, so that no stage runs ahead of one that cannot.
func (s *Service) stalenessOfMembers(ctx context.Context, t store.Train) map[id.Proposal]staleness {
	checked := map[id.Proposal]staleness{}
	for _, m := range t.Members {
		if !m.Succeeded {
			checked[m.Proposal] = s.stalenessOf(ctx, t.ProposalOf(m))
		}
	}
	return checked
}

// startTrain starts a locked train, or retries it, if every member would be admitted now. It takes all their bases,
// and dispatches nothing: each member is admitted once more in its turn.
func startTrain(
	ctx context.Context, tx *store.Tx, by ledger.Actor, t store.Train, checked map[id.Proposal]staleness, summary string,
) error {
	for _, m := range t.Members {
		p := t.ProposalOf(m)
		if err := admitMember(ctx, tx, m, p, checked[m.Proposal]); err != nil {
			return aboutUnstartable(ctx, p, err)
		}
	}
	if err := tx.TakeBases(ctx, string(t.ID)); err != nil {
		return err
	}
	recordTrain(tx, by, t, ledger.TrainStarted, summary)
	for _, m := range t.Members {
		p := t.ProposalOf(m)
		if !m.IsOpen() || !p.Proposal.Kind.ChangesDesiredState() {
			continue
		}
		why := fmt.Sprintf("train %s started first, so what this was compared with is about to change", t.ID)
		if err := tx.EndRivals(ctx, ledger.Gate, p, why); err != nil {
			return err
		}
	}
	_, err := moveTrain(ctx, tx, ledger.Gate, t, t.Start())
	return err
}

func aboutUnstartable(ctx context.Context, p store.Proposal, err error) error {
	if fault.Is(err, fault.Superseded) {
		err = withHint(err, "Prepare a new train.")
	}
	return aboutSeenMember(ctx, p, err)
}

func admitMember(ctx context.Context, tx *store.Tx, m train.Member, p store.Proposal, checked staleness) error {
	if m.Succeeded {
		return admission.RefuseIfSuperseded(ctx, tx, p)
	}
	version, err := tx.LockSettings(ctx, p.Project.Org)
	if err != nil {
		return err
	}
	var verdict policy.Verdict
	if m.IsOpen() {
		verdict, err = settle(ctx, tx, &p)
	} else {
		verdict, err = judgeLocked(ctx, tx, p)
	}
	if err != nil {
		return err
	}
	return admitJudgedMember(ctx, tx, m, p, verdict, checked.asOf(version, p))
}

// admitJudgedMember is for a member that has yet to succeed. It only reads.
func admitJudgedMember(
	ctx context.Context, q db.Reader, m train.Member, p store.Proposal, verdict policy.Verdict, stale error,
) error {
	cause := policy.Retry
	if m.IsOpen() {
		if !verdict.Approved() {
			return fault.New(fault.NotApproved, "%s lacks an approval or a signature", m.Proposal).
				WithHint("See which with: deployctl show %s", p.Train())
		}
		if cause = policy.Dispatch; !verdict.Exempt {
			p.Proposal.Exception = ""
		}
	}
	start, err := admission.StartOf(ctx, q, p, cause)
	if err != nil {
		return err
	}
	start.OutOfTurn = nil // no member has its turn yet
	if m.Try.State.IsActive() {
		start.Busy = nil // with its own rollout, beside the member that has failed
	}
	return admitJudged(p, start, verdict, stale)
}
