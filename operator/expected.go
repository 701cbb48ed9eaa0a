package operator

import (
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const planChangedHint = "Nothing was proposed. Read the new plan, and propose that if it is what you want."

// readExpectation returns nil unless the request is bound to a plan.
func readExpectation(req proposalRequest) (*deployv1.Expectation, error) {
	bound, canBeBound := req.(interface{ GetExpected() *deployv1.Expectation })
	if !canBeBound || bound.GetExpected() == nil {
		return nil, nil
	}
	// To take an empty digest for no binding would propose, unread, a ref whose plan said that it cannot be deployed.
	if bound.GetExpected().GetDigest() == "" {
		return nil, fault.New(fault.InvalidArgument, "the request is bound to a plan, and names no digest").
			WithHint("The plan of a commit that is not deployable has none, and cannot be proposed.")
	}
	return bound.GetExpected(), nil
}

// refuseOtherRevision belongs in the transaction that opens the proposal. A repeat of a request is answered before
// that, so it is not refused for what the first has deployed.
func refuseOtherRevision(expected *deployv1.Expectation, prepared *deployv1.ReconcileRevision) error {
	if expected == nil {
		return nil
	}
	planned, err := digestAsPlanned(prepared)
	if err != nil || string(planned) == expected.GetDigest() {
		return err
	}
	return fault.New(fault.PlanChanged,
		"the plan has changed since it was shown: a ref or a tag has moved, a setting has changed, or there was a deploy").
		WithHint(planChangedHint)
}

// digestAsPlanned leaves out the nonce of a repeated job, which no plan can know, and which changes nothing that runs.
func digestAsPlanned(prepared *deployv1.ReconcileRevision) (digest.Digest, error) {
	whole := digest.Digest(prepared.GetDigest())
	rev, err := revision.Decode(prepared.GetCanonical(), whole)
	if err != nil || rev.Nonce == "" {
		return whole, err
	}
	rev.Nonce = ""
	body, err := rev.Encode()
	return digest.Of(body), err
}

// refuseOtherApprovals keeps a request that was meant for approvers from deploying at once, and the reverse.
func refuseOtherApprovals(expected *deployv1.Expectation, required int32) error {
	if expected == nil || expected.Approvals == nil || expected.GetApprovals() == required {
		return nil
	}
	return fault.New(fault.PlanChanged, "the policy has changed since the plan was shown: it now needs %s, and not %d",
		text.Count(required, "approval"), expected.GetApprovals()).WithHint(planChangedHint)
}
