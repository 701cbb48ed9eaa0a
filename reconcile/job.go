package reconcile

import (
	"context"
	"crypto/rand"
	"slices"

	"github.com/countersign-deploy/countersign/internal/app/manifest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/warning"
)

// asJob takes out of an app what only a deploy can have.
func (r *resolution) asJob(app manifest.App) (manifest.App, error) {
	hadStack := app.Plan.Stack != nil
	app.Plan, app.Images = app.Plan.AsJob(), nil
	if !hadStack {
		return app, nil
	}
	if !slices.ContainsFunc(app.Plan.Tasks, func(t plan.Task) bool { return !t.LeftOut }) {
		return app, fault.New(fault.InvalidApp, "a job leaves the Compose stack as it is, and the app has no other task to run").
			WithHint("Add one to deploy.yaml, such as command: {service: NAME, run: ...}")
	}
	r.warnAs(warning.Remark, "A job leaves the Compose stack as it is, so the compose task does not run.")
	return app, nil
}

// tellJobApart gives a job a nonce if the same one has been proposed before, since a node with a trust file runs each
// digest once. The first has none, so that an old agent which only takes bundles, and has never told its version, can run it.
// A saved plan is to be applied once, however often it is proposed.
func (r *resolution) tellJobApart(ctx context.Context) error {
	if r.result.Kind != revision.Job || r.result.Plan.Saved != nil || r.preview != nil {
		return nil
	}
	if repeats, err := r.store.Read().WasProposed(ctx, r.project.ID, r.result.Digest); err != nil || !repeats {
		return err
	}
	old, err := r.targetsWithOldAgents(ctx)
	if err != nil {
		return err
	}
	if len(old) > 0 {
		r.warn("The agent on %s is too old to tell this job from an earlier one. A node with a trust file that has run that will refuse this.", text.List(old))
		return nil
	}
	r.result.Nonce = rand.Text()
	return r.seal()
}
