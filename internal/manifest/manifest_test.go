package manifest

import (
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/canon"
	"github.com/countersign-deploy/countersign/internal/fault"
	"github.com/countersign-deploy/countersign/internal/revision"
	"github.com/countersign-deploy/countersign/internal/testkit"
	"github.com/countersign-deploy/countersign/internal/worktree"
)

func load(t *testing.T, files testkit.Files, in Input) (App, error) {
	t.Helper()
	dir := t.TempDir()
	files.WriteTo(t, dir)
	var err error
	in.Draft, err = worktree.Read(t.Context(), dir)
	testkit.Must(t, err)
	return Load(t.Context(), in)
}

func mustLoad(t *testing.T, manifest string, in Input) App {
	t.Helper()
	app, err := load(t, testkit.Files{"deploy.yaml": manifest}, in)
	testkit.Must(t, err)
	return app
}

func asJSON[T any](t *testing.T, v T) string {
	t.Helper()
	encoded, err := canon.Marshal(v)
	testkit.Must(t, err)
	return string(encoded)
}

func ids(app App) string {
	var ids []string
	for _, task := range app.Plan.Tasks {
		ids = append(ids, task.ID)
	}
	return strings.Join(ids, " ")
}

func TestMistakesNameTheirFileLineAndCause(t *testing.T) {
	const ok = "tasks:\n  - command: {run: x}\n"
	for manifest, want := range map[string]string{
		"tasks:\n  - file: {path: x\n":    "deploy.yaml:2: not valid YAML",
		"tasks:\n\t- command: {run: x}\n": "not valid YAML",
		"- a\n":                           "deploy.yaml:1: expected a mapping, found a list",
		"":                                "deploy.yaml has no tasks",
		ok + "task: []\n":                 `deploy.yaml:3: unknown key "task"; did you mean "tasks"?`,
		ok + ok:                           "deploy.yaml:3: ",
		ok + "---\n" + ok:                 "deploy.yaml:4: a second YAML document",
		ok + "  - comand: {run: x}\n":     `deploy.yaml:3: unknown key "comand" in a task; did you mean "command"?`,
		ok + "  - id: a\n":                "deploy.yaml:3: the task has no kind",
		ok + "  - {command: {run: x}, file: {}}\n":              "both command and file",
		ok + "  - command: x\n":                                 "deploy.yaml:3: expected a mapping, found a single value",
		ok + "  - command: {}\n":                                "deploy.yaml:3: command: run is required",
		ok + "  - command:\n      run: x\n      create: y\n":    `deploy.yaml:5: unknown key "create"; did you mean "creates"?`,
		ok + "  - command:\n      run: echo ${{ vars.nope }}\n": "deploy.yaml:4: vars.nope is not defined",
		ok + "  - {when: 1 +, command: {run: x}}\n":             "deploy.yaml:3: in \"1 +\"",
		ok + "  - file: {path: x}\n":                            "exactly one of content, source, template and absent",
		ok + "  - file: {path: x, source: deploy.yml}\n":        `the app has no file deploy.yml; did you mean "deploy.yaml"?`,
		ok + "  - file: {path: x, source: ../../etc/passwd}\n":  "../../etc/passwd",
		ok + "  - file: {path: x, source: /etc/passwd}\n":       "must be a plain path",
		ok + "  - directory: {path: x, mode: 0999}\n":           `deploy.yaml:3: "0999" is not an octal mode`,
		ok + "  - {depends_on: [b], command: {run: x}}\n":       `deploy.yaml:3: no task has the id "b"`,
		ok + "  - {id: a, depends_on: a, command: {run: x}}\n":  "goes in a circle: a -> a",
		ok + "  - &t {id: a, command: {run: x}}\n  - *t\n":      `two tasks have the id "a"`,
		ok + "rollout: {batch: 0}\n":                            `deploy.yaml:3: "0" is not a number of nodes`,
		ok + "vars: {a-b: 1}\n":                                 `deploy.yaml:3: "a-b" is not a valid var name`,
		ok + "vars:\n  a:\n":                                    "deploy.yaml:4: a value is missing",
		ok + "  - when: !vars.x\n    command: {run: x}\n":       "deploy.yaml:3: ",
		ok + "  - compose: {}\n":                                "has no Compose file",
		"x-a: &a [1,1,1,1,1,1,1,1,1,1]\n" + aliasBomb("a", 'b'): "expands to more than",
	} {
		_, err := load(t, testkit.Files{"deploy.yaml": manifest}, Input{})
		if err == nil || !strings.Contains(err.Error(), want) || !fault.Is(err, fault.InvalidApp) {
			t.Errorf("%s\ngot %v\nwant %s", manifest, err, want)
		}
	}
}

