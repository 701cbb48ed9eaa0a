package audit

import (
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// A node's report names a revision and no proposal, so its changes of health are found by the digest.

func isHealthOnANode(r *deployv1.Receipt) bool {
	return ledger.Kind(r.GetKind()).IsHealth() && r.GetNode() != "" && r.GetDigest() != ""
}

// Dispatched returns the digests that the receipts say were dispatched. An explanation also needs the health receipts of those.
func Dispatched(receipts []*deployv1.Receipt) (digests []string) {
	for _, r := range receipts {
		if ledger.Kind(r.GetKind()) == ledger.ProposalDispatched {
			digests = append(digests, r.GetDigest())
		}
	}
	return digests
}
