package expr

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/facts"
)

var given = Given{
	Vars: Vars{
		"port": []byte(`8080`), "big": []byte(`9007199254740993`), "ratio": []byte(`0.5`), "debug": []byte(`false`),
		"hosts": []byte(`["a","b"]`), "db": []byte(`{"pool":5,"name":"<shop>"}`), "sly": []byte(`"${{ vars.port }}"`),
	},
	NodeName: "web-1", Labels: map[string]string{"tier": "edge"}, Facts: facts.Facts{"arch": "arm64", "cpus": "4", "root": "true"},
	Root: "/", AppPath: "app", Commit: "abc", Secrets: []string{"db", "key", "open"}, Revealed: map[string]string{"open": "a\xff$b"},
}

var scope, _ = NewScope(given)

func TestRender(t *testing.T) {
	for template, want := range map[Template]string{
		"plain $HOME ${x} {{ y }}":                      "plain $HOME ${x} {{ y }}",
		"${{ vars.port }}:${{vars.port + 1}}":           "8080:8081",
		"${{ vars.big }} ${{ vars.ratio }}":             "9007199254740993 0.5",
		"${{ vars.debug }}":                             "false",
		"${{ vars.hosts }} ${{ vars.db }}":              `["a","b"] {"name":"<shop>","pool":5}`,
		"${{ vars.hosts.join(',') }}":                   "a,b",
		"${{ node.name }} ${{ node.labels.tier }}":      "web-1 edge",
		"${{ facts.arch }} ${{ app.dir }}":              "arm64 /app",
		"${{ node.labels.?zone.orValue('none') }}":      "none",
		"${{ facts.cpus * 2 }} ${{ !facts.root }}":      "8 false",
		"${{ secrets.open }} ${{ secrets.open + '!' }}": "a\xff$b a\xff$b!",
		"${{ '}}' }} ${{ {'a': {'b': 1}}.a.b }}":        "}} 1",
		"${{ '${{' }} literal }}":                       "${{ literal }}",
		"a value is not expanded: ${{ vars.sly }} ok":   "a value is not expanded: ${{ vars.port }} ok",
	} {
		got, _, err := template.Render(scope)
		testkit.Must(t, err)
		testkit.Equal(t, string(template), got, want)
	}
}

func TestRenderRefuses(t *testing.T) {
	const ten = "[0,1,2,3,4,5,6,7,8,9]"
	for template, want := range map[Template]string{
		"${{ vars.port":                "no closing }}",
		"${{ }}":                       "is empty",
		"${{ node.labels.zone }}":      "node.labels.zone is not defined; known: tier",
		"${{ vars.db.nmae }}":          `vars.db.nmae is not defined; did you mean "name"?`,
		"${{ vars.port + node.name }}": "the types do not fit: vars.port is a number, and node.name is text",
		"${{ null }}":                  "cannot be written as text",
		"${{ " + ten + ".map(a, " + ten + ".map(b, " + ten + ".map(c, " + ten + ".map(d, " + ten + ".map(e, " + ten + ".map(f, 1)))))) }}": "cost limit",
	} {
		_, _, err := template.Render(scope)
		testkit.Fails(t, err, want)
	}
}

func TestCheckerNamesMistakes(t *testing.T) {
	for template, want := range map[Template]string{
		"${{ vars.prot }}":     `vars.prot is not defined; did you mean "port"?`,
		"${{ facts.distr }}":   `did you mean "distro"?`,
		"${{ secrets.db }}":    "secrets.db is not defined",
		"${{ item }}":          "only in a task with for_each",
		"${{ inputs.a }}":      "only in an action",
		"${{ node.ip }}":       "known: labels, name",
		"${{ env.HOME }}":      "undeclared reference to 'env'",
		"${{ vars.port + }}":   "Syntax error",
		"${{ 'a' + 1 }} later": "no matching overload",
	} {
		testkit.Fails(t, (&Checker{Vars: text.Keys(given.Vars)}).Template(template), want)
	}
	c := &Checker{Vars: text.Keys(given.Vars)}
	testkit.Must(t, c.Template("${{ has(vars.extra) ? vars.extra : '' }} ${{ vars.?other.orValue('') }} ${{ app.dir }} ${{ [1].map(item, item) }}"))
	testkit.Equal(t, "uses the commit", c.UsesCommit, false)
	testkit.Must(t, c.Template("${{ app['commit'] }}"))
	testkit.Equal(t, "uses the commit", c.UsesCommit, true)
	testkit.Fails(t, c.Condition("'yes'"), "not true or false")
	testkit.Fails(t, c.Condition("${{ vars.debug }}"), "without ${{ }}")
}

func TestConditionIsTrueOrFalseAndNothingElse(t *testing.T) {
	isTrue, err := Condition(`node.labels.tier == "edge" && vars.port > 1024.5`).IsTrue(scope)
	testkit.Must(t, err)
	testkit.Equal(t, "isTrue", isTrue, true)
	_, err = Condition("vars.port").IsTrue(scope)
	testkit.Fails(t, err, "not true or false")
}

func TestCoerceFollowsTheDefaultsType(t *testing.T) {
	for _, c := range []struct{ given, like, want string }{
		{"9090", "8080", `9090`}, {"9090", `"x"`, `"9090"`}, {"9090", "", `"9090"`},
		{"true", "false", `true`}, {`["c"]`, `[]`, `["c"]`}, {"", "", `""`},
		{"high", "8080", ""}, {"", "8080", ""}, {"null", "8080", ""}, {"no", "true", ""}, {"1 2", "1", ""},
	} {
		got, err := Coerce(c.given, json.RawMessage(c.like))
		testkit.Equal(t, c.given+" like "+c.like, string(got), c.want)
		testkit.Equal(t, "refused", err != nil, c.want == "")
	}
}

func TestWhatIsComputedFromAHiddenValueIsHidden(t *testing.T) {
	login, err := EvalJSON([]byte(`{"name": "ann", "password": "x${{ secrets.key }}"}`), scope)
	testkit.Must(t, err)
	inner := scope.WithItem(login)
	for template, want := range map[Template]string{
		"${{ secrets.db }}": "db", "${{ int(secrets.db) + size(secrets.key) }}": "db key", "${{ secrets['db'] }}": "db", "${{ secrets.?db.orValue('') }}": "db", "${{ secrets[vars.sly] }}": "db key",
		"${{ item }}": "key", "${{ item.password.split(':')[1] }}": "key", "${{ item.name.upperAscii() }}": "", "${{ item.password != '' }}": "",
	} {
		_, hides, err := template.Render(inner)
		testkit.Must(t, err)
		testkit.Equal(t, string(template), strings.Join(SecretsAmong(hides), " "), want)
	}
	_, err = Condition("item.password == 'x'").IsTrue(inner)
	testkit.Fails(t, err, "depends on a secret")
	for when, want := range map[Condition]bool{"item.password != ''": true, "'' == secrets.db": false, "has(secrets.db)": true} {
		isTrue, err := when.IsTrue(inner)
		testkit.Must(t, err)
		testkit.Equal(t, string(when), isTrue, want)
	}
}

func TestMapsMergeDeeplyAndAllElseIsReplaced(t *testing.T) {
	merged := Merge(Vars{"a": []byte(`{"x":{"p":1,"q":2},"y":[1]}`), "b": []byte(`{"k":1}`)}, Vars{"a": []byte(`{"x":{"q":3},"y":[2]}`), "b": []byte(`"s"`)})
	testkit.Equal(t, "merged", string(merged["a"])+string(merged["b"]), `{"x":{"p":1,"q":3},"y":[2]}"s"`)
}
