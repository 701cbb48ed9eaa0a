package present

import (
	"cmp"
	"fmt"

	"github.com/countersign-deploy/countersign/internal/base/text"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// Note is a few words on a project, for where many projects are side by side.
type Note struct {
	Said
	// Detail is the longer form, if there is one.
	Detail string
	// It is about at most one of these.
	Proposal *deployv1.Proposal
	Train    string
}

// Build is the shortest name of what a proposal or a node has: its version, or else its commit.
func Build(of interface {
	GetVersion() string
	GetCommit() string
}) string {
	return cmp.Or(of.GetVersion(), text.ShortCommit(of.GetCommit()))
}

// IsChanging reports whether the project's last dispatch, or the rollback of that, has yet to end.
func IsChanging(project *deployv1.Project) bool {
	last := project.GetLastDispatched()
	return last != nil && !Ended(last)
}

// Health words how a project's nodes say that it is doing, the worst first. It is never empty.
func Health(project *deployv1.Project) (all []Said) {
	add := func(tone Tone, word string, nodes int32) {
		if nodes > 0 {
			all = append(all, Said{tone, word + " on " + text.Count(nodes, "node")})
		}
	}
	in := map[deployv1.Sync]int32{}
	for _, count := range project.GetStates() {
		in[count.GetSync()] = count.GetNodes()
	}
	add(Bad, "unhealthy", project.GetUnhealthy())
	add(Bad, "unreachable", in[deployv1.Sync_SYNC_UNREACHABLE]-project.GetStoppedUnreachable())
	add(Bad, "damaged", in[deployv1.Sync_SYNC_DAMAGED])
	add(Caution, "unrecorded", in[deployv1.Sync_SYNC_UNRECORDED])
	add(Caution, "drifted", in[deployv1.Sync_SYNC_DRIFTED])
	add(Caution, "not reporting", in[deployv1.Sync_SYNC_NOT_REPORTING])
	if IsChanging(project) {
		// A node in mid-run is behind, drained or yet to be probed, and none of that is trouble.
		add(Busy, "changing", in[deployv1.Sync_SYNC_BEHIND]+in[deployv1.Sync_SYNC_UNCHECKED])
	} else {
		add(Caution, "behind", in[deployv1.Sync_SYNC_BEHIND])
		add(Caution, "drained", int32(len(project.GetDrainedNodes())))
		add(Caution, "unchecked", in[deployv1.Sync_SYNC_UNCHECKED])
	}
	if all != nil {
		return all
	}
	var running int32
	for _, r := range project.GetRunning() {
		running += r.GetNodes()
	}
	if running == 0 {
		return []Said{runsNowhere(project)}
	}
	add(Good, "healthy", running-project.GetUnprobed())
	add(Faint, "no health check", project.GetUnprobed())
	return all
}

func runsNowhere(project *deployv1.Project) Said {
	if last := project.GetLastDispatched(); last != nil && !hasSucceeded(last) {
		return Said{Faint, "runs on no node"} // Troubles or Waits says why
	}
	return Project(project)
}

func hasSucceeded(p *deployv1.Proposal) bool {
	return p.GetRollout().GetState() == deployv1.RolloutState_ROLLOUT_STATE_SUCCEEDED
}

// subjectOf names a change, as in "1.4.2" or "stop".
func subjectOf(p *deployv1.Proposal) string {
	if p.GetKind() == deployv1.Kind_KIND_APPLY {
		return Build(p)
	}
	return Kind(p)
}

// Troubles returns what needs a person, other than the health of the project's nodes. Flags has the longer forms.
func Troubles(project *deployv1.Project) (notes []Note) {
	add := func(isTrue bool, tone Tone, words, detail string) {
		if isTrue {
			notes = append(notes, Note{Said: Said{tone, words}, Detail: detail})
		}
	}
	// Whoever closed a failed proposal has seen to it, unless it has left nodes half way.
	last := project.GetLastDispatched()
	isSeenTo := last.GetClosedBy() != "" && project.GetBehind() == 0
	if last != nil && !hasSucceeded(last) && Stage(last) != "running" && !isSeenTo {
		said := Said{cmp.Or(State(Stage(last)).Tone, Bad), subjectOf(last) + " " + Stage(last)}
		notes = append(notes, Note{Said: said, Detail: Outcome(last.GetRollout()), Proposal: last})
	}
	if taker := project.GetTakenBy(); taker.GetState() == deployv1.TrainState_TRAIN_STATE_PAUSED {
		notes = append(notes, Note{Said: Said{Caution, "in a paused train"}, Detail: takenBy(taker), Train: taker.GetId()})
	}
	for _, s := range FailingSchedules(project) {
		add(true, Bad, "runbook "+s.GetRunbook()+" is failing", s.GetTrouble())
	}
	add(len(project.GetUnreviewed()) > 0, Caution, "an exception is unreviewed", text.List(project.GetUnreviewed()))
	add(project.GetAwaitingSignatures() != "", Caution, "a catch-up needs signatures", project.GetAwaitingSignatures())
	add(project.GetInDoubt(), Caution, "in doubt since a restore", "")
	add(project.GetUpkeepHalted(), Caution, "repairs are halted", "")
	add(len(project.GetAbandonedNodes()) > 0, Caution, "may run on a removed node", text.List(project.GetAbandonedNodes()))
	add(project.GetGitError() != "", Caution, "cannot propose from git", project.GetGitError())
	add(len(project.GetForge().GetErrors()) > 0, Caution, "cannot post to its forge", text.List(project.GetForge().GetErrors()))
	return notes
}

// Waits returns what is under way in a project, or is yet to come. open has its proposals that are at the gate.
func Waits(project *deployv1.Project, open []*deployv1.Proposal) (notes []Note) {
	if last := project.GetLastDispatched(); last != nil && Stage(last) == "running" {
		notes = append(notes, Note{Said: Said{Busy, subjectOf(last) + " is rolling out"}, Detail: last.GetMessage(), Proposal: last})
	}
	if job := project.GetLastOneOff(); job != nil && !Ended(job) {
		notes = append(notes, Note{Said: Said{Busy, "a " + Kind(job) + " is " + Stage(job)}, Proposal: job})
	}
	if taker := project.GetTakenBy(); taker != nil && taker.GetState() != deployv1.TrainState_TRAIN_STATE_PAUSED {
		said := Said{Busy, fmt.Sprintf("in a train, at stage %d", taker.GetStage())}
		notes = append(notes, Note{Said: said, Detail: takenBy(taker), Train: taker.GetId()})
	}
	if project.GetFrozen() != "" {
		notes = append(notes, Note{Said: Said{Faint, "frozen"}, Detail: project.GetFrozen()})
	}
	if project.GetDeployDue() {
		notes = append(notes, Note{Said: Said{Text: "a deploy is due"}, Detail: deployDue(project)})
	}
	for _, p := range open {
		notes = append(notes, atTheGate(p))
	}
	return notes
}

func atTheGate(p *deployv1.Proposal) Note {
	words := subjectOf(p) + " is approved, and waits"
	if p.GetState() == deployv1.ProposalState_PROPOSAL_STATE_PENDING {
		words = fmt.Sprintf("%s awaits approval, %s", subjectOf(p), ApprovalCount(p))
	}
	note := Note{Said: Said{Text: words}, Detail: cmp.Or(p.GetDetail(), p.GetMessage())}
	if p.GetTrainId() == "" {
		note.Proposal = p
	} else {
		note.Text, note.Train = note.Text+" (train)", p.GetTrainId()
	}
	return note
}
