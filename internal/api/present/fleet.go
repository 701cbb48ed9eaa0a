package present

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/text"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// stateFlags are for the states that have no count of their own in a project.
var stateFlags = map[deployv1.Sync]string{
	deployv1.Sync_SYNC_UNREACHABLE:   "unreachable on %s",
	deployv1.Sync_SYNC_UNCHECKED:     "its health cannot be checked on %s",
	deployv1.Sync_SYNC_DAMAGED:       "the agent's state is damaged on %s",
	deployv1.Sync_SYNC_UNRECORDED:    "what is on %s is not in the database",
	deployv1.Sync_SYNC_NOT_REPORTING: "no reports come from %s: upgrade the agent there",
}

// Flags returns what needs a person's eye.
func Flags(project *deployv1.Project) (flags []string) {
	add := func(isTrue bool, format string, args ...any) {
		if isTrue {
			flags = append(flags, fmt.Sprintf(format, args...))
		}
	}
	if taker := project.GetTakenBy(); taker != nil {
		flags = append(flags, takenBy(taker))
	}
	for _, proposal := range project.GetUnreviewed() {
		add(true, "%[1]s went past the gate by an exception, and waits for: deployctl review %[1]s", proposal)
	}
	add(project.GetAwaitingSignatures() != "", "a catch-up waits for fresh signatures: deployctl sign %s --key FILE", project.GetAwaitingSignatures())
	oneOff := project.GetLastOneOff()
	add(oneOff != nil && !Ended(oneOff), "the %s %s is %s", wire.Word(oneOff.GetKind()), oneOff.GetId(), Stage(oneOff))
	add(project.GetFrozen() != "", "%s", project.GetFrozen())
	add(project.GetUnhealthy() > 0, "unhealthy on %s", text.Count(project.GetUnhealthy(), "node"))
	for _, s := range project.GetSchedules() {
		add(s.GetTrouble() != "", "runbook %s is failing: %s", s.GetRunbook(), s.GetTrouble())
		add(s.GetTrouble() == "" && s.GetWaitsFor() != "", "runbook %s is due, and waits: %s", s.GetRunbook(), s.GetWaitsFor())
	}
	for _, count := range project.GetStates() {
		nodes := count.GetNodes()
		if count.GetSync() == deployv1.Sync_SYNC_UNREACHABLE {
			nodes -= project.GetStoppedUnreachable()
		}
		add(nodes > 0 && stateFlags[count.GetSync()] != "", stateFlags[count.GetSync()], text.Count(nodes, "node"))
	}
	add(project.GetDeployDue(), "%s", deployDue(project))
	add(project.GetDrifted() > 0, "drifted on %s", text.Count(project.GetDrifted(), "node"))
	add(project.GetBehind() > 0, "behind on %s", text.Count(project.GetBehind(), "node"))
	add(len(project.GetDrainedNodes()) > 0, "drained, and so out of service until a deploy, a retry or a restart succeeds there: %s",
		text.List(project.GetDrainedNodes()))
	add(project.GetInDoubt(), "the database was restored, so its nodes may run something later than this: deploy it, or stop it, again. A deploy runs its before tasks again")
	add(project.GetUpkeepHalted(), "repairs and catch-ups wait, since a node was left broken: retry the proposal that it has, cordon it, or deploy anew")
	add(len(project.GetAbandonedNodes()) > 0, "it may still run on %s, which was removed", text.List(project.GetAbandonedNodes()))
	add(project.GetGitError() != "", "no proposal could be made from git: %s", project.GetGitError())
	return append(flags, project.GetForge().GetErrors()...)
}

// copyNoticeTime is how long a copy that has not come back stays in the list.
const copyNoticeTime = 7 * 24 * time.Hour

// NodeNotes returns what is unusual about a node.
func NodeNotes(n *deployv1.Node, now time.Time) (notes []string) {
	if n.GetDrainedBy() != "" {
		notes = append(notes, "cordoned by the drain "+n.GetDrainedBy())
	} else if n.GetCordoned() {
		notes = append(notes, "cordoned")
	}
	if n.GetFacts()["dry_run"] == "true" {
		notes = append(notes, "dry run")
	}
	if wire.IsConnected(n) && !n.GetReports() {
		notes = append(notes, "not reporting")
	}
	if len(n.GetDamage()) > 0 {
		notes = append(notes, "damaged state: "+strings.Join(n.GetDamage(), "; "))
	}
	if len(n.GetUnknownApps()) > 0 {
		notes = append(notes, "has apps that are not in the database: "+text.List(n.GetUnknownApps()))
	}
	if n.GetHold() != "" {
		notes = append(notes, "repairs held: "+n.GetHold())
	}
	if skew := n.GetClockSkew(); skew != nil {
		notes = append(notes, "clock skew: "+text.Skew(skew.AsDuration())+" the server")
	}
	if now.Sub(n.GetCopySeenAt().AsTime()) < copyNoticeTime {
		notes = append(notes, "a copy was refused "+Distance(n.GetCopySeenAt(), now))
	}
	return notes
}

