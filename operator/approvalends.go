package operator

import (
	"context"
	"slices"
	"time"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/rollout"
	"github.com/countersign-deploy/countersign/internal/server/admission"
	"github.com/countersign-deploy/countersign/internal/server/lookup"
	"github.com/countersign-deploy/countersign/operator/internal/call"
	"github.com/countersign-deploy/countersign/store"
)

// StaleChecker is what a Reconciler must also be, for a change that has not succeeded to be retried or staged.
type StaleChecker interface {
	// CheckStale fails with the reason stale_revision if a proposal's intent would now give another revision.
	CheckStale(ctx context.Context, proposalID string) error
}

// staleness is what came of resolving a dispatched proposal again, under one version of the org's settings.
type staleness struct {
	refusal         error
	settingsVersion int64
	at              time.Time
}

// asOf returns the refusal. That the proposal was not stale holds only for the settings that it was checked under.
func (s staleness) asOf(settingsVersion int64, p store.Proposal) error {
	if s.refusal != nil || settingsVersion == s.settingsVersion {
		return s.refusal
	}
	return fault.New(fault.SettingsChanged, "settings changed while %s was being checked", p.Proposal.ID).
		WithHint("Run it again.")
}

// checkStaleness may ask git and registries, so it comes before the transaction that acts on the answer.
func (a api) checkStaleness(ctx context.Context, req decisionRequest, verb string) staleness {
	c, q := call.CallerOf(ctx), a.store.Read()
	p, err := c.FindProposal(ctx, q, req.GetId())
	if err != nil {
		return staleness{refusal: err}
	}
	if err := maySteer(c, p, verb); err != nil {
		return staleness{refusal: err}
	}
	if p.Proposal.State != db.ProposalStateDispatched {
		return staleness{refusal: fault.New(fault.SettingsChanged, "%s was dispatched just now", p.Proposal.ID).
			WithHint("Run it again.")}
	}
	return a.stalenessOf(ctx, p)
}

func (s *Service) stalenessOf(ctx context.Context, p store.Proposal) staleness {
	org, err := s.store.Read().GetOrg(ctx, p.Project.Org)
	if err != nil {
		return staleness{refusal: err}
	}
	checked := staleness{settingsVersion: org.SettingsVersion, at: time.Now()}
	switch checker, canTell := s.reconciler.(StaleChecker); {
	case p.Proposal.SucceededAt != nil:
	case !canTell:
		checked.refusal = fault.New(fault.Unsupported, "this server cannot tell whether %s is stale", p.Proposal.ID)
	default:
		checked.refusal = checker.CheckStale(ctx, string(p.Proposal.ID))
	}
	if ctx.Err() == nil && !fault.Is(checked.refusal, fault.Internal) {
		s.stalenesses.Add(p.Proposal.ID, checked)
	}
	return checked
}

// admitAgain admits a retry or a bundle. It asks for no new vote, but the old ones must still be enough.
func admitAgain(ctx context.Context, tx *store.Tx, p store.Proposal, cause policy.Cause, checked staleness) error {
	start, err := admission.StartOf(ctx, tx.Queries, p, cause)
	if err != nil {
		return err
	}
	return admitRepeat(ctx, tx, p, start, checked)
}

// checkStalenessToResume asks git only if the answer matters, so that a plain pause can be resumed while git is down.
func (a api) checkStalenessToResume(ctx context.Context, req decisionRequest) staleness {
	last, err := lookup.LastTry(ctx, a.store.Read(), id.Proposal(req.GetId()))
	switch {
	case err != nil:
		return staleness{refusal: err}
	case !last.IsPausedOverFailure():
		return staleness{refusal: fault.New(fault.SettingsChanged, "a failure has just paused the rollout").
			WithHint("Run it again.")}
	}
	return a.checkStaleness(ctx, req, "resume")
}

// checkResume asks of a try that goes on past a failure what it would of a retry.
func (s steering) checkResume(ctx context.Context, checked staleness) error {
	r := s.steered()
	start, err := admission.StartOf(ctx, s.q, s.p, r.Cause)
	if err != nil {
		return err
	}
	if start.OutOfTurn = admission.RefuseOutOfTurn(ctx, s.q, s.p, true); fault.Is(start.OutOfTurn, fault.Internal) {
		return start.OutOfTurn
	}
	start, isRetry := r.Resuming(start)
	if isRetry {
		return s.admitRepeat(start, checked)
	}
	return policy.Admit(start)
}

// admitRepeat adds the votes and the staleness to what the database knows.
func admitRepeat(ctx context.Context, tx *store.Tx, p store.Proposal, start policy.Start, checked staleness) error {
	verdict, err := judgeLocked(ctx, tx, p)
	if err != nil {
		return err
	}
	version, err := tx.LockSettings(ctx, p.Project.Org)
	if err != nil {
		return err
	}
	return admitJudged(p, start, verdict, checked.asOf(version, p))
}

func admitJudged(p store.Proposal, start policy.Start, verdict policy.Verdict, stale error) error {
	verdict.Unsigned = 0 // a node that has accepted the revision asks for none
	if !verdict.Approved() || (p.Proposal.Exception != "" && !verdict.Exempt) {
		start.Unapproved = fault.New(fault.NotApproved,
			"%s would not pass the gate now: the policy, or someone's role, has changed", p.Proposal.ID).
			WithHint("Prepare the change again.")
	}
	if start.Stale = stale; fault.Is(stale, fault.Internal) {
		return stale // its words are for the server's log, and must not join a refusal
	}
	return policy.Admit(start)
}

// closeApproval ends the approval of a dispatched proposal that has failed, or is paused short of its success.
// For any other it returns otherwise.
func closeApproval(
	ctx context.Context, tx *store.Tx, c call.Caller, p store.Proposal, message string, otherwise error,
) error {
	if p.Proposal.ClosedBy != "" {
		return nil
	}
	unended, err := tx.LockUnended(ctx, p.Proposal.ID)
	if err != nil {
		return err
	}
	last, err := lookup.LastTry(ctx, tx.Queries, p.Proposal.ID)
	if err != nil {
		return err
	}
	history, err := store.LoadHistory(ctx, tx, p.Proposal)
	if err != nil {
		return err
	}
	if !history.MayClose(last) {
		return otherwise
	}
	tx.Record(ledger.Receipt{
		Kind: ledger.ProposalClosed, Actor: c.Actor(), Subject: p.Subject(),
		Summary: call.WithMessage("closed it, so that it cannot be tried again", message),
	})
	// A rollback goes on. A paused try could never be resumed, and would keep the project busy.
	if slices.ContainsFunc(unended, func(r rollout.Rollout) bool { return r.ID == last.ID }) {
		if err := cancelRollout(ctx, tx, c.Actor(), p, last, false); err != nil {
			return err
		}
	}
	return tx.CloseApproval(ctx, p.Proposal.ID, string(c.User))
}
