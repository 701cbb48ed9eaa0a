package agent

import (
	"context"
	"errors"
	"fmt"

	"github.com/countersign-deploy/countersign/internal/base/wake"
	"github.com/countersign-deploy/countersign/internal/host/task"
	"github.com/countersign-deploy/countersign/internal/host/upgrade"
)

// During an upgrade the guard may put the agent's records back as they were. So until the trial has ended, the agent
// does nothing that it would then have forgotten: it starts no other run, begins no other task, reports no outcome and
// renews no key.

// recordPatterns name those records. A run's output is not among them, since the server already has some of it.
var recordPatterns = []string{
	"node.key", "next.key", "age.key", "masking.key", "identity.json", "fence.json", "accepted.json", "checkpoint",
	"runs/*/journal*", "work/*/*/*", "work/*/*/undo/log",
}

var errOnTrial = errors.New("an upgrade of the agent has not ended")

// upgrading is guarded by the agent's mu.
type upgrading struct {
	// by is the run that has the node to itself, while it begins a trial.
	by *run
	// trial is the one in hand, until it is seen to have ended.
	trial *upgrade.Trial
}

// inHand returns the trial that has not ended, or nil.
func (u *upgrading) inHand() *upgrade.Trial {
	if u.trial != nil && u.trial.Ended() {
		u.trial = nil
	}
	return u.trial
}

// keepsOut reports whether a run must wait.
func (u *upgrading) keepsOut(r *run) bool {
	if t := u.inHand(); t != nil {
		return t.Run != string(r.run)
	}
	return u.by != nil && u.by != r
}

func (a *agent) trialInHand() *upgrade.Trial {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.upgrading.inHand()
}

// findTrial comes before any run is picked up.
func (a *agent) findTrial(ctx context.Context) {
	t, err := a.setup.Upgrades.Latest()
	if err == nil && t != nil && !t.Ended() {
		a.upgrading.trial = t
		a.log.InfoContext(ctx, "an upgrade of the agent is under way, and other runs wait for it", "run", t.Run, "guard", t.GuardUnit())
		err = t.WakeGuard(ctx)
	}
	if err != nil && ctx.Err() == nil {
		a.log.WarnContext(ctx, "cannot see to the last upgrade of the agent", "error", err)
	}
}

// awaitLocked returns once reached, which is called under a.mu, is true.
func (a *agent) awaitLocked(ctx context.Context, reached func() bool) error {
	for {
		a.mu.Lock()
		isReached := reached()
		a.mu.Unlock()
		if isReached {
			return nil
		}
		if !wake.Wait(ctx, nil, upgrade.Poll) {
			return context.Cause(ctx)
		}
	}
}

// awaitNoUpgrade keeps a run from asking to start. The server would take it for lost while the agent is away.
func (r *run) awaitNoUpgrade(ctx context.Context) error {
	return r.awaitLocked(ctx, func() bool { return !r.upgrading.keepsOut(r) })
}

// setToWork is awaitNoUpgrade for a run that is about to act, and for which any upgrade then waits.
func (r *run) setToWork(ctx context.Context) error {
	return r.awaitLocked(ctx, func() bool {
		r.atWork = !r.upgrading.keepsOut(r)
		return r.atWork
	})
}

// haveNodeAlone keeps no run out while it waits, since the server soon skips a run that does not start.
func (r *run) haveNodeAlone(ctx context.Context) error {
	var told bool
	return r.awaitLocked(ctx, func() bool {
		r.atWork = false // or two upgrades would wait for each other
		for _, other := range r.runs {
			if other.atWork {
				if !told {
					r.output.Note("the upgrade waits for the node's other runs to end")
				}
				told = true
				return false
			}
		}
		if r.upgrading.keepsOut(r) {
			return false
		}
		r.upgrading.by, r.atWork = r, true
		return true
	})
}

// untilStopping ends when the agent is told to stop, as a task's own context does not.
func (r *run) untilStopping(parent context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(parent)
	forget := context.AfterFunc(r.stopping, func() { cancel(task.ErrStopping) })
	return ctx, func() {
		forget()
		cancel(nil)
	}
}

// BeginUpgrade implements task.Upgrader.
func (r *run) BeginUpgrade(parent context.Context, t *upgrade.Trial, packageFile string, ready func() error) error {
	ctx, done := r.untilStopping(parent)
	defer done()
	if err := r.haveNodeAlone(ctx); err != nil {
		return err
	}
	t.Run, t.StateDir, t.Records = string(r.run), string(r.dir), recordPatterns
	// This also shows that a server is in reach, and makes the journal durable.
	err := r.beforeReboot(ctx, t.Longest())
	if err == nil {
		err = ready()
	}
	if err == nil {
		err = r.setup.Upgrades.Begin(ctx, t, packageFile)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.upgrading.by = nil; err == nil {
		r.upgrading.trial = t
	}
	return err
}

// ConfirmRun implements task.Upgrader.
func (r *run) ConfirmRun(parent context.Context) error {
	ctx, done := r.untilStopping(parent)
	defer done()
	return r.awaitStart(ctx)
}

// refuseDuringTrial stops a new agent that would go past the step of its own trial, as by reading a condition otherwise.
func (r *run) refuseDuringTrial(mark string) error {
	if t := r.trialInHand(); t != nil && t.Step != mark {
		return fmt.Errorf("%w, and this is not its task", errOnTrial)
	}
	return nil
}

// awaitVerdict leaves each outcome to the agent that stays. If the trial's own run has ended, the trial has failed.
func (a *agent) awaitVerdict(o order, result outcome) error {
	if t := a.trialInHand(); t != nil && t.Run == string(o.run) {
		_ = t.Object(result.Detail) // without that, the guard waits until the time is up
	}
	return a.awaitLocked(a.reporting, func() bool { return a.upgrading.inHand() == nil })
}

// upgradeNote tells of an undone upgrade if the run has ended before its task could, as by a cancel.
func (r *run) upgradeNote(ending error) string {
	t, _ := r.setup.Upgrades.Latest()
	if t == nil || t.Run != string(r.run) || t.Phase() != upgrade.Undone || errors.Is(ending, task.ErrPutBack) {
		return ""
	}
	return fmt.Sprintf("; the agent %s %v", t.From, task.ErrPutBack)
}
