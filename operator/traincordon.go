package operator

import (
	"context"
	"fmt"
	"slices"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/train"
	"github.com/countersign-deploy/countersign/operator/internal/call"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// tendDrainedNode does to a drain's node what the train's new state calls for. A drain changes no placement, so only
// the cordon keeps apps from coming back. A rollback needs the node again.
func tendDrainedNode(ctx context.Context, tx *store.Tx, t store.Train) (err error) {
	drain := *t.Row.Drain
	switch {
	case t.State == train.Running:
		return setDrainCordon(ctx, tx, t, !drain.Back)
	case t.State == train.RollingBack:
		return setDrainCordon(ctx, tx, t, false)
	case t.State == train.Succeeded && !drain.Back:
		if drain.Remaining, err = tx.ProjectsThatMayRunOn(ctx, drain.NodeID); err != nil {
			return err
		}
		return tx.SaveDrain(ctx, t.ID, &drain)
	}
	return nil
}

// setDrainCordon never lifts a cordon that a person has made.
func setDrainCordon(ctx context.Context, tx *store.Tx, t store.Train, cordoned bool) error {
	node, err := tx.GetNode(ctx, t.Row.Drain.NodeID)
	if err != nil {
		return err
	}
	var changed int64
	summary := fmt.Sprintf("%s: cordoned, as train %s drains it", node.Name, t.ID)
	if cordoned {
		changed, err = tx.CordonForDrain(ctx, string(t.ID), node.ID)
	} else {
		changed, err = tx.LiftDrainCordon(ctx, node.ID)
		summary = fmt.Sprintf("%s: uncordoned, as train %s brings its apps back", node.Name, t.ID)
	}
	if err != nil || changed == 0 || node.Cordoned == cordoned {
		return err
	}
	tx.Record(ledger.Receipt{
		Kind: ledger.NodeChanged, Actor: ledger.Gate, Subject: store.NodeSubject(node), Summary: summary,
		Changes: []ledger.Change{{Field: "cordoned", Before: fmt.Sprint(node.Cordoned), After: fmt.Sprint(cordoned)}},
	})
	return nil
}

// followRenames gives the apps of drains the names that their projects have now.
func followRenames(ctx context.Context, q db.Reader, trains ...store.Train) error {
	var names []string
	for _, t := range trains {
		if t.Row.Drain != nil {
			names = append(names, t.Row.Drain.Projects()...)
		}
	}
	if len(names) == 0 {
		return nil
	}
	renamed, err := q.RenamedProjects(ctx, names)
	for _, project := range renamed {
		for _, t := range trains {
			if t.Row.Drain != nil && t.Row.Org == project.Org {
				t.Row.Drain.Rename(project.FormerNames, project.Name)
			}
		}
	}
	return err
}

// describeDrain names only the apps that the caller may see.
func describeDrain(c call.Caller, org string, drain *train.Drain) *deployv1.Drain {
	if drain == nil {
		return nil
	}
	isHidden := func(project string) bool { return !c.Has(policy.Viewer, call.Scope(org, project)) }
	shown := &deployv1.Drain{Node: drain.Node, Back: drain.Back, Remaining: slices.DeleteFunc(slices.Clone(drain.Remaining), isHidden)}
	for _, app := range drain.Apps {
		if !isHidden(app.Project) {
			shown.Apps = append(shown.Apps, &deployv1.DrainedApp{
				Project: app.Project, Fate: wire.EnumOf[deployv1.DrainFate](app.Fate), Detail: app.Detail,
			})
		}
	}
	return shown
}
