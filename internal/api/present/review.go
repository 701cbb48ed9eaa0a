package present

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

var origins = map[deployv1.Origin]string{
	deployv1.Origin_ORIGIN_APP:      "from deploy.yaml",
	deployv1.Origin_ORIGIN_PROJECT:  "from the project",
	deployv1.Origin_ORIGIN_CARRIED:  "carried from an earlier deploy",
	deployv1.Origin_ORIGIN_INTENT:   "given in this proposal",
	deployv1.Origin_ORIGIN_POOL:     "from the pool",
	deployv1.Origin_ORIGIN_PROMOTED: "taken along by the promotion",
	deployv1.Origin_ORIGIN_DEPLOYED: "as deployed: a drain changes only the nodes",
}

var serviceVerbs = map[deployv1.Edit]string{
	deployv1.Edit_EDIT_ADDED: "create", deployv1.Edit_EDIT_CHANGED: "recreate", deployv1.Edit_EDIT_REMOVED: "remove", deployv1.Edit_EDIT_UNCHANGED: "keep",
	deployv1.Edit_EDIT_UNSPECIFIED: "if it is recreated",
}

// Baseline words what a review's files were compared with. That is what runs now only while the proposal is open.
func Baseline(p *deployv1.Proposal) string {
	isCurrent, somethingRan := IsOpen(p) || p.GetId() == "", p.GetReview().GetSinceCommit() != ""
	switch {
	case isCurrent && somethingRan:
		return "against what runs now"
	case isCurrent:
		return "nothing runs now"
	case somethingRan:
		return "against what ran when it was prepared"
	}
	return "nothing ran when it was prepared"
}

// NodeGroup names a few nodes, and counts many.
func NodeGroup(nodes []string) string {
	if len(nodes) == 1 {
		return nodes[0]
	}
	return text.Count(len(nodes), "node") + ": " + text.List(nodes)
}

// Placement words the rule, and where it came from.
func Placement(r *deployv1.Review) (rule, origin string) {
	if r.GetPlacementOrigin() == deployv1.Origin_ORIGIN_POOL {
		return r.GetPlacement(), "the pool's only node"
	}
	return r.GetPlacement(), origins[r.GetPlacementOrigin()]
}

// Var words a var's value, or its change, and where that comes from or applies.
func Var(v *deployv1.VarChange) (value, origin string) {
	value, origin = v.GetAfter(), origins[v.GetOrigin()]
	switch v.GetEdit() {
	case deployv1.Edit_EDIT_CHANGED:
		value = v.GetBefore() + " -> " + value
	case deployv1.Edit_EDIT_REMOVED:
		value, origin = v.GetBefore(), ""
	default:
	}
	if v.GetNodes() != nil {
		origin = "on " + NodeGroup(v.GetNodes())
	}
	return value, origin
}

// Service words what happens to a Compose service.
func Service(s *deployv1.ServiceChange) string {
	verb := serviceVerbs[s.GetEdit()]
	switch causes := strings.Join(s.GetCauses(), ", "); causes {
	case "":
	case "replicas":
		verb = "scale"
	case "dependency":
		verb = "restart, with a service that it depends on"
	default:
		verb += " (" + causes + ")"
	}
	if s.GetOneShot() {
		verb += ", one-shot"
	}
	if downtime := Downtime(s); downtime != "" {
		verb += ": " + downtime
	}
	return verb
}

var downtimes = map[deployv1.Downtime]string{
	deployv1.Downtime_DOWNTIME_NONE:               "stays up",
	deployv1.Downtime_DOWNTIME_DOWN:               "DOWN meanwhile",
	deployv1.Downtime_DOWNTIME_FOR_PORT:           "DOWN meanwhile, to give up its port",
	deployv1.Downtime_DOWNTIME_FOR_NETWORK:        "DOWN meanwhile, as its network changes",
	deployv1.Downtime_DOWNTIME_IF_NETWORK_CHANGED: "stays up, unless its network changes",
	deployv1.Downtime_DOWNTIME_UP_TO_PROXY:        "starts first, but its proxy or clients may lose requests",
	deployv1.Downtime_DOWNTIME_IF_NOT_READY:       "starts first, but may lose requests with no healthcheck",
	deployv1.Downtime_DOWNTIME_FIRST_UPDATE:       "starts first, but may lose requests this first time",
}

// Downtime words whether a service is down while its containers are replaced. It is empty if none that serves is.
func Downtime(s *deployv1.ServiceChange) string { return downtimes[s.GetDowntime()] }

// RunbookTerms words when a runbook runs, and on whose word.
func RunbookTerms(c *deployv1.RunbookChange) Said {
	if c.GetEdit() == deployv1.Edit_EDIT_REMOVED {
		return Said{Faint, "can no longer be run"}
	}
	terms := Said{Caution, "runs with no new approval"}
	if c.GetNeedsApproval() {
		terms = Said{Faint, "needs approvals each time"}
	}
	if c.GetAllNodes() {
		terms.Text += ", on all nodes"
	} else {
		terms.Text += ", on one node"
	}
	if c.GetCron() != "" {
		terms.Text += fmt.Sprintf("; scheduled at %q in %s", c.GetCron(), c.GetZone())
	}
	if c.GetStopsInFreeze() {
		terms.Text += "; a freeze holds it"
	}
	return terms
}

