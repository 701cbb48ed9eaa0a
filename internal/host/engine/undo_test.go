package engine_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/countersign-deploy/countersign/internal/app/local"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/host/engine"
	"github.com/countersign-deploy/countersign/internal/host/undo"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/revision"
)

func (h *host) workDir() string { return filepath.Join(h.StateDir, "work/_local/app") }

// deploy applies the app as an agent would a revision, keeping an undo record.
func (h *host) deploy(manifest string) (string, error) {
	h.write(testkit.Files{"deploy.yaml": manifest})
	h.adjust = func(r *engine.Run) { r.Undo.Revision = digest.Of([]byte(manifest)) }
	return h.try()
}

func (h *host) mustDeploy(manifest string) {
	h.t.Helper()
	if log, err := h.deploy(manifest); err != nil {
		h.t.Fatalf("%v\n%s", err, log)
	}
}

// rollBack undoes the last deploy, and then applies an earlier app if it is given one.
func (h *host) rollBack(earlier string) (string, error) {
	record, err := undo.Open(engine.UndoDir(h.workDir()))
	testkit.Must(h.t, err)
	if earlier != "" {
		h.write(testkit.Files{"deploy.yaml": earlier})
	}
	h.adjust = func(r *engine.Run) {
		if r.Undo.First, r.Undoes = record, true; earlier == "" {
			r.Action = revision.ActionUndo
		}
	}
	return h.try()
}

func (h *host) mustRollBack(earlier string) string {
	h.t.Helper()
	log, err := h.rollBack(earlier)
	if err != nil {
		h.t.Fatalf("%v\n%s", err, log)
	}
	return log
}

// serveArchive returns the parameters that download a tar file of these files.
func serveArchive(t *testing.T, files testkit.Files) string {
	dir := t.TempDir()
	files.WriteTo(t, dir)
	archive, err := exec.CommandContext(t.Context(), "tar", "-c", "-C", dir, ".").Output()
	testkit.Must(t, err)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(archive) }))
	t.Cleanup(server.Close)
	return fmt.Sprintf("url: '%s', sha256: %s", server.URL, digest.Of(archive).Hex())
}

// The tasks run on few names, so they meet each other's work, and often fail before the task that is meant to.
// e2e/system has the same property for a whole host, with services and containers.
func TestWhateverFilesAFailedRunChangedAreAsTheyWereAfterItsUndo(t *testing.T) {
	t.Parallel()
	archive := serveArchive(t, testkit.Files{"a/b": "#!from the archive", "b": "-> a", "c": "C"})
	name := rapid.SampledFrom([]string{"a", "b", "c", "a/a", "a/b", "b/c", "a/b/c"})
	content := rapid.SampledFrom([]string{"one", "two", "#!three", "-> a", "-> c"})
	forms := rapid.SampledFrom([]string{
		"file: {path: PATH, content: new}", "file: {path: PATH, content: other, mode: 0600}", "file: {path: PATH, absent: true}",
		"link: {path: PATH, target: b, replace: true}", "link: {path: PATH, absent: true, replace: true}",
		"directory: {path: PATH, mode: 0750}", "directory: {path: PATH, absent: true}",
		"directory: {path: PATH, source: tree}", "directory: {path: PATH, source: tree, prune: true}",
		"download: {path: PATH, " + archive + "}", "download: {path: PATH, unpack: true, prune: true, " + archive + "}",
	})
	scatter := func(rt *rapid.T, dir string) {
		for range rapid.IntRange(0, 6).Draw(rt, "files") {
			path, text := filepath.Join(dir, name.Draw(rt, "name")), content.Draw(rt, "content")
			if _, taken := os.Lstat(path); taken != nil && os.MkdirAll(filepath.Dir(path), 0o755) == nil {
				testkit.Files{path: text}.WriteTo(t, "/")
			}
		}
	}
	elsewhere := testkit.OtherFileSystem(t)

	rapid.Check(t, func(rt *rapid.T) {
		h, out := &host{local.App{Dir: t.TempDir(), StateDir: t.TempDir(), Project: "app"}, t, nil}, t.TempDir()
		if rapid.Bool().Draw(rt, "the record must copy") {
			out, _ = os.MkdirTemp(elsewhere, "")
		}
		scatter(rt, out)
		h.write(testkit.Files{"tree/a": "A", "tree/b/c": "#!C", "swap/x": "1", "dropped": "1"})
		earlier := rapid.SampledFrom([]string{"", "tasks: [{wait: {path: /}}]"}).Draw(rt, "the earlier app")
		if testkit.Must(t, os.MkdirAll(h.path("."), 0o755)); earlier != "" {
			h.mustDeploy(earlier)
		}
		before := testkit.Snapshot(t, out) + testkit.Snapshot(t, h.path("."))

		manifest := "tasks:\n"
		for i := range rapid.IntRange(0, 5).Draw(rt, "tasks") {
			line := strings.Replace(forms.Draw(rt, "task"), "PATH", filepath.Join(out, name.Draw(rt, "path")), 1)
			manifest += fmt.Sprintf("  - {id: t%d, %s}\n", i, line)
		}
		testkit.Must(t, os.RemoveAll(filepath.Join(h.Dir, "swap")))
		testkit.Must(t, os.Remove(filepath.Join(h.Dir, "dropped")))
		h.write(testkit.Files{"swap": "now a file", "added/file": "2"})
		for range rapid.IntRange(1, 2).Draw(rt, "tries") {
			if _, err := h.deploy(manifest + "  - command: {run: 'false'}"); err == nil {
				rt.Fatal("the run succeeded")
			}
		}

		// Only the undo, so that no earlier release hides what it missed.
		log, err := h.rollBack("")
		if after := testkit.Snapshot(t, out) + testkit.Snapshot(t, h.path(".")); err != nil || after != before || strings.Contains(log, "left, as") {
			rt.Fatalf("%v\n%s\n%s\nbefore:\n%s\nafter:\n%s", err, manifest, log, before, after)
		}
	})
}

