package policy

import (
	"testing"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func TestAVoteCountsOnlyIfNoRequesterCouldHaveItsToken(t *testing.T) {
	opened := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	before, after := opened.Add(-time.Hour), opened.Add(time.Hour)
	madeBy := func(maker id.User) Makers { return Makers(nil).HandedOn(maker, "voter") }
	toAdmin := Makers(nil).HandedOn("requester", "admin")
	for name, c := range map[string]struct {
		makers Makers
		counts bool
	}{
		"with no makers":                           {nil, true},
		"made by the voter":                        {madeBy("voter"), true},
		"made by a third person":                   {madeBy("admin"), true},
		"made by the requester":                    {madeBy("requester"), false},
		"made by whoever triggered the job":        {madeBy("triggerer"), false},
		"made by an author":                        {madeBy("author"), false},
		"made with one that the requester made":    {madeBy("requester").HandedOn("voter", "voter"), false},
		"made through another admin":               {toAdmin.HandedOn("admin", "voter"), false},
		"exchanged before":                         {madeBy("requester").Exchanged(before), true},
		"exchanged after":                          {madeBy("requester").Exchanged(after), false},
		"made with one that was exchanged after":   {madeBy("requester").Exchanged(after).HandedOn("voter", "voter"), false},
		"from an admin who had exchanged long ago": {toAdmin.Exchanged(before).HandedOn("admin", "voter").Exchanged(after), true},
		"a good link to a bot with a bad token":    {madeBy("requester").Join(madeBy("requester").Exchanged(before)), false},
		"a bad link to a bot with a good token":    {madeBy("requester").Exchanged(before).Join(madeBy("requester")), false},
		"a late link to a bot with a good token":   {madeBy("requester").Exchanged(before).Join(madeBy("requester").Exchanged(after)), false},
	} {
		verdict := Judge(Case{
			Requester: "requester", Triggerers: []id.User{"triggerer"}, Authors: []id.User{"author"}, Opened: opened,
			Policy: Policy{Approvals: 1, ExcludeAuthors: true}, Approvers: []id.User{"voter"},
			Votes: []Vote{{Approver: "voter"}}, VotedWith: map[id.User]Makers{"voter": c.makers},
		})
		testkit.Equal(t, "a token "+name+" counts", verdict.Approved(), c.counts)
	}
}
