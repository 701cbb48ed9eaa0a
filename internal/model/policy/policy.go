package policy

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
)

const (
	maxApprovals = 100
	maxEntries   = 100
)

// Policy is what the gate asks of a project's proposals. docs/guides/policy.md explains each key.
type Policy struct {
	Approvals         int            `json:"approvals,omitempty"`
	Groups            map[string]int `json:"groups,omitempty"`
	Rules             []Rule         `json:"rules,omitempty"`
	ExcludeAuthors    bool           `json:"exclude_authors,omitempty"`
	Freezes           []Freeze       `json:"freezes,omitempty"`
	OnCall            Duration       `json:"on_call,omitempty"`
	Promote           Promotion      `json:"promote,omitzero"`
	Signatures        int            `json:"signatures,omitempty"`
	RequireTicket     bool           `json:"require_ticket,omitempty"`
	RequireLinkedJobs bool           `json:"require_linked_jobs,omitempty"`
}

// Promotion asks that a release has run in another project first.
type Promotion struct {
	From string   `json:"from,omitempty"`
	Soak Duration `json:"soak,omitempty"`
}

// Duration is written as 90m, 72h or 7d. Zero is none.
type Duration time.Duration

func (d Duration) String() string { return text.Duration(time.Duration(d)) }

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(written []byte) error {
	parsed, err := text.ParseDuration(string(written))
	if *d = Duration(parsed); parsed < 0 {
		return fmt.Errorf("%q is negative", written)
	}
	return err
}

// Fields spells a policy for receipts, by its keys.
func (p Policy) Fields() map[string]string {
	encoded, _ := json.Marshal(p)
	var values map[string]any
	_ = json.Unmarshal(encoded, &values)
	fields := map[string]string{"approvals": "0"}
	for key, value := range values {
		fields[key] = spell(value)
	}
	return fields
}

// spell writes a JSON value on one line, as YAML would have it.
func spell(value any) string {
	var parts []string
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			parts = append(parts, spell(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case map[string]any:
		for _, key := range text.Keys(v) {
			parts = append(parts, key+": "+spell(v[key]))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case string:
		if strings.ContainsAny(v, ` ,"[]{}`) {
			return strconv.Quote(v)
		}
	}
	return fmt.Sprint(value)
}

// Check refuses a policy that cannot be applied.
func (p Policy) Check() error {
	if err := p.check(); err != nil {
		return fault.New(fault.InvalidArgument, "in the policy: %v", err)
	}
	return nil
}

func (p Policy) check() error {
	if err := checkPlaces(p.Approvals, p.Groups); err != nil {
		return err
	}
	if err := checkAll(p.Rules, "rule", Rule.check); err != nil {
		return err
	}
	if err := checkAll(p.Freezes, "freeze", Freeze.check); err != nil {
		return err
	}
	switch {
	case p.Signatures < 0 || p.Signatures > maxApprovals:
		return fmt.Errorf("signatures must be from 0 to %d", maxApprovals)
	case p.Promote.From != "":
		return id.ProjectName.Check(p.Promote.From)
	case p.Promote.Soak > 0:
		return errors.New("promote needs from")
	}
	return nil
}

func checkAll[T any](items []T, what string, check func(T) error) error {
	if len(items) > maxEntries {
		return fmt.Errorf("there may be at most %s", text.Count(maxEntries, what))
	}
	for i, item := range items {
		if err := check(item); err != nil {
			return fmt.Errorf("%s %d: %w", what, i+1, err)
		}
	}
	return nil
}

func checkPlaces(approvals int, groups map[string]int) error {
	for _, group := range text.Keys(groups) {
		if err := id.GroupName.Check(group); err != nil {
			return err
		}
		if groups[group] < 1 {
			return fmt.Errorf("group %s needs a count of 1 or more", group)
		}
	}
	if approvals < 0 || (Requirement{Approvals: approvals, Groups: groups}).People() > maxApprovals {
		return fmt.Errorf("approvals must be from 0 to %d", maxApprovals)
	}
	return nil
}

// GroupNames returns every group that the policy can ask for.
func (p Policy) GroupNames() []string {
	all := []map[string]int{p.Groups}
	for _, r := range p.Rules {
		all = append(all, r.Groups)
	}
	return text.Keys(all...)
}

// IsZero reports whether the policy says nothing.
func (p Policy) IsZero() bool { return reflect.DeepEqual(p, Policy{}) }

// AtLeast returns what applies to a project with this policy, in a pool with the other.
func (p Policy) AtLeast(floor Policy) Policy {
	if floor.IsZero() {
		return p
	}
	return Policy{
		Approvals: max(p.Approvals, floor.Approvals), Groups: most(p.Groups, floor.Groups),
		Rules: slices.Concat(floor.Rules, p.Rules), Freezes: slices.Concat(floor.Freezes, p.Freezes),
		ExcludeAuthors: p.ExcludeAuthors || floor.ExcludeAuthors, OnCall: min(p.OnCall, floor.OnCall), Promote: p.Promote,
		Signatures: max(p.Signatures, floor.Signatures), RequireTicket: p.RequireTicket || floor.RequireTicket,
		RequireLinkedJobs: p.RequireLinkedJobs || floor.RequireLinkedJobs,
	}
}

func most(a, b map[string]int) map[string]int {
	if len(b) == 0 {
		return a
	}
	both := maps.Clone(b)
	for group, count := range a {
		both[group] = max(both[group], count)
	}
	return both
}

// Loosened returns the keys under which next may let through what p does not.
func (p Policy) Loosened(next Policy) (keys []string) {
	for key, looser := range map[string]bool{
		"approvals":           next.Approvals < p.Approvals,
		"groups":              !maps.Equal(most(next.Groups, p.Groups), next.Groups),
		"rules":               lacksOneOf(next.Rules, p.Rules),
		"freezes":             lacksOneOf(withNarrower(next.Freezes), p.Freezes),
		"exclude_authors":     p.ExcludeAuthors && !next.ExcludeAuthors,
		"signatures":          next.Signatures < p.Signatures,
		"require_ticket":      p.RequireTicket && !next.RequireTicket,
		"require_linked_jobs": p.RequireLinkedJobs && !next.RequireLinkedJobs,
		"on_call":             next.OnCall > p.OnCall,
		"promote":             p.Promote.From != "" && (next.Promote.From != p.Promote.From || next.Promote.Soak < p.Promote.Soak),
	} {
		if looser {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

func lacksOneOf[T any](have, wanted []T) bool {
	return slices.ContainsFunc(wanted, func(w T) bool { return !slices.ContainsFunc(have, func(h T) bool { return reflect.DeepEqual(h, w) }) })
}
