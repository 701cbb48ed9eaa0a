package task

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/countersign-deploy/countersign/internal/expr"
	"github.com/countersign-deploy/countersign/internal/testkit"
)

func newHost(t *testing.T, files testkit.Files) (*Host, *strings.Builder) {
	t.Helper()
	dir, output := t.TempDir(), new(strings.Builder)
	files.WriteTo(t, dir)
	return &Host{Scope: expr.Scope{AppDir: dir, NodeName: "web-1"}, Output: output, Mark: t.Name()}, output
}

func decode(t *testing.T, kind, spec string) Task {
	t.Helper()
	var task Task
	testkit.Must(t, json.Unmarshal(fmt.Appendf(nil, `{"id":"t","kind":%q,"spec":%s}`, kind, spec), &task))
	return task
}

// describe lists what is under out in the app's folder.
func describe(t *testing.T, h *Host) string {
	t.Helper()
	var found []string
	_ = filepath.Walk(filepath.Join(h.Scope.AppDir, "out"), func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			found = append(found, strings.TrimSpace(fmt.Sprint(info.Name(), " ", info.Mode(), " ", testkit.Read(path))))
		}
		return nil
	})
	return strings.Join(found, "; ")
}

func TestCheckChangesNothingAndApplyConverges(t *testing.T) {
	for _, c := range []struct {
		kind, spec string
		before     testkit.Files
		after      string
	}{
		{"directory", `{"path":"out","mode":"2750"}`, nil, "out dgrwxr-x---"},
		{"file", `{"path":"out","content":"on ${{ node.name }}","mode":"0600"}`, nil, "out -rw------- on web-1"},
		{"file", `{"path":"out","content":""}`, nil, "out -rw-r--r--"},
		{"file", `{"path":"out","content":"same","mode":"0640"}`, testkit.Files{"out": "same"}, "out -rw-r----- same"},
		{"file", `{"path":"out","content":"keeps its mode"}`, testkit.Files{"out": "#!old"}, "out -rwxr-xr-x keeps its mode"},
		{"file", `{"path":"out","content":"not through the link"}`, testkit.Files{"out": "-> in", "in": "x"}, "out -rw-r--r-- not through the link"},
		{"file", `{"path":"out","source":"in"}`, testkit.Files{"in": "#!${{ raw }}"}, "out -rwxr-xr-x #!${{ raw }}"},
		{"file", `{"path":"out","template":"in"}`, testkit.Files{"in": "${{ node.name }}"}, "out -rw-r--r-- web-1"},
		{"file", `{"path":"out","absent":true}`, testkit.Files{"out": "x"}, ""},
		{"command", `{"run":{"script":"umask 077; echo $WHO >> out"},"env":{"WHO":"${{ node.name }}"},"creates":"out"}`, nil, "out -rw------- web-1"},
		{"command", `{"run":{"argv":["bin/make","a b"]},"creates":"out"}`, testkit.Files{"bin/make": "#!/bin/sh\numask 077; echo $# $1 >> out"}, "out -rw------- 1 a b"},
	} {
		t.Run(c.kind+c.spec, func(t *testing.T) {
			h, _ := newHost(t, c.before)
			task, before := decode(t, c.kind, c.spec), describe(t, h)
			step, err := task.Spec.Bind(h)
			testkit.Must(t, err)
			needed, err := step.Check(t.Context())
			testkit.Must(t, err)
			testkit.Equal(t, "needed", needed, true)
			testkit.Equal(t, "after Check", describe(t, h), before)
			for _, want := range []Result{Changed, Unchanged} {
				result, err := task.Run(t.Context(), h)
				testkit.Must(t, err)
				testkit.Equal(t, "result", result, want)
				testkit.Equal(t, "after Apply", describe(t, h), c.after)
			}
		})
	}
}

func TestAnUnknownKindOrParameterIsRefused(t *testing.T) {
	var task Task
	testkit.Fails(t, json.Unmarshal([]byte(`{"id":"t","kind":"teleport","spec":{}}`), &task), `unknown kind "teleport"`)
	testkit.Fails(t, json.Unmarshal([]byte(`{"id":"t","kind":"file","spec":{"owner":"x"}}`), &task), `unknown field "owner"`)
}