func TestARollbackRestartsWhatRanOnTheFailedReleasesFiles(t *testing.T) {
	const reload = "\n  - {id: reload, restart_on: [%s], command: {run: 'echo $(cat d/*) >> loaded'}}"
	earlier := "tasks:\n  - {id: conf, file: {path: d/main, content: one.}}" + fmt.Sprintf(reload, "conf")
	for what, failed := range map[string]string{
		"a changed file, under other keys": "tasks:\n  - {id: renamed, file: {path: d/main, content: two.}}" +
			strings.Replace(fmt.Sprintf(reload, "renamed"), "reload", "again", 1),
		"an added file": "tasks:\n  - {id: debug, file: {path: d/debug, content: on.}}" + fmt.Sprintf(reload, "debug"),
	} {
		t.Run(what, func(t *testing.T) {
			h := newHost(t, nil)
			h.mustDeploy(earlier)
			_, err := h.deploy(failed + "\n  - {id: migrate, command: {run: 'false'}}")
			testkit.Fails(t, err, "task migrate")

			testkit.Contains(t, h.mustRollBack(earlier), "undid the failed change", "NOT undone (what was done by ", ", migrate)", "; then 1 changed, 1 unchanged")
			loaded := strings.Fields(h.read("loaded"))
			testkit.Equal(t, "what was loaded last, and how often", fmt.Sprint(loaded[len(loaded)-1], len(loaded)), "one.3")
		})
	}
}

func TestTheOutcomeNamesWhatHadToStay(t *testing.T) {
	h, out := newHost(t, nil), t.TempDir()
	testkit.Files{"conf": "the host's own", "other": "old"}.WriteTo(t, out)
	h.mustDeploy(strings.ReplaceAll(`tasks:
  - file: {path: OUT/conf, content: new}
  - file: {path: OUT/other, content: new}
  - directory: {path: OUT/data}
  - file: {path: OUT/made/file, content: new}`, "OUT", out))
	testkit.Files{"conf": "mended by hand", "data/rows": "precious"}.WriteTo(t, out)

	log := strings.ReplaceAll(h.mustRollBack(""), out+"/", "")
	testkit.Contains(t, log, "undid the failed change (put back other; removed made; reset the app's folder); "+
		"NOT undone (conf, changed since the run; data, with files that the run did not write; the earlier versions are in ")
	_, leftovers, _ := strings.Cut(log[strings.LastIndex(log, "\n"):], "the earlier versions are in ")
	testkit.Equal(t, "the earlier version", testkit.Read(strings.TrimSuffix(leftovers, ")"), out, "conf"), "the host's own")
}

// balanced is an app behind a balancer, which notes in a file outside the app what is done to it.
func balanced(h *host, tasks string) (manifest string, notes func() string) {
	file := filepath.Join(h.t.TempDir(), "notes")
	h.write(testkit.Files{"note": "#!/bin/sh\nprintf '%s ' $1 >> '" + file + "'"})
	return `
drain: [{command: {run: ./note drain}}]
undrain: [{when: "!app.stopping", command: {run: ./note undrain}}]
stop: [{command: {run: ./note stop}}]
` + tasks, func() string { return strings.TrimSpace(testkit.Read(file)) }
}

func TestAnUndoneFirstDeployIsUndrainedOnlyIfSomethingServes(t *testing.T) {
	for health, want := range map[string]string{
		"":                              "drain undrain drain undrain",
		"health: [{command: ./note x}]": "drain x undrain drain x undrain",
		"health: [{path: OUT/made}]":    "drain undrain drain",
	} {
		t.Run(health, func(t *testing.T) {
			h := newHost(t, nil)
			manifest, notes := balanced(h, strings.ReplaceAll("tasks: [{file: {path: OUT/made, content: x}}]\n"+health, "OUT", t.TempDir()))
			h.mustDeploy(manifest)
			log := h.mustRollBack("")
			testkit.Equal(t, "what ran", notes(), want)
			drained := strings.HasSuffix(want, " drain")
			testkit.Equal(t, "drained, and said", [2]bool{engine.IsDrained(h.workDir()), strings.Contains(log, "stays drained")}, [2]bool{drained, drained})
		})
	}
}

