package operation

import (
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/revision"
)

func TestAPreviewHoldsOnlyWhileTheNodesAndTheirRevisionsDo(t *testing.T) {
	for _, c := range []struct {
		why, runbook string
		then, now    []string
		holds        bool
	}{
		{"nothing has changed", "sweep", []string{"", ""}, []string{"", ""}, true},
		{"a node that it does not run on has changed", "backup", []string{"", ""}, []string{"", "canary"}, true},
		{"another node is now the fittest", "backup", []string{"", ""}, []string{"away", ""}, false},
		{"a node has another revision", "sweep", []string{"", ""}, []string{"", "canary"}, false},
		{"a node has joined", "", []string{""}, []string{"", ""}, false},
	} {
		request := Request{Operation: revision.Operation{Runbook: c.runbook}}
		shown, err := request.Preview(fleetOf(c.then...))
		testkit.Must(t, err)
		chosen, err := request.Choose(fleetOf(c.now...))
		testkit.Must(t, err)
		err = CheckPlan(PlanDigest(shown.Operation), chosen.Operation)
		testkit.Equal(t, "it is refused when "+c.why, fault.Is(err, fault.PlanChanged), !c.holds)
	}
}

func TestAPreviewHasTheTermsOfTheNodesThatItWouldRunOn(t *testing.T) {
	fleet := fleetOf("", "canary")
	for nodes, needsApproval := range map[string]bool{"": true, "a": false, "b": true} {
		c, err := Request{Operation: revision.Operation{Runbook: "sweep"}, Nodes: strings.Fields(nodes)}.Preview(fleet)
		testkit.Must(t, err)
		testkit.Equal(t, "it needs approval on "+nodes, c.Operation.NeedsApproval, needsApproval)
	}
}