func TestValuesInAScriptStayText(t *testing.T) {
	h, output := newHost(t, nil)
	command := Task{Spec: &Command{Run: Run{Script: `
# it's a comment: ${{ vars.v }}
printf '%s|' x${{ vars.v }} "x${{ vars.v }}" 'x${{ vars.v }}' "$(printf '%s.' 'x${{ vars.v }}' x${{ vars.v }})"
cat <<END
x${{ vars.v }}
END`}}}
	pieces := []string{"'", `"`, " ", "\n", "$(touch pwned)", "`touch pwned`", "; touch pwned", `\`, "*", "$HOME", "END", "é", "#", "a", "COUNTERSIGN_VALUE_1_"}
	rapid.Check(t, func(t *rapid.T) {
		value := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 5).Draw(t, "value"), "")
		raw, _ := json.Marshal(value)
		h.Scope.Vars = expr.Vars{"v": raw}
		output.Reset()
		_, err := command.Run(t.Context(), h)
		if want := fmt.Sprintf("x%[1]s|x%[1]s|x%[1]s|x%[1]s.x%[1]s.|x%[1]s\n", value); err != nil || output.String() != want {
			t.Fatalf("got %q, %v; want %q", output, err, want)
		}
	})
	if _, err := os.Stat(filepath.Join(h.Scope.AppDir, "pwned")); err == nil {
		t.Fatal("a value ran as code")
	}

	h.Scope.Vars = expr.Vars{"v": []byte(`"a[$(touch pwned)]"`)}
	for script, want := range map[expr.Template]string{
		"echo $(( ${{ vars.v }} + 1 ))":   "must be a number",
		"cat <<'END'\n${{ vars.v }}\nEND": "quoted here-document",
	} {
		_, err := Task{Spec: &Command{Run: Run{Script: script}}}.Run(t.Context(), h)
		testkit.Fails(t, err, want)
	}
}

func TestACommandDoesNotSeeTheAgentsEnvironment(t *testing.T) {
	t.Setenv("AGENT_SECRET", "hunter2")
	h, output := newHost(t, nil)
	_, err := decode(t, "command", `{"run":{"argv":["env"]}}`).Run(t.Context(), h)
	testkit.Must(t, err)
	testkit.Contains(t, output.String(), "PATH=")
	testkit.Equal(t, "leaked", strings.Contains(output.String(), "hunter2"), false)
}

func TestAScriptStopsAtItsFirstFailure(t *testing.T) {
	h, output := newHost(t, nil)
	_, err := decode(t, "command", `{"run":{"script":"echo one >&2\n(exit 7)\necho two"}}`).Run(t.Context(), h)
	testkit.Fails(t, err, "exit status 7")
	testkit.Equal(t, "output", output.String(), "one\n")
}

func TestADaemonDoesNotHoldUpItsCommand(t *testing.T) {
	h, _ := newHost(t, nil)
	defer func() { testkit.Must(t, KillMarked(t.Context(), h.Mark)) }()
	_, err := decode(t, "command", `{"run":{"script":"sleep 600 & echo $! > pid"}}`).Run(t.Context(), h)
	testkit.Must(t, err)
	testkit.Contains(t, testkit.Read("/proc", strings.TrimSpace(testkit.Read(h.Scope.AppDir, "pid")), "cmdline"), "sleep")
}

// onWrite calls itself when a process prints.
type onWrite func()

func (f onWrite) Write(p []byte) (int, error) {
	f()
	return len(p), nil
}

func TestAnInterruptedCommandHasNotSucceeded(t *testing.T) {
	h, _ := newHost(t, nil)
	ctx, interrupt := context.WithCancelCause(t.Context())
	h.Output = onWrite(func() { interrupt(errors.New("asked to stop")) })
	_, err := decode(t, "command", `{"run":{"script":"trap 'exit 0' INT; sleep 600 & echo ready; wait"}}`).Run(ctx, h)
	testkit.Fails(t, err, "asked to stop")
}
