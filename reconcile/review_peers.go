package reconcile

import (
	"context"
	"slices"

	"github.com/countersign-deploy/countersign/internal/api/review"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/peers"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// reviewPeers compares the peers with those that run now. Its warnings go to chats, and so have no var's value.
func (r *resolution) reviewPeers(ctx context.Context, out *deployv1.Review) error {
	var running peers.Groups
	if r.running != nil {
		running = r.running.Plan.Peers
	}
	groups := r.result.Plan.Peers
	out.Peers = review.Peers(running, groups)
	for _, name := range text.Keys(groups) {
		r.warnOfPeers(name, groups[name])
	}
	if len(groups) == 0 || r.intent.GetReuse() == "" || r.intent.GetDrain() != nil {
		return nil
	}
	reused, err := r.store.Revision(ctx, digest.Digest(r.intent.GetReuse()))
	if err != nil {
		return err
	}
	if found := peers.Differences(reused.Plan.Peers, groups); found != nil && r.intent.GetRollback() {
		r.warn("This goes back to the earlier release with today's peers. Since it ran, %s.", text.List(found))
	}
	for _, name := range text.Keys(groups) {
		isSame := groups[name].SameNodes(reused.Plan.Peers[name].Selector) && peers.Compare(reused.Plan.Peers[name].Nodes, groups[name].Nodes) == nil
		if isSame && r.intent.GetFrom() != "" && len(groups[name].Nodes) > 0 {
			r.warn("peers.%s has the same nodes as in %s. If they should differ, let a var choose them.", name, r.intent.GetFrom())
		}
	}
	return nil
}

func (r *resolution) warnOfPeers(name string, g peers.Group) {
	switch {
	case g.Unknown:
		r.warn("peers.%s was not looked up, since what runs now does not ask for those nodes.", name)
		return
	case r.inventory == nil:
		return // a drain copies them
	case len(g.Nodes) == 0:
		r.warn("peers.%s has no nodes.", name)
	}
	if now := r.inventory.Projects[g.Project].Name; now != g.Project {
		r.warn("peers.%s names its project by a former name. That is now called %s.", name, now)
	}
	var unset []string
	for _, p := range g.Nodes {
		if !r.inventory.HasAddress(p.Name) {
			unset = append(unset, p.Name)
		}
	}
	if unset != nil {
		r.warn("In peers.%s, no address is set for %s, so the name stands for it, and must resolve on the app's nodes. "+
			"An admin sets one with: deployctl node set NAME --address ADDRESS", name, text.List(unset))
	}
}

// warnOfAbandonedPeers tells the approver of a stop that other apps will go on calling those nodes. It counts them,
// since whoever may see this project need not be allowed to know of them.
func (r *resolution) warnOfAbandonedPeers(ctx context.Context) error {
	stopped := r.result.Chosen.Names(revision.ActionStop)
	if len(stopped) == 0 {
		return nil
	}
	query := db.CountProjectsLosingPeersParams{
		Org: r.project.Org, ProjectID: r.project.ID, Names: slices.Concat(r.project.FormerNames, []string{r.project.Name}),
	}
	if step := r.intent.GetDrain(); !step.GetBack() {
		query.Drained = step.GetNode()
	}
	count, err := r.store.Read().CountProjectsLosingPeers(ctx, query)
	if count > 0 {
		r.warn("This stops the app on %s, which %s will go on using as a peer until deployed again.",
			text.List(stopped), text.Count(count, "other project"))
	}
	return err
}
