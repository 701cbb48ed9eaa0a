package compose

import (
	"regexp"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/base/yamlfile"
)

var (
	// imageKeys are the keys of a service that decide which image it has, or whether it is there at all.
	imageKeys = []string{"image", "build", "platform", "profiles"}
	// passingKeys take a bare name for the variable's own value.
	passingKeys = []string{"environment", "args"}
	// passingLine does the same in an env file.
	passingLine = regexp.MustCompile(`(?m)^[ \t]*(?:export[ \t]+)?([A-Za-z_]\w*)[ \t]*$`)
)

// mentions has the variables that the files name. It goes by the text, so it also finds one that is unset, or whose
// value is the same as its default.
type mentions struct {
	// decidesImage has every variable.
	decidesImage map[string]bool
	// madeFrom has, for each name that an env file sets, the variables in its value.
	madeFrom map[string][]string
}

func variablesIn(value string) (names []string) {
	for _, m := range anyVariable.FindAllStringSubmatch(value, -1) {
		if m[1] != "" {
			names = append(names, m[1])
		}
	}
	return names
}

func (m *mentions) note(decidesImage bool, names ...string) {
	if m.decidesImage == nil {
		m.decidesImage = map[string]bool{}
	}
	for _, name := range names {
		m.decidesImage[name] = m.decidesImage[name] || decidesImage
	}
}

// noteValue looks at n, and not below it. keys is the way to n from its service or its section.
func (m *mentions) noteValue(service string, n *yamlfile.Node, keys []string) {
	if len(keys) > 0 {
		m.note(service != "" && slices.Contains(imageKeys, keys[0]), variablesAt(n, keys)...)
	}
}

// variablesAt returns those that n reads or passes on.
func variablesAt(n *yamlfile.Node, keys []string) []string {
	names := variablesIn(n.Text)
	if len(keys) > 0 && slices.Contains(passingKeys, keys[len(keys)-1]) {
		for _, p := range n.Pairs {
			if p.Value.Shape == yamlfile.Null {
				names = append(names, p.Key.Text)
			}
		}
		if n.Shape == yamlfile.Scalar && !strings.Contains(n.Text, "=") {
			names = append(names, n.Text)
		}
	}
	return names
}

func (m *mentions) noteAssignment(key, value string) {
	if m.madeFrom == nil {
		m.madeFrom = map[string][]string{}
	}
	m.madeFrom[key] = append(m.madeFrom[key], variablesIn(value)...)
	m.note(false, variablesIn(value)...)
}

func (m *mentions) notePassedOn(envFile string) {
	for _, line := range passingLine.FindAllStringSubmatch(envFile, -1) {
		m.note(false, line[1])
	}
}

func (m *mentions) all() []string { return text.Keys(m.decidesImage) }

func (m *mentions) decidingImages() []string {
	direct := slices.DeleteFunc(m.all(), func(name string) bool { return !m.decidesImage[name] })
	return m.sourcesOf(append(direct, "COMPOSE_FILE", "COMPOSE_PROFILES")...)
}

// sourcesOf follows each variable back through the env files, as from IMAGE=shop:${TAG} to TAG, and returns all on the way.
func (m *mentions) sourcesOf(names ...string) []string {
	found := map[string]bool{}
	var follow func(names []string)
	follow = func(names []string) {
		for _, name := range names {
			if !found[name] {
				found[name] = true
				follow(m.madeFrom[name])
			}
		}
	}
	follow(names)
	return text.Keys(found)
}
