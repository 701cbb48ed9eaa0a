package console

import (
	"strings"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

var endingKinds = map[deployv1.ProposalState]ledger.Kind{
	deployv1.ProposalState_PROPOSAL_STATE_REJECTED:  ledger.ProposalRejected,
	deployv1.ProposalState_PROPOSAL_STATE_WITHDRAWN: ledger.ProposalWithdrawn,
	deployv1.ProposalState_PROPOSAL_STATE_EXPIRED:   ledger.ProposalExpired,
	deployv1.ProposalState_PROPOSAL_STATE_STALE:     ledger.ProposalStale,
}

// ending is how a proposal ended short of dispatch.
type ending struct {
	State present.Said
	// Receipt says who ended it, and when. It is nil if the log lacks it.
	Receipt *deployv1.Receipt
	// Reason is empty if a person gave none.
	Reason string
}

// loadEnding returns nil for a proposal that is open, or was dispatched.
func (c *console) loadEnding(v *visit, p *deployv1.Proposal) (*ending, error) {
	kind, hasEnded := endingKinds[p.GetState()]
	if !hasEnded {
		return nil, nil
	}
	filter := &deployv1.ReceiptFilter{Org: p.GetOrg(), ProposalId: p.GetId(), Kind: string(kind)}
	res, err := c.api.Audit.ListReceipts(v.ctx, &deployv1.ListReceiptsRequest{Filter: filter, PageSize: 1})
	if err != nil {
		return nil, err
	}
	e := &ending{State: present.State(wire.Word(p.GetState())), Reason: p.GetDetail()}
	for _, r := range res.GetReceipts() {
		e.Receipt = r
		// The page names the person beside the reason, and need not do so twice.
		if rest, named := strings.CutPrefix(e.Reason, e.State.Text+" by "+r.GetActor()); named {
			e.Reason = strings.TrimPrefix(rest, ": ")
		}
	}
	return e, nil
}
