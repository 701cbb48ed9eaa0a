// Package varmask keeps the values of vars out of chats, whose members need no role on a project.
package varmask

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
)

// minLength leaves alone values such as 1 and "on", which would otherwise match all over a sentence.
const minLength = 4

// Mask puts a var's name in place of its value. The zero Mask hides nothing.
type Mask struct {
	// names has the var of each value.
	names    map[string]string
	replacer *strings.Replacer
	// withheld are the kinds of receipt that may quote values which the mask does not have.
	withheld []ledger.Kind
}

// NoRevision is the mask for a receipt that names no revision. A node that cannot tell which it has may still quote its vars.
func NoRevision() *Mask {
	return &Mask{withheld: []ledger.Kind{ledger.HealthFailed, ledger.HealthUnchecked}}
}

// UnknownRevision is the mask for a receipt whose revision cannot be read.
func UnknownRevision() *Mask {
	return &Mask{withheld: []ledger.Kind{ledger.HealthFailed, ledger.HealthUnchecked, ledger.HealthSummary, ledger.ScheduleFailing}}
}

// Add hides a var whose value is text.
func (m *Mask) Add(name, value string) {
	if m.names == nil {
		m.names = map[string]string{}
	}
	quoted := strconv.Quote(value)
	for _, spelling := range append(strings.Split(value, "\n"), quoted[1:len(quoted)-1]) {
		spelling = strings.TrimSpace(spelling)
		// Of two vars with one value, the same name is always chosen, or a message would be edited for nothing.
		if other, taken := m.names[spelling]; len(spelling) >= minLength && (!taken || name < other) {
			m.names[spelling], m.replacer = name, nil
		}
	}
}

// AddJSON hides each string and number in a var whose value is JSON.
func (m *Mask) AddJSON(name string, value []byte) {
	decoder := json.NewDecoder(bytes.NewReader(value))
	decoder.UseNumber()
	var decoded any
	if decoder.Decode(&decoded) == nil {
		m.addLeaves(name, decoded)
	}
}

func (m *Mask) addLeaves(name string, value any) {
	switch v := value.(type) {
	case string:
		m.Add(name, v)
	case json.Number:
		m.Add(name, v.String())
	case []any:
		for _, item := range v {
			m.addLeaves(name, item)
		}
	case map[string]any:
		for _, item := range v {
			m.addLeaves(name, item)
		}
	}
}

// Spare shows the values that are part of names which a chat gets anyway, such as "prod" in the node prod-1.
func (m *Mask) Spare(names ...string) {
	all := strings.Join(names, "\n")
	maps.DeleteFunc(m.names, func(value, _ string) bool { return strings.Contains(all, value) })
	m.replacer = nil
}

// Hide returns text with each value as ‹NAME›.
func (m *Mask) Hide(s string) string {
	if m.replacer == nil {
		values := text.Keys(m.names)
		// The longest first, since one value may be the start of another.
		slices.SortStableFunc(values, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
		var pairs []string
		for _, value := range values {
			pairs = append(pairs, value, "‹"+m.names[value]+"›")
		}
		m.replacer = strings.NewReplacer(pairs...)
	}
	return m.replacer.Replace(s)
}

// Stale stands in for why a proposal went stale, which may quote values that its revision does not have.
const Stale = "what it resolves to has changed since it was prepared"

// unmaskable stands in for a node's words about a revision whose vars are not known.
const unmaskable = "the details are in the console, since they may quote the vars of a revision that is not known here"

// Summary words a receipt that changed some fields, or none. One that sets a var spells the values, so only the names are given.
func (m *Mask) Summary(kind ledger.Kind, summary string, fields []string) string {
	switch {
	case kind == ledger.ProposalStale:
		return Stale
	case strings.HasPrefix(string(kind), "train.") && kind != ledger.TrainStage:
		return withoutQuotes(summary)
	case slices.Contains(m.withheld, kind):
		return unmaskable
	case slices.ContainsFunc(fields, func(field string) bool { return strings.HasPrefix(field, "vars.") }):
		return "changed " + text.List(fields)
	}
	return m.Hide(summary)
}

// withoutQuotes cuts the summary of a train's receipt where it starts to quote a person or a refusal. A train has no
// revision to make a mask of. Its first clause has such a quote after a colon, and the others list only projects.
func withoutQuotes(summary string) string {
	if lead, _, quotes := strings.Cut(summary, ": "); quotes && !strings.Contains(lead, "; ") {
		return lead + " (the console has more)"
	}
	return summary
}