func aliasBomb(previous string, name rune) string {
	if name > 'k' {
		return ""
	}
	return "x-" + string(name) + ": &" + string(name) + " [" + strings.Repeat("*"+previous+" ,", 10) + "]\n" + aliasBomb(string(name), name+1)
}

func TestAFolderWithNoAppPointsToOne(t *testing.T) {
	_, err := load(t, testkit.Files{"apps/shop/compose.yaml": "services: {}"}, Input{})
	testkit.Contains(t, fault.From(err).Hint, "apps/shop")
}

func TestVarsKeepTheirSpellingAndLayer(t *testing.T) {
	app := mustLoad(t, `
vars: {port: 8080, version: 1.10, zip: 01234, ratio: 0.5, country: no, on: true, quoted: "5", list: [1, a], region: us}
tasks: [{command: {run: x}}]`, Input{
		ProjectVars: map[string]string{"port": "1", "region": "eu"},
		IntentVars:  map[string]string{"port": "9090", "extra": "7"},
	})
	testkit.Equal(t, "vars", asJSON(t, app.Vars.Merged()),
		`{"country":"no","extra":"7","list":[1,"a"],"on":true,"port":9090,"quoted":"5","ratio":0.5,"region":"eu","version":"1.10","zip":"01234"}`)
}

func TestAFileGivesOnePlanHoweverItWasSaved(t *testing.T) {
	const clean = "tasks:\n  - file:\n      path: x\n      mode: \"0640\"\n      content: |\n        é\n        two\n"
	utf16 := []byte{0xff, 0xfe}
	for _, r := range clean {
		utf16 = append(utf16, byte(r), byte(r>>8))
	}
	want := asJSON(t, mustLoad(t, clean, Input{}).Plan)
	for _, variant := range []string{
		strings.ReplaceAll(clean, "\n", "\r\n"), strings.ReplaceAll(clean, "\n", "\r"), "\ufeff" + clean, string(utf16), clean + "\n\n", "---\n" + clean, "%YAML 1.2\n---\n" + clean,
		strings.Replace(clean, `"0640"`, "0640", 1), strings.Replace(clean, `"0640"`, "640", 1), strings.Replace(clean, `"0640"`, "0o640", 1),
		"x-base: &base {mode: 0640, path: y}\n" + strings.Replace(clean, `mode: "0640"`, "<<: *base", 1),
	} {
		testkit.Equal(t, variant, asJSON(t, mustLoad(t, variant, Input{}).Plan), want)
	}
}

func TestTasksRunInFileOrderAfterWhatTheyDependOn(t *testing.T) {
	const manifest = `
tasks:
  - {id: start, depends_on: [conf], tags: [app], command: {run: x}}
  - {command: {run: x}}
  - {id: conf, tags: [app, config], command: {run: x}}`
	for want, tags := range map[string]revision.Tags{
		"conf start command#2": {},
		"conf start":           {Only: []string{"app"}},
		"start":                {Only: []string{"app"}, Skip: []string{"config"}},
	} {
		testkit.Equal(t, "order", ids(mustLoad(t, manifest, Input{Tags: tags})), want)
	}
	_, err := load(t, testkit.Files{"deploy.yaml": manifest}, Input{Tags: revision.Tags{Skip: []string{"confg"}}})
	testkit.Fails(t, err, `no task has the tag "confg"; did you mean "config"?`)
}

func TestAComposeAppIsStatefulIfItWritesToAVolume(t *testing.T) {
	for _, c := range []struct {
		files    testkit.Files
		stateful bool
	}{
		{testkit.Files{"compose.yaml": web}, false},
		{testkit.Files{"docker-compose.yml": web + "    volumes: ['./conf:/conf:ro']", "conf/a": ""}, false},
		{testkit.Files{"compose.yaml": web + "    volumes: ['./data:/data']"}, true},
		{testkit.Files{"compose.yaml": web + "    volumes: ['./data:/data']", "deploy.yaml": "stateful: no"}, false},
	} {
		app, err := load(t, c.files, Input{})
		testkit.Must(t, err)
		testkit.Equal(t, asJSON(t, c.files), app.Stateful, c.stateful)
		testkit.Equal(t, "the plan", ids(app)+" "+app.Plan.Stop[0].ID, "compose compose#stop")
	}
}
