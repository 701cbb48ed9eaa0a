package engine

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/host/task"
)

// debtEntry is one change to the restarts that are owed. It opens a debt, adds to one, withdraws from one, or settles a step.
type debtEntry struct {
	// Keys opens a debt: each of these steps is owed a restart for each of the causes.
	Keys   []string `json:"keys,omitempty"`
	Causes []string `json:"causes,omitempty"`
	// Debt is the number of an open debt, from 1. It gets the causes or, if Withdrawn is set, loses its last.
	Debt      int  `json:"debt,omitempty"`
	Withdrawn bool `json:"withdrawn,omitempty"`
	// Settled is the key of a step that is owed nothing more.
	Settled string `json:"settled,omitempty"`
}

func entryOfOne(key, cause string) debtEntry {
	return debtEntry{Keys: []string{key}, Causes: []string{cause}}
}

// debt is some steps that are owed a restart for the same causes.
type debt struct {
	keys, causes []string
	// settled has how many of the causes each step has been restarted for.
	settled map[string]int
}

func (d *debt) owedTo(key string) []string {
	return slices.Clip(d.causes[min(d.settled[key], len(d.causes)):])
}

// debts is the restarts that are owed. Its size is that of the steps plus that of their causes.
type debts struct {
	all   []*debt
	byKey map[string][]*debt
}

func (ds *debts) check(e debtEntry) error {
	switch {
	case e.Settled != "" || len(e.Keys) > 0:
		return nil
	case e.Debt < 1 || e.Debt > len(ds.all) || (e.Withdrawn && len(ds.all[e.Debt-1].causes) == 0):
		return errors.New("an entry is about a restart that is not owed")
	}
	return nil
}

// apply takes an entry that would pass check.
func (ds *debts) apply(e debtEntry) {
	switch {
	case e.Settled != "":
		for _, d := range ds.byKey[e.Settled] {
			d.settled[e.Settled] = len(d.causes)
		}
	case len(e.Keys) > 0:
		d := &debt{keys: e.Keys, causes: slices.Clone(e.Causes), settled: map[string]int{}}
		if ds.all = append(ds.all, d); ds.byKey == nil {
			ds.byKey = map[string][]*debt{}
		}
		for _, key := range e.Keys {
			ds.byKey[key] = append(ds.byKey[key], d)
		}
	case e.Withdrawn:
		d := ds.all[e.Debt-1]
		d.causes = d.causes[:len(d.causes)-1]
	default:
		d := ds.all[e.Debt-1]
		d.causes = append(d.causes, e.Causes...)
	}
}

// causes returns the changes for which a step is owed a restart, or nil. The result must not be changed.
func (ds *debts) causes(key string) []string {
	var parts [][]string
	for _, d := range ds.byKey[key] {
		if owed := d.owedTo(key); len(owed) > 0 {
			parts = append(parts, owed)
		}
	}
	switch len(parts) {
	case 0:
		return nil
	case 1:
		return parts[0]
	}
	return distinct(slices.Concat(parts...))
}

// distinct drops repeats, in place.
func distinct(items []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(items, func(item string) bool {
		repeated := seen[item]
		seen[item] = true
		return repeated
	})
}

// outstanding returns entries that open just what is still owed.
func (ds *debts) outstanding() []debtEntry {
	var entries []debtEntry
	for _, d := range ds.all {
		keysFrom := map[int][]string{}
		for _, key := range d.keys {
			if len(d.owedTo(key)) > 0 {
				keysFrom[d.settled[key]] = append(keysFrom[d.settled[key]], key)
			}
		}
		for _, from := range slices.Sorted(maps.Keys(keysFrom)) {
			entries = append(entries, debtEntry{Keys: keysFrom[from], Causes: d.causes[from:]})
		}
	}
	return merged(entries)
}

// merged joins the entries that are for the same steps, so that runs which fail again and again add nothing.
func merged(entries []debtEntry) []debtEntry {
	var joined []debtEntry
	places := map[string]int{}
	for _, e := range entries {
		name := nameOfList(e.Keys)
		if _, known := places[name]; !known {
			places[name], joined = len(joined), append(joined, debtEntry{Keys: e.Keys})
		}
		joined[places[name]].Causes = append(joined[places[name]].Causes, e.Causes...)
	}
	for i := range joined {
		joined[i].Causes = distinct(joined[i].Causes)
	}
	return joined
}

// nameOfList is the same only for equal lists of keys, which contain no NUL.
func nameOfList(keys []string) string { return strings.Join(keys, "\x00") }

// reassign fits what is owed to a plan that may have changed since. A restart whose step has
// gone, or whose key has passed to a step that is not restarted, goes to what its cause now restarts.
func reassign(owed []debtEntry, steps []*task.Step) []debtEntry {
	byKey := map[string]*task.Step{}
	for _, s := range steps {
		byKey[s.Key] = s
	}
	var now []debtEntry
	for _, e := range owed {
		// Causes that restart the same steps have the same heirs.
		type kind struct {
			isStep   bool
			restarts *task.Dependents
		}
		places := map[kind]int{}
		for _, cause := range e.Causes {
			var k kind
			if trigger := byKey[cause]; trigger != nil {
				k = kind{true, trigger.Restarts}
			}
			if _, known := places[k]; !known {
				places[k], now = len(now), append(now, debtEntry{Keys: heirs(e.Keys, byKey[cause], byKey)})
			}
			now[places[k]].Causes = append(now[places[k]].Causes, cause)
		}
	}
	return merged(slices.DeleteFunc(now, func(e debtEntry) bool { return len(e.Keys) == 0 }))
}

// heirs returns the steps that get the restart which these keys were owed. trigger is nil if the cause is no step of the plan.
func heirs(keys []string, trigger *task.Step, byKey map[string]*task.Step) []string {
	if trigger != nil {
		dependents, restarted := trigger.Restarts.Keys(), map[string]bool{}
		for _, key := range dependents {
			restarted[key] = true
		}
		if slices.ContainsFunc(keys, func(key string) bool { return !restarted[key] }) {
			return dependents
		}
	}
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return byKey[key] == nil || !byKey[key].TakesRestart() })
}
