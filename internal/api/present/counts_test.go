package present

import (
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func TestACountIsNeverOutOfFewer(t *testing.T) {
	now := time.Now()
	p := &deployv1.Proposal{ApprovalsRequired: 1, SignaturesRequired: 1}
	for _, want := range []string{"1 of 1; 1 of 1", "2 (the policy asks for 1); 2"} {
		p.Approvers = append(p.Approvers, "someone")
		p.Signatures = append(p.Signatures, &deployv1.Signature{ExpiresAt: timestamppb.New(now.Add(time.Hour))})
		testkit.Equal(t, "the counts", Approvals(p, now)+"; "+SignatureCount(p, now), want)
	}
}
