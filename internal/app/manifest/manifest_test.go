package manifest

import (
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/app/worktree"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/host/task"
	"github.com/countersign-deploy/countersign/internal/model/revision"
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
	encoded, err := digest.CanonicalJSON(v)
	testkit.Must(t, err)
	return string(encoded)
}

func ids(app App) string {
	var ids []string
	for _, task := range app.Plan.Tasks {
		if !task.LeftOut {
			ids = append(ids, task.ID)
		}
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
		ok + "  - command: x\n":                                 "deploy.yaml:3: command takes a mapping, not a single value; its keys are creates,",
		ok + "  - {command: {run: x}, sandbox: true}\n":         `unknown key "sandbox" in a task; it belongs under command`,
		ok + "  - plugin: {source: x, with: {a: b}}\n":          "deploy.yaml:3: with belongs beside plugin",
		ok + "  - {tofu: {}, ignore_errors: true}\n":            "deploy.yaml:3: a tofu task cannot have when or ignore_errors",
		ok + "  - {tofu: {}, when: 'true'}\n":                   "deploy.yaml:3: a tofu task cannot have when or ignore_errors",
		ok + "  - command: {}\n":                                "deploy.yaml:3: run is required",
		ok + "  - command:\n      run: x\n      create: y\n":    `deploy.yaml:5: unknown key "create"; did you mean "creates"?`,
		ok + "  - command:\n      run: echo ${{ vars.nope }}\n": "deploy.yaml:4: vars.nope is not defined",
		ok + "  - {when: 1 +, command: {run: x}}\n":             "deploy.yaml:3: in \"1 +\"",
		ok + "  - file: {path: x}\n":                            "exactly one of content, source, template and absent",
		ok + "  - file: {path: x, source: deploy.yml}\n":        `the app has no file deploy.yml; did you mean "deploy.yaml"?`,
		ok + "  - file: {path: x, source: ../../etc/passwd}\n":  "../../etc/passwd",
		ok + "  - file: {path: x, source: /etc/passwd}\n":       "must be a path in the repository",
		ok + "  - directory: {path: x, mode: 0999}\n":           `deploy.yaml:3: "0999" is not an octal mode`,
		ok + "  - {depends_on: [b], command: {run: x}}\n":       `deploy.yaml:3: no task has the id "b"`,
		ok + "  - {id: a, depends_on: a, command: {run: x}}\n":  "go in a circle: a -> a",
		ok + "  - &t {id: a, command: {run: x}}\n  - *t\n":      `two tasks have the id "a"`,
		ok + "rollout: {batch: 0}\n":                            `deploy.yaml:3: "0" is not a number of nodes`,
		ok + "rollout: {canary: 0, pause_after_canary: true}\n": "deploy.yaml:3: pause_after_canary needs a canary",
		ok + "vars: {a-b: 1}\n":                                 `deploy.yaml:3: "a-b" is not a valid var name`,
		ok + "vars:\n  a:\n":                                    "deploy.yaml:4: a value is missing",
		ok + "  - when: !vars.x\n    command: {run: x}\n":       "deploy.yaml:3: ",
		ok + "  - {notify: a, command: {run: x}}\n":             `deploy.yaml:3: unknown key "notify" in a task; did you mean "restart_on"?`,
		ok + "  - {id: a, restart_on: b, command: {run: x}}\n  - {id: b, depends_on: a, command: {run: x}}\n": "in a circle: a -> b -> a",
		ok + "  - {restart_on: b, link: {path: x, target: y}}\n":                                              "deploy.yaml:3: a link task has nothing to restart",
		ok + "  - {become: x, package: {name: y}}\n":                                                          "a package task cannot have become",
		ok + "  - package: {name: [--force]}\n":                                                               "is not a package's name",
		ok + "  - service: {name: x, state: started}\n":                                                       `"started" is not one of running, stopped`,
		ok + "  - command: {run: x, retries: many}\n":                                                         `deploy.yaml:3: expected a whole number, found "many"`,
		ok + "  - download: {url: 'https://a/b', path: x}\n":                                                  "deploy.yaml:3: sha256 is required",
		ok + "  - download: {url: 'https://a/b', path: x, sha256: abc}\n":                                     "64 hex digits",
		ok + "  - directory: {path: /etc, absent: true}\n":                                                    "not a top folder",
		ok + "  - file: {path: x, content: y, validate: 'visudo -cf %s'}\n":                                   "must name the new file as $FILE",
		ok + "  - user: {name: x, password_hash: hunter2}\n":                                                  "must be a hash",
		ok + "  - wait: {tcp: 80, path: x}\n":                                                                 "exactly one of http",
		ok + "  - command: {run: 'x ${{ item }}'}\n":                                                          "item is defined only in a task with for_each",
		ok + "  - file:\n      path: x\n      content: |\n        one\n        ${{ secrets.a }}\n":            "deploy.yaml:7: secrets.a is not defined",
		ok + "secrets: {a: hunter2}\n":                                                                        "deploy.yaml:3: a secret is never written here",
		ok + "secrets: {a: {age: deploy.yaml}}\n":                                                             "deploy.yaml is not an age file",
		ok + "secrets: {a: {age: '${{ node.name }}.age'}}\n":                                                  "may depend only on vars",
		ok + "secrets: {a: {file: x}}\n":                                                                      "needs an absolute path",
		ok + "secrets: {a: {}}\n":                                                                             "exactly one of age, file and command",
		ok + "  - uses: https://example.com/a.git\n":                                                          "is written uses: {git:",
		ok + "  - uses: {git: 'https://example.com/a.git', ref: v1}\n":                                        "deploy.yaml:3: https://example.com/a.git at v1 is not pinned in deploy.lock",
		ok + "  - uses: {git: 'https://" + strings.Repeat("a1", 20) + "@example.com/a.git', ref: v1}\n":       "must contain no credentials",
		ok + "  - uses: {git: 'https://u:%zz@example.com/a.git', ref: v1}\n":                                  "must contain no credentials",
		ok + "  - uses: {git: 'https://jo@example.com/a.git', ref: v1}\n":                                     "is not pinned",
		ok + "  - uses: {git: 'https://u:p@example.com/a.git', ref: v1}\n":                                    "must contain no credentials",
		ok + "  - download: {url: 'https://a/${{ facts.arch }}', path: x, sha256: abc}\n":                     "64 hex digits",
		ok + "  - file: {path: '${{ node.name }}'}\n":                                                         "exactly one of content",
		ok + "  - link: {path: ~/x, target: y}\n":                                                             "no shell expands the ~",
		ok + "  - {when: secrets.a != '', command: {run: x}}\nsecrets: {a: {file: /a}}\n":                     "cannot depend on a secret",
		ok + "  - compose: {}\n":                                                                              "has no Compose file",
		"x-a: &a [1,1,1,1,1,1,1,1,1,1]\n" + aliasBomb("a", 'b'):                                               "expands to more than",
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
	testkit.Equal(t, "vars", asJSON(t, app.Vars.Merged(nil)),
		`{"country":"no","extra":"7","list":[1,"a"],"on":true,"port":9090,"quoted":"5","ratio":0.5,"region":"eu","version":"1.10","zip":"01234"}`)
}

func TestAFileGivesOnePlanHoweverItWasSaved(t *testing.T) {
	const clean = "tasks:\n  - file:\n      path: x\n      mode: \"0640\"\n      content: |\n        é\n        two\n"
	utf16 := []byte{0xff, 0xfe}
	for _, r := range clean {
		utf16 = append(utf16, byte(r), byte(r>>8))
	}
	hash := func(manifest string) string {
		app := mustLoad(t, manifest, Input{})
		steps, err := (&task.App{Plan: app.Plan}).Expand(app.Plan.Tasks, task.Node{})
		testkit.Must(t, err)
		return asJSON(t, steps[0].Record)
	}
	want := hash(clean)
	for _, variant := range []string{
		strings.ReplaceAll(clean, "\n", "\r\n"), strings.ReplaceAll(clean, "\n", "\r"), "\ufeff" + clean, string(utf16), clean + "\n\n", "---\n" + clean, "%YAML 1.2\n---\n" + clean,
		strings.Replace(clean, `"0640"`, "0640", 1), strings.Replace(clean, `"0640"`, "640", 1), strings.Replace(clean, `"0640"`, "0o640", 1),
		"x-base: &base {mode: 0640, path: y}\n" + strings.Replace(clean, `mode: "0640"`, "<<: *base", 1),
	} {
		testkit.Equal(t, variant, hash(variant), want)
	}
}

func TestTasksRunInFileOrderAfterWhatTheyDependOn(t *testing.T) {
	const manifest = `
tasks:
  - {id: start, depends_on: [conf], tags: [app], command: {run: x}}
  - {command: {run: x}}
  - {id: conf, tags: [app, config], command: {run: x}}`
	for want, tags := range map[string]revision.Tags{
		"conf start command:x": {},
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

func TestTheStatefulServicesAreTheEnabledOnesThatCanWrite(t *testing.T) {
	app, err := load(t, testkit.Files{"deploy.yaml": "stateful: no", "compose.yaml": `
services:
  web: {image: web, volumes: ["data:/data:ro", "/run/docker.sock:/s"], tmpfs: /tmp}
  db: {image: db, volumes: ["data:/data"]}
  cache: {image: cache, volumes: [/anonymous]}
  backup: {image: backup, volumes: ["./out:/out"], profiles: [tools]}
volumes: {data: {}}
`}, Input{})
	testkit.Must(t, err)
	testkit.Equal(t, "services", strings.Join(app.StatefulServices, " "), "cache db")
}

func TestMistakesAroundActions(t *testing.T) {
	const site = "inputs:\n  name: {type: string}\n  port: {type: number, default: 80}\ntasks:\n  - command: {run: 'x ${{ inputs.name }}'}\n"
	for _, c := range []struct{ with, action, want string }{
		{"{}", site, "deploy.yaml:2: the action needs the input name, which is text"},
		{"{name: a, prot: 1}", site, `deploy.yaml:3: the action has no input "prot"; did you mean "port"?`},
		{"{name: a, port: [1]}", site, "deploy.yaml:3: input port: expected a number, found a list"},
		{"{name: a}", strings.Replace(site, "80", "eighty", 1), "site/action.yaml:3: expected a number, found text"},
		{"{name: a}", strings.Replace(site, "number", "numbr", 1), `site/action.yaml:3: "numbr" is not one of string, number`},
		{"{name: a}", strings.Replace(site, "inputs.name", "inputs.nam", 1), `site/action.yaml:5: inputs.nam is not defined; did you mean "name"?`},
		{"{name: a}", strings.Replace(site, "inputs.name", "secrets.db", 1), "an action cannot read secrets.db: give it an input"},
		{"{name: a}", site + "  - file: {path: x, template: conf}\n", "site/conf:2: inputs.x is not defined"},
		{"{name: a}", site + "  - {uses: ., with: {name: b}}\n", "site/action.yaml:6: the actions use each other in a circle: site -> site"},
	} {
		_, err := load(t, testkit.Files{
			"deploy.yaml": "tasks:\n  - uses: ./site\n    with: " + c.with, "site/action.yaml": c.action, "site/conf": "one\n${{ inputs.x }}",
		}, Input{})
		testkit.Fails(t, err, c.want)
	}
}

func TestLiteralsThatLookSecretAreFlaggedWithoutTheirValues(t *testing.T) {
	app, err := load(t, testkit.Files{
		"deploy.yaml": "vars: {db_password: hunter22}\ntasks: [{file: {path: x, template: conf}}, {compose: {}}]",
		"conf":        "token_file = /run/x\nurl = postgres://shop:hunter22@db/shop", "compose.yaml": web, ".env": "API_KEY=hunter22",
	}, Input{ProjectVars: map[string]string{"slack_token": "hunter22"}})
	testkit.Must(t, err)
	warnings := app.Warnings.String()
	testkit.Contains(t, warnings,
		"the value of db_password (deploy.yaml:1)", "an address with a password (conf:2)", "the value of API_KEY (.env:1)", "the var slack_token")
	testkit.Equal(t, "warnings", len(app.Warnings), 4)
	testkit.Equal(t, "lines", len(app.Warnings.Texts()), 1)
	testkit.Equal(t, "a value is shown", strings.Contains(warnings, "hunter22"), false)
}

func TestVarsThatWillNotDoWhatWasMeant(t *testing.T) {
	const app = "vars: {port: 80, nested: '${{ vars.port }}', env: a}\nsecrets: {s: {file: '/${{ vars.env }}'}}\ntasks: [{command: {run: x}}]"
	loaded := mustLoad(t, app, Input{PoolVars: map[string]string{"port": "auto"}, IntentVars: map[string]string{"port": "1", "prot": "2"}})
	testkit.Contains(t, loaded.Warnings.String(), "The var nested contains ${{", `does not declare the var prot; did you mean "port"?`)
	_, err := load(t, testkit.Files{"deploy.yaml": app}, Input{Nodes: []Node{{Name: "n", Vars: map[string]string{"env": "b"}}}})
	testkit.Fails(t, err, "deploy.yaml:2: a secret has one source for all nodes, and node n's own vars")
}

func TestAComposeVariableMayDifferByNodeUnlessItDecidesWhatIsApproved(t *testing.T) {
	files := testkit.Files{
		"compose.yaml": web + "    ports: ['${BIND}:80:80']\n  db:\n    image: db:${TAG:-1}\n    secrets: [pw]\nsecrets: {pw: {environment: PW}}\n",
		"deploy.yaml":  "secrets: {pw: {file: /pw}}\ntasks: [{compose: {env: {PW: '${{ secrets.pw }}'}}}]",
	}
	a, b := Node{Name: "a", Vars: map[string]string{"BIND": "10.0.0.1"}}, Node{Name: "b", Vars: map[string]string{"BIND": "10.0.0.2"}}
	app, err := load(t, files, Input{Nodes: []Node{a, b}})
	testkit.Must(t, err)
	services := app.Plan.Stack.Services
	testkit.Equal(t, "what db and web read", asJSON(t, [][]string{services[0].Reads, services[1].Reads}), `[["PW"],["BIND"]]`)

	_, err = load(t, files, Input{Nodes: []Node{a, {Name: "c"}}})
	testkit.Fails(t, err, "the variable BIND is not set")
	b.Vars["TAG"] = "2"
	_, err = load(t, files, Input{Nodes: []Node{a, b}})
	testkit.Fails(t, err, "the variable TAG is a secret or differs by node, and it decides an image")
	app, err = load(t, files, Input{Nodes: []Node{b}})
	testkit.Must(t, err)
	testkit.Equal(t, "the images of one node", images(app), "db=db:2 web=web:1")
}

func TestMountsOfTheRepositoryAreToldFromOtherStorage(t *testing.T) {
	for volumes, want := range map[string]bool{
		"['./conf:/conf', './conf/a:/a']": true, "['./conf:/conf', './data:/data']": false,
		"['./conf:/conf', /data]": false, "['/srv:/srv']": false, "['./conf:/conf:ro']": false,
	} {
		app, err := load(t, testkit.Files{"compose.yaml": web + "    volumes: " + volumes, "conf/a": ""}, Input{})
		testkit.Must(t, err)
		testkit.Equal(t, volumes, app.OnlyMountsRepository, want)
	}
}
