package audit

import (
	"cmp"
	"context"
	"slices"

	"github.com/countersign-deploy/countersign/internal/model/ledger"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// firstSuccesses is how many of a change's successful runs are searched for one that changed its node.
const firstSuccesses = 1000

// Log is the part of the API that lists receipts.
type Log interface {
	ListReceipts(context.Context, *deployv1.ListReceiptsRequest) (*deployv1.ListReceiptsResponse, error)
}

// AddSuccesses completes receipts of FigureKinds, which leave out successful runs since those are most of a log.
// A change can fail with no failed run that touched its node, and only its successful runs then tell whether it changed any.
func AddSuccesses(ctx context.Context, log Log, receipts []*deployv1.Receipt) ([]*deployv1.Receipt, error) {
	for _, proposal := range failedWithoutTrace(receipts) {
		res, err := log.ListReceipts(ctx, &deployv1.ListReceiptsRequest{
			Filter: &deployv1.ReceiptFilter{ProposalId: proposal, Kind: string(ledger.RunSucceeded)}, PageSize: firstSuccesses,
		})
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(res.GetReceipts(), changesHost); i >= 0 {
			receipts = append(receipts, res.GetReceipts()[i])
		}
	}
	slices.SortStableFunc(receipts, func(a, b *deployv1.Receipt) int { return cmp.Compare(a.GetNumber(), b.GetNumber()) })
	return receipts, nil
}

func failedWithoutTrace(receipts []*deployv1.Receipt) (proposals []string) {
	byProposal, failed := map[string][]*deployv1.Receipt{}, map[string]bool{}
	for _, r := range receipts {
		byProposal[r.GetProposalId()] = append(byProposal[r.GetProposalId()], r)
		if ledger.Kind(r.GetKind()) == ledger.RolloutFailed {
			failed[r.GetProposalId()] = true
		}
	}
	for proposal := range failed {
		if c := ChangeOf(byProposal[proposal]); c.DispatchedAt != nil && c.FailedAt == nil {
			proposals = append(proposals, proposal)
		}
	}
	return proposals
}
