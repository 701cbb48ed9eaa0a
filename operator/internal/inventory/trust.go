package inventory

import (
	"context"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/id"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// addTrust adds what the nodes report of their trust files. Rules name projects, so they are for those who see them all.
func addTrust(ctx context.Context, q db.Reader, listed []string, nodes map[id.Node]*deployv1.Node, withRules bool) error {
	rows, err := q.ListNodeTrust(ctx, listed)
	if err != nil {
		return err
	}
	for _, row := range rows {
		file, err := store.LoadTrustFile(ctx, q, row.Digest)
		if err != nil {
			return err
		}
		told := &deployv1.NodeTrust{State: deployv1.TrustState_TRUST_STATE_NONE, Digest: row.Digest, Damage: row.Damage}
		if row.Damage != "" {
			told.State = deployv1.TrustState_TRUST_STATE_DAMAGED
		} else if row.Digest != "" {
			told.State = deployv1.TrustState_TRUST_STATE_ENFORCED
		}
		if file != nil {
			told.SigningOrigin = string(file.SigningOrigin)
		}
		if file != nil && withRules {
			told.Rules = file.Rules()
		}
		nodes[row.NodeID].Trust = told
	}
	return nil
}

// unreportedTrust is what is known of a node whose agent is too old to report its file, or has never linked.
func unreportedTrust(n db.Node) *deployv1.NodeTrust {
	if len(n.TrustedKeys) > 0 {
		return &deployv1.NodeTrust{State: deployv1.TrustState_TRUST_STATE_ENFORCED}
	}
	return &deployv1.NodeTrust{State: deployv1.TrustState_TRUST_STATE_UNKNOWN}
}
