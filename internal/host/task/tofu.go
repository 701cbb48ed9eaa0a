package task

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/facts"
	"github.com/countersign-deploy/countersign/internal/model/plan"
)

// TofuEngine names a program that takes OpenTofu's commands.
type TofuEngine string

// Choices implements yamlfile.Choice.
func (TofuEngine) Choices() []string { return []string{facts.Tofu, facts.Terraform} }

// Tofu plans a root module of OpenTofu or Terraform, or applies the saved plan that its revision names.
type Tofu struct {
	Dir      *AppFolder        `json:"dir,omitempty" doc:"The root module's folder in the repository. The default is the app's."`
	Include  []AppFolder       `json:"include,omitempty" doc:"Other folders of the repository that it uses, such as local modules."`
	Engine   TofuEngine        `json:"engine,omitempty" doc:"The program. The default is tofu."`
	Vars     map[string]string `json:"vars,omitempty" doc:"Input variables."`
	VarFiles []AppFile         `json:"var_files,omitempty" doc:"Files of the repository with more of them."`
	Backend  map[string]string `json:"backend,omitempty" doc:"Settings for the module's backend, as for -backend-config."`
	Env      map[string]string `json:"env,omitempty" doc:"Environment variables, such as credentials."`
	Destroy  bool              `json:"destroy,omitempty" doc:"Plans to destroy all that the state has."`
	Access

	// planned is set by a Check that found changes, and saved once Apply has kept that plan.
	planned, saved *plan.SavedPlan
}

// Validate implements Spec.
func (t *Tofu) Validate(v *Validator) {
	v.env(t.Env)
	for _, settings := range []map[string]string{t.Vars, t.Backend} {
		for _, name := range text.Keys(settings) {
			v.refuse("", id.VarName.Check(strings.ReplaceAll(name, "-", "_")) != nil, "%q is not a valid name", name)
		}
	}
	t.validate(v)
}

// Summary implements Spec.
func (t *Tofu) Summary() string {
	what := cmp.Or(t.Dir, &AppFolder{Name: "."}).Name + " with " + t.engine()
	if t.Destroy {
		return "DESTROY " + what
	}
	return what
}

func (t *Tofu) engine() string { return cmp.Or(string(t.Engine), facts.Tofu) }

func (t *Tofu) needs(facts.Facts) Trait {
	if t.engine() == facts.Terraform {
		return needsTerraform
	}
	return needsTofu
}

// Check implements Spec. Where there is a saved plan it plans nothing anew, and only makes sure that the node has that one.
func (t *Tofu) Check(ctx context.Context, h *Host) (string, error) {
	shelf := shelfOf(h)
	saved := h.App.Plan.Saved
	if saved != nil && shelf.wasApplied(*saved) {
		return "", nil
	}
	if saved != nil {
		return saved.Summary, shelf.verify(*saved)
	}
	if h.Node.Facts.Has(facts.DryRun) { // it runs in a fresh copy, which no edit reaches
		return "", errors.New("a dry-run agent runs no " + t.engine())
	}
	w := t.workspace(h, shelf.workDir())
	if err := errors.Join(os.MkdirAll(string(shelf), 0o700), h.Site.Export(w.root)); err != nil {
		return "", err
	}
	if err := w.init(ctx); err != nil {
		return "", err
	}
	var err error
	if t.planned, err = w.plan(ctx); t.planned == nil {
		return "", errors.Join(err, os.RemoveAll(w.root))
	}
	return t.planned.Summary, nil
}

// Apply implements Spec. It keeps the plan that Check has made, or applies the saved one.
func (t *Tofu) Apply(ctx context.Context, h *Host) error {
	shelf, saved := shelfOf(h), h.App.Plan.Saved
	if saved == nil {
		if err := shelf.keep(*t.planned); err != nil {
			return err
		}
		t.saved = t.planned
		h.Site.Note("saved a plan: " + t.saved.Summary)
		return nil
	}
	if err := shelf.takeOut(*saved); err != nil {
		return err
	}
	w := t.workspace(h, shelf.workDir())
	w.maskState(ctx)
	if err := w.run(ctx, nil, "apply", "-input=false", lockTimeout, w.planFile()); err != nil {
		if file := shelf.rescueState(w.dir); file != "" {
			h.Site.Note("the state could not be written to its backend, and is on the node in " + file)
		}
		// For a retry. If anything was changed, the engine will refuse the plan as stale.
		return errors.Join(err, shelf.keep(*saved))
	}
	h.Site.Note("applied the saved plan: " + saved.Summary)
	return shelf.markApplied(*saved)
}

// Saved returns the plan that the step has saved, if any.
func (s *Step) Saved() *plan.SavedPlan {
	if t, ok := s.spec.(*Tofu); ok {
		return t.saved
	}
	return nil
}
