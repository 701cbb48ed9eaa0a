// Package environment says which app a project is, and in which environment. That only arranges what people are
// shown: no rule of the gate reads it.
package environment

import (
	"cmp"
	"slices"
	"strings"
)

// Name is that of an environment. It is empty for a project that is in none.
type Name string

// Place is a project's app and environment.
type Place struct {
	App         string
	Environment Name
}

// stages has the usual names of environments, in the order in which a release passes them.
var stages = [][]string{
	{"dev", "development"},
	{"test", "testing"},
	{"qa"},
	{"uat"},
	{"staging", "stage", "stg"},
	{"preprod", "pre-prod"},
	{"prod", "production", "prd"},
}

// Of places a project by its name and its pool's. What an admin has given comes first.
func Of(project, pool string, given Place) Place {
	switch {
	case given.Environment != "":
		return Place{cmp.Or(given.App, without(project, given.Environment)), given.Environment}
	case given.App == project:
		return Place{project, ofPool(pool)}
	case given.App != "" && strings.HasPrefix(project, given.App+"-"):
		return Place{given.App, Name(strings.TrimPrefix(project, given.App+"-"))}
	}
	name := ofPool(pool)
	if without(project, name) == project {
		name = cmp.Or(endingOf(project), name)
	}
	return Place{cmp.Or(given.App, without(project, name)), name}
}

func without(project string, ending Name) string {
	return strings.TrimSuffix(project, "-"+string(ending))
}

// ofPool takes only a pool with a usual word in its name, as pools are also named for teams and tiers.
func ofPool(pool string) Name {
	if Name(pool).Stage() == len(stages) {
		return ""
	}
	return Name(pool)
}

func endingOf(project string) Name {
	for _, word := range slices.Concat(stages...) {
		if strings.HasSuffix(project, "-"+word) {
			return Name(word)
		}
	}
	return ""
}

// Stage is how late a release gets there, by the first usual word in the name. With none, it is after production.
func (n Name) Stage() int {
	isInName := func(word string) bool { return strings.Contains("-"+string(n)+"-", "-"+word+"-") }
	for stage, words := range stages {
		if slices.ContainsFunc(words, isInName) {
			return stage
		}
	}
	return len(stages)
}

// Compare orders environments by their stages, and then by name.
func Compare(a, b Name) int { return cmp.Or(cmp.Compare(a.Stage(), b.Stage()), cmp.Compare(a, b)) }
