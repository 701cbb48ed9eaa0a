package upgrade

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func TestRecordsGoBackAsTheyWereAndNothingElseIsTouched(t *testing.T) {
	state := t.TempDir()
	trial := &Trial{dir: t.TempDir(), StateDir: state, Records: []string{"*.json", "runs/*/journal*"}}
	testkit.Files{"fence.json": "1", "same.json": "2", "runs/a/journal": "3", "runs/gone/journal": "4", "runs/a/output": "5"}.WriteTo(t, state)
	testkit.Equal(t, "failures with no snapshot", len(trial.saved().restore(trial.files())), 0)
	testkit.Equal(t, "a record after that", testkit.Read(state, "fence.json"), "1")

	testkit.Must(t, trial.saved().take(trial.files()))
	testkit.Files{"fence.json": "new", "new.json": "new", "runs/a/journal": "new", "runs/b/journal": "new", "runs/a/output": "more"}.WriteTo(t, state)
	testkit.Must(t, os.RemoveAll(filepath.Join(state, "runs/gone")))
	for range 2 {
		testkit.Equal(t, "failures", fmt.Sprint(trial.saved().restore(trial.files())), "[]")
		var found []string
		for _, file := range trial.files() {
			found = append(found, strings.TrimPrefix(file, state)+"="+testkit.Read(file))
		}
		testkit.Equal(t, "the records", strings.Join(found, " "), "/fence.json=1 /same.json=2 /runs/a/journal=3 /runs/gone/journal=4")
		testkit.Equal(t, "what is no record", testkit.Read(state, "runs/a/output"), "more")
	}
}

func TestAnAgentCannotPassOnceItsUndoHasBegun(t *testing.T) {
	trial := &Trial{dir: t.TempDir()}
	testkit.Must(t, trial.force(Trying))
	testkit.Must(t, trial.force(undoing))
	testkit.Fails(t, trial.Pass(), "no such file")
	testkit.Equal(t, "the phase", trial.Phase(), undoing)
}

func TestATrialOfANewerAgentCanBeRead(t *testing.T) {
	dir := t.TempDir()
	testkit.Files{"trial/trial.json": `{"step": "r-1/agent", "unit": "a@b.service", "added_later": true}`}.WriteTo(t, dir)
	trial, err := Dir(dir).Latest()
	testkit.Must(t, err)
	testkit.Equal(t, "its step and its guard", trial.Step+" "+trial.GuardUnit(), "r-1/agent a-b-upgrade.service")
}

func TestTheUnitOfAProcess(t *testing.T) {
	for cgroups, want := range map[string]string{
		"0::/system.slice/node-agent.service\n":                                          "node-agent.service",
		"3:cpu:/other.service\n1:name=systemd:/docker/ab/system.slice/agent@2.service\n": "agent@2.service",
		"0::/user.slice/user-0.slice/session-4.scope\n":                                  "",
		"0::/\n": "",
	} {
		testkit.Equal(t, cgroups, unitIn(cgroups), want)
	}
}

func TestHowAnAgentEnded(t *testing.T) {
	for properties, want := range map[string]string{
		"Job=7 ActiveState=inactive NRestarts=0 ExecMainCode=1":                                    "",
		"Job=7 ActiveState=activating SubState=start NRestarts=0":                                  "",
		"ActiveState=active NRestarts=0":                                                           "",
		"ActiveState=failed NRestarts=0 ExecMainCode=1 ExecMainStatus=2":                           "exited with status 2",
		"ActiveState=activating SubState=auto-restart NRestarts=0 ExecMainCode=2 ExecMainStatus=9": "died of a signal (killed)",
		"ActiveState=active NRestarts=1 ExecMainCode=0":                                            "did not stay up",
	} {
		state := unitState{}
		for property := range strings.FieldsSeq(properties) {
			key, value, _ := strings.Cut(property, "=")
			state[key] = value
		}
		testkit.Equal(t, properties, state.ending(), want)
	}
}

func TestTheLastWordsThatTellMost(t *testing.T) {
	stacks := strings.Repeat("goroutine 1 [running]:\n", 100)
	for printed, want := range map[string]string{
		"":                                     "",
		stacks + "no link\n\n":                 "no link",
		"linked\nfatal error: oops\n" + stacks: "fatal error: oops",
		"error: unknown flag\n  See --help.\n": "error: unknown flag",
	} {
		v := Verdict{LastWords: lastWords(printed)}
		testkit.Equal(t, "the headline", v.Headline(), want)
		testkit.Equal(t, "they are few", len(v.LastWords) <= maxLastWords, true)
	}
}
