package engine_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/host/engine"
	"github.com/countersign-deploy/countersign/internal/model/revision"
)

func (h *host) runbook(name string, inputs map[string]string) (string, error) {
	h.adjust = func(r *engine.Run) {
		r.Action, r.OwnDir = revision.ActionRunbook, h.t.TempDir()
		testkit.Must(h.t, r.Host.App.Operate(r.Action, &revision.Operation{Runbook: name, Inputs: inputs}))
	}
	defer func() { h.adjust = func(*engine.Run) {} }()
	return h.try()
}

func TestARunbookRunsApprovedFilesWithItsInputsAsText(t *testing.T) {
	h := newHost(t, testkit.Files{"dump.sh": `echo "approved $1" >dump`, "deploy.yaml": `
drain: [{command: {run: echo drain >>phases}}]
undrain: [{command: {run: echo undrain >>phases}}]
tasks: [{file: {path: app.conf, content: a}}]
runbooks:
  backup:
    inputs: {note: {pattern: ".*"}, days: {default: 6}, again: {default: false}}
    tasks:
      - {id: dump, command: {run: "sh dump.sh ${{ inputs.note }}-${{ inputs.days + 1 }}"}}
      - {command: {run: touch handled}, restart_on: dump}
      - {command: {run: touch again}, when: inputs.again}
  elsewhere: {tasks: &primary [{command: {run: dump}, when: has(node.labels.primary)}]}
  everywhere: {nodes: all, tasks: *primary}
`})
	h.apply()
	work := filepath.Join(h.StateDir, "work/_local/app")
	testkit.Must(t, os.WriteFile(filepath.Join(work, "drained"), []byte("r-1"), 0o600))
	testkit.Must(t, os.WriteFile(h.path("dump.sh"), []byte("echo edited >dump"), 0o600))
	phases := h.read("phases")

	dry, err := h.do(t.Context(), func(r *engine.Run) {
		r.Action, r.DryRun = revision.ActionRunbook, true
		testkit.Must(t, r.Host.App.Operate(r.Action, &revision.Operation{Runbook: "backup", Inputs: map[string]string{"note": "a"}}))
	})
	testkit.Must(t, err)
	testkit.Contains(t, dry, "2 would change")
	testkit.Equal(t, "the dump of a dry run", h.read("dump"), "")

	log, err := h.runbook("backup", map[string]string{"note": `$(touch x); ${{ vars }} "`})
	testkit.Must(t, err)
	testkit.Contains(t, log, "2 changed, 1 skipped; used the approved dump.sh")
	testkit.Equal(t, "the dump", h.read("dump"), `approved $(touch x); ${{ vars }} "-7`+"\n")
	testkit.Equal(t, "the drains and undrains", h.read("phases"), phases)
	testkit.Equal(t, "the node is still drained", engine.IsDrained(work), true)

	_, err = h.runbook("elsewhere", nil)
	testkit.Fails(t, err, "every task of the runbook is skipped on this node")
	_, err = h.runbook("everywhere", nil)
	testkit.Must(t, err)

	h.apply()
	testkit.Contains(t, h.read("dump"), "approved")
}

func TestWhatARunbookWritesIsNeverSilentlyTakenBack(t *testing.T) {
	h := newHost(t, testkit.Files{"static/a": "a", "deploy.yaml": `
tasks:
  - {id: conf, file: {path: app.conf, content: a}}
  - {id: site, directory: {path: out/www, source: static, prune: true}}
  - directory: {path: out/www/uploads}
  - {id: flag, file: {path: flag, absent: true}}
runbooks:
  write:
    inputs: {to: {pattern: ".+"}}
    tasks: [{file: {path: "${{ inputs.to }}", content: b}}]
  erase:
    tasks: [{directory: {path: out/www, absent: true}}]
  shell:
    tasks: [{command: {run: "echo b >static/a; echo b >out/www/dump; echo b >mine"}}]
`})
	h.apply()
	for path, want := range map[string]string{
		"app.conf":     "would change app.conf, which the app's task conf manages",
		"static/a":     "would change static/a, which is a file of the release",
		"out/www/dump": "would write out/www/dump, which the app's task site deletes",
		"flag":         "would change flag, which the app's task flag manages",
	} {
		before := h.read(path)
		_, err := h.runbook("write", map[string]string{"to": path})
		testkit.Fails(t, err, want)
		testkit.Equal(t, path, h.read(path), before)
	}
	_, err := h.runbook("erase", nil)
	testkit.Fails(t, err, "would delete out/www")

	for _, path := range []string{"out/www/uploads/dump", "out/dump"} {
		_, err := h.runbook("write", map[string]string{"to": path})
		testkit.Must(t, err)
		h.apply()
		testkit.Equal(t, path+" after a deploy", h.read(path), "b")
	}
	log, err := h.runbook("shell", nil)
	testkit.Must(t, err)
	testkit.Contains(t, log, "1 changed; it has changed static/a, what task site manages: that is drift")
}
