package reconcile

import (
	"cmp"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/app/source"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// normalIntent checks an intent, and returns a copy with its defaults filled in and without its clearance.
func normalIntent(given *deployv1.ReconcileIntent) (*deployv1.ReconcileIntent, error) {
	intent := new(deployv1.ReconcileIntent)
	proto.Merge(intent, given)
	intent.Clearance = nil
	intent.Org = cmp.Or(intent.GetOrg(), id.Default)
	intent.Kind = cmp.Or(intent.GetKind(), deployv1.Kind_KIND_APPLY)
	intent.Tags = slices.Compact(slices.Sorted(slices.Values(intent.GetTags())))
	intent.SkipTags = slices.Compact(slices.Sorted(slices.Values(intent.GetSkipTags())))
	intent.FreshData = slices.Compact(slices.Sorted(slices.Values(intent.GetFreshData())))
	placement, placementErr := wire.ReadPlacement(intent.GetPlacement())
	intent.Placement = wire.Placement(placement)

	if isOperation(intent) {
		return intent, checkOperationIntent(intent)
	}
	if intent.GetForget() && intent.GetKind() != deployv1.Kind_KIND_STOP {
		return nil, fault.New(fault.InvalidArgument, "only a stop can forget an app")
	}
	bare := &deployv1.ReconcileIntent{
		Org: intent.GetOrg(), Project: intent.GetProject(), Kind: deployv1.Kind_KIND_STOP, Forget: intent.GetForget(),
		Drain: intent.GetDrain(), EarlierMembers: intent.GetEarlierMembers(),
	}
	kinds := []deployv1.Kind{deployv1.Kind_KIND_APPLY, deployv1.Kind_KIND_CHECK, deployv1.Kind_KIND_JOB}
	if !slices.Contains(kinds, intent.GetKind()) && !proto.Equal(intent, bare) {
		return nil, fault.New(fault.InvalidArgument,
			"an intent is an apply, a check, a job, or a stop that names only its project")
	}
	if intent.GetCurrent() && intent.GetRef() != "" {
		return nil, fault.New(fault.InvalidArgument, "give a ref, or ask for the current release, not both")
	}
	if intent.GetFrom() != "" && intent.GetReuse() == "" {
		return nil, fault.New(fault.InvalidArgument,
			"an intent from another project must name that project's revision, as its reuse")
	}
	if placementErr != nil {
		return nil, placementErr
	}
	if err := source.CheckRef(intent.GetRef()); err != nil {
		return nil, err
	}
	if err := revision.CheckVersion(intent.GetVersion()); err != nil {
		return nil, err
	}
	return intent, revision.CheckVars(intent.GetVars())
}

// carried is what an intent overrides in the project's settings, and hands on to the next intent once deployed.
type carried struct {
	vars      map[string]string
	placement revision.Placement
}

// overrides lays the intent over what earlier ones handed on.
func (r *resolution) overrides() (carried, error) {
	if r.dispatched != nil {
		return carried{vars: r.dispatched.CarriedVars, placement: r.dispatched.CarriedPlacement}, nil
	}
	project, intent := r.project, r.intent
	c := carried{vars: map[string]string{}, placement: project.CarriedPlacement}
	maps.Copy(c.vars, project.CarriedVars)
	for _, name := range intent.GetUnsetVars() {
		// By the time of dispatch, a setting may have cleared it.
		if _, ok := project.CarriedVars[name]; !ok && r.approved == nil {
			return c, fault.New(fault.InvalidArgument, "no earlier --var set %.140q, so it cannot be unset%s",
				name, text.Suggest(name, text.Keys(project.CarriedVars))).
				WithHint("An admin removes a project's own var with: deployctl project set %s --unset NAME",
					project.Name)
		}
		delete(c.vars, name)
	}
	maps.Copy(c.vars, intent.GetVars())
	var err error
	if intent.GetPlacement() != nil || intent.GetUnsetPlacement() {
		inForce := c.placement
		if inForce.IsZero() || intent.GetUnsetPlacement() {
			inForce = project.Placement
		}
		if c.placement, err = wire.ReadPlacement(intent.GetPlacement()); err == nil {
			c.placement, err = c.placement.Over(inForce)
		}
	}
	return c, err
}
