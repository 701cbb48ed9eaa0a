package agent

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/checkup"
	"github.com/countersign-deploy/countersign/internal/base/disk"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/base/wake"
)

// Only whoever has locked the state folder may mend it. If that is the agent, the command asks it to, through two
// files. Stopping the agent instead would lose its memory, which is the only other copy of the fence.

const (
	requestPoll, answerPoll = time.Second, 50 * time.Millisecond
	answerTimeout           = 2 * time.Minute
)

func (d stateDir) mendRequestFile() string { return filepath.Join(d.damaged(), "request") }
func (d stateDir) mendAnswerFile() string  { return filepath.Join(d.damaged(), "answer.json") }

// Mend mends the state folder, whether or not its agent runs, and says what it did and what it could not do.
// It serves node-agent, and its result has an internal type.
func Mend(ctx context.Context, cfg Config) (checkup.Findings, error) {
	dir, err := mendable(cfg.StateDir)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir.damaged(), 0o700); err != nil {
		return nil, err
	}
	unlockMend, err := disk.Lock(dir.damaged(), "node-agent mend")
	if err != nil {
		return nil, err
	}
	defer unlockMend()
	if err := os.RemoveAll(dir.mendAnswerFile()); err != nil {
		return nil, err
	}
	if err := os.WriteFile(dir.mendRequestFile(), nil, 0o600); err != nil {
		return nil, err
	}
	defer os.Remove(dir.mendAnswerFile())
	defer os.Remove(dir.mendRequestFile())

	for deadline := time.Now().Add(answerTimeout); time.Now().Before(deadline); {
		if done, err := disk.ReadJSON[checkup.Findings](dir.mendAnswerFile()); err == nil {
			return done, nil
		}
		// At each turn, since an agent that cannot start has the lock for a moment at each try.
		if unlock, err := disk.Lock(string(dir), "node-agent"); err == nil {
			defer unlock()
			return newMender(ctx, dir, nil).mendAll(cfg), nil
		}
		if !wake.Wait(ctx, nil, answerPoll) {
			return nil, context.Cause(ctx)
		}
	}
	return nil, fault.New(fault.Unwell, "the agent in %s has not answered in %s", dir, text.Duration(answerTimeout)).
		WithHint("Make room if the disk is full. Otherwise stop the agent, and run this again.")
}

// mendable refuses any user but the agent's, whose files the agent could not read.
func mendable(path string) (stateDir, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	dir := stateDir(path)
	if !dir.hasBeenEnrolled() {
		return "", dir.notEnrolled()
	}
	if info, err := os.Stat(dir.runs()); err == nil {
		if owner, _ := disk.Owner(info); owner != os.Geteuid() {
			return "", fault.New(fault.PermissionDenied, "the state in %s is that of user %d", dir, owner).
				WithHint("Run this as the agent's user.")
		}
	}
	return dir, nil
}

// hasBeenEnrolled is true even if one of the files that say so is gone.
func (d stateDir) hasBeenEnrolled() bool { return exists(d.identityFile()) || exists(d.keyFile()) }

// serveMend answers the command. In a large fleet it looks less often.
func (a *agent) serveMend(ctx context.Context) {
	for wake.Wait(ctx, nil, max(requestPoll, time.Duration(a.spread.Load())/4)) {
		if !exists(a.dir.mendRequestFile()) || os.Remove(a.dir.mendRequestFile()) != nil {
			continue
		}
		done := newMender(ctx, a.dir, a).mendAll(a.cfg)
		for _, found := range done {
			a.log.InfoContext(ctx, "asked to mend", "state", found.State, "detail", found.Detail)
		}
		a.reports.forgetDisk()
		if err := disk.WriteJSON(a.dir.mendAnswerFile(), done); err != nil && !errors.Is(err, os.ErrNotExist) {
			a.log.WarnContext(ctx, "cannot answer node-agent mend", "error", err)
		}
	}
}
