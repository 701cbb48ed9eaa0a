package expr

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func largeScope(t *testing.T) Scope {
	t.Helper()
	large := strings.Repeat("x", 1<<20)
	s, err := NewScope(Given{
		Vars:    Vars{"s": fmt.Appendf(nil, "%q", large), "list": []byte("[" + strings.Repeat("1,", 9_999) + "1]")},
		Secrets: []string{"s"}, Revealed: map[string]string{"s": large},
	})
	testkit.Must(t, err)
	return s
}

func TestAnExpressionIsRefusedBeforeItTakesTheMemory(t *testing.T) {
	s := largeScope(t)
	doubled := func(start, step string, times int) string {
		return "[dyn(" + start + ")]" + strings.Repeat(".map(x, dyn("+step+"))", times) + "[0]"
	}
	shared := doubled("[vars.s]", "x + x", 12)
	for name, source := range map[string]string{
		"replace":              "vars.s.replace('x', vars.s)",
		"replace of nothing":   "vars.s.replace('', vars.s, 5000)",
		"a secret":             "secrets.s.replace('x', secrets.s)",
		"an error passed over": "vars.s.replace('x', vars.s) == '' || true",
		"a long separator":     "vars.list.map(x, '').join(vars.s)",
		"join":                 shared + ".join()",
		"format":               "'%s'.format([" + shared + "])",
		"split":                "(vars.s + vars.s + vars.s).split('').size()",
		"doubled text":         doubled("vars.s", "x + x", 30) + ".size()",
		"doubled bytes":        doubled("bytes(vars.s)", "x + x", 30) + ".size()",
		"a doubled list":       doubled("vars.list", "x + x", 30),
		"a list of one text":   shared,
		"nested lists":         doubled("vars.s", "[x, x]", 30),
		"nested maps":          doubled("vars.s", "{1: x, 2: x}", 30),
		"nested optionals":     doubled("vars.s", "[optional.of(x), optional.of(x)]", 30) + ".size()",
		"JSON":                 "toJSON(" + shared + ")",
		"YAML":                 "toYAML(" + shared + ")",
		"indent":               "'a\\nb\\nc'.indent(40000000)",
		"many sorts":           "vars.list.map(x, [vars.s, vars.s].sort().size())",
		"many copies":          "vars.list.map(x, vars.s + vars.s).size()",
	} {
		t.Run(name, func(t *testing.T) {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, _, err := Template("${{ " + source + " }}").Render(s)
			runtime.ReadMemStats(&after)
			if said := fmt.Sprint(err); !strings.Contains(said, "more than 64 MiB") && !strings.Contains(said, "cost limit") {
				t.Errorf("got %.200v", err)
			}
			if taken := after.TotalAlloc - before.TotalAlloc; taken > 3*maxAllocated {
				t.Errorf("it took %d MiB", taken>>20)
			}
		})
	}
}

func TestLargeOrdinaryExpressionsAreWithinTheLimit(t *testing.T) {
	s := largeScope(t)
	for source, want := range map[string]string{
		"vars.list.map(x, {'n': x}).filter(x, x.n == 1).size()": "10000",
		"vars.list.map(x, string(x)).join(', ').size()":         "29998",
		"vars.list.filter(x, dyn(vars.list).size() > 1).size()": "10000",
		"'a-b-c'.replace('-', vars.s.substring(0, 3), 1)":       "axxxb-c",
		"vars.s.split('x', 2).size()":                           "2",
		"'%s %.2f'.format([['a'], 0.5]) + ['b'].join()":         "[a] 0.50b",
		"'a,b'.split(',') + dyn('c,d').split(dyn(','))":         `["a","b","c","d"]`,
	} {
		got, _, err := Template("${{ " + source + " }}").Render(s)
		testkit.Must(t, err)
		testkit.Equal(t, source, got, want)
	}
	_, _, err := Template("${{ vars.list.replace('a', 1) }}").Render(s)
	testkit.Fails(t, err, "replace")
	_, _, err = Template("${{ vars.list.split(vars.s) }}").Render(s)
	testkit.Fails(t, err, "the types do not fit")
}
