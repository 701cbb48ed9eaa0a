package task

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/plan"
)

// shownPlan is what we need of the engine's JSON for a plan. The rest of it contains values in the clear.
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

// refuseShownSecrets requires the module to declare as sensitive each of these variables that it has.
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
			return fmt.Errorf("the variable %s contains a secret, which the plan could show: declare it with sensitive = true", name)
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

func describePlan(d digest.Digest, asJSON []byte, asText string, hide func(string) string) (*plan.SavedPlan, error) {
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
	saved := plan.SavedPlan{Digest: d, Diff: hide(strings.Trim(asText, "\n"))}
	var counts []string
	for _, verb := range planVerbs {
		if len(byVerb[verb]) > 0 {
			counts = append(counts, fmt.Sprintf("%d to %s", len(byVerb[verb]), verb))
		}
		for _, address := range byVerb[verb] {
			saved.Changes = append(saved.Changes, verb+" "+hide(address))
		}
	}
	resources := len(saved.Changes)
	for _, name := range text.Keys(shown.Outputs) {
		if verbOf(shown.Outputs[name].Actions) != "" {
			saved.Changes = append(saved.Changes, "output "+hide(name))
		}
	}
	if outputs := len(saved.Changes) - resources; outputs > 0 {
		counts = append(counts, text.Count(outputs, "output")+" to change")
	}
	if saved.Summary = strings.Join(counts, ", "); counts == nil {
		saved.Summary = "only the state to update"
	}
	if len(saved.Changes) > plan.MaxSavedChanges || len(saved.Diff) > plan.MaxSavedDiff {
		saved.Summary += " (too long to show whole: the planning job's log has the rest)"
	}
	return new(saved.Bounded()), nil
}
