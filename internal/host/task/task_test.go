package task

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/host/stack"
	"github.com/countersign-deploy/countersign/internal/model/expr"
	"github.com/countersign-deploy/countersign/internal/model/facts"
	"github.com/countersign-deploy/countersign/internal/model/plan"
)

func newHost(t *testing.T) (*Host, *strings.Builder) {
	output := new(strings.Builder)
	return &Host{App: new(App), Site: stack.Node{Root: t.TempDir()}, Output: output, Mark: t.Name()}, output
}

func expand(t *testing.T, n Node, tasks string) ([]*Step, error) {
	t.Helper()
	var list []plan.Task
	testkit.Must(t, json.Unmarshal([]byte(tasks), &list))
	return new(App).Expand(list, n)
}

// runScript runs a command task on the host.
func runScript(ctx context.Context, t *testing.T, h *Host, script string) error {
	t.Helper()
	quoted, _ := json.Marshal(script)
	steps, err := expand(t, h.Node, fmt.Sprintf(`[{"kind":"command","params":{"run":%s}}]`, quoted))
	if err != nil {
		return err
	}
	return steps[0].Apply(ctx, *h)
}

func TestAnUnknownKindOrParameterIsRefused(t *testing.T) {
	_, err := expand(t, Node{}, `[{"id":"t","kind":"teleport","params":{}}]`)
	testkit.Fails(t, err, `does not know the kind of task t, "teleport"`)
	_, err = expand(t, Node{}, `[{"id":"t","kind":"file","params":{"acl":"x"}}]`)
	testkit.Fails(t, err, `unknown key "acl"`)
}

