package evaluate

import (
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/app/manifest"
	"github.com/countersign-deploy/countersign/internal/app/worktree"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/host/task"
	"github.com/countersign-deploy/countersign/internal/model/facts"
)

func TestAnIntentsVarChoosesNoSecret(t *testing.T) {
	const two = "secrets: {staging: {file: /s}, prod: {file: /p}}\n"
	writes := func(content string) string { return "\n- file: {path: x, content: '" + content + "'}" }
	when := func(condition, content string) string { return writes(content) + "\n  when: " + condition }
	uses := func(which, all string) string {
		return "\n- {uses: pick, with: {which: '" + which + "', all: " + all + "}}"
	}
	const both = "{staging: '${{ secrets.staging }}', prod: '${{ secrets.prod }}'}"
	for name, c := range map[string]struct{ secrets, tasks, vars, want string }{
		"a file":              {"secrets: {s: {file: '/${{ vars.env }}'}}\n", writes("x"), "env=prod port=2", "env: the source"},
		"a command":           {"secrets: {s: {command: [get, '${{ vars.env }}']}}\n", writes("x"), "env=prod", "env: the source"},
		"through another var": {"secrets: {s: {file: '/${{ vars[vars.key] }}'}}\n", writes("x"), "key=port", "key: the source"},
		"with no default":     {"secrets: {s: {file: '/${{ vars.new }}'}}\n", writes("x"), "new=a", "new: the source"},
		"the same value":      {"secrets: {s: {file: '/${{ vars.env }}'}}\n", writes("x"), "env=staging port=2", ""},

		"an index":        {two, writes("${{ secrets[vars.env] }}"), "env=prod port=2", "env: what ${{ secrets[vars.env] }}"},
		"a condition":     {two, writes(`${{ vars.env == "prod" ? secrets.prod : secrets.staging }}`), "env=prod", "env: what"},
		"one or none":     {two, writes(`${{ "a" + (has(vars.new) ? secrets.prod : "") }}`), "new=1", "new: what"},
		"a fallback":      {two, writes(`${{ secrets[?vars.env].orValue("").upperAscii() }}`), "env=prod", "env: what"},
		"a slice of both": {two, writes(`${{ (secrets.prod + secrets.staging).substring(vars.port) }}`), "port=9", "port: what"},
		"when":            {two, when(`vars.env == "prod"`, "${{ secrets.prod }}"), "env=prod", "env: whether the secret prod"},
		"when, beside a choice": {
			two, writes("${{ secrets[vars.env] }}") + when("has(vars.new)", "${{ secrets.prod }}"), "new=1", "new: whether",
		},
		"when, with no default": {two, when(`vars.new == "a"`, "${{ secrets.prod }}"), "new=a", "new: whether"},
		"when, with a fact":     {two, when(`facts.os == "linux" && vars.port > 1`, "${{ secrets.prod }}"), "port=2", "port: whether"},
		"two vars together":     {two, when(`vars.port > 1 || has(vars.new)`, "${{ secrets.prod }}"), "port=2 new=1", "new port: whether"},
		"for_each":              {two, writes("${{ secrets[item] }}") + "\n  for_each: ['${{ vars.env }}']", "env=prod", "env: what"},
		"a template":            {two, "\n- file: {path: x, template: '${{ vars.env }}.conf'}", "env=prod", "env: whether the secret prod"},
		"an action's index":     {two, uses("${{ vars.env }}", both), "env=prod", "env: what ${{ inputs.all[inputs.which] }}"},
		"an action's input":     {two, uses("a", "{a: '${{ secrets[vars.env] }}'}"), "env=prod", "env: what"},
		"a stop task":           {two, writes("x") + "\nstop:" + when(`app.stopping && vars.port > 1`, "${{ secrets.prod }}"), "port=2", "port: whether"},

		"an if block": {
			two, writes(`${{ if vars.env == "prod" }}${{ secrets.prod }}${{ else }}${{ secrets.staging }}${{ end }}`), "env=prod", "env: what ${{ if",
		},
		"an if block, with both read anyway": {
			two, writes(`${{ secrets.prod + secrets.staging }}${{ if vars.env == "prod" }}${{ secrets.prod }}${{ end }}`), "env=prod", "env: what ${{ if",
		},
		"an if block, with no default": {two, writes(`${{ if vars.new == "a" }}${{ secrets.prod }}${{ end }}`), "new=a", "new: what ${{ if"},
		"a loop's index":               {two, writes(`${{ for e in [vars.env] }}${{ secrets[e] }}${{ end }}`), "env=prod", "env: what ${{ secrets[e] }}"},
		"a loop over the secrets": {
			two, writes(`${{ for k, v in secrets }}${{ if k == vars.env }}${{ v }}${{ end }}${{ end }}`), "env=prod", "env: what ${{ if k",
		},
		"a loop that was empty": {two, writes(`${{ for x in [2].filter(n, n == vars.port) }}${{ secrets.prod }}${{ end }}`), "port=2", "port: whether"},

		"an if block beside a secret": {two, writes(`${{ if vars.port > 1 }}a${{ end }}${{ secrets.prod }}`), "port=2", ""},
		"the same branch":             {two, writes(`${{ if vars.port > 0 }}${{ vars.port }}${{ secrets.prod }}${{ end }}`), "port=2", ""},
		"one secret in each branch":   {two, writes(`${{ if vars.port > 1 }}a${{ secrets.prod }}${{ else }}${{ secrets.prod }}${{ end }}`), "port=2", ""},
		"one secret in each round":    {two, writes(`${{ for e in vars.env.split(",") }}${{ e + secrets.prod }}${{ end }}`), "env=a,b", ""},

		"text beside a choice":   {two, writes("${{ string(vars.port) + secrets[vars.env] }}"), "port=2", ""},
		"text between secrets":   {two, writes("${{ secrets.prod + vars.env + secrets.staging }}"), "env=x", ""},
		"a format":               {two, writes(`${{ "%s:%s".format([vars.env, secrets.prod]) }}`), "env=x", ""},
		"a var that is required": {two, writes("${{ vars.new }} ${{ secrets[vars.env] }}"), "new=1", ""},
		"turning a task off":     {two, when("vars.port == 1", "${{ secrets.prod }}"), "port=2", ""},
		"one that is read anyway": {
			two, writes("${{ secrets.prod }}") + when("has(vars.new)", "${{ secrets.prod + vars.new }}"), "new=1", "",
		},
		"an action, unchanged": {two, uses("staging", both), "port=2", ""},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			testkit.Files{
				"deploy.yaml":  "vars: {env: staging, key: env, port: 1}\n" + c.secrets + "tasks:" + c.tasks,
				"staging.conf": "${{ secrets.staging }}", "prod.conf": "${{ secrets.prod }}",
				"pick/action.yaml": "inputs: {which: {type: string}, all: {type: map}}\ntasks:" + writes("${{ inputs.all[inputs.which] }}"),
			}.WriteTo(t, dir)
			draft, err := worktree.Read(t.Context(), dir)
			testkit.Must(t, err)
			intent := map[string]string{}
			for pair := range strings.FieldsSeq(c.vars) {
				key, value, _ := strings.Cut(pair, "=")
				intent[key] = value
			}
			app, err := manifest.Load(t.Context(), manifest.Input{Draft: draft, IntentVars: intent})
			testkit.Must(t, err)

			choice := secretChoice{app: &task.App{Plan: app.Plan, Files: draft.Tree, Path: "."}, sources: app.SecretSources}
			node := task.Node{Name: "web", Vars: app.Vars.Merged(nil), Facts: facts.Facts{"os": "linux"}}
			_, err = choice.app.SecretUse(node, nil)
			testkit.Must(t, err)
			names, what := choice.chosenBy(node, app.Vars.App)
			if testkit.Equal(t, "it is refused: "+what, what != "", c.want != ""); what != "" {
				testkit.Contains(t, strings.Join(names, " ")+": "+what, c.want)
			}
		})
	}
}
