package expr

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/facts"
)

// outcome evaluates in a new scope, as another node would, and returns the text or the error.
func outcome(source string) string {
	const letters = `{"e": "5", "b": "2", "d": "4", "a": "1", "c": "3", "f": "x"}`
	s, err := NewScope(Given{
		Vars:     Vars{"env": []byte(letters), "deep": []byte(`{"q": ` + letters + `, "p": [` + letters + `], "r": 0}`)},
		NodeName: "web-1", Labels: map[string]string{"zone": "a", "tier": "web", "rack": "7"},
		Facts: facts.Facts{"os": "linux", "arch": "amd64", "cpus": "2"},
	})
	if err != nil {
		return err.Error()
	}
	s = s.WithItem(map[string]Value{"z": int64(1), "y": "two", "x": true})
	rendered, _, err := Template("${{ " + source + " }}").Render(s)
	if err != nil {
		return err.Error()
	}
	return rendered
}

// grammar has the forms of each sort of expression: M for a map, L for a list, T for text and A for anything.
// The first three of a sort need no other.
var grammar = map[string][]string{
	"<M>": {
		"vars.env", "vars.deep", "node.labels", "facts", "item", "vars", "app", "vars.deep.q", "vars.deep.p[0]",
		`{"k": <A>, "j": <A>, "i": 3}`, `{2: <A>, "2": 1, 2u: 0, true: 4, 1.5: 5}`, `{<T>: 1, <T>: 2, "m": <M>}`,
		`{?"o": optional.of(<A>), "n": 1, "l": 2}`, "{dyn(<A>): 1, dyn(<A>): 2}", "dyn(<M>)", "[<M>][0]",
		"vars.?env.orValue(<M>)", "optional.ofNonZeroValue(<M>).value()", "optional.of(<M>).optMap(m, m).value()",
		"(<M> == <M> ? <M> : <M>)", `google.protobuf.Struct{fields: {"a": 1, "b": 2, "c": 3}}`,
	},
	"<L>": {
		"vars.deep.p", "[1, 2]", `["a"]`, "<M>.map(k, k)", "<M>.map(k, <A>)", "<M>.filter(k, k != <T>)",
		"<M>.map(k, k != <T>, [k])", "<M>.map(k, {k: 1, 'w': k}.map(j, j))", "vars.env.map(k, int(vars.env[k]))",
		"<M>.map(k, vars[k])", "(<L> + <L>)", "[dyn(<M>), dyn(<L>)]", "<T>.split('')", "<L>.map(x, <M>)",
		"<L>.sort()", "<M>.sortBy(k, <A>)",
	},
	"<T>": {
		`"a"`, "node.name", `"zone"`, "dyn(<L>).join(',')", "'%s'.format([<A>])", "'%d'.format([dyn(<A>)])",
		"string(dyn(<A>))", "string(dyn(<M>)[dyn(<A>)])", "string(<L>[0])", "strings.quote(<T>)", "<T>.reverse()",
		"string(<L>.first().orValue(dyn(1)))", "toJSON(<A>)", "toYAML(<A>).indent(2)", "toBase64(<T>)",
	},
	"<A>": {
		"1", "true", "2.5", "<M>", "<L>", "<T>", "<M>.all(k, vars[k] == 1)", "<M>.exists(k, int(k) > 0)",
		"<M>.exists_one(k, vars[k] == 1)", "size(<M>)", "(<T> in <M>)", "optional.unwrap(dyn(<L>))",
	},
}

var sorts = regexp.MustCompile(`<[MLTA]>`)

func generate(t *rapid.T, form string, depth int) string {
	return sorts.ReplaceAllStringFunc(form, func(sort string) string {
		forms := grammar[sort]
		if depth == 0 {
			forms = forms[:3]
		}
		return generate(t, rapid.SampledFrom(rapid.Permutation(forms).Draw(t, "forms")).Draw(t, sort), depth-1)
	})
}

func TestAGeneratedExpressionAlwaysGivesTheSameTextOrError(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for _, form := range []string{"<M>", "<L>", "<L>", "<T>", "<T>", "<A>"} {
			source := generate(t, form, 3)
			first := outcome(source)
			for range 8 {
				if again := outcome(source); again != first {
					t.Fatalf("%s gives\n%s\nand then\n%s", source, first, again)
				}
			}
		}
	})
}

func TestAMapGivesItsKeysInOrder(t *testing.T) {
	for source, want := range map[string]string{
		`vars.env.map(k, k).join("")`:                     "abcdef",
		`.vars.deep.p[0].filter(k, k != "c").join("")`:    "abdef",
		`[1].map(vars, .vars.env.map(k, k)[0])`:           `["a"]`,
		`node.labels.map(k, k)`:                           `["rack","tier","zone"]`,
		`{10: 0, 9: 0, -1: 0}.map(k, k)`:                  "[-1,9,10]",
		`optional.ofNonZeroValue({}).hasValue()`:          "false",
		`{"b": 1, "a": 2} == {"a": 2, "b": 1}`:            "true",
		`{1: "a", "1": "b"}`:                              "two keys of a map are the same as text",
		`{dyn([1]): "a"}`:                                 "a map's key must be text",
		`google.protobuf.Struct{fields: {"a": 1}}.size()`: "not as a protobuf message",
	} {
		testkit.Contains(t, strings.TrimPrefix(outcome(source), fmt.Sprintf("in %q: ", source)), want)
	}
}

func TestTimesDoNotDependOnTheHostsZone(t *testing.T) {
	berlin, err := loadZone("Europe/Berlin")
	testkit.Must(t, err)
	was := time.Local
	time.Local = berlin
	t.Cleanup(func() { time.Local = was })
	const noon = `timestamp("2024-01-01T12:00:00+01:00")`
	for source, want := range map[string]string{
		`string(` + noon + ` + duration("4368h"))`: "2024-07-01T12:00:00+01:00",
		noon + `.getHours()`:                       "11",
		noon + `.getHours("UTC")`:                  "11",
		noon + `.getHours("Asia/Tokyo")`:           "20",
		noon + `.getMinutes("+05:30")`:             "30",
		noon + `.getDate("Pacific/Kiritimati")`:    "2",
	} {
		testkit.Equal(t, source, outcome(source), want)
	}
	for _, zone := range []string{"Local", "localtime", "Europe"} {
		testkit.Contains(t, outcome(noon+`.getHours("`+zone+`")`), "is not a time zone that all nodes share")
	}
}
