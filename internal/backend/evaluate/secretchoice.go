package evaluate

import (
	"bytes"
	"maps"
	"slices"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/host/task"
	"github.com/countersign-deploy/countersign/internal/model/expr"
	"github.com/countersign-deploy/countersign/internal/model/revision"
)

// refuseChosenSecrets refuses a revision that reads a secret which it would not without its intent's vars. Only
// admins set the other layers. A rollback and a saved plan repeat a choice that was approved, perhaps before this rule.
// Only Prepare checks this, and the answer is no part of the revision, so it changes no digest.
func (f *forecasting) refuseChosenSecrets() error {
	rev := f.Revision
	if !f.mayChooseSecrets() || len(rev.Vars.Intent) == 0 {
		return nil
	}
	c := secretChoice{app: f.app, sources: f.SecretSources}
	settings := rev
	settings.Vars.Intent = nil
	for _, t := range f.Targets {
		if t.Action == revision.ActionStop {
			continue
		}
		names, what := c.chosenBy(task.NodeOf(rev, t, f.Nodes[t.Name].Facts), settings.Vars.Merged(t.Vars))
		if what == "" {
			continue
		}
		wayOut := "Leave it out"
		if f.CarriedVars[names[0]] != "" {
			wayOut = "An earlier deploy set it, so prepare with --unset " + names[0]
		}
		return fault.New(fault.InvalidArgument, "--var cannot choose which secret is read, and %s decides %s", text.List(names), what).
			WithHint("%s. An admin can set it with: deployctl project set %s --var %s=VALUE", wayOut, rev.Project, names[0])
	}
	return nil
}

func (f *forecasting) mayChooseSecrets() bool {
	return !f.Rollback && f.Revision.Plan.Saved == nil && len(f.Revision.Plan.Secrets) > 0
}

// refuseSecretsChosenByVersion applies the same rule to the version, which is the requester's word just as --var is.
func (f *forecasting) refuseSecretsChosenByVersion() error {
	if !f.mayChooseSecrets() || !f.ReadsVersion {
		return nil
	}
	for _, t := range f.Targets {
		if t.Action == revision.ActionStop {
			continue
		}
		node := task.NodeOf(f.Revision, t, f.Nodes[t.Name].Facts)
		// Tasks that do not expand read nothing, and fail the forecast later.
		asked, _ := f.app.SecretUse(node, nil)
		always, _ := f.app.SecretUse(node, []string{expr.AppVersion})
		if what := firstBeyond(asked.Possible, always.Certain); what != "" {
			return fault.New(fault.InvalidArgument, "--version cannot choose which secret is read, and it decides %s", what).
				WithHint("Let a var decide that, which an admin sets with: deployctl project set %s --var NAME=VALUE",
					f.Revision.Project)
		}
	}
	return nil
}

// secretChoice compares the secrets that an app reads with and without an intent's vars.
type secretChoice struct {
	app *task.App
	// sources are the templates that say where the app's secrets come from.
	sources []expr.Template
}

// chosenBy names the vars that make the node read another secret than it would with those of the settings, and
// words which. what is empty if there is none.
func (c secretChoice) chosenBy(node task.Node, settings expr.Vars) (names []string, what string) {
	changed := differing(node.Vars, settings)
	if len(changed) == 0 {
		return nil, ""
	}
	if what = c.chosen(node, settings); what == "" {
		return nil, ""
	}
	for _, name := range changed {
		without := maps.Clone(node.Vars)
		if without[name] = settings[name]; settings[name] == nil {
			delete(without, name)
		}
		if alone := c.chosen(node, without); alone != "" {
			return []string{name}, alone
		}
	}
	return changed, what
}

func differing(a, b expr.Vars) []string {
	return slices.DeleteFunc(text.Keys(a, b), func(name string) bool { return bytes.Equal(a[name], b[name]) })
}

// chosen words a secret that the node reads with its vars, and is not sure to read with the others.
func (c secretChoice) chosen(node task.Node, others expr.Vars) string {
	for _, source := range c.sources {
		is, _ := renderSource(source, node.Vars)
		if was, err := renderSource(source, others); err != nil || was != is {
			return "the source " + text.Storable(string(source), 200)
		}
	}
	// Tasks that do not expand here will not on the node either, and read nothing.
	asked, _ := c.app.SecretUse(node, nil)
	if len(asked.Possible) == 0 {
		return ""
	}
	changed := differing(node.Vars, others)
	node.Vars = others
	allowed, err := c.app.SecretUse(node, nil)
	if err != nil {
		// The app needs a var that only intents give. What it reads whatever that is, is no choice.
		allowed.Certain = append(allowed.Certain, c.certainWithout(node, changed)...)
	}
	return firstBeyond(asked.Possible, allowed.Certain)
}

// firstBeyond words the first of the possible secrets that is not among the certain ones, which it sorts.
func firstBeyond(possible, certain []string) string {
	slices.Sort(certain)
	for _, secret := range possible {
		if _, isCertain := slices.BinarySearch(certain, secret); isCertain {
			continue
		}
		if source, isChoice := expr.Chooser(secret); isChoice {
			return "what ${{ " + text.Storable(source, 200) + " }} reads"
		}
		return "whether the secret " + secret + " is"
	}
	return ""
}

// certainWithout returns the secrets that the node reads whatever the changed vars that it lacks are. If their
// defaults do not serve either, it takes all of the changed vars as unknown.
func (c secretChoice) certainWithout(node task.Node, changed []string) []string {
	lacking := slices.DeleteFunc(slices.Clone(changed), func(name string) bool { return node.Vars[name] != nil })
	use, err := c.app.SecretUse(node, lacking)
	if err != nil {
		use, _ = c.app.SecretUse(node, changed)
	}
	return use.Certain
}

func renderSource(source expr.Template, vars expr.Vars) (string, error) {
	scope, err := expr.VarsOnly(vars)
	if err != nil {
		return "", err
	}
	rendered, _, err := source.Render(scope)
	return rendered, err
}
