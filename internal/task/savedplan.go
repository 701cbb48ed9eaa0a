package task

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/digest"
	"github.com/countersign-deploy/countersign/internal/text"
)

// These keep a saved plan's description well within a revision.
const (
	maxPlanChanges = 1000
	maxPlanLine    = 400
	maxPlanDiff    = 256 << 10
)

// SavedPlan is a plan file that stays on its node, as approvers see it. It holds no secret that the node knows of.
type SavedPlan struct {
	Digest digest.Digest `json:"digest"`
	// Summary counts the changes, and Changes lists them, the gravest first.
	Summary string   `json:"summary"`
	Changes []string `json:"changes"`
	// Diff is in the engine's own words.
	Diff string `json:"diff"`
}

// Bounded returns the plan in a form that can be stored, and put in a revision. It leaves a bounded one as it is.
func (p SavedPlan) Bounded() SavedPlan {
	// Cleaning comes first, since it can make a text longer.
	cut := func(s string, limit int) string { return text.Storable(text.Storable(s, len(s)), limit) }
	out := SavedPlan{Digest: p.Digest, Summary: cut(p.Summary, maxPlanLine), Changes: []string{}, Diff: cut(p.Diff, maxPlanDiff)}
	for _, change := range p.Changes[:min(len(p.Changes), maxPlanChanges)] {
		out.Changes = append(out.Changes, cut(change, maxPlanLine))
	}
	return out
}

// shownPlan is what we need of the engine's JSON for a plan. The rest of it holds values in the clear.
type shownPlan struct {
	Resources []struct {
		Address string `json:"address"`
		Was     string `json:"previous_address"`
		Change  struct {
			Actions   []string  `json:"actions"`
			Importing *struct{} `json:"importing"`
		} `json:"change"`
	} `json:"resource_changes"`
	Outputs map[string]struct {
		Actions []string `json:"actions"`
	} `json:"output_changes"`
}

// refuseShownSecrets holds the module to declaring as sensitive each of these variables that it has.
func refuseShownSecrets(asJSON []byte, secretVars []string) error {
	var shown struct {
		Configuration struct {
			Module struct {
				Variables map[string]struct{ Sensitive, Ephemeral bool }
			} `json:"root_module"`
		}
	}
	if err := json.Unmarshal(asJSON, &shown); err != nil {
		return fmt.Errorf("cannot read the engine's JSON for the plan: %w", err)
	}
	for _, name := range secretVars {
		if v, declared := shown.Configuration.Module.Variables[name]; declared && !v.Sensitive && !v.Ephemeral {
			return fmt.Errorf("the variable %s holds a secret, which the plan could show: declare it with sensitive = true", name)
		}
	}
	return nil
}

// planVerbs are in the order of their gravity.
var planVerbs = []string{"destroy", "replace", "forget", "change", "add", "import", "move"}

func verbOf(actions []string) string {
	switch has := func(action string) bool { return slices.Contains(actions, action) }; {
	case has("create") && len(actions) > 1:
		return "replace"
	case has("delete"):
		return "destroy"
	case has("forget"):
		return "forget"
	case has("create"):
		return "add"
	case has("no-op") || has("read") || has("open"):
		return ""
	}
	return "change"
}

func describePlan(d digest.Digest, asJSON []byte, asText string, hide func(string) string) (*SavedPlan, error) {
	var shown shownPlan
	if err := json.Unmarshal(asJSON, &shown); err != nil {
		return nil, fmt.Errorf("cannot read the engine's JSON for the plan: %w", err)
	}
	byVerb := map[string][]string{}
	for _, r := range shown.Resources {
		verb := verbOf(r.Change.Actions)
		if byVerb[verb] = append(byVerb[verb], r.Address); r.Change.Importing != nil {
			byVerb["import"] = append(byVerb["import"], r.Address)
		}
		if r.Was != "" && r.Was != r.Address {
			byVerb["move"] = append(byVerb["move"], r.Was+" to "+r.Address)
		}
	}
	plan := SavedPlan{Digest: d, Diff: hide(strings.Trim(asText, "\n"))}
	var counts []string
	for _, verb := range planVerbs {
		if len(byVerb[verb]) > 0 {
			counts = append(counts, fmt.Sprintf("%d to %s", len(byVerb[verb]), verb))
		}
		for _, address := range byVerb[verb] {
			plan.Changes = append(plan.Changes, verb+" "+hide(address))
		}
	}
	resources := len(plan.Changes)
	for _, name := range text.Keys(shown.Outputs) {
		if verbOf(shown.Outputs[name].Actions) != "" {
			plan.Changes = append(plan.Changes, "output "+hide(name))
		}
	}
	if outputs := len(plan.Changes) - resources; outputs > 0 {
		counts = append(counts, text.Count(outputs, "output")+" to change")
	}
	if plan.Summary = strings.Join(counts, ", "); counts == nil {
		plan.Summary = "only the state to update"
	}
	if len(plan.Changes) > maxPlanChanges || len(plan.Diff) > maxPlanDiff {
		plan.Summary += " (too long to show whole: the planning job's log has the rest)"
	}
	return new(plan.Bounded()), nil
}
