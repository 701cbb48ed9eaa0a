package policy

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/countersign-deploy/countersign/internal/digest"
	"github.com/countersign-deploy/countersign/internal/id"
	"github.com/countersign-deploy/countersign/internal/testkit"
)

func TestApprovedMeansEnoughDistinctOthersNamedTheDigest(t *testing.T) {
	people := []id.User{"a", "b", "c", "d"}
	person := rapid.SampledFrom(people)
	vote := rapid.Custom(func(t *rapid.T) Vote {
		return Vote{person.Draw(t, "voter"), rapid.SampledFrom([]digest.Digest{"ours", "ours", "other"}).Draw(t, "digest")}
	})
	rapid.Check(t, func(t *rapid.T) {
		c := Case{
			Requester: person.Draw(t, "requester"), Digest: "ours", Votes: rapid.SliceOf(vote).Draw(t, "votes"),
			Approvers: rapid.SliceOfDistinct(person, rapid.ID).Draw(t, "approvers"),
			Required:  rapid.IntRange(0, 3).Draw(t, "required"), Policy: rapid.IntRange(0, 3).Draw(t, "policy"),
		}
		valid := 0
		for _, p := range c.Approvers {
			if p != c.Requester && slices.Contains(c.Votes, Vote{p, "ours"}) {
				valid++
			}
		}
		v := Judge(c)
		if v.Approved() != (valid >= c.Required && valid >= c.Policy) || slices.Contains(slices.Concat(v.Counted, v.Eligible), c.Requester) {
			t.Fatalf("%d valid votes gave %+v", valid, v)
		}
	})
}

func TestGrantsReachOnlyTheirRoleAndScope(t *testing.T) {
	org, shop := Scope{Org: "a"}, Scope{Org: "a", Project: "shop"}
	for _, c := range []struct {
		grant Grant
		role  Role
		scope Scope
		want  bool
	}{
		{Grant{Admin, org}, Requester, shop, true},
		{Grant{Admin, org}, Approver, shop, false},
		{Grant{Admin, org}, Viewer, Scope{Org: "b"}, false},
		{Grant{Admin, shop}, Admin, org, false},
		{Grant{Approver, shop}, Viewer, shop, true},
		{Grant{Approver, shop}, Requester, shop, false},
		{Grant{Approver, shop}, Approver, Scope{Org: "a", Project: "other"}, false},
		{Grant{Approver, shop}, Approver, Scope{Org: "b", Project: "shop"}, false},
		{Grant{Viewer, org}, Requester, shop, false},
	} {
		testkit.Equal(t, string(c.grant.Role)+" on "+c.grant.String()+" as "+string(c.role)+" on "+c.scope.String(), Grants{c.grant}.Allow(c.role, c.scope), c.want)
	}
}
