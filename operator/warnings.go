package operator

import (
	"context"
	"slices"
	"time"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// maxDoubts keeps a proposal readable in an org where many approvers have no address.
const maxDoubts = 3

// doubtWarnings tells the readers of a pending proposal whose votes would not count, before anyone tries.
func doubtWarnings(c policy.Case, verdict policy.Verdict) []string {
	var warnings []string
	for _, doubt := range verdict.Doubts {
		warning := "a vote would not count: " + doubt.Message + ". " + doubt.Hint
		if len(warnings) < maxDoubts && !slices.Contains(warnings, warning) {
			warnings = append(warnings, warning)
		}
	}
	if verdict.Required.ExcludeAuthors && len(c.UnknownAuthors) > 0 {
		warnings = append(warnings, unknownAuthorsWarning(c.UnknownAuthors))
	}
	return warnings
}

func unknownAuthorsWarning(addresses []string) string {
	return "the commits name addresses that are no user's, so whoever is behind them could approve: " +
		text.List(addresses) + ". An admin gives an address to its user with: deployctl user set NAME --email ADDRESS"
}

// warnOfFreeze says what an open proposal will meet, before the leader has had to hold it.
func warnOfFreeze(ctx context.Context, q db.Reader, p store.Proposal, out *deployv1.Proposal) error {
	waitsOtherwise := out.GetDetail() != "" && out.GetReason() != string(fault.Scheduled)
	if p.Proposal.ClosedAt != nil || p.Proposal.Exception != "" || waitsOtherwise {
		return nil
	}
	gate, err := store.PolicyFor(ctx, q, p)
	if err != nil {
		return err
	}
	start := policy.Start{Cause: policy.Dispatch, Policy: gate, Now: time.Now(), ExpiresAt: p.Proposal.ExpiresAt}
	if at := p.Proposal.NotBefore; at != nil && at.After(start.Now) {
		start.Now = *at
	}
	if refusal := policy.Admit(start); fault.Is(refusal, fault.Frozen) {
		out.Detail = refusal.Error()
	}
	return nil
}