// NodeStanding says in a sentence what a node's state means.
func NodeStanding(n *deployv1.Node) string {
	switch n.GetState() {
	case deployv1.NodeState_NODE_STATE_IDLE:
		return "It is connected, and has no run."
	case deployv1.NodeState_NODE_STATE_BUSY:
		return "It is connected, and has " + text.Count(len(n.GetRuns()), "run") + "."
	case deployv1.NodeState_NODE_STATE_EXITED:
		return "It is down: its agent said that it was stopping."
	case deployv1.NodeState_NODE_STATE_ERRORED:
		return "It is down: its agent has had no link for longer than the node timeout."
	default:
		return "It is not connected, or there is no quorum to tell."
	}
}

// Project words where a project stands.
func Project(project *deployv1.Project) Said {
	last := project.GetLastDispatched()
	inPausedTrain := project.GetTakenBy().GetState() == deployv1.TrainState_TRAIN_STATE_PAUSED
	switch {
	case project.GetArchivedAt() != nil:
		return Said{Faint, "archived"}
	case last == nil && len(project.GetRunning()) > 0:
		return Said{Caution, "runs, with no deploy on record"}
	case last == nil && inPausedTrain:
		return Said{Caution, "in a paused train"}
	case last == nil && project.GetLastOneOff().GetKind() == deployv1.Kind_KIND_JOB:
		return Said{Faint, "runs jobs"}
	case last == nil:
		return Said{Faint, "never deployed"}
	case last.GetRollout().GetState() != deployv1.RolloutState_ROLLOUT_STATE_SUCCEEDED:
		return Said{State(Stage(last)).Tone, wire.Word(last.GetKind()) + " " + Stage(last)}
	case project.GetUnhealthy() > 0:
		return Said{Bad, "unhealthy"}
	case len(FailingSchedules(project)) > 0:
		return Said{Bad, "a schedule is failing"}
	case last.GetRollout().GetDryRuns() > 0:
		return Said{Caution, fmt.Sprintf("%s, only as a dry run on %s", wire.Word(last.GetKind()), text.Count(last.GetRollout().GetDryRuns(), "node"))}
	case last.GetKind() == deployv1.Kind_KIND_STOP && project.GetForgotten() > 0:
		return Said{Caution, "forgotten, and may still run on " + text.Count(project.GetForgotten(), "node")}
	case last.GetKind() == deployv1.Kind_KIND_STOP && inPausedTrain:
		return Said{Caution, "stopped, in a paused train"}
	case inPausedTrain:
		return Said{Caution, "deployed, in a paused train"}
	case last.GetKind() == deployv1.Kind_KIND_STOP:
		return Said{Faint, "stopped"}
	}
	for _, count := range project.GetStates() {
		// A node that a deploy has stopped stays drained.
		isCalm := count.GetSync() == deployv1.Sync_SYNC_IN_SYNC || (count.GetSync() == deployv1.Sync_SYNC_DRAINED && len(project.GetDrainedNodes()) == 0)
		if !isCalm {
			return Said{Caution, "deployed, with trouble"}
		}
	}
	if len(project.GetRunning()) == 0 {
		return Said{Bad, "deployed, but runs on no node"}
	}
	if project.GetDeployDue() {
		return Said{Caution, "deployed, and a deploy is due"}
	}
	return Said{Good, "deployed"}
}

// Running words what a project's nodes report that they run, as in "1a2b3c4d5e on 3, 6f7a8b9c0d on 1".
func Running(project *deployv1.Project) string {
	var counts []string
	for _, r := range project.GetRunning() {
		counts = append(counts, fmt.Sprintf("%s on %d", Versioned(r), r.GetNodes()))
	}
	return cmp.Or(text.List(counts), "-")
}

// Place words a project's app and environment, as in "shop, in prod". It is empty if its name says all.
func Place(project *deployv1.Project) string {
	switch {
	case project.GetEnvironment() != "":
		return project.GetApp() + ", in " + project.GetEnvironment()
	case project.GetApp() != project.GetName():
		return project.GetApp()
	}
	return ""
}

// RunsOn is Running for a sentence, as in "1.4.2 (1a2b3c4d5e) on 3 nodes". It is empty if nothing runs.
func RunsOn(project *deployv1.Project) string {
	var counts []string
	for _, r := range project.GetRunning() {
		counts = append(counts, Versioned(r)+" on "+text.Count(r.GetNodes(), "node"))
	}
	return text.List(counts)
}

// States counts a project's nodes by their state, as in "3 in sync, 1 behind".
func States(project *deployv1.Project) string {
	var counts []string
	for _, count := range project.GetStates() {
		counts = append(counts, fmt.Sprintf("%d %s", count.GetNodes(), syncWord(count.GetSync())))
	}
	return cmp.Or(strings.Join(counts, ", "), "-")
}
