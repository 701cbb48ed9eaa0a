package expr

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"
	"pgregory.net/rapid"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/secret"
)

func TestFunctions(t *testing.T) {
	for source, want := range map[string]string{
		`['b', 'B', 'a'].sort().join('')`: "Bab",
		`[10, 9, 1.5, 2u].sort()`:         "[1.5,2,9,10]",
		`[].sort()`:                       "[]",
		`[{'n': 2, 'v': 'a'}, {'n': 1, 'v': null}, {'n': 2, 'v': 'A'}].sortBy(x, x.n).map(x, x.v)`: `[null,"a","A"]`,
		`{'a': 2, 'b': 1}.sortBy(k, {'a': 2, 'b': 1}[k])`:                                          `["b","a"]`,
		`'a\n\nb\r\n\r\nc\n'.indent(2)`:                                                            "a\n\n  b\r\n\r\n  c\n",
		`toBase64('é:?>')`:                                                                         "w6k6Pz4=",
		`toJSON('a"<') + toJSON(null) + toJSON({'b': [1], 'a': 0.5})`:                              `"a\"<"null{"a":0.5,"b":[1]}`,
		`toYAML({'z': [], 'on': ['no', '1.10', 'a b', 1e21, [1, 2]], 'a': [{'y': {'k': null}, 'x': 'l1\nl2'}]})`: `a:
  - x: "l1\nl2"
    "y":
      k: null
"on":
  - "no"
  - "1.10"
  - "a b"
  - 1.0e+21
  - - 1
    - 2
z: []`,
	} {
		testkit.Equal(t, source, outcome(source), want)
	}
	for source, want := range map[string]string{
		`[1, 'a'].sort()`:                    "must be all text, all numbers",
		`[{'a': 1}].sort()`:                  "sort maps with sortBy",
		`[{'a': 1}].sortBy('a', 1)`:          "write sortBy(NAME, KEY)",
		`[{'a': 1}].sortBy(x, x.b)`:          "no such key: b",
		`'a'.indent(-1)`:                     "cannot be negative",
		`'a\nb'.indent(9223372036854775807)`: "more than 64 MiB",
		`toBase64(vars.env)`:                 "the types do not fit",
		`toYAML(0.0 / 0.0)`:                  "is no number",
	} {
		testkit.Contains(t, outcome(source), want)
	}
}

func TestYAMLReadsBackAsItsValue(t *testing.T) {
	words := rapid.OneOf(rapid.String(), rapid.StringMatching(`[a-z0-9 :#.~/@_<=-]{0,6}`),
		rapid.SampledFrom([]string{"null", "No", "1e3", "0x1f", "<<", "2001-01-01", "1:20", "\u0085", "\u2028", "\ufeff"}))
	var values func(depth int) *rapid.Generator[Value]
	values = func(depth int) *rapid.Generator[Value] {
		leaves := rapid.OneOf(words.AsAny(), rapid.Int64().AsAny(), rapid.Bool().AsAny(), rapid.Float64Range(-1e15, 1e15).AsAny())
		if depth == 0 {
			return leaves
		}
		return rapid.OneOf(leaves, rapid.SliceOfN(values(depth-1), 0, 3).AsAny(), rapid.MapOfN(words, values(depth-1), 0, 3).AsAny())
	}
	rapid.Check(t, func(t *rapid.T) {
		value := values(3).Draw(t, "value")
		written, err := toYAML(value)
		if err != nil {
			t.Skip(err)
		}
		var read any
		if err := yaml.Unmarshal([]byte(written), &read); err != nil {
			t.Fatalf("%v in\n%s", err, written)
		}
		got, _ := json.Marshal(read)
		want, _ := json.Marshal(value)
		if minusZero := strings.NewReplacer("-0", "0"); minusZero.Replace(string(got)) != minusZero.Replace(string(want)) {
			t.Fatalf("%s\nreads as %s, not %s", written, got, want)
		}
	})
}

func TestWhatAFunctionMakesOfASecretIsHiddenAndMasked(t *testing.T) {
	const value = "Zq7\"x'Wv\\9\nsecond-Kp3é\tline"
	var mask secret.Mask
	mask.Add(value)
	onNode := given
	onNode.Revealed, onNode.Derived = map[string]string{"db": value, "key": "\xffabcdef"}, mask.AddFound
	s, err := NewScope(onNode)
	testkit.Must(t, err)
	for _, written := range []string{
		"<toBase64(secrets.db)>", "<toBase64(toBase64('u:' + secrets.db))>", "<toJSON(secrets.db)>", "<toYAML(secrets.db)>",
		"<secrets.db.indent(4)>", "<toBase64(toYAML({'a': secrets.db}).indent(2))>", "<secrets.db.split('').sort().join('')>",
		"<for k, v in secrets><if k == 'db'><toBase64(v.reverse())><end><end>",
	} {
		template := Template(tags.Replace(written))
		_, hides, err := template.Render(scope)
		testkit.Must(t, err)
		testkit.Equal(t, written+" hides", fmt.Sprint(SecretsAmong(hides)), "[db]")
		got, _, err := template.Render(s)
		testkit.Must(t, err)
		testkit.Equal(t, written+" in a log", strings.Trim(mask.Hide(got), "*\" \t\n"), "")
	}
	_, _, err = Template("${{ toJSON(secrets.key) }}").Render(s)
	testkit.Fails(t, err, "the reason is withheld")
}
