package present

import (
	"fmt"
	"strings"
	"time"

	"github.com/countersign-deploy/countersign/internal/enum"
	"github.com/countersign-deploy/countersign/internal/text"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// Flags returns what needs a person's eye.
func Flags(project *deployv1.Project) (flags []string) {
	add := func(holds bool, format string, args ...any) {
		if holds {
			flags = append(flags, fmt.Sprintf(format, args...))
		}
	}
	for _, proposal := range project.GetUnreviewed() {
		add(true, "%[1]s went past the gate by an exception, and waits for: deployctl review %[1]s", proposal)
	}
	add(project.GetAwaitingSignatures() != "", "a catch-up waits for fresh signatures: deployctl sign %s --key FILE", project.GetAwaitingSignatures())
	oneOff := project.GetLastOneOff()
	add(oneOff != nil && !Ended(oneOff), "the %s %s is %s", enum.Word(oneOff.GetKind()), oneOff.GetId(), Stage(oneOff))
	add(project.GetFrozen() != "", "%s", project.GetFrozen())
	add(project.GetDrifted() > 0, "drifted on %s", text.Count(project.GetDrifted(), "node"))
	add(project.GetBehind() > 0, "behind on %s", text.Count(project.GetBehind(), "node"))
	add(len(project.GetDrainedNodes()) > 0, "drained, and so out of service until a deploy or a retry succeeds there: %s",
		text.List(project.GetDrainedNodes()))
	add(project.GetInDoubt(), "the database was restored, so its nodes may run something later than this: deploy it, or stop it, again")
	add(project.GetUpkeepHalted(), "repairs and catch-ups wait, since a node was left broken: retry the proposal that it has, cordon it, or deploy anew")
	add(len(project.GetAbandonedNodes()) > 0, "it may still run on %s, which was removed", text.List(project.GetAbandonedNodes()))
	add(project.GetGitError() != "", "no proposal could be made from git: %s", project.GetGitError())
	return flags
}

// copyNoticeTime is how long a copy that has not come back stays in the list.
const copyNoticeTime = 7 * 24 * time.Hour

// NodeNotes returns what is unusual about a node.
func NodeNotes(n *deployv1.Node) (notes []string) {
	if n.GetCordoned() {
		notes = append(notes, "cordoned")
	}
	if n.GetFacts()["dry_run"] == "true" {
		notes = append(notes, "dry run")
	}
	if n.GetHold() != "" {
		notes = append(notes, "repairs held: "+n.GetHold())
	}
	if skew := n.GetClockSkew(); skew != nil {
		notes = append(notes, "clock skew: "+text.Skew(skew.AsDuration())+" the server")
	}
	if time.Since(n.GetCopySeenAt().AsTime()) < copyNoticeTime {
		notes = append(notes, "a copy was refused "+Distance(n.GetCopySeenAt()))
	}
	return notes
}

// Project words where a project stands.
func Project(project *deployv1.Project) Said {
	last := project.GetLastDispatched()
	switch {
	case project.GetArchivedAt() != nil:
		return Said{Faint, "archived"}
	case last == nil && project.GetLastOneOff().GetKind() == deployv1.Kind_KIND_JOB:
		return Said{Faint, "runs jobs"}
	case last == nil:
		return Said{Faint, "never deployed"}
	case last.GetRollout().GetState() != deployv1.RolloutState_ROLLOUT_STATE_SUCCEEDED:
		return Said{State(Stage(last)).Tone, enum.Word(last.GetKind()) + " " + Stage(last)}
	case last.GetRollout().GetDryRuns() > 0:
		return Said{Caution, fmt.Sprintf("%s, only as a dry run on %s", enum.Word(last.GetKind()), text.Count(last.GetRollout().GetDryRuns(), "node"))}
	case last.GetKind() == deployv1.Kind_KIND_STOP && project.GetForgotten() > 0:
		return Said{Caution, "forgotten, and may still run on " + text.Count(project.GetForgotten(), "node")}
	case last.GetKind() == deployv1.Kind_KIND_STOP:
		return Said{Faint, "stopped"}
	}
	return Said{Good, "deployed"}
}

// LastRun words the run that carries a node's desired state.
func LastRun(i *deployv1.Instance) Said {
	run := State(enum.Word(i.GetRunState()))
	if i.GetReached() && i.GetRunState() == deployv1.RunState_RUN_STATE_LOST {
		return Said{Caution, "lost, and later reported as succeeded"}
	} else if i.GetDryRun() {
		return Said{Caution, run.Text + " as a dry run"}
	}
	return run
}

const forgottenNote = "forgotten: the app may still run"

// Sync words how a node stands to its desired state.
func Sync(i *deployv1.Instance) Said {
	s := State(strings.ReplaceAll(enum.Word(i.GetSync()), "_", " "))
	if i.GetSync() == deployv1.Sync_SYNC_DRIFTED {
		s.Text += ": " + text.List(i.GetDriftedTasks())
	}
	if i.GetSync() == deployv1.Sync_SYNC_IN_SYNC && i.GetAction() == deployv1.Action_ACTION_UNDO {
		s = Said{Faint, "undone"} // the commit beside it is the one that failed
	}
	if i.GetDrained() && i.GetSync() != deployv1.Sync_SYNC_DRAINED {
		s.Text += "; drained"
	} else if i.GetDrained() && i.GetAction() == deployv1.Action_ACTION_STOP {
		s.Tone = Faint // as a stopped node should be
	}
	if i.GetForgotten() && i.GetSync() == deployv1.Sync_SYNC_IN_SYNC {
		s = Said{Caution, forgottenNote}
	} else if i.GetForgotten() {
		s = Said{Caution, s.Text + "; " + forgottenNote}
	}
	if i.GetHold() != "" {
		s = Said{Caution, s.Text + "; repairs held: " + i.GetHold()}
	}
	return s
}