func TestValuesInAScriptStayText(t *testing.T) {
	h, output := newHost(t)
	const script = `
# it's a comment: ${{ vars.v }}
printf '%s|' x${{ vars.v }} "x${{ vars.v }}" 'x${{ vars.v }}' "$(printf '%s.' 'x${{ vars.v }}' x${{ vars.v }})"
cat <<END
x${{ vars.v }}
END`
	pieces := []string{"'", `"`, " ", "\n", "$(touch pwned)", "`touch pwned`", "; touch pwned", `\`, "*", "$HOME", "END", "é", "#", "a", "COUNTERSIGN_VALUE_1_"}
	rapid.Check(t, func(rt *rapid.T) {
		value := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 5).Draw(rt, "value"), "")
		raw, _ := json.Marshal(value)
		h.Node.Vars = expr.Vars{"v": raw}
		output.Reset()
		err := runScript(t.Context(), t, h, script)
		if want := fmt.Sprintf("x%[1]s|x%[1]s|x%[1]s|x%[1]s.x%[1]s.|x%[1]s\n", value); err != nil || output.String() != want {
			rt.Fatalf("got %q, %v; want %q", output, err, want)
		}
	})
	if _, err := os.Stat(filepath.Join(h.appDir(), "pwned")); err == nil {
		t.Fatal("a value ran as code")
	}

	h.Node.Vars = expr.Vars{"v": []byte(`"a[$(touch pwned)]"`)}
	testkit.Fails(t, runScript(t.Context(), t, h, "echo $(( ${{ vars.v }} + 1 ))"), "must be a number")
	testkit.Fails(t, runScript(t.Context(), t, h, "cat <<'END'\n${{ 'END' }}\nEND"), "quoted here-document")
	for script, want := range map[string]string{
		"echo ${{ 1 }}>out; cat out": "1", `/bin/echo "DOMAIN\${{ 'a b' }}" \\${{ 'c' }}`: `DOMAIN\a b \c`, `echo $${{ 'HOME' }} "$${{ 5 }}"`: "$HOME $5",
		`X=abc; echo "${X##${{ '*' }}}"`: "abc", "echo $(( ${{ 2 }} + 1 ))": "3", "cat <<'END'\n$a ${{ '$b c' }}\nEND": "$a $b c", "${{ ['echo', 'a  b'] }}": "a  b",
	} {
		output.Reset()
		testkit.Must(t, runScript(t.Context(), t, h, script))
		testkit.Equal(t, script, output.String(), want+"\n")
	}
}

func TestACommandDoesNotSeeTheAgentsEnvironment(t *testing.T) {
	t.Setenv("AGENT_SECRET", "hunter2")
	h, output := newHost(t)
	testkit.Must(t, runScript(t.Context(), t, h, "env"))
	testkit.Contains(t, output.String(), "PATH=")
	testkit.Equal(t, "leaked", strings.Contains(output.String(), "hunter2"), false)
}

func TestAScriptStopsAtItsFirstFailure(t *testing.T) {
	h, output := newHost(t)
	testkit.Fails(t, runScript(t.Context(), t, h, "echo one >&2\n(exit 7)\necho two"), "exit status 7")
	testkit.Equal(t, "output", output.String(), "one\n")
}

func TestADaemonDoesNotDelayItsCommand(t *testing.T) {
	h, _ := newHost(t)
	defer func() { testkit.Must(t, KillMarked(t.Context(), h.Mark)) }()
	testkit.Must(t, runScript(t.Context(), t, h, "sleep 600 & echo $! > pid"))
	testkit.Contains(t, testkit.Read("/proc", strings.TrimSpace(testkit.Read(h.appDir(), "pid")), "cmdline"), "sleep")
}

// onWrite calls itself when a process prints.
type onWrite func()

func (f onWrite) Write(p []byte) (int, error) {
	f()
	return len(p), nil
}

func TestAnInterruptedCommandHasNotSucceeded(t *testing.T) {
	h, _ := newHost(t)
	ctx, interrupt := context.WithCancelCause(t.Context())
	h.Output = onWrite(func() { interrupt(errors.New("asked to stop")) })
	testkit.Fails(t, runScript(ctx, t, h, "trap 'exit 0' INT; sleep 600 & echo ready; wait"), "asked to stop")
}

func TestAnInterruptReachesTheEngineAndNotItsChildren(t *testing.T) {
	h, _ := newHost(t)
	h.Setup.TofuDir = t.TempDir()
	const engine = `#!/bin/sh
trap 'kill $!; wait $!; echo "the child died of $(kill -l $?)"' INT
env --default-signal=INT sh -c 'echo ready >&2; exec sleep 600' &
wait
`
	testkit.Must(t, os.WriteFile(filepath.Join(h.Setup.TofuDir, "tofu"), []byte(engine), 0o700))
	ctx, cancel := context.WithCancel(t.Context())
	h.Output = onWrite(cancel)
	var said strings.Builder
	testkit.Fails(t, workspace{Tofu: new(Tofu), host: h}.run(ctx, &said, "apply"), "canceled")
	testkit.Equal(t, "the engine says", said.String(), "the child died of TERM\n")
}

func TestTheSupportGateListsWhatWillReallyRun(t *testing.T) {
	steps, err := expand(t, Node{}, `[
		{"id":"svc","kind":"service","params":{"name":"a"}},
		{"id":"pkg","kind":"package","params":{"name":"a"}},
		{"id":"stack","kind":"compose","params":{}},
		{"id":"other","kind":"command","become":"shop","params":{"run":"a"}},
		{"id":"self","kind":"file","become":"ann","params":{"path":"a","content":"","owner":"ann"}},
		{"id":"owned","kind":"directory","params":{"path":"a","owner":"0"}},
		{"id":"grouped","kind":"directory","params":{"path":"a","owner":"7","group":"staff"}},
		{"id":"up","kind":"wait","params":{"service":"a"}},
		{"id":"false","kind":"user","when":"false","params":{"name":"a"}},
		{"id":"tagged","kind":"user","left_out":true,"params":{"name":"a"}},
		{"id":"action","ignore_errors":true,"action":{"tasks":[{"id":"may-fail","kind":"reboot","params":{}}]}}]`)
	testkit.Must(t, err)
	testkit.Equal(t, "on a bare host", strings.Join(Unsupported(plan.Plan{}, steps, facts.Facts{facts.User: "ann", facts.UID: "7", facts.Groups: "7 ann 50 staff"}), "; "),
		"task svc needs root and systemd; task pkg needs root and apt or dnf; task stack needs Docker; task other needs root; task owned needs root; task up needs systemd")
	full := facts.Facts{facts.Root: "true", facts.Systemd: "true", facts.Docker: "true", facts.PackageManager: "dnf"}
	testkit.Equal(t, "on a full one", len(Unsupported(plan.Plan{}, steps, full)), 0)
}

func TestTheDiffAgainstTheState(t *testing.T) {
	record := func(key, hash string, status plan.Status) plan.Record {
		return plan.Record{Key: key, Hash: digest.Digest(hash), Status: status}
	}
	state := plan.State{}.After([]plan.Record{
		record("same", "1", plan.Changed), record("edited", "1", plan.Unchanged), record("flaky", "1", plan.Ignored), record("off", "1", plan.Changed),
		record("z-gone", "1", plan.Changed), record("a-gone", "1", plan.Changed), record("tagged", "1", plan.Changed), record("late", "1", plan.Changed), record("old", "1", plan.Changed),
	}, true)
	// A run that fails keeps the records of what it did not reach, and of what has left the plan.
	state = state.After([]plan.Record{record("broken", "1", plan.Failed), record("late", "2", plan.NotReached), record("never", "1", plan.NotReached)}, false)

	var planned []*Step
	for _, r := range []plan.Record{
		record("same", "1", ""), record("edited", "2", ""), record("flaky", "1", ""), record("off", "1", plan.Skipped), record("tagged", "2", plan.LeftOut),
		record("broken", "1", ""), record("late", "1", ""), record("never", "1", ""), record("old", "1", ""),
	} {
		planned = append(planned, &Step{Record: r})
	}
	var lines []string
	for _, d := range state.Diff(Records(planned)) {
		lines = append(lines, d.Key+" "+string(d.Comparison))
	}
	testkit.Equal(t, "the diff", strings.Join(lines, ", "), "same unchanged, edited changed, flaky status_only, off status_only, "+
		"broken status_only, late unchanged, never new, old unchanged, a-gone removed, z-gone removed")
	after := state.After([]plan.Record{record("tagged", "2", plan.LeftOut)}, true)
	testkit.Equal(t, "after a run that succeeds", fmt.Sprint(after), fmt.Sprint(plan.State{record("tagged", "1", plan.Changed)}))
}
