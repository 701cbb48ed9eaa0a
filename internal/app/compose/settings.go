package compose

import (
	"fmt"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"

	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/base/yamlfile"
)

// subject is one service, volume, network, config or secret.
type subject struct{ section, name string }

func (s subject) String() string { return strings.TrimSuffix(s.section, "s") + " " + s.name }

// setting is one key of a subject, once all files are merged and variables have their values.
type setting struct {
	subject subject
	// keys lead to it from the subject, and entry is the item of a list that it is in, if any.
	keys  []string
	value any
	entry map[string]any

	project  *types.Project
	services services
	// service is zero if the subject is no service.
	service      types.ServiceConfig
	isLocalImage func(reference string) bool
	rollsBack    bool
}

func (s setting) text() string { return fmt.Sprint(s.value) }

// subjectsOf returns the enabled services, and what they use.
func subjectsOf(project *types.Project) []subject {
	used := project.WithoutUnnecessaryResources()
	var subjects []subject
	add := func(section string, names []string) {
		for _, name := range names {
			subjects = append(subjects, subject{section, name})
		}
	}
	add("services", text.Keys(used.Services))
	add("volumes", text.Keys(used.Volumes))
	add("networks", text.Keys(used.Networks))
	add("configs", text.Keys(used.Configs))
	add("secrets", text.Keys(used.Secrets))
	return subjects
}

// checkSettings notes the keys that would not take effect, and the values that would arrive as others.
// model is the project as maps and lists. Only that tells a key which is set to zero from one which is absent.
func (r *reading) checkSettings(project *types.Project, model map[string]any) {
	for _, sub := range subjectsOf(project) {
		section, _ := model[sub.section].(map[string]any)
		s := setting{
			subject: sub, value: section[sub.name], project: project, services: r.services,
			isLocalImage: r.IsLocalImage, rollsBack: !r.NoRollback,
		}
		if sub.section == "services" {
			s.service = project.Services[sub.name]
		}
		r.checkKeysBelow(s, sub.section+".*")
		for _, definition := range r.definitionsOf(sub) {
			r.checkSpellings(s, definition, sub.section+".*")
		}
	}
}

func (r *reading) checkKeysBelow(s setting, path string) {
	switch value := s.value.(type) {
	case []any:
		for _, item := range value {
			s.value = item
			s.entry, _ = item.(map[string]any)
			r.checkKeysBelow(s, path)
		}
	case map[string]any:
		for _, key := range text.Keys(value) {
			child := s
			child.keys, child.value = append(slices.Clip(s.keys), key), value[key]
			if below, rule, found := ruleBelow(path, key); found && !asksForNothing(child.value) {
				r.checkKey(child, below, rule)
			}
		}
	}
}

func (r *reading) checkKey(s setting, path string, rule keyRule) {
	if rule.check != nil {
		if found := rule.check(s); found != nil {
			name := strings.Join(s.keys, ".")
			r.flaw(r.placeOf(s).Errorf("%s: %s would not take effect: %s", s.subject, name, found.why).
				WithHint("%s", found.instead))
			return
		}
	}
	if rule.kind == works {
		r.checkKeysBelow(s, path)
	}
}

// asksForNothing is true of an empty value. A name with no value, as in "ssh: [default]", does ask for something.
func asksForNothing(value any) bool {
	switch v := value.(type) {
	case []any:
		return len(v) == 0
	case map[string]any:
		for _, below := range v {
			if below == nil || !asksForNothing(below) {
				return false
			}
		}
		return true
	}
	return value == nil || value == ""
}

// definitionsOf returns all that the files say of a subject, with the services that it extends. Those that win come first.
func (r *reading) definitionsOf(sub subject) []*yamlfile.Node {
	var all []*yamlfile.Node
	for _, one := range r.withBases(sub) {
		all = append(all, r.definitions[one]...)
	}
	return all
}

// withBases returns a subject, and then the services of the same stack that it extends.
func (r *reading) withBases(sub subject) []subject {
	all := []subject{sub}
	for i := 0; i < len(all); i++ {
		for _, name := range r.bases[all[i]] {
			if base := (subject{sub.section, name}); !slices.Contains(all, base) {
				all = append(all, base)
			}
		}
	}
	return all
}

// placeOf finds where a setting is written. If it has a short form there, that is the nearest key above it.
func (r *reading) placeOf(s setting) *yamlfile.Node {
	var best *yamlfile.Node
	bestDepth := -1
	for _, definition := range r.definitionsOf(s.subject) {
		if at, depth := follow(definition, s.keys, s.entry); depth > bestDepth {
			best, bestDepth = at, depth
		}
	}
	return best
}

// follow goes down the keys as far as it can, and in a list into the item that gave the entry.
func follow(n *yamlfile.Node, keys []string, entry map[string]any) (at *yamlfile.Node, depth int) {
	at = n
	for _, key := range keys {
		if i := slices.IndexFunc(n.Items, func(item *yamlfile.Node) bool { return gives(item, entry) }); i >= 0 {
			at, n, depth = n.Items[i], n.Items[i], depth+1
		}
		i := slices.IndexFunc(n.Pairs, func(p yamlfile.Pair) bool { return p.Key.Text == key })
		if i < 0 {
			break
		}
		at, n, depth = n.Pairs[i].Key, n.Pairs[i].Value, depth+1
	}
	return at, depth
}

// gives reports whether an item of a list, in its long or its short form, is about the same thing as the entry.
func gives(item *yamlfile.Node, entry map[string]any) bool {
	for _, key := range []string{"target", "source", "command"} {
		want := fmt.Sprint(entry[key])
		if own := item.Get(key); own != nil {
			return own.Text == want
		}
		if slices.Contains(strings.Split(item.Text, ":"), want) {
			return true
		}
	}
	return false
}
