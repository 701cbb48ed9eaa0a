package operator

import (
	"context"
	"maps"
	"slices"

	"github.com/countersign-deploy/countersign/internal/api/review"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/model/peers"
	"github.com/countersign-deploy/countersign/internal/model/warning"
	"github.com/countersign-deploy/countersign/internal/server/propose"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// after has a member prepared with the nodes that the earlier stages will have given their projects.
func (m wantedMember) after(earlier []draft) wantedMember {
	members := map[string]string{}
	for _, d := range earlier {
		if d.movesApp() {
			members[d.project.OriginalName] = d.prepared.GetDigest()
		}
	}
	prepare := m.prepare
	m.prepare = func(project db.Project, request *propose.Request) (*deployv1.ReconcileRevision, error) {
		request.EarlierMembers = members
		return prepare(project, request)
	}
	return m
}

func (d draft) movesApp() bool {
	kind := d.prepared.GetIntent().GetKind()
	return kind == deployv1.Kind_KIND_APPLY || kind == deployv1.Kind_KIND_STOP
}

// checkPeersAmong looks for a member whose peers another changes, too late for it. In the same stage, which of the two
// is dispatched first would decide whether the train goes stale half way.
func (a api) checkPeersAmong(ctx context.Context, drafts []draft) error {
	for _, d := range drafts {
		if d.prepared.GetIntent().GetDrain() != nil {
			continue
		}
		rev, err := a.resolved(ctx, d.prepared)
		if err != nil {
			return err
		}
		for _, other := range drafts {
			if other.project.ID == d.project.ID || other.request.Stage < d.request.Stage || !other.changesAny(rev.Plan.Peers) {
				continue
			}
			if other.request.Stage == d.request.Stage {
				return fault.New(fault.InvalidArgument, "%s changes its nodes, which are the peers of %s in the same stage",
					other.project.Name, d.project.Name).WithHint("Put %s in a later stage.", d.project.Name)
			}
			review.AddWarnings(d.prepared.GetReview(), warning.New(warning.Other, "",
				"A later stage of the train changes this project's peers, so another deploy will then be due."))
		}
	}
	return nil
}

func (d draft) changesAny(groups peers.Groups) bool {
	var after []string
	if d.prepared.GetIntent().GetKind() == deployv1.Kind_KIND_APPLY {
		after = d.prepared.GetNodes()
	}
	return d.movesApp() && slices.ContainsFunc(slices.Collect(maps.Values(groups)), func(g peers.Group) bool {
		isNamed := g.Project == d.project.Name || slices.Contains(d.project.FormerNames, g.Project)
		return isNamed && !slices.EqualFunc(g.Nodes, after, func(p peers.Peer, name string) bool { return p.Name == name })
	})
}
