package ansible

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/plan"
)

// outcome is our callback's word for how a task went.
type outcome string

const (
	ok      outcome = "ok"
	changed outcome = "changed"
	skipped outcome = "skipped"
	failed  outcome = "failed"
	ignored outcome = "ignored"
	// unchecked is for a module that has no check mode, such as command.
	unchecked outcome = "unchecked"
	// unknown is for a task in check mode that fails after one that was not really done, or reads the result of such a one.
	unknown outcome = "unknown"
	// broken is a failure in check mode that nothing above explains, as of a file that was deleted by hand.
	broken outcome = "broken"
)

// maxTasks bounds what a playbook that loops for ever can make the agent keep.
const maxTasks = 20_000

// Report is how a playbook's tasks went. Its texts are not masked.
type Report struct {
	Parts []plan.Part
	// Drift is set, before the run, if only the tasks that describe a state are to count as changes.
	Drift bool

	job Job
	// unmatched has the hosts of each play that is not for this node.
	unmatched             []string
	plays, tasks, changes int
	// worked is set once a task of the playbook's own has had its turn.
	worked, ended      bool
	refusal            error
	failure, complaint string
}

func (r *Report) add(e event) plan.Part {
	part := plan.Part{Name: e.Name, Status: plan.Skipped, Detail: e.Detail}
	if e.Kind == playUnmatched {
		part.Name, part.Detail = "play "+e.Name, "the node is not among the hosts "+e.Detail
		r.unmatched = append(r.unmatched, e.Detail)
	} else {
		part.Status, part.Detail = r.judge(e)
		r.tasks, r.worked = r.tasks+1, r.worked || !e.Implicit
	}
	switch part.Status {
	case plan.Changed, plan.WouldChange:
		r.changes++
	case plan.Failed:
		r.failure = e.Name + ": " + e.Detail
	default:
	}
	if len(r.Parts) < maxTasks {
		r.Parts = append(r.Parts, part)
	}
	return part
}

func (r *Report) judge(e event) (plan.Status, string) {
	// What is done on every run, or cannot be told, is no drift: no repair would make it go away.
	doubt := plan.WouldChange
	if r.Drift {
		doubt = plan.Skipped
	}
	switch e.Outcome {
	case ok:
		return plan.Unchanged, e.Detail
	case changed:
		if !r.job.Check {
			return plan.Changed, e.Detail
		}
		if e.Deed {
			return doubt, e.Detail
		}
		return plan.WouldChange, e.Detail
	case unchecked:
		return doubt, "check mode does not run it"
	case unknown:
		return doubt, "cannot tell before the tasks above have run: " + e.Detail
	case broken:
		return plan.WouldChange, "fails in check mode: " + e.Detail
	case ignored:
		return plan.Ignored, e.Detail
	case skipped:
		return plan.Skipped, ""
	case failed:
	}
	return plan.Failed, e.Detail
}

// Change words what has changed or would change, and is empty if nothing has.
func (r *Report) Change() string {
	if r.changes == 0 {
		return ""
	}
	return fmt.Sprintf("%d of its %s", r.changes, text.Count(r.tasks, "task"))
}

// Refusal says what the playbook was kept from doing, if anything.
func (r *Report) Refusal() error { return r.refusal }

// Failure words why Ansible ended with an exit status that is not 0.
func (r *Report) Failure(code int) error {
	said := cmp.Or(r.complaint, r.failure, fmt.Sprint("ansible-playbook ended with exit status ", code))
	if r.ended {
		said = cmp.Or(r.failure, said)
	}
	return errors.New(strings.ReplaceAll(said, "\n", "; "))
}

// Idle refuses a run that Ansible calls a success, though it did nothing.
func (r *Report) Idle() error {
	switch {
	case !r.ended:
		return errors.New("ansible-playbook ended without saying how its tasks went")
	case r.plays == len(r.unmatched):
		return fmt.Errorf("no play is for this node: the plays are for %s, and its labels put it in %s. Give it a label such as role=GROUP",
			text.List(slices.Compact(r.unmatched)), cmp.Or(strings.Join(r.job.Groups, ", "), "no group"))
	case !r.worked && r.job.Tags != nil:
		return fmt.Errorf("no task for this node has the tags %s", strings.Join(r.job.Tags, ", "))
	}
	return nil
}

// Succeeded notes that the failures were all rescued.
func (r *Report) Succeeded() {
	for i, part := range r.Parts {
		if part.Status == plan.Failed {
			r.Parts[i].Status, r.Parts[i].Detail = plan.Ignored, "rescued: "+part.Detail
		}
	}
}

// Began reports whether Ansible came as far as a play.
func (r *Report) Began() bool { return r.plays > 0 }

// FailedInTask tells the failure of a task from that of a playbook which could not be read.
func (r *Report) FailedInTask() bool { return r.ended && r.failure != "" }
