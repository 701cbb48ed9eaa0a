package client

import (
	"context"

	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// Term is one part of a filter of receipts, such as the node web-1.
type Term struct{ Field, Value string }

// Unmatched returns the names in a filter that no receipt has, of those that the caller may read.
// So a typo does not read as a clean result.
func (c *Client) Unmatched(ctx context.Context, f *deployv1.ReceiptFilter) (terms []Term, err error) {
	for _, part := range []struct {
		Term
		alone *deployv1.ReceiptFilter
	}{
		{Term{"org", f.GetOrg()}, &deployv1.ReceiptFilter{Org: f.GetOrg()}},
		{Term{"project", f.GetProject()}, &deployv1.ReceiptFilter{Org: f.GetOrg(), Project: f.GetProject()}},
		{Term{"actor", f.GetActor()}, &deployv1.ReceiptFilter{Actor: f.GetActor()}},
		{Term{"node", f.GetNode()}, &deployv1.ReceiptFilter{Node: f.GetNode()}},
		{Term{"pool", f.GetPool()}, &deployv1.ReceiptFilter{Pool: f.GetPool()}},
		{Term{"proposal", f.GetProposalId()}, &deployv1.ReceiptFilter{ProposalId: f.GetProposalId()}},
		{Term{"run", f.GetRunId()}, &deployv1.ReceiptFilter{RunId: f.GetRunId()}},
		{Term{"commit", f.GetCommit()}, &deployv1.ReceiptFilter{Commit: f.GetCommit()}},
		{Term{"digest", f.GetDigest()}, &deployv1.ReceiptFilter{Digest: f.GetDigest()}},
		{Term{"version", f.GetVersion()}, &deployv1.ReceiptFilter{Version: f.GetVersion()}},
	} {
		if part.Value == "" {
			continue
		}
		res, err := c.Audit.ListReceipts(ctx, &deployv1.ListReceiptsRequest{Filter: part.alone, PageSize: 1})
		if err != nil {
			return terms, err
		}
		if len(res.GetReceipts()) == 0 {
			terms = append(terms, part.Term)
		}
	}
	return terms, nil
}
