package signing

import (
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/signed"
)

// Fact is one thing that an approver weighs, in plain words.
type Fact struct {
	Label string
	present.Said
}

type facts []Fact

// add leaves out a fact with no words.
func (f *facts) add(label string, tone present.Tone, words string) {
	if words != "" {
		*f = append(*f, Fact{label, present.Said{Tone: tone, Text: words}})
	}
}

// Title says what the change does, and to which project.
func (c Change) Title() string {
	rev := c.Revision
	var operation revision.Operation
	if rev.Operation != nil {
		operation = *rev.Operation
	}
	switch {
	case rev.Kind == revision.Apply:
		return "Deploy " + c.Project
	case rev.Kind == revision.Stop:
		return "Stop " + c.Project
	case rev.Kind == revision.Check:
		return "Make a dry run of " + c.Project
	case rev.Kind == revision.Runbook:
		return "Run the runbook " + operation.Runbook + " in " + c.Project
	case rev.Kind == revision.Restart && operation.Service != "":
		return "Restart " + operation.Service + " in " + c.Project
	case rev.Kind == revision.Restart:
		return "Restart " + c.Project
	case rev.Plan.Saved != nil:
		return "Apply a saved plan in " + c.Project
	}
	return "Run a job in " + c.Project
}

// Alarms are the facts that must not be missed, and so are said again where the signer decides.
func (c Change) Alarms() []Fact {
	var all facts
	if c.Purpose == signed.ForBreakGlass {
		all.add("Exception", present.Bad, "BREAK-GLASS: nodes that list this key for it will ask for no other")
	}
	if services := c.Revision.FreshData; len(services) > 0 {
		all.add("FRESH DATA", present.Bad, present.FreshData(services))
	}
	return all
}

// Facts say what the whole revision does, whether or not the earlier one did the same.
func (c Change) Facts() []Fact {
	rev, all := c.Revision, facts(c.Alarms())
	// Only a deploy takes the place of anything.
	var earlier revision.Revision
	if rev.Kind == revision.Apply {
		earlier = c.earlier.Revision
	}
	switch {
	case rev.Kind == revision.Check:
		all.add("Note", "", "it "+present.DryRunNote)
	case rev.Phase(rev.Kind.Action()) == revision.PhasePlan:
		all.add("Note", "", "it "+present.PlanningNote)
	}
	all.add("Version", "", inPlaceOf(rev.Version, earlier.Version))
	c.addNodes(&all)
	if rev.Plan.Saved != nil {
		all.add("It applies", present.Caution, rev.Plan.Saved.Summary)
	}
	if rev.Operation != nil {
		for _, name := range text.Keys(rev.Operation.Inputs) {
			all.add("Input", "", name+" = "+rev.Operation.Inputs[name])
		}
	}
	if rev.Rerun {
		all.add("Rerun", present.Caution, "tasks run even where nothing has changed")
	}
	all.add("Only tags", present.Caution, strings.Join(rev.Tags.Only, ", "))
	all.add("Skips tags", present.Caution, strings.Join(rev.Tags.Skip, ", "))
	all.add("Commit", "", inPlaceOf(text.ShortCommit(rev.Source.Commit), text.ShortCommit(earlier.Source.Commit)))
	all.add("Against", "", c.Against)
	return all
}

func inPlaceOf(is, was string) string {
	switch {
	case was == "" || was == is:
		return is
	case is == "":
		return "none, in place of " + was
	}
	return is + ", in place of " + was
}

// addNodes goes by each target's own action, which need not be the revision's kind.
func (c Change) addNodes(all *facts) {
	rev, byAction := c.Revision, map[string][]string{}
	for _, t := range c.revision.Targets.List {
		byAction[string(t.Action)] = append(byAction[string(t.Action)], t.Name)
	}
	for _, action := range text.Keys(byAction) {
		switch nodes := present.NodeGroup(byAction[action]); revision.Action(action) {
		case revision.ActionStop:
			all.add("Stops on", present.Caution, nodes)
		case rev.Kind.Action():
			all.add("On", "", nodes)
		default:
			all.add("Also", present.Bad, action+" on "+nodes)
		}
	}
	applied := byAction[string(revision.ActionApply)]
	if had := c.earlier.Targets.Names(revision.ActionApply); len(had) > 0 {
		added := slices.DeleteFunc(slices.Clone(applied), func(node string) bool {
			_, wasThere := slices.BinarySearch(had, node)
			return wasThere
		})
		all.add("New on", present.Caution, strings.Join(added, ", "))
	}
	if rev.Placement.Follow {
		all.add("Follows", present.Caution, "nodes that match its placement later may also run it, with no new signature")
	}
	if rev.Placement.Any {
		all.add("Only once", "", "one of these nodes runs it")
	}
	if len(applied) > 0 {
		all.add("Rollout", "", rev.Plan.Rollout.Words(len(applied)))
	}
}

// Claims are what only the server says of the change. No signature covers them.
func (c Change) Claims() []Fact {
	var all facts
	p := c.Proposal
	all.add("Proposal", "", p.GetId())
	all.add("Requester", "", p.GetRequester())
	all.add("Message", "", p.GetMessage())
	all.add("Ticket", "", p.GetTicket())
	if p.GetException() != 0 {
		all.add("Exception", "", present.Exception(p))
	}
	if p.GetAt() != nil {
		all.add("Scheduled", "", c.signer.moment(p.GetAt().AsTime()))
	}
	if name := p.GetProject(); name != c.Revision.Project {
		all.add("Renamed to", "", name)
	}
	return all
}

// Terms say what the signature covers, and for how long.
func (c Change) Terms() []Fact {
	var all facts
	earlier := text.Count(c.Revision.Base.Sequence, "earlier revision")
	all.add("Project", "", c.Project+", after "+earlier+" (installation "+c.Installation+")")
	all.add("Version", "", c.Revision.Version)
	all.add("Digest", "", string(c.Digest))
	all.add("Valid", "", "until "+c.signer.moment(c.Expires))
	return all
}
