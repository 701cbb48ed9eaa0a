package engine_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/host/engine"
)

func TestALaterRollbackFailsUntilSomeoneVouchesForWhatTheNodeCannotCheck(t *testing.T) {
	const earlier = "tasks: [{file: {path: own, content: earlier}}]"
	for name, vouch := range map[string]func(h *host){
		"by deleting the list": func(h *host) {
			testkit.Must(h.t, os.Remove(filepath.Join(h.workDir(), "not-undone.json")))
		},
		"by another deploy": func(h *host) { h.mustDeploy("tasks: [{command: {run: 'true'}}]") },
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t, nil)
			h.mustDeploy("tasks: [{file: {path: own, content: bad}}]")
			// The undo cannot tell which containers to take back.
			testkit.Files{"stack.json": "torn"}.WriteTo(t, engine.UndoDir(h.workDir()))
			for range 3 {
				_, err := h.rollBack(earlier)
				testkit.Contains(t, fmt.Sprint(err), "the undo is incomplete", "stack.json")
			}
			vouch(h)
			h.mustRollBack(earlier)
		})
	}
}
