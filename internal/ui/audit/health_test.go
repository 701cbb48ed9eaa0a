package audit

import (
	"fmt"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func TestAChangeIsExplainedWithTheHealthOfItsOwnRevision(t *testing.T) {
	log := []*deployv1.Receipt{
		{Kind: "proposal.prepared", ProposalId: "p-rejected", Digest: "v1"},
		{Kind: "proposal.dispatched", ProposalId: "p-1", TrainId: "tr-1", Digest: "v1"},
		{Kind: "proposal.dispatched", ProposalId: "p-2", Digest: "v2"},
		{Kind: "health.failed", Node: "web-1", Digest: "v1"},
		{Kind: "health.failed", Node: "web-2", Digest: "v2"},
		{Kind: "health.summary"},
		{Kind: "health.recovered", Node: "web-1", Digest: "v1"},
	}
	selected := func(which string) []*deployv1.Receipt {
		s := NewSelection(which)
		for i, r := range log {
			r.Number = int64(i)
			s.Add(r)
		}
		return s.Receipts
	}
	numbers := func(e Explanation) string {
		var found []int64
		for _, step := range e.Health {
			found = append(found, step.Receipt)
		}
		return fmt.Sprint(found)
	}
	testkit.Equal(t, "the first deploy's", numbers(Explain(selected("p-1"))), "[3 6]")
	testkit.Equal(t, "the second's", numbers(Explain(selected("p-2"))), "[4]")
	testkit.Equal(t, "those of one that never ran", numbers(Explain(selected("p-rejected"))), "[]")

	members := ExplainTrain(selected("tr-1")).Members
	testkit.Equal(t, "the train's members", len(members), 1)
	testkit.Equal(t, "its member's", numbers(members[0].Explanation), "[3 6]")
}