// Pin words what fixes a service's image.
func Pin(s *deployv1.ServiceChange) Said {
	short := digest.Digest(s.GetDigest()).Short()
	switch {
	case s.GetEdit() == deployv1.Edit_EDIT_REMOVED:
	case s.GetUnresolved():
		return Said{Caution, "not resolved: the deployed revision does not use that repository"}
	case s.GetMovedFrom() != "":
		return Said{Bad, fmt.Sprintf("MOVED from %s to %s", digest.Digest(s.GetMovedFrom()).Short(), short)}
	case len(s.GetBases()) > 0:
		return builtFrom(s.GetBases())
	case s.GetBuilt():
		return Said{Caution, "unpinned: built on each node"}
	case s.GetDigest() == "":
		return Said{Caution, "unpinned: whatever each node has"}
	}
	return Said{Faint, short}
}

var resultTones = map[deployv1.TaskStatus]Tone{
	deployv1.TaskStatus_TASK_STATUS_CHANGED: Caution, deployv1.TaskStatus_TASK_STATUS_WOULD_CHANGE: Caution,
	deployv1.TaskStatus_TASK_STATUS_FAILED: Bad, deployv1.TaskStatus_TASK_STATUS_IGNORED: Bad,
}

// Result words what a task did, or a task of its playbook.
func Result(r interface{ GetStatus() deployv1.TaskStatus }) Said {
	return Said{cmp.Or(resultTones[r.GetStatus()], Faint), strings.ReplaceAll(wire.Word(r.GetStatus()), "_", " ")}
}

// FreshData words what it means to approve empty storage for these services.
func FreshData(services []string) string {
	return strings.Join(services, ", ") + " may start on empty storage, in place of the data that is there now"
}

// NodesStopped returns the nodes that a change takes the app off, less those where it is only forgotten.
func NodesStopped(r *deployv1.Review) []string {
	return slices.DeleteFunc(slices.Clone(r.GetNodesRemoved()), func(node string) bool {
		_, forgotten := slices.BinarySearch(r.GetNodesForgotten(), node)
		return forgotten
	})
}

// These say what approving a dry run, or a planning job, lets happen.
const (
	DryRunNote   = "applies nothing, and does run the app's checks: unless and secret commands, plugins, playbooks in check mode and tofu plans"
	PlanningNote = "runs the module's providers to make a plan, which is then proposed by itself"
)

// Plans reports whether a proposal is the job that saves a plan.
func Plans(p *deployv1.Proposal) bool { return p.GetPhase() == string(revision.PhasePlan) }

// PlanChange gives a line of a saved plan its tone.
func PlanChange(change string) Said {
	verb, _, _ := strings.Cut(change, " ")
	return Said{Text: change, Tone: map[string]Tone{"destroy": Bad, "replace": Bad, "forget": Caution, "change": Caution, "add": Good}[verb]}
}

// TextNodes words where a task's text applies.
func TextNodes(t *deployv1.TaskText) string {
	if unnamed := int(t.GetNodeCount()) - len(t.GetNodes()); unnamed > 0 {
		return fmt.Sprintf("%d nodes: %s and %d more", t.GetNodeCount(), strings.Join(t.GetNodes(), ", "), unnamed)
	}
	return NodeGroup(t.GetNodes())
}

// TextSection is the tasks' texts that go under one heading.
type TextSection struct {
	Title string
	Texts []*deployv1.TaskText
}

// TextSections puts apart what runs where the app is stopped, and each runbook. It returns no empty section.
func TextSections(texts []*deployv1.TaskText) []TextSection {
	applied, stopped := TextSection{Title: "What the tasks run and write"}, TextSection{Title: "What runs where the app is stopped"}
	var runbooks []TextSection
	for _, t := range texts {
		switch title := "What the runbook " + t.GetRunbook() + " runs and writes"; {
		case t.GetStop():
			stopped.Texts = append(stopped.Texts, t)
		case t.GetRunbook() == "":
			applied.Texts = append(applied.Texts, t)
		case len(runbooks) > 0 && runbooks[len(runbooks)-1].Title == title:
			runbooks[len(runbooks)-1].Texts = append(runbooks[len(runbooks)-1].Texts, t)
		default:
			runbooks = append(runbooks, TextSection{title, []*deployv1.TaskText{t}})
		}
	}
	return slices.DeleteFunc(append([]TextSection{applied, stopped}, runbooks...), func(s TextSection) bool { return s.Texts == nil })
}

// Cut names what the first page of a review does not show whole. It is empty if there is no other page.
// It names no task, whose key may contains a var's value, so it can be sent to a chat.
func Cut(r *deployv1.Review) string {
	var parts, paths []string
	texts := r.GetMoreTaskTexts()
	for _, t := range r.GetTaskTexts() {
		if t.GetCut() {
			texts++
		}
	}
	if texts > 0 {
		parts = append(parts, text.Count(texts, "task diff"))
	}
	for _, f := range r.GetFiles() {
		if f.GetCut() {
			paths = append(paths, f.GetPath())
		}
	}
	if paths != nil {
		parts = append(parts, text.List(paths))
	}
	return strings.Join(parts, "; ")
}
