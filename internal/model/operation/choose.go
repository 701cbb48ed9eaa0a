// Package operation has the rules of runbooks and restarts: on which nodes one runs (Request.Choose), and who waits
// for whom in a project (Line). It does no I/O.
package operation

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/facts"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/status"
)

// Deploy is an approved revision that some node has installed.
type Deploy struct {
	*revision.Revision
	Digest       digest.Digest
	Proposal     id.Proposal
	DispatchedAt time.Time
	Succeeded    bool
}

// Install is the app on one node.
type Install struct {
	Node   id.Node
	Name   string
	Labels map[string]string
	Facts  facts.Facts
	Deploy Deploy
	Phase  status.Phase
	Health status.Health

	Connected, Cordoned, Drained bool
	// OtherPool is set if the project has moved out of the node's pool.
	OtherPool bool
}

// IsUnwell reports whether the app is known not to serve there.
func (i Install) IsUnwell() bool {
	return i.Health == status.Unhealthy || i.Drained || i.Phase != status.Applied
}

func (i Install) onlyChecks() bool { return i.Facts.Has(facts.DryRun) }

// Request is what someone asks of a project. It is a restart if it names no runbook.
type Request struct {
	Project string
	revision.Operation
	// Nodes is empty if they leave the choice to the runbook.
	Nodes []string
}

// Choice is where an operation runs, and from what.
type Choice struct {
	Installs []Install
	// Lead is the deploy that sets the pace.
	Lead      Deploy
	Operation policy.Operation
	Warnings  []string
}

// Choose takes the project's installs in the order of their names.
func (r Request) Choose(installs []Install) (Choice, error) {
	c, err := r.place(installs)
	if err != nil {
		return c, err
	}
	c.Operation, err = r.on(c.Installs)
	return c, err
}

// place is the part of Choose that does not depend on the inputs.
func (r Request) place(installs []Install) (Choice, error) {
	wanted, err := r.wanted(installs)
	if err != nil {
		return Choice{}, err
	}
	able, unable, err := r.able(wanted)
	if err != nil {
		return Choice{}, err
	}
	c := Choice{Installs: able}
	if r.Runbook != "" && Lead(able).Plan.Runbooks[r.Runbook].Nodes != plan.AllNodes {
		if len(r.Nodes) > 1 {
			return Choice{}, fault.New(fault.InvalidArgument, "runbook %s runs on one node, and %d are named", r.Runbook, len(r.Nodes))
		}
		c.Installs, unable = []Install{slices.MinFunc(able, byFitness)}, nil
	}
	if !slices.ContainsFunc(c.Installs, func(i Install) bool { return i.Connected }) {
		return Choice{}, fault.New(fault.NoMatchingNode, "no node that could run it is connected: %s", text.List(names(able))).
			WithHint("See since when with: deployctl nodes")
	}
	c.Lead, c.Warnings = Lead(c.Installs), warnings(c.Installs, unable)
	return c, nil
}

// Pace returns the waves: those of the lead, with no pause and no rollback.
func (c Choice) Pace() plan.Rollout {
	pace := c.Lead.Plan.Rollout
	pace.PauseAfterCanary, pace.Irreversible, pace.MaxFailures, pace.OnFailure = false, false, plan.Share{}, plan.Halt
	for _, i := range c.Installs {
		// Each node goes by the limit of its own revision, and the leader must not give up on it sooner.
		pace.Timeout = max(pace.Timeout, plan.Duration(i.Deploy.Plan.Rollout.Limit())-pace.Soak)
	}
	return pace
}

// wanted returns the installs on the nodes that are named, or else all that the project may reach.
func (r Request) wanted(installs []Install) ([]Install, error) {
	reachable := where(installs, func(i Install) bool { return !i.OtherPool })
	switch {
	case len(installs) == 0:
		return nil, fault.New(fault.NotRunning, "no node reports that it has a deploy of %s installed", r.Project).
			WithHint("See what the nodes have with: deployctl status %s", r.Project)
	case len(reachable) == 0:
		return nil, fault.New(fault.NotRunning, "%s is installed only on nodes of a pool that it has left", r.Project).
			WithHint("Deploy it to its new pool with: deployctl prepare %s", r.Project)
	case len(r.Nodes) == 0:
		return reachable, nil
	}
	has := names(reachable)
	for _, node := range r.Nodes {
		if !slices.Contains(has, node) {
			return nil, fault.New(fault.NoMatchingNode, "%s is not installed on a node %.140q of its pool, but on %s",
				r.Project, node, text.List(has))
		}
	}
	return where(reachable, func(i Install) bool { return slices.Contains(r.Nodes, i.Name) }), nil
}

// able sets apart the nodes whose revision lacks the runbook or the service. That is a mistake only if it is all of
// them, or one that was named.
func (r Request) able(wanted []Install) (able, unable []Install, err error) {
	lacks := map[digest.Digest]error{}
	for _, i := range wanted {
		if _, asked := lacks[i.Deploy.Digest]; !asked {
			lacks[i.Deploy.Digest] = r.lackIn(i.Deploy.Plan)
		}
		switch lack := lacks[i.Deploy.Digest]; {
		case lack == nil:
			able = append(able, i)
		case len(r.Nodes) > 0:
			return nil, nil, about(i.Name, lack)
		default:
			unable = append(unable, i)
		}
	}
	if len(able) == 0 {
		return nil, nil, lacks[Lead(wanted).Digest]
	}
	return able, unable, nil
}

