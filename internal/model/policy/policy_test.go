package policy

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

// fills tries every way of giving each place its own person.
func fills(places []string, people []id.User, groups map[string][]id.User) bool {
	if len(places) == 0 {
		return true
	}
	for i, person := range people {
		if slices.Contains(groups[places[0]], person) && fills(places[1:], slices.Delete(slices.Clone(people), i, i+1), groups) {
			return true
		}
	}
	return false
}

func TestNoDispatchIsShortOfTheRule(t *testing.T) {
	person := rapid.SampledFrom([]id.User{"a", "b", "c", "d", "e"})
	some := rapid.SliceOfDistinct(person, rapid.ID)
	most := rapid.SliceOfNDistinct(person, 3, 5, rapid.ID)
	vote := rapid.Custom(func(t *rapid.T) Vote {
		return Vote{person.Draw(t, "voter"), rapid.SampledFrom([]digest.Digest{"ours", "ours", "ours", "other"}).Draw(t, "digest")}
	})
	count, places := rapid.IntRange(0, 2), rapid.MapOfN(rapid.SampledFrom([]string{"sre", "security"}), rapid.IntRange(1, 2), 0, 1)
	anyPolicy := rapid.Custom(func(t *rapid.T) Policy {
		return Policy{
			Approvals: count.Draw(t, "approvals"), Groups: places.Draw(t, "groups"), ExcludeAuthors: rapid.Bool().Draw(t, "no authors"),
			Rules: []Rule{{Name: "large", When: "nodes > 1", Approvals: count.Draw(t, "more"), Groups: places.Draw(t, "more groups")}},
		}
	})
	approved := 0
	rapid.Check(t, func(t *rapid.T) {
		earlier, own, pool := anyPolicy.Draw(t, "earlier"), anyPolicy.Draw(t, "own"), anyPolicy.Draw(t, "pool")
		c := Case{
			Requester: person.Draw(t, "requester"), Digest: "ours", Change: Change{Nodes: count.Draw(t, "nodes")}, Policy: earlier,
			Approvers: most.Draw(t, "approvers"), Authors: some.Draw(t, "authors"), Votes: rapid.SliceOfN(vote, 0, 20).Draw(t, "votes"),
			Groups: map[string][]id.User{"sre": most.Draw(t, "sre"), "security": most.Draw(t, "security")},
		}
		c.Required, c.Policy = Judge(c).Required, own.AtLeast(pool)

		valid := slices.DeleteFunc(slices.Clone(c.Approvers), func(p id.User) bool {
			excluded := (earlier.ExcludeAuthors || own.ExcludeAuthors || pool.ExcludeAuthors) && slices.Contains(c.Authors, p)
			return p == c.Requester || excluded || !slices.Contains(c.Votes, Vote{p, "ours"})
		})
		need, sre, security := 0, 0, 0
		for _, p := range []Policy{earlier, own, pool} {
			need, sre, security = max(need, p.Approvals), max(sre, p.Groups["sre"]), max(security, p.Groups["security"])
			if r := p.Rules[0]; c.Change.Nodes > 1 {
				need, sre, security = max(need, r.Approvals), max(sre, r.Groups["sre"]), max(security, r.Groups["security"])
			}
		}
		seats := slices.Concat(slices.Repeat([]string{"sre"}, sre), slices.Repeat([]string{"security"}, security))
		v := Judge(c)
		if v.Approved() != (len(valid) >= need && fills(seats, valid, c.Groups)) || slices.Contains(slices.Concat(v.Counted, v.Eligible), c.Requester) {
			t.Fatalf("the votes of %v, for %d people and the places %v, gave %+v", valid, need, seats, v)
		} else if v.Approved() {
			approved++
		}
	})
	testkit.Equal(t, "some were approved", approved > 0, true)
}

func TestOnePersonFillsOnePlaceWhateverTheOrder(t *testing.T) {
	c := Case{
		Digest: "d", Policy: Policy{Groups: map[string]int{"security": 1, "sre": 1}}, Approvers: []id.User{"both", "neither", "security"},
		Groups: map[string][]id.User{"security": {"both", "security"}, "sre": {"both"}}, Votes: []Vote{{"both", "d"}},
	}
	testkit.Equal(t, "who can help", fmt.Sprint(Judge(c).Approved(), Judge(c).Eligible), "false [security]")
	c.Votes = append(c.Votes, Vote{"security", "d"})
	testkit.Equal(t, "approved", Judge(c).Approved(), true)
}

