package reconcile

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/expr"
	"github.com/countersign-deploy/countersign/internal/model/peers"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/server/lookup"
	"github.com/countersign-deploy/countersign/internal/server/propose"
	"github.com/countersign-deploy/countersign/store"
)

// CheckStale fails with the reason stale_revision if a proposal's intent would now give another revision.
// Any other error means that it could not tell. It works on any server, and changes nothing.
func (s *Service) CheckStale(ctx context.Context, proposalID string) error {
	p, err := lookup.Proposal(ctx, s.store.Read(), id.Proposal(proposalID))
	if err != nil {
		return err
	}
	intent, err := propose.IntentOf(p)
	if err != nil {
		return err
	}
	r, err := s.begin(ctx, intent)
	if err != nil {
		return err
	}
	if r.approved, err = s.store.Revision(ctx, p.Proposal.Digest); err != nil {
		return err
	}
	if p.Proposal.ClosedAt == nil {
		return r.resolveAgain(ctx)
	}
	r.dispatched = &p.Proposal
	if err = r.resolveAgain(ctx); fault.Is(err, fault.StaleRevision) {
		return fault.New(fault.StaleRevision, "%s is stale: %v", p.Proposal.ID, err).
			WithHint("%s", policy.AgainHint(store.WholeOf(p.Proposal)))
	}
	return err
}

// differences words how a revision that was resolved again departs from the approved one.
// It only explains: the verdict comes from comparing bytes.
func differences(approved, now *store.Revision) string {
	var found []string
	note := func(what, was, is string) {
		if was != is {
			found = append(found, fmt.Sprintf("%s was %s and is now %s", what, was, is))
		}
	}
	for _, was := range approved.Images {
		current := plan.ImageOf(now.Images, was.Service).Needs()
		for i, was := range was.Needs() {
			if i < len(current) && current[i].Reference == was.Reference {
				note("the image "+was.Reference,
					cmp.Or(was.Digest.Short(), "not pinned"), cmp.Or(current[i].Digest.Short(), "not pinned"))
			}
		}
	}
	if was, is := approved.Plan.Runs(), now.Plan.Runs(); was != nil && is != nil {
		note("the Compose name", was.Name, is.Name)
	}
	note("the version", cmp.Or(approved.Version, "unset"), cmp.Or(now.Version, "unset"))
	note("the pool", approved.Pool, now.Pool)
	note("the placement", approved.Placement.String(), now.Placement.String())
	note("stateful", fmt.Sprint(approved.Stateful), fmt.Sprint(now.Stateful))
	found = slices.Concat(found, varDifferences("the pool's", approved.Vars.Pool, now.Vars.Pool),
		varDifferences("the project's", approved.Vars.Project, now.Vars.Project))
	found = append(found, varDifferences("the overriding", approved.Vars.Intent, now.Vars.Intent)...)
	found = append(found, importDifferences(approved.Plan.Imports(), now.Plan.Imports())...)
	if approved.Base != now.Base {
		found = append(found, "another proposal was dispatched after this one was prepared")
	}
	found = append(found, peers.Differences(approved.Plan.Peers, now.Plan.Peers)...)
	found = append(found, targetDifferences(approved.Chosen.List, now.Chosen.List)...)
	if len(found) == 0 && !sameJSON(approved.Plan, now.Plan) {
		found = append(found, "this server makes another plan from the same files")
	}
	if len(found) == 0 {
		return fmt.Sprintf("the intent now resolves to %s", now.Digest.Short())
	}
	if found = slices.Compact(found); len(found) > 10 {
		found = append(found[:10], fmt.Sprintf("and %d more", len(found)-10))
	}
	return strings.Join(found, "; ")
}

func targetDifferences(approved, now []revision.Target) []string {
	current := map[string]revision.Target{}
	for _, t := range now {
		current[t.Name] = t
	}
	var found []string
	for _, was := range approved {
		switch is := current[was.Name]; {
		case is.ID != was.ID:
			found = append(found, fmt.Sprintf("node %s has left the pool", was.Name))
		case !maps.Equal(is.Labels, was.Labels):
			found = append(found, fmt.Sprintf("node %s was relabelled from {%s} to {%s}",
				was.Name, text.Pairs(was.Labels), text.Pairs(is.Labels)))
		default:
			found = append(found, varDifferences("node "+was.Name+"'s", was.Vars, is.Vars)...)
		}
	}
	return found
}

func varDifferences(whose string, approved, now expr.Vars) (found []string) {
	for _, name := range text.Keys(approved, now) {
		if !bytes.Equal(approved[name], now[name]) {
			found = append(found,
				fmt.Sprintf("%s var %s was %s and is now %s", whose, name, value(approved, name), value(now, name)))
		}
	}
	return found
}

func value(vars expr.Vars, name string) string {
	if vars[name] == nil {
		return "unset"
	}
	return text.Storable(string(vars[name]), 100)
}

func sameJSON[T any](a, b T) bool {
	first, _ := digest.CanonicalJSON(a)
	second, _ := digest.CanonicalJSON(b)
	return bytes.Equal(first, second)
}
