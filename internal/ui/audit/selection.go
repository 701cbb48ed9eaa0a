package audit

import (
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// Selection picks from a whole log what Explain or ExplainTrain reads, in one pass.
type Selection struct {
	Receipts []*deployv1.Receipt

	which string
	// wanted has the proposals and the trains whose receipts are kept. A run's receipt may name only its proposal.
	wanted map[string]bool
	// dispatched has the digests of those proposals.
	dispatched map[string]bool
}

// NewSelection selects a train with its members, or a proposal with the own receipts of its train.
func NewSelection(which string) *Selection {
	return &Selection{which: which, wanted: map[string]bool{which: which != ""}, dispatched: map[string]bool{}}
}

// Add takes the log's next receipt.
func (s *Selection) Add(r *deployv1.Receipt) {
	proposal, train := r.GetProposalId(), r.GetTrainId()
	if proposal != "" && train != "" && (s.which == proposal || s.which == train) {
		s.wanted[proposal], s.wanted[train] = true, true
	}
	if s.wanted[proposal] && ledger.Kind(r.GetKind()) == ledger.ProposalDispatched {
		s.dispatched[r.GetDigest()] = true
	}
	if s.wanted[proposal] || (IsTrainsOwn(r) && s.wanted[train]) || (isHealthOnANode(r) && s.dispatched[r.GetDigest()]) {
		s.Receipts = append(s.Receipts, r)
	}
}