func TestAConditionThatCannotTellApplies(t *testing.T) {
	c := Case{Policy: Policy{Rules: []Rule{{Name: "first", When: `paths[0] == "x"`, Approvals: 2}}}}
	testkit.Equal(t, "people", Judge(c).People(), 2)
}

func TestFreezesGoByTheClockOfTheirZone(t *testing.T) {
	weekend := Freeze{Name: "weekend", From: "Fri 16:00", Until: "monday 08:00", Zone: "Europe/Berlin"}
	nights := Freeze{Name: "nights", From: "22:00", Until: "06:00", Zone: "America/New_York"}
	holiday := Freeze{Name: "holiday", From: "2026-03-30 00:00", Until: "2026-03-31 00:00", Zone: "Europe/Berlin"}
	for _, c := range []struct {
		freezes   []Freeze
		now, want string
	}{
		{[]Freeze{weekend}, "2026-03-27T14:59:59Z", ""},
		// Summer time begins on that Sunday.
		{[]Freeze{weekend}, "2026-03-27T15:00:00Z", `"weekend" is on until Mon 2026-03-30 08:00 CEST`},
		{[]Freeze{weekend}, "2026-03-30T05:59:59Z", "weekend"},
		{[]Freeze{weekend}, "2026-03-30T06:00:00Z", ""},
		{[]Freeze{weekend, holiday}, "2026-03-28T12:00:00Z", "until Tue 2026-03-31 00:00 CEST"},
		{[]Freeze{holiday}, "2026-03-29T21:59:59Z", ""},
		{[]Freeze{holiday}, "2027-03-30T12:00:00Z", ""},
		{[]Freeze{nights}, "2026-07-01T03:00:00Z", "until Wed 2026-07-01 06:00 EDT"},
		{[]Freeze{nights}, "2026-07-01T23:00:00Z", ""},
		{[]Freeze{nights, {Name: "days", From: "06:00", Until: "22:00", Zone: "America/New_York"}}, "2026-07-01T23:00:00Z", "no end in sight"},
	} {
		now, err := time.Parse(time.RFC3339, c.now)
		p := Policy{Freezes: c.freezes}
		testkit.Must(t, errors.Join(err, p.Check()))
		frozen, _ := p.Frozen(now)
		testkit.Contains(t, frozen, c.want)
		testkit.Equal(t, "frozen at "+c.now, frozen != "", c.want != "")
	}
}

func TestOnlyARollbackOrAFreshExceptionPassesAFreeze(t *testing.T) {
	now := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	for _, cause := range []Cause{Dispatch, Retry, Rollback, Repair, CatchUp} {
		s := Start{Cause: cause, Now: now, ExpiresAt: now.Add(time.Hour), Policy: Policy{Freezes: []Freeze{{Name: "noon", From: "11:00", Until: "15:00", Zone: "UTC"}}}}
		testkit.Equal(t, string(cause)+" passes", Admit(s) == nil, cause == Rollback)
		s.Exempt = true
		testkit.Must(t, Admit(s))
		s.Now = s.ExpiresAt
		testkit.Equal(t, string(cause)+" passes by an old exception", Admit(s) == nil, cause == Rollback)
	}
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

func TestFreshDataCanNeedMorePeopleAndNeverGoesOnCall(t *testing.T) {
	p := Policy{Approvals: 1, OnCall: 2, Rules: []Rule{{Name: "data", When: "size(fresh_data) > 0", Approvals: 2}}}
	plain := Change{Idle: new(Duration(1))}
	fresh := Change{Idle: plain.Idle, FreshData: []string{"db"}}
	testkit.Equal(t, "people without", Judge(Case{Policy: p, Change: plain}).People(), 1)
	testkit.Equal(t, "people with", Judge(Case{Policy: p, Change: fresh}).People(), 2)
	testkit.Equal(t, "on call without", OnCall.Refusal(p, plain), nil)
	testkit.Fails(t, OnCall.Refusal(p, fresh), "empty storage")
}
