package reconcile

import (
	"context"
	"maps"
	"slices"

	"github.com/countersign-deploy/countersign/internal/app/manifest"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/model/peers"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// peerFinder finds the peers of one intent.
type peerFinder struct {
	store     *store.Store
	inventory *peers.Inventory
	project   db.Project
	intent    *deployv1.ReconcileIntent
	// chosen names the nodes that the intent gives the app.
	chosen []string
	// unstored are as in preview.
	unstored []*store.Revision
}

func (f peerFinder) find(ctx context.Context, s peers.Selector) (peers.Group, error) {
	g := peers.Group{Selector: s}
	if err := store.AddPeerProjects(ctx, f.store.Read(), f.project.Org, f.inventory, s.Project); err != nil {
		return g, err
	}
	inventory := *f.inventory
	if named, exists := inventory.Projects[s.Project]; exists {
		var err error
		if named.Nodes, err = f.nodesOnceItRuns(ctx, named); err != nil {
			return g, err
		}
		inventory.Projects = map[string]peers.Project{s.Project: named}
	}
	var err error
	g.Nodes, err = inventory.Find(peers.Project{Name: f.project.Name, Pool: f.project.Pool}, s)
	return g, err
}

// nodesOnceItRuns names the nodes that a project will have when the intent is carried out.
func (f peerFinder) nodesOnceItRuns(ctx context.Context, named peers.Project) ([]string, error) {
	// A job moves no app. It is its own peer only in a project that runs nothing else.
	if named.Name == f.project.Name && (f.intent.GetKind() != deployv1.Kind_KIND_JOB || len(named.Nodes) == 0) {
		return f.chosen, nil
	}
	for name, member := range f.intent.GetEarlierMembers() {
		if f.inventory.Projects[name].Name != named.Name {
			continue
		}
		earlier, err := f.revision(ctx, digest.Digest(member))
		if err != nil {
			return nil, err
		}
		return earlier.Chosen.Names(revision.ActionApply), nil
	}
	return named.Nodes, nil
}

func (f peerFinder) revision(ctx context.Context, which digest.Digest) (*store.Revision, error) {
	if i := slices.IndexFunc(f.unstored, func(r *store.Revision) bool { return r.Digest == which }); i >= 0 {
		return f.unstored[i], nil
	}
	return f.store.Revision(ctx, which)
}

// peerLookup returns the Peers of a manifest.Input, for an app on these nodes.
func (r *resolution) peerLookup(ctx context.Context, nodes []manifest.Node) func(manifest.PeerQuery) (peers.Group, error) {
	return func(q manifest.PeerQuery) (_ peers.Group, err error) {
		if !r.mayLookUp(q.Selector) {
			return peers.Group{Selector: q.Selector, Unknown: true}, nil
		}
		if r.inventory == nil {
			if r.inventory, err = store.LoadInventory(ctx, r.store.Read(), r.project.Org); err != nil {
				return peers.Group{}, err
			}
		}
		finder := peerFinder{store: r.store, inventory: r.inventory, project: r.project, intent: r.intent}
		if r.preview != nil {
			finder.unstored = r.preview.unstored
		}
		for _, n := range nodes {
			finder.chosen = append(finder.chosen, n.Name)
		}
		return finder.find(ctx, q.Selector)
	}
}

// mayLookUp keeps a commit that anyone may have written from asking about other nodes than the running revision does.
// Even the counts in a pull request's comment would tell its author the answers.
func (r *resolution) mayLookUp(s peers.Selector) bool {
	return !r.preview.isConfined() || (r.running != nil &&
		slices.ContainsFunc(slices.Collect(maps.Values(r.running.Plan.Peers)), func(g peers.Group) bool { return g.SameNodes(s) }))
}

// forgetUnusedMembers takes out of the intent the members of its train that give it no peers.
// Whoever may see this proposal need not be allowed to know of those.
func (r *resolution) forgetUnusedMembers() {
	used := map[string]bool{}
	for _, g := range r.result.Plan.Peers {
		if r.inventory != nil && g.Project != "" {
			used[r.inventory.Projects[g.Project].Name] = true
		}
	}
	maps.DeleteFunc(r.intent.EarlierMembers, func(name, _ string) bool {
		return r.inventory == nil || !used[r.inventory.Projects[name].Name]
	})
}

// changesOnlyPeers compares what a plan is made from, and not the plans, since a stack's hashes may follow the peers.
func changesOnlyPeers(was, is revision.Revision) bool {
	return peers.Differences(was.Plan.Peers, is.Plan.Peers) != nil &&
		was.Release == is.Release && was.Version == is.Version && was.Targets == is.Targets &&
		sameJSON(was.Images, is.Images) && sameJSON(was.Vars, is.Vars) && sameJSON(was.Tags, is.Tags) &&
		sameJSON(was.Plan.Imports(), is.Plan.Imports())
}
