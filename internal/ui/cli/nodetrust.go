package cli

import (
	"context"
	"slices"

	"github.com/countersign-deploy/countersign/internal/api/present"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func (a *app) trustGroups(ctx context.Context) ([]present.TrustGroup, error) {
	res, err := a.api.Fleet.GroupNodes(ctx, &deployv1.GroupNodesRequest{Org: a.org})
	return present.TrustGroups(res.GetGroups()), err
}

func plainTrustGroups(groups []present.TrustGroup) []map[string]any {
	all := []map[string]any{}
	for _, g := range groups {
		object, _ := present.Plain(g.Trust.ProtoReflect()).(map[string]any)
		object["nodes"] = g.Nodes
		all = append(all, object)
	}
	return all
}

// trustGroups prints nothing for a fleet that uses no trust files.
func (p *printer) trustGroups(groups []present.TrustGroup) {
	if !slices.ContainsFunc(groups, func(g present.TrustGroup) bool {
		state := g.Trust.GetState()
		return state == deployv1.TrustState_TRUST_STATE_ENFORCED || state == deployv1.TrustState_TRUST_STATE_DAMAGED
	}) {
		return
	}
	p.heading("Trust files")
	for _, g := range groups {
		name, note := present.TrustFile(g.Trust)
		p.line(normal.of("  "), said(name), normal.of(" on "+present.NodeGroup(g.Nodes)))
		details := slices.Clone(g.Trust.GetRules())
		if note != "" {
			details = append(details, note)
		}
		if origin := g.Trust.GetSigningOrigin(); origin != "" {
			details = append(details, "passkeys sign at "+origin)
		}
		for _, detail := range details {
			p.line(faint.of("    " + detail))
		}
	}
}

func (p *printer) trustCautions(prop *deployv1.Proposal) {
	for _, line := range present.TrustCautions(prop) {
		p.line(caution.of("! " + line))
	}
}

func (p *printer) trainTrustCautions(t *deployv1.Train) {
	for _, m := range present.SeenMembers(t) {
		for _, line := range present.TrustCautions(m) {
			p.line(caution.f("! %s: %s", m.GetProject(), line))
		}
	}
}
