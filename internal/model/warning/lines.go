package warning

import (
	"cmp"
	"fmt"
	"slices"
)

// Line is what a person reads: the warnings of one kind that differ only in their subjects, or only in their details.
type Line struct {
	Kind Kind
	Rank Rank
	Text string
	// Subjects are those that it names, the new ones first.
	Subjects []string
	// ApprovedBefore is set if all that it says is true of the revision that runs now.
	ApprovedBefore bool
}

// group is the warnings of one line. Each of its subjects does each of its details.
type group struct {
	// fresh and old have a warning for each subject, by whether it was approved before.
	fresh, old []Warning
	details    []string
}

// Lines ranks the warnings, with the new ones ahead of those that the running revision has too.
func (l List) Lines(running List) []Line {
	var lines []Line
	for _, g := range joinDetails(l.bySubjects(running)) {
		lines = append(lines, g.line())
	}
	slices.SortStableFunc(lines, func(a, b Line) int {
		if a.ApprovedBefore != b.ApprovedBefore {
			return map[bool]int{false: -1, true: 1}[a.ApprovedBefore]
		}
		return cmp.Or(slices.Index(ranks, a.Rank)-slices.Index(ranks, b.Rank), kinds[a.Kind].order-kinds[b.Kind].order)
	})
	return lines
}

// bySubjects gathers the subjects that do the same, and drops repeats.
func (l List) bySubjects(running List) (groups []*group) {
	approved, seen, groupOf := map[identity]bool{}, map[identity]bool{}, map[identity]*group{}
	for _, w := range running {
		approved[w.identity()] = !kinds[w.Kind].passing
	}
	for _, w := range l {
		key := w.identity()
		if seen[key] {
			continue
		}
		if seen[key] = true; kinds[w.Kind].wording != "" {
			key.subject = ""
		}
		if groupOf[key] == nil {
			groupOf[key] = &group{details: []string{w.Detail}}
			groups = append(groups, groupOf[key])
		}
		if g := groupOf[key]; approved[w.identity()] {
			g.old = append(g.old, w)
		} else {
			g.fresh = append(g.fresh, w)
		}
	}
	return groups
}

// joinDetails makes one group of those that have the same kind, and the same new and old subjects.
func joinDetails(groups []*group) (joined []*group) {
	first := map[string]*group{}
	for _, g := range groups {
		kind := slices.Concat(g.fresh, g.old)[0].Kind
		key := fmt.Sprintf("%s %q %q", kind, namesOf(g.fresh), namesOf(g.old))
		if earlier := first[key]; earlier != nil && kinds[kind].wording != "" {
			earlier.details = append(earlier.details, g.details...)
			continue
		}
		first[key], joined = g, append(joined, g)
	}
	return joined
}

func namesOf(warnings []Warning) (names []string) {
	for _, w := range warnings {
		if name := cmp.Or(w.Shown, w.Subject); name != "" {
			names = append(names, name)
		}
	}
	return names
}

func (g *group) line() Line {
	all := slices.Concat(g.fresh, g.old)
	k := kinds[all[0].Kind]
	line := Line{Kind: all[0].Kind, Rank: k.rank, Text: all[0].String(), Subjects: namesOf(all), ApprovedBefore: len(g.fresh) == 0}
	if len(all) > 1 || len(g.details) > 1 {
		line.Text = k.word(line.Subjects, g.details)
	}
	if len(g.fresh) > 0 && len(g.old) > 0 {
		line.Text += " " + kind{rank: k.rank, wording: "New: {who}."}.word(namesOf(g.fresh), nil)
	}
	return line
}