func (r Request) lackIn(p plan.Plan) error {
	if r.Runbook == "" {
		return p.CheckRestart(r.Service)
	}
	_, err := p.Runbook(r.Runbook)
	return err
}

func about(nodes string, err error) error {
	f := *fault.From(err)
	f.Message = "on " + nodes + ": " + f.Message
	return &f
}

// terms returns the operation without its inputs. What the strictest revision asks for holds for all.
func (r Request) terms(chosen []Install) policy.Operation {
	o := policy.Operation{Runbook: r.Runbook, Service: r.Service, Sources: sources(chosen)}
	for _, i := range chosen {
		book := i.Deploy.Plan.Runbooks[r.Runbook]
		o.NeedsApproval, o.StopsInFreeze = o.NeedsApproval || book.NeedsApproval, o.StopsInFreeze || book.StopsInFreeze
	}
	return o
}

// on checks the inputs against each revision.
func (r Request) on(chosen []Install) (policy.Operation, error) {
	o := r.terms(chosen)
	if r.Runbook == "" {
		return o, nil
	}
	for n, source := range o.Sources {
		first := slices.IndexFunc(chosen, func(i Install) bool { return i.Deploy.Digest == source.Digest })
		book := chosen[first].Deploy.Plan.Runbooks[r.Runbook]
		if _, err := book.Values(r.Inputs); err != nil {
			if len(o.Sources) > 1 {
				err = about(text.List(source.Nodes), err)
			}
			return o, err
		}
		inputs := withDefaults(book, r.Inputs)
		if n == 0 {
			o.Inputs = inputs
		}
		// A default on which the revisions differ is left to each node.
		maps.DeleteFunc(o.Inputs, func(name, value string) bool {
			its, has := inputs[name]
			return !has || its != value
		})
	}
	return o, nil
}

func withDefaults(book plan.Runbook, given map[string]string) map[string]string {
	inputs := map[string]string{}
	for name, input := range book.Inputs {
		if input.Default != nil {
			inputs[name] = *input.Default
		}
	}
	maps.Copy(inputs, given)
	return inputs
}

func sources(chosen []Install) (all []policy.Source) {
	for _, i := range chosen {
		at := slices.IndexFunc(all, func(s policy.Source) bool { return s.Digest == i.Deploy.Digest })
		if at < 0 {
			at, all = len(all), append(all, policy.Source{Digest: i.Deploy.Digest, Proposal: i.Deploy.Proposal})
		}
		all[at].Nodes = append(all[at].Nodes, i.Name)
	}
	return all
}

// Lead returns the deploy that speaks for installs that differ: the latest that has succeeded, or else the latest.
func Lead(installs []Install) Deploy {
	return slices.MinFunc(installs, func(a, b Install) int { return byStanding(a.Deploy, b.Deploy) }).Deploy
}

func byStanding(a, b Deploy) int {
	return cmp.Or(trueFirst(a.Succeeded, b.Succeeded), b.DispatchedAt.Compare(a.DispatchedAt))
}

// byFitness ends with the name, so that a backup stays on its node for as long as that is well.
func byFitness(a, b Install) int {
	return cmp.Or(
		trueFirst(a.Connected, b.Connected), trueFirst(!a.onlyChecks(), !b.onlyChecks()), trueFirst(!a.IsUnwell(), !b.IsUnwell()),
		byStanding(a.Deploy, b.Deploy), trueFirst(!a.Health.IsTrouble(), !b.Health.IsTrouble()),
		trueFirst(!a.Cordoned, !b.Cordoned), cmp.Compare(a.Name, b.Name),
	)
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

func warnings(chosen, unable []Install) (all []string) {
	for _, w := range []struct {
		format   string
		installs []Install
	}{
		{"It leaves out %s, where the installed revision has no such runbook or service.", unable},
		{"Not connected now: %s. The others go first, and unless that changes, it then ends as failed.",
			where(chosen, func(i Install) bool { return !i.Connected })},
		{"The agent has --dry-run on %s, so nothing will change there.", where(chosen, Install.onlyChecks)},
		{"The last deploy did not finish on %s.", where(chosen, func(i Install) bool { return i.Phase != status.Applied })},
	} {
		if len(w.installs) > 0 {
			all = append(all, fmt.Sprintf(w.format, text.List(names(w.installs))))
		}
	}
	return all
}

// CheckTargets fails with the reason stale_revision unless each target still has the revision that it had.
func CheckTargets(targets []revision.Target, installs []Install) error {
	has := make(map[id.Node]digest.Digest, len(installs))
	for _, i := range installs {
		if !i.OtherPool {
			has[i.Node] = i.Deploy.Digest
		}
	}
	var changed []string
	for _, t := range targets {
		if has[t.ID] != t.Installed {
			changed = append(changed, t.Name)
		}
	}
	if changed == nil {
		return nil
	}
	return fault.New(fault.StaleRevision, "the revision that it was to run from is no longer installed on %s", text.List(changed))
}

func names(installs []Install) []string {
	all := make([]string, len(installs))
	for n, i := range installs {
		all[n] = i.Name
	}
	return all
}

func where(installs []Install, keep func(Install) bool) []Install {
	return slices.DeleteFunc(slices.Clone(installs), func(i Install) bool { return !keep(i) })
}
