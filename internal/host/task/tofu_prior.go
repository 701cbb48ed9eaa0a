package task

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/countersign-deploy/countersign/internal/model/secret"
)

// minPrior is the length from which a prior value counts as a possible secret, or a certain one is masked everywhere.
const minPrior = 8

// priors are the values from before a plan that its text must not show. The node need never have had them, and the
// engine shows a former secret wherever a provider has copied it to an attribute that is not marked as sensitive.
type priors struct {
	mask *secret.Mask
	// hidden has each value, each of its lines and, if it is JSON, each string in it.
	hidden map[string]bool
}

// shownChange is the engine's JSON for a change in a value. Marks have the value's shape, down to a true for what is sensitive.
type shownChange struct {
	Before      any `json:"before"`
	After       any `json:"after"`
	BeforeMarks any `json:"before_sensitive"`
	AfterMarks  any `json:"after_sensitive"`
}

type shownState struct {
	Values struct {
		Outputs map[string]struct {
			Sensitive bool `json:"sensitive"`
			Value     any  `json:"value"`
		} `json:"outputs"`
		Root shownModule `json:"root_module"`
	} `json:"values"`
}

type shownModule struct {
	Resources []struct {
		Values any `json:"values"`
		Marks  any `json:"sensitive_values"`
	} `json:"resources"`
	Children []shownModule `json:"child_modules"`
}

func newPriors(mask *secret.Mask) priors { return priors{mask, map[string]bool{}} }

func decodeShown(asJSON []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(asJSON))
	decoder.UseNumber()
	return decoder.Decode(into)
}

// addState adds what a state marks as sensitive.
func (p priors) addState(state shownState) {
	for _, output := range state.Values.Outputs {
		p.addChange("", shownChange{Before: output.Value, After: output.Value, BeforeMarks: output.Sensitive})
	}
	for modules := []shownModule{state.Values.Root}; len(modules) > 0; modules = append(modules[1:], modules[0].Children...) {
		for _, r := range modules[0].Resources {
			p.addChange("", shownChange{Before: r.Values, After: r.Values, BeforeMarks: r.Marks})
		}
	}
}

func (p priors) addPlan(asJSON []byte) error {
	type resource struct {
		Change shownChange `json:"change"`
	}
	var plan struct {
		State   shownState             `json:"prior_state"`
		Changes []resource             `json:"resource_changes"`
		Drift   []resource             `json:"resource_drift"`
		Outputs map[string]shownChange `json:"output_changes"`
	}
	if err := decodeShown(asJSON, &plan); err != nil {
		return fmt.Errorf("cannot read the engine's JSON for the plan: %w", err)
	}
	p.addState(plan.State)
	for _, r := range slices.Concat(plan.Changes, plan.Drift) {
		p.addChange("", r.Change)
	}
	for name, output := range plan.Outputs {
		p.addChange(name, output)
	}
	return nil
}

func (p priors) addChange(name string, c shownChange) {
	staying := map[string]bool{}
	shownChange{Before: c.After}.eachLeaf(name, func(_, value string, _ shownChange) {
		for _, part := range partsOf(value) {
			staying[part] = true
		}
	})
	c.eachLeaf(name, func(name, value string, leaf shownChange) {
		after, _ := leaf.After.(string)
		_, isText := leaf.Before.(string)
		switch {
		case leaf.BeforeMarks == true, leaf.AfterMarks == true, after != value && p.mask.Finds(after):
			p.addSecret(value)
		case !isText || staying[strings.TrimSpace(value)]:
		case secret.MayBeOne(name, value), leaf.After == nil && len(value) >= minPrior:
			for _, part := range partsOf(value) {
				p.hidden[part] = p.hidden[part] || !staying[part]
			}
		}
	})
}

func (p priors) addSecret(value string) {
	for _, part := range partsOf(value) {
		p.hidden[part] = true
	}
	if len(value) >= minPrior {
		p.mask.AddFound(value)
	}
}

// eachLeaf visits each text and number of the value before, with what stands in its place after.
func (c shownChange) eachLeaf(name string, visit func(name, value string, leaf shownChange)) {
	within := func(key any) shownChange {
		return shownChange{childOf(c.Before, key), childOf(c.After, key), markOf(c.BeforeMarks, key), markOf(c.AfterMarks, key)}
	}
	switch before := c.Before.(type) {
	case string:
		visit(name, before, c)
	case json.Number:
		visit(name, before.String(), c)
	case []any:
		for i := range before {
			within(i).eachLeaf(name, visit)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(before)) {
			within(key).eachLeaf(key, visit)
		}
	}
}

func childOf(value, key any) any {
	list, _ := value.([]any)
	object, _ := value.(map[string]any)
	switch key := key.(type) {
	case int:
		if key < len(list) {
			return list[key]
		}
	case string:
		return object[key]
	}
	return nil
}

func markOf(marks, key any) any {
	if marks == true {
		return true
	}
	return childOf(marks, key)
}

// partsOf returns the pieces in which the engine may lay a value out.
func partsOf(value string) (parts []string) {
	for _, part := range append(strings.Split(value, "\n"), value) {
		if part = strings.TrimSpace(part); part != "" {
			parts = append(parts, part)
		}
	}
	var document any
	if strings.ContainsAny(value, "{[") && decodeShown([]byte(value), &document) == nil {
		shownChange{Before: document}.eachLeaf("", func(_, inner string, _ shownChange) { parts = append(parts, partsOf(inner)...) })
	}
	return parts
}

var (
	// planLine has a line's sign, and its text.
	planLine = regexp.MustCompile(`^\s*(?:([-+~]|-/\+|\+/-|<=) +)?(.*?)\s*$`)
	// planToken is a value, a key with its equals sign, or the arrow and all after it.
	planToken = regexp.MustCompile(`"(?:[^"\\]|\\.)*"( *=)?|[\w.-]+( *=)?| -> .*`)
	// planHeading names a resource, which approvers must always see.
	planHeading = regexp.MustCompile(`^(# |(resource|data) "|Plan: )`)
)

// hide masks the prior values in the engine's text, and then all that the mask knows.
func (p priors) hide(planText string) string {
	lines := strings.Split(planText, "\n")
	for i, line := range lines {
		m := planLine.FindStringSubmatch(line)
		sign, content := m[1], m[2]
		switch isBracket := strings.Trim(content, "{}[](),") == ""; {
		case sign == "+" || isBracket:
		case p.hidden[content] || p.hidden[sign+" "+content]: // a line of a longer text
			lines[i] = strings.Replace(line, content, "***", 1)
		case !planHeading.MatchString(content):
			lines[i] = planToken.ReplaceAllStringFunc(line, p.hideToken)
		}
	}
	return p.mask.Hide(strings.Join(lines, "\n"))
}

func (p priors) hideToken(token string) string {
	if value, err := strconv.Unquote(token); err == nil && p.hidden[strings.TrimSpace(value)] {
		return `"***"`
	}
	if _, err := strconv.ParseFloat(token, 64); err == nil && p.hidden[token] {
		return "***"
	}
	return token
}