func TestARollbackDrainsWithAScriptThatTheFailedReleaseDropped(t *testing.T) {
	h := newHost(t, nil)
	earlier, notes := balanced(h, "tasks: [{file: {path: conf, content: one}}]")
	h.mustDeploy(earlier)
	script := testkit.Read(h.Dir, "note")
	testkit.Must(t, os.Remove(filepath.Join(h.Dir, "note")))
	h.mustDeploy("tasks: [{file: {path: conf, content: two}}]")
	h.write(testkit.Files{"note": script})
	h.mustRollBack(earlier)
	testkit.Equal(t, "what ran", notes(), "drain undrain drain undrain")
}

func TestAStoppedNodeStaysDrained(t *testing.T) {
	h := newHost(t, nil)
	manifest, notes := balanced(h, "tasks: [{file: {path: conf, content: one}}]")
	manifest = strings.Replace(manifest, `when: "!app.stopping", `, "", 1)
	h.mustDeploy(manifest)
	h.Stop, h.adjust = true, func(*engine.Run) {}
	h.apply()
	testkit.Equal(t, "drained", engine.IsDrained(h.workDir()), true)
	h.Stop = false
	h.mustDeploy(manifest)
	testkit.Equal(t, "what ran", notes(), "drain undrain drain stop undrain")
}

// cancelAt is a journal that cancels its run as a step begins.
type cancelAt struct {
	engine.NoJournal
	key    string
	cancel context.CancelCauseFunc
}

func (c cancelAt) Began(step plan.Record) error {
	if step.Key == c.key {
		c.cancel(engine.ErrCanceled)
	}
	return nil
}

func TestACancelUndrainsOnlyIfTheAppWasNotChanged(t *testing.T) {
	for _, c := range []struct {
		stop      bool
		at, notes string
	}{
		{false, "(drain) wait", "drain undrain"}, {true, "(drain) wait", "drain undrain"}, {false, "second", "drain"},
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			h := newHost(t, nil)
			manifest, notes := balanced(h, `
vars: {v: one}
tasks: [{file: {path: conf, content: "${{ vars.v }}"}}, {id: second, command: {run: "true"}}]`)
			h.mustDeploy(strings.Replace(manifest, "./note drain}}", `./note drain}}, {id: wait, command: {run: "true"}}`, 1))

			ctx, cancel := context.WithCancelCause(t.Context())
			defer cancel(nil)
			h.Stop, h.Vars = c.stop, map[string]string{"v": "two"}
			_, err := h.do(ctx, func(r *engine.Run) {
				r.Journal, r.MayContinue = cancelAt{key: c.at, cancel: cancel}, func() error { return nil }
			})
			testkit.Fails(t, err, "canceled on request")
			testkit.Equal(t, "what ran", notes(), "drain undrain "+c.notes)
			testkit.Equal(t, "drained", engine.IsDrained(h.workDir()), c.notes == "drain")
		})
	}
}

func TestALaterRollbackFailsWhileAFileIsAsTheFailedChangeLeftIt(t *testing.T) {
	const earlier = "tasks: [{file: {path: own, content: earlier}}]"
	for name, c := range map[string]struct {
		earlier string
		mend    func(h *host, out string)
	}{
		"mended by hand":               {earlier, func(h *host, out string) { testkit.Files{"conf": "mended"}.WriteTo(h.t, out) }},
		"a first deploy":               {"", func(h *host, out string) { testkit.Must(h.t, os.Remove(out+"/conf")) }},
		"another deploy has succeeded": {earlier, func(h *host, _ string) { h.mustDeploy("tasks: [{command: {run: 'true'}}]") }},
	} {
		t.Run(name, func(t *testing.T) {
			h, out := newHost(t, nil), t.TempDir()
			testkit.Files{"conf": "the host's own"}.WriteTo(t, out)
			h.mustDeploy("tasks: [{file: {path: " + out + "/conf, content: bad}}]")
			// A folder cannot be renamed over a file, even by root.
			kept, err := filepath.Glob(engine.UndoDir(h.workDir()) + "/*")
			testkit.Must(t, err)
			for _, path := range kept {
				if testkit.Read(path) == "the host's own" {
					testkit.Must(t, os.Remove(path))
					testkit.Must(t, os.Mkdir(path, 0o700))
				}
			}
			for range 3 {
				_, err := h.rollBack(c.earlier)
				testkit.Contains(t, fmt.Sprint(err), "the undo is incomplete", out+"/conf")
			}
			c.mend(h, out)
			testkit.Equal(t, "it is still named", strings.Contains(h.mustRollBack(c.earlier), "cannot put back"), false)
		})
	}
}
