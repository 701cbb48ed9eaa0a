package policy

import (
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func TestHowMuchOfAPolicyAppliesToAnOperation(t *testing.T) {
	freeze := Freeze{Name: "sale", From: "2000-01-01 00:00", Until: "2100-01-01 00:00", Zone: "UTC"}
	for _, c := range []struct {
		what             string
		operation        *Operation
		freezeSaysSo     bool
		passes, isFrozen bool
	}{
		{what: "a deploy", isFrozen: true},
		{what: "a restart", operation: &Operation{}, passes: true},
		{what: "a restart, in a freeze that says so", operation: &Operation{}, freezeSaysSo: true, passes: true, isFrozen: true},
		{what: "a runbook that says so", operation: &Operation{Runbook: "b", StopsInFreeze: true}, passes: true, isFrozen: true},
		{what: "a runbook that asks for approvals", operation: &Operation{Runbook: "b", NeedsApproval: true}},
	} {
		freeze.Operations = c.freezeSaysSo
		change := Change{Operation: c.operation}
		applies := Policy{
			Approvals: 1, Signatures: 1, RequireTicket: true, Freezes: []Freeze{freeze},
			Rules: []Rule{{Name: "all", When: "true", Approvals: 2}},
		}.For(change)
		words, _ := applies.Frozen(noon)
		testkit.Equal(t, c.what+" is frozen", words != "", c.isFrozen)
		testkit.Equal(t, c.what+" passes", Judge(Case{Policy: applies, Change: change}).Approved(), c.passes)
		testkit.Equal(t, c.what+" passes off call", Judge(Case{Policy: applies, Change: change, OffCall: true}).Approved(), false)
	}
}

func TestOnlyToLetOperationsThroughLoosensAFreeze(t *testing.T) {
	narrow, wide := Policy{Freezes: []Freeze{{Name: "sale"}}}, Policy{Freezes: []Freeze{{Name: "sale", Operations: true}}}
	testkit.Equal(t, "widened", strings.Join(narrow.Loosened(wide), " "), "")
	testkit.Equal(t, "narrowed", strings.Join(wide.Loosened(narrow), " "), "freezes")
}
