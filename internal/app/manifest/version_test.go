package manifest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func service(settings string) string { return "services: {web: {" + settings + "}}" }

func TestWhetherAnAppReadsItsVersion(t *testing.T) {
	const writes = "tasks: [{file: {path: out, %s}}]"
	for name, c := range map[string]struct {
		files testkit.Files
		want  bool
	}{
		"a task":       {testkit.Files{"deploy.yaml": fmt.Sprintf(writes, `content: "${{ app.version }}"`)}, true},
		"only another": {testkit.Files{"deploy.yaml": fmt.Sprintf(writes, `content: "${{ app.commit }}"`)}, false},
		"an action": {testkit.Files{
			"deploy.yaml": "tasks: [{uses: ./a}]", "a/action.yaml": fmt.Sprintf(writes, `content: "${{ app.version }}"`),
		}, true},
		"a computed template": {testkit.Files{
			"deploy.yaml": "vars: {x: a}\n" + fmt.Sprintf(writes, `template: "${{ vars.x }}.in"`), "a.in": "${{ app.version }}",
		}, true},
		"a file beside that": {testkit.Files{
			"deploy.yaml": "vars: {x: a}\n" + fmt.Sprintf(writes, `template: "${{ vars.x }}.in"`),
			"a.in":        "", "README": "${{ app.version }}",
		}, false},
		"an image":         {testkit.Files{"compose.yaml": service(`image: "web:${APP_VERSION}"`)}, true},
		"an equal default": {testkit.Files{"compose.yaml": service(`image: "web:${APP_VERSION:-1.0}"`)}, true},
		"passed on":        {testkit.Files{"compose.yaml": service(`image: web, environment: [APP_VERSION]`)}, true},
		"passed by a key":  {testkit.Files{"compose.yaml": service(`image: web, environment: {APP_VERSION: null}`)}, true},
		"through .env":     {testkit.Files{"compose.yaml": service(`image: "$IMAGE"`), ".env": "IMAGE=web:${APP_VERSION}"}, true},
		"an env file":      {testkit.Files{"compose.yaml": service(`image: web, env_file: e`), "e": "APP_VERSION\n"}, true},
		"only set":         {testkit.Files{"compose.yaml": service(`image: web, environment: {APP_VERSION: x}`)}, false},
		"escaped":          {testkit.Files{"compose.yaml": service(`image: web, command: "echo $$APP_VERSION" `) + " # $APP_VERSION"}, false},
		"as a var": {testkit.Files{
			"compose.yaml": service(`image: "web:${APP_VERSION}"`), "deploy.yaml": `vars: {APP_VERSION: "1.0"}`,
		}, false},
	} {
		app, err := load(t, c.files, Input{Version: "1.0"})
		testkit.Must(t, err)
		testkit.Equal(t, name, app.ReadsVersion, c.want)
	}
}

func TestWhatComposeGetsAsTheVersion(t *testing.T) {
	asVar := map[string]string{"APP_VERSION": "old"}
	for name, c := range map[string]struct {
		tag, manifest string
		in            Input
		want          string
	}{
		"the version":        {"${APP_VERSION}", "", Input{Version: "1.0"}, "web:1.0 1.0"},
		"a default":          {"${APP_VERSION:-dev}", "", Input{}, "web:dev "},
		"none":               {"${APP_VERSION}", "", Input{}, "Give the version with --version"},
		"none, and required": {"${APP_VERSION:?}", "", Input{}, "Give the version with --version"},
		"a var alone":        {"${APP_VERSION}", "", Input{ProjectVars: asVar}, "web:old "},
		"both, alike":        {"${APP_VERSION}", "", Input{Version: "old", ProjectVars: asVar}, "web:old old"},
		"both":               {"${APP_VERSION}", "", Input{Version: "1.0", ProjectVars: asVar}, `the var APP_VERSION is "old"`},
		"a node's var":       {"x", "", Input{Version: "1.0", Nodes: []Node{{Name: "n", Vars: asVar}}}, `the var APP_VERSION is "old"`},
		"a var, and a kept version": {
			"${APP_VERSION}", "", Input{Version: "1.0", VersionIsKept: true, IntentVars: asVar}, "web:old ",
		},
		"dressed up in env": {
			"${APP_VERSION}", `tasks: [{compose: {env: {APP_VERSION: "v${{ app.version }}"}}}]`, Input{Version: "1.0"}, "web:v1.0 1.0",
		},
		"replaced in env": {
			"${APP_VERSION}", `tasks: [{compose: {env: {APP_VERSION: other}}}]`, Input{Version: "1.0"}, "env sets APP_VERSION to something else",
		},
	} {
		files := testkit.Files{"compose.yaml": service(`image: "web:` + c.tag + `"`), "deploy.yaml": "stateful: false\n" + c.manifest}
		app, err := load(t, files, c.in)
		if err != nil {
			testkit.Contains(t, name+": "+err.Error()+" "+fault.From(err).Hint, c.want)
			continue
		}
		testkit.Equal(t, name, app.Images[0].Reference+" "+app.Version, c.want)
	}
}

func TestWhichVarsDecideAnArtifact(t *testing.T) {
	const vars = "vars: {a: a, b: b, c: c, list: [x]}\n"
	const download = `download: {url: "https://h/%s", sha256: "%s", path: "${{ %s }}"}`
	sum := strings.Repeat("a", 64)
	for want, files := range map[string]testkit.Files{
		"a b": {"deploy.yaml": vars + "tasks: [{" + fmt.Sprintf(download, "${{ vars.a }}", "${{ vars.b }}", "vars.c") + "}]"},
		"c list": {"deploy.yaml": vars + "before: [{for_each: vars.list, when: vars.c == 'c', " +
			fmt.Sprintf(download, "${{ item }}", sum, "vars.a") + "}]\ntasks: [{command: {run: x}}]"},
		"": {"deploy.yaml": vars + "tasks: [{for_each: vars.list, " + fmt.Sprintf(download, "x", sum, "item") + "}]"},
		"b": {
			"deploy.yaml": vars + `tasks: [{uses: ./get, with: {to: "${{ vars.a }}", name: "${{ vars.b }}"}}]`,
			"get/action.yaml": "inputs: {to: {type: string}, name: {type: string}}\ntasks: [{" +
				fmt.Sprintf(download, "${{ inputs.name }}", sum, "inputs.to") + "}]",
		},
		"IMAGE a": {
			"deploy.yaml": vars, ".env": "IMAGE=web:${a}", "compose.yaml": service(`image: "$IMAGE", command: "$b"`),
		},
		"a c": {
			"deploy.yaml":  vars + `tasks: [{compose: {env: {TAG: "${{ vars.a }}", PORT: "${{ vars.b }}"}}}]`,
			"compose.yaml": service(`image: "web:$TAG", command: "$PORT", build: {context: ., args: [c]}`),
			"Dockerfile":   "FROM scratch",
		},
	} {
		app, err := load(t, files, Input{})
		testkit.Must(t, err)
		got := strings.NewReplacer("COMPOSE_FILE ", "", "COMPOSE_PROFILES ", "").Replace(strings.Join(app.ArtifactVars, " "))
		testkit.Equal(t, "the vars", got, want)
	}
}
