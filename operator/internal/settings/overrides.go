package settings

import (
	"context"
	"maps"
	"slices"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/server/propose"
	"github.com/countersign-deploy/countersign/operator/internal/edit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// overridden names what a change of settings takes back from earlier intents.
type overridden struct {
	vars      []string
	placement bool
}

// overriddenBy returns all that a request names, even with the value that the project has already.
func overriddenBy(req *deployv1.SetProjectRequest) overridden {
	return overridden{vars: text.Keys(req.GetVars()), placement: req.GetPlacement() != nil}
}

// changed narrows it to what differs between two versions of the project.
func (o overridden) changed(before, after db.Project) overridden {
	o.placement = o.placement && before.Placement.String() != after.Placement.String()
	o.vars = slices.DeleteFunc(slices.Clone(o.vars), func(name string) bool {
		was, had := before.Vars[name]
		return had && was == after.Vars[name]
	})
	return o
}

// clearOverrides lets a setting win over what was given to prepare before it: in the project, in the proposals that a
// retry or a rollback would hand on again, and in those that are still open. The transaction has locked the project.
func clearOverrides(
	ctx context.Context, tx *store.Tx, by ledger.Actor, p db.Project, o overridden,
) (db.Project, error) {
	if len(o.vars) == 0 && !o.placement {
		return p, nil
	}
	p.CarriedVars = maps.Clone(p.CarriedVars)
	for _, name := range o.vars {
		delete(p.CarriedVars, name)
	}
	if o.placement {
		p.CarriedPlacement = revision.Placement{}
	}
	if err := tx.Carry(ctx, p.ID, p.CarriedVars, p.CarriedPlacement); err != nil {
		return p, err
	}
	if err := tx.ForgetOverrides(ctx, append([]string{}, o.vars...), o.placement, p.ID); err != nil {
		return p, err
	}
	return p, endOverriding(ctx, tx, by, p, o)
}

// endOverriding ends each open proposal whose own intent would bring an override back.
func endOverriding(ctx context.Context, tx *store.Tx, by ledger.Actor, project db.Project, o overridden) error {
	open, err := tx.LockRivals(ctx, project.ID)
	if err != nil {
		return err
	}
	for _, row := range open {
		p := store.Proposal{Proposal: row, Project: project}
		intent, err := propose.IntentOf(p)
		if err != nil {
			return err
		}
		var settings []string
		for _, name := range o.vars {
			if _, overrides := intent.GetVars()[name]; overrides {
				settings = append(settings, "var "+name)
			}
		}
		if o.placement && intent.GetPlacement() != nil {
			settings = append(settings, "placement")
		}
		if settings == nil {
			continue
		}
		detail := "it overrides what has since been set on the project: " + text.List(settings)
		if err := tx.EndProposal(ctx, by, p, fault.StaleRevision, detail); err != nil {
			return err
		}
	}
	return nil
}

// overrideFields spells a project's overrides for receipts.
func overrideFields(p db.Project) map[string]string {
	fields := map[string]string{"override.placement": p.CarriedPlacement.String()}
	for name, value := range edit.VarFields(p.CarriedVars) {
		fields["override."+name] = value
	}
	return fields
}
