package reconcile

import (
	"context"
	"slices"

	"github.com/countersign-deploy/countersign/fleet"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/facts"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/rollout"
	"github.com/countersign-deploy/countersign/store"
)

// follow returns the nodes that a placement which follows now adds, and the dead ones that they replace.
// running are those that are to run the project, and failed those on which it has failed.
func (p placing) follow(running, failed map[id.Node]bool) (added, replaced []candidate) {
	added = p.where(func(c candidate) bool {
		usable := c.connected && !c.cordoned && !c.facts.Has(facts.DryRun)
		return c.pool == p.pool && p.rule.Matches(c.labels) && usable && !running[c.id] && !failed[c.id]
	})
	if p.rule.Replicas == 0 {
		return added, nil
	}
	if p.stateful {
		return nil, nil
	}
	dead := p.where(func(c candidate) bool { return running[c.id] && c.unreachable })
	added = p.ranked(added)[:min(len(added), max(0, p.rule.Replicas-len(running)+len(dead)))]
	// A replica whose node was removed has no place to give up.
	return added, dead[:min(len(dead), max(0, len(running)+len(added)-p.rule.Replicas))]
}

// keepsData reports whether a replacement would start without the data of the node that it replaces. A revision
// does not say whether deploy.yaml called the app stateless, so only the project's setting waives an image's volume.
func keepsData(project db.Project, rev *store.Revision, volumeServices []string) bool {
	return rev.Stateful || (project.Stateful != db.StatefulNo && len(volumeServices) > 0)
}

// followerTarget returns what a node that follows is to the revision, and whether the approvers saw that.
func followerTarget(rev *store.Revision, c candidate) (target revision.Target, isChosen bool) {
	at := slices.IndexFunc(rev.Chosen.List, func(t revision.Target) bool {
		return t.ID == c.id && t.Action == revision.ActionApply
	})
	if at < 0 {
		return c.target(revision.ActionApply), false
	}
	return rev.Chosen.List[at], true
}

// followers returns the work that brings a proposal's placement up to date. The screen is left with its findings.
func (s *Service) followers(
	ctx context.Context, q db.Reader, screen *followerScreen, view fleet.View,
) (work []rollout.Assignment, err error) {
	p, proposal := screen.proposal, screen.proposal.Proposal.ID
	rev, err := s.store.RevisionIn(ctx, q, p.Proposal.Digest)
	if err != nil || rev.Pool != p.Project.Pool {
		return nil, err
	}
	nodes, err := listNodes(ctx, q, p.Project, view)
	if err != nil {
		return nil, err
	}
	lostHomes, volumeServices, err := addHistory(ctx, q, p.Project, nodes)
	if err != nil {
		return nil, err
	}
	stateful := keepsData(p.Project, rev, volumeServices)
	if stateful && len(lostHomes) > 0 {
		return nil, nil // a new node would take a removed one's place with no data, which needs --fresh-data
	}
	instances, err := q.ListInstances(ctx, []int64{p.Project.ID}, "")
	if err != nil {
		return nil, err
	}
	attempts, now, err := store.LoadTroubledAttempts(ctx, q, proposal)
	if err != nil {
		return nil, err
	}
	effect, err := rev.Effects()
	if err != nil {
		return nil, err
	}
	running := map[id.Node]bool{}
	for _, i := range instances {
		if i.Action == revision.ActionApply {
			running[i.NodeID] = true
		}
	}
	place := placing{project: rev.Project, pool: rev.Pool, rule: rev.Placement, stateful: stateful, nodes: nodes}
	added, replaced, err := screen.follow(ctx, rev, place, running, rollout.FailedNodes(attempts, now))
	if err != nil {
		return nil, err
	}
	for i, c := range slices.Concat(added, replaced) {
		target, isChosen := followerTarget(rev, c)
		run := rollout.Work{NodeID: c.id, ProposalID: proposal, Action: revision.ActionApply, Follower: target.Encode()}
		if isChosen {
			run.Follower = nil
		} else if i >= len(added) {
			// Its labels may no longer match, and a stop does not read them.
			run.Follower = revision.Target{
				Name: c.name, ID: c.id, Action: revision.ActionApply, Labels: rev.Placement.Labels,
			}.Encode()
		}
		if run.Effect = effect(target); i >= len(added) {
			run.Action = revision.ActionStop
		}
		work = append(work, rollout.Assignment{Work: run})
	}
	return work, nil
}
