package reconcile

import (
	"context"
	"slices"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/api/review"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/imports"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/warning"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// imported is the import that an app is read with.
type imported struct {
	files plan.Imports
	// projectVars are all of the project's, and varNames those of them that are the import's.
	projectVars map[string]string
	varNames    []string
}

// imports returns the project's own latest import. It is a setting, so a pin does not hold it, and a promotion does not
// bring the other project's. Only a rollback takes an earlier one.
func (r *resolution) imports(ctx context.Context) (imported, error) {
	latest, err := store.ImportOf(ctx, r.store.Read(), r.project.ID)
	if err != nil {
		return imported{}, err
	}
	if !r.intent.GetRollback() {
		return imported{latest.Files, r.project.Vars, imports.VarsInForce(r.project.Vars, latest.Vars)}, nil
	}
	earlier, err := r.store.Revision(ctx, digest.Digest(r.intent.GetReuse()))
	if err != nil {
		return imported{}, err
	}
	vars, names := imports.VarsOfRollback(r.project.Vars, latest.Vars, earlier.Vars)
	return imported{earlier.Plan.Imports(), vars, names}, nil
}

func (r *resolution) reviewImports(out *deployv1.Review) {
	var running plan.Imports
	if r.running != nil {
		running = r.running.Plan.Imports()
	}
	out.Imports = review.Imports(running, r.result.Plan.Imports())
	var reverted []string
	for _, c := range out.GetImports() {
		if c.GetEdit() == deployv1.Edit_EDIT_CHANGED {
			reverted = append(reverted, c.GetPath())
		}
	}
	if reverted != nil && r.intent.GetRollback() {
		r.warnAs(warning.Loss, "This also reverts the imported %s. If an earlier value was revoked or has leaked, go forward instead. "+
			"The next deploy takes the latest import again.", text.List(reverted))
	}
}

func changedImports(before, after plan.Imports) []*deployv1.ImportChange {
	return slices.DeleteFunc(review.Imports(before, after), func(c *deployv1.ImportChange) bool {
		return c.GetEdit() == deployv1.Edit_EDIT_UNCHANGED
	})
}

func importDifferences(approved, now plan.Imports) (found []string) {
	for _, c := range changedImports(approved, now) {
		found = append(found, text.Storable("a later import has "+present.ImportChange(c), 300))
	}
	return found
}
