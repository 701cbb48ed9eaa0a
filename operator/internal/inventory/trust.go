package inventory

import (
	"context"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/id"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// trustReport is what a node has said of its trust file.
type trustReport struct {
	// isGiven is false of a node whose agent is too old to report its file, or has never linked. Only then does hasKeys count.
	isGiven, hasKeys bool
	digest, damage   string
}

// addTrust adds what the nodes report of their trust files.
func addTrust(ctx context.Context, q db.Reader, listed []string, nodes map[id.Node]*deployv1.Node, withRules bool) error {
	rows, err := q.ListNodeTrust(ctx, listed)
	if err != nil {
		return err
	}
	for _, row := range rows {
		report := trustReport{isGiven: true, digest: row.Digest, damage: row.Damage}
		if nodes[row.NodeID].Trust, err = report.describe(ctx, q, withRules); err != nil {
			return err
		}
	}
	return nil
}

// describe takes withRules for those who see all projects, since rules name them.
func (r trustReport) describe(ctx context.Context, q db.Reader, withRules bool) (*deployv1.NodeTrust, error) {
	if !r.isGiven {
		return unreportedTrust(r.hasKeys), nil
	}
	file, err := store.LoadTrustFile(ctx, q, r.digest)
	if err != nil {
		return nil, err
	}
	told := &deployv1.NodeTrust{State: deployv1.TrustState_TRUST_STATE_NONE, Digest: r.digest, Damage: r.damage}
	if r.damage != "" {
		told.State = deployv1.TrustState_TRUST_STATE_DAMAGED
	} else if r.digest != "" {
		told.State = deployv1.TrustState_TRUST_STATE_ENFORCED
	}
	if file != nil {
		told.SigningOrigin = string(file.SigningOrigin)
	}
	if file != nil && withRules {
		told.Rules = file.Rules()
	}
	return told, nil
}

func unreportedTrust(hasKeys bool) *deployv1.NodeTrust {
	if hasKeys {
		return &deployv1.NodeTrust{State: deployv1.TrustState_TRUST_STATE_ENFORCED}
	}
	return &deployv1.NodeTrust{State: deployv1.TrustState_TRUST_STATE_UNKNOWN}
}
