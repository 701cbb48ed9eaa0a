package settings

import (
	"context"
	"fmt"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// applyNodes keeps nothing for a node that has not enrolled, since whoever has a pool token could then take its name,
// and its labels with that.
func applyNodes(
	ctx context.Context, tx *store.Tx, by ledger.Actor, org string, req *deployv1.ApplyConfigRequest, res *deployv1.ApplyConfigResponse,
) error {
	var missing []string
	for _, given := range req.GetNodes() {
		if err := id.NodeName.Check(given.GetName()); err != nil {
			return err
		}
		n, err := tx.NodeByName(ctx, org, given.GetName())
		if store.IsMissing(err) {
			missing = append(missing, given.GetName())
			continue
		}
		if err != nil {
			return err
		}
		if err := applyNode(ctx, tx, by, n, given); err != nil {
			return about("node "+n.Name, err)
		}
	}
	if missing == nil {
		return nil
	}
	notEnrolled := fmt.Sprintf("no node has enrolled in org %s as %s", org, text.List(missing))
	if !req.GetSkipMissing() {
		return fault.New(fault.NotFound, "%s, and nothing was applied", notEnrolled).
			WithHint("Check the name with: deployctl nodes. To apply the rest now, add --skip-missing.")
	}
	res.Warnings = append(res.Warnings, "Skipped, since "+notEnrolled+". Apply the file again once that has changed.")
	return nil
}

func applyNode(ctx context.Context, tx *store.Tx, by ledger.Actor, n db.Node, given *deployv1.NodeSettings) error {
	receipt := ledger.Receipt{Actor: by, Subject: store.NodeSubject(n), Summary: n.Name}
	relabelled, err := editLabels(tx, &n, receipt, given.GetLabels(), nil)
	if err != nil {
		return err
	}
	changed, err := editNode(tx, &n, receipt, &deployv1.SetNodeRequest{
		Vars: given.GetVars(), Address: given.Address, PublicVars: given.GetPublicVars(),
	})
	if err != nil || len(relabelled)+len(changed) == 0 {
		return err
	}
	return saveNode(ctx, tx, n)
}
