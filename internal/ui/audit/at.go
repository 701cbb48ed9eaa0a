package audit

import (
	"slices"
	"time"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// Standing is how a project stood on a node.
type Standing string

// The standings.
const (
	WasRunning Standing = "running"
	WasStopped Standing = "stopped"
	// WasForgotten follows a stop that had no task to run, so the app may have gone on running.
	WasForgotten Standing = "forgotten"
	// WasUndone follows the undo of a failed deploy. What was on the node before that may run.
	WasUndone Standing = "undone"
	// WasBroken follows a run that had changed something, and did not succeed.
	WasBroken Standing = "broken"
	// WasReverted follows a report that the node no longer was as its run had left it, as after a snapshot was restored.
	WasReverted Standing = "reverted"
	// WasChanging is in the middle of a run.
	WasChanging Standing = "changing"
)

// Presence is one project on a node at some time.
type Presence struct {
	Project  string   `json:"project"`
	Standing Standing `json:"state"`
	// Run left it so, or was under way.
	Run Run `json:"run"`
	// Drift is set if the node had reported any since.
	Drift string `json:"drift"`
	// Trouble is set if the node had reported the app as unhealthy or unchecked, and no recovery since.
	Trouble string `json:"trouble"`
	// Change is for the caller to fill in: the one that was dispatched with the run's digest.
	Change Change `json:"change"`
}

// At reads all of a node's receipts, oldest first, and returns what was on it at a time, by project. Jobs and dry runs leave nothing there.
func At(receipts []*deployv1.Receipt, at time.Time) []Presence {
	found := map[string]Presence{}
	for _, r := range receipts {
		kind, project, past := ledger.Kind(r.GetKind()), present.OriginalName(r), !r.GetTime().AsTime().After(at)
		last, known := found[project]
		switch {
		case kind == ledger.NodeEnrolled && past:
			clear(found) // the name is now another node's
		case kind == ledger.DriftFound && past && known:
			last.Drift = r.GetSummary()
			found[project] = last
		case kind == ledger.DriftCleared && past && known:
			last.Drift = ""
			found[project] = last
		case (kind == ledger.HealthFailed || kind == ledger.HealthUnchecked) && past && known:
			last.Trouble = r.GetSummary()
			found[project] = last
		case kind == ledger.HealthRecovered && past && known:
			last.Trouble = ""
			found[project] = last
		case kind == ledger.NodeReverted && past && known:
			last.Standing = WasReverted
			found[project] = last
		case changesHost(r):
			// A bundle's outcome may be imported long after, and out of turn.
			if p, counts := presenceAfter(r, at); counts && (kind != ledger.RunImported || !p.Run.EndedAt.Before(last.Run.EndedAt)) {
				p.Trouble = last.Trouble // only a receipt of health ends it
				found[project] = p
			}
		}
	}
	presences := []Presence{}
	for _, project := range text.Keys(found) {
		presences = append(presences, found[project])
	}
	return presences
}

func changesHost(r *deployv1.Receipt) bool {
	reached := r.GetState() == deployv1.RunState_RUN_STATE_SUCCEEDED || (r.GetState() != deployv1.RunState_RUN_STATE_SKIPPED && !r.GetUntouched())
	changing := []deployv1.Action{deployv1.Action_ACTION_APPLY, deployv1.Action_ACTION_STOP, deployv1.Action_ACTION_UNDO}
	return reached && !r.GetDryRun() && slices.Contains(changing, r.GetAction())
}

func presenceAfter(r *deployv1.Receipt, at time.Time) (p Presence, counts bool) {
	p = Presence{Project: r.GetProject(), Run: runOf(r), Standing: WasRunning}
	switch {
	case p.Run.EndedAt.After(at):
		// A late outcome says nothing of the time before it came.
		p.Standing = WasChanging
		return p, r.GetStartedAt() != nil && !r.GetStartedAt().AsTime().After(at) && ledger.Kind(r.GetKind()) != ledger.RunLateOutcome
	case r.GetState() != deployv1.RunState_RUN_STATE_SUCCEEDED:
		p.Standing = WasBroken
	case r.GetForgotten():
		p.Standing = WasForgotten
	case r.GetAction() == deployv1.Action_ACTION_UNDO:
		p.Standing = WasUndone
	case r.GetAction() == deployv1.Action_ACTION_STOP:
		p.Standing = WasStopped
	}
	return p, true
}
