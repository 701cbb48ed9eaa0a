package operator

import (
	"context"
	"fmt"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/operator/internal/call"
	"github.com/countersign-deploy/countersign/store"
)

// Receipts are kept for good, and it takes no role to be refused. So each caller gets refusalBurst
// receipts of refusals at once, and then one for each refusalInterval.
const (
	refusalBurst    = 20
	refusalInterval = time.Minute
)

// recordRefusal is that of the Service, but for a plan, which writes nothing.
func (a api) recordRefusal(ctx context.Context, about ledger.Subject, attempt string, refusal error) error {
	if a.planning != nil {
		return refusal
	}
	return a.Service.recordRefusal(ctx, about, attempt, refusal)
}

// recordRefusal gives a refusal at the gate its receipt, unless the caller has had too many. The refused
// transaction has rolled back, so this takes one of its own. It returns the refusal.
func (s *Service) recordRefusal(ctx context.Context, about ledger.Subject, attempt string, refusal error) error {
	if refusal == nil {
		return nil
	}
	c, f := call.CallerOf(ctx), fault.From(refusal)
	if class := f.Cause.Class(); class != fault.ClassRefused && class != fault.ClassForbidden {
		return refusal
	}
	receipt := ledger.Receipt{Kind: ledger.GateRefused, Actor: c.Actor(), Subject: about, Reason: f.Cause,
		Summary: text.Storable(fmt.Sprintf("refused to %s: %s", attempt, f.Message), 2000)}
	switch sample := s.refusals.Take(c.LimitKey(), time.Now()); {
	case sample.FloodBegins:
		receipt.Reason = fault.RateLimited
		receipt.Summary = fmt.Sprintf(
			"%s was refused too often: until that ends, all but one refusal a minute are left out", c.LimitKey())
	case !sample.Keep:
		return refusal
	case sample.LeftOut > 0:
		receipt.Summary += fmt.Sprintf(" (after %s left out)", text.Count(sample.LeftOut, "refusal"))
	}
	err := s.store.Write(ctx, func(tx *store.Tx) error {
		tx.Record(receipt)
		return nil
	})
	if err != nil {
		return err
	}
	return refusal
}
