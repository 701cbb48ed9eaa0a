package evidence

import (
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/policy"
)

// holding is one user's role, or their place in a group. original is a project's first name, or empty for the org.
type holding struct {
	User, Role, Group, Org string
	original               string
}

// tenure is a holding from its start to its end. Someone who got a role twice has two.
type tenure struct {
	holding
	// Project is the name when it was given.
	Project string
	// Taken is nil if the holding outlasts the log.
	Given, Taken *act
}

// act is who gave or took a holding, and when.
type act struct {
	event
	Actor   string
	Receipt int64
}

func (t tenure) overlaps(p Params) bool {
	return t.Given.Time.Before(p.Until) && (t.Taken == nil || !t.Taken.Time.Before(p.Since))
}

// tenures replays the grants and the groups.
type tenures struct {
	all []tenure
	// open has the index in all of each holding that has not ended.
	open map[holding]int
}

func (ts *tenures) add(r ledger.Receipt, org string) {
	for _, c := range r.Changes {
		h := holding{Org: r.Org, original: eventOf(r).original}
		switch r.Kind {
		case ledger.GrantAdded, ledger.GrantRemoved:
			if h.Role = c.Field; r.Org == org || isOverAll(r, c) {
				ts.change(r, h, []string{c.Before}, []string{c.After})
			}
		case ledger.GroupChanged:
			if h.Group = r.Group; r.Org == org && c.Field == "members" {
				ts.change(r, h, strings.Split(c.Before, ","), strings.Split(c.After, ","))
			}
		}
	}
}

// isOverAll reports whether a change makes or unmakes an admin of the installation, who makes users and tokens for every org.
func isOverAll(r ledger.Receipt, c ledger.Change) bool {
	return (r.Kind == ledger.GrantAdded || r.Kind == ledger.GrantRemoved) &&
		policy.Scope{Org: r.Org, Project: r.Project} == policy.Installation && c.Field == string(policy.Admin)
}

// change takes the users who had the holding before a receipt, and those who have it afterwards.
func (ts *tenures) change(r ledger.Receipt, h holding, before, after []string) {
	by := &act{eventOf(r), r.Name, r.Number}
	slices.Sort(after)
	for _, h.User = range before {
		_, stays := slices.BinarySearch(after, h.User)
		if i, held := ts.open[h]; held && !stays {
			ts.all[i].Taken = by
			delete(ts.open, h)
		}
	}
	for _, h.User = range after {
		if _, held := ts.open[h]; !held && h.User != "" {
			ts.open[h] = len(ts.all)
			ts.all = append(ts.all, tenure{holding: h, Project: r.Project, Given: by})
		}
	}
}
