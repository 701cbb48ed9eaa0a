package policy

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func TestARuleIsWeighedOnceAndAgainWhenItChanges(t *testing.T) {
	c := Case{Change: Change{Nodes: 2}, Policy: Policy{Rules: []Rule{
		{Name: "large", When: "nodes > 1", Approvals: 2}, {Name: "huge", When: "nodes > 9", Approvals: 3},
	}}}
	c.Required = Judge(c).Required
	testkit.Equal(t, "nothing is left to weigh", c.Unweighed().IsEmpty(), true)
	testkit.Equal(t, "people", Judge(c).People(), 2)

	c.Policy.Rules[0].Approvals = 4
	testkit.Equal(t, "people once a rule asks for more", Judge(c).People(), 4)
	c.Policy.Rules[1] = Rule{Name: "huge", When: "nodes > 0", Approvals: 5}
	testkit.Equal(t, "people once a rule applies to more", Judge(c).People(), 5)
}

func TestAWeighingThatIsCutShortDecidesNothing(t *testing.T) {
	c := Case{
		Change: Change{Paths: slices.Repeat([]string{"a"}, 3000)},
		Policy: Policy{Rules: []Rule{{Name: "pairs", When: `paths.exists(p, paths.exists(q, q == p + ".down"))`, Approvals: 2}}},
	}
	gone, leave := context.WithCancel(t.Context())
	leave()
	required, err := c.Unweighed().Weigh(gone)
	testkit.Equal(t, "it was cancelled", errors.Is(err, context.Canceled), true)
	testkit.Equal(t, "what it has noted", required.Approvals+len(required.Weighed), 0)
}
