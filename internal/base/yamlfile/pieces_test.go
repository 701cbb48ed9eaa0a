package yamlfile

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"pgregory.net/rapid"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func repeated(format string, times int) string {
	var out strings.Builder
	for i := range times {
		out.WriteString(strings.ReplaceAll(format, "#", fmt.Sprint(i)))
	}
	return out.String()
}

// An entry that the parser was given with few others has not been copied often, so allocation stands for time.
func TestALongMappingOrListCostsNoMoreForEachEntry(t *testing.T) {
	for name, shape := range map[string][3]string{
		"keys":              {"a:\n", "  k#: 1\n", "b: 1"},
		"empty values":      {"a:\n", "  k#:\n", ""},
		"anchors":           {"a: !!map\n", "  k#: &a# [1]\n", ""},
		"in a list":         {"a:\n- ", "k#: |\n    x\n  ", ""},
		"empty items":       {"a:\n", "-\n", repeated("b#: 1\n", 2000)},
		"keys in brackets":  {"a: {", "k#, ", "}"},
		"items in brackets": {"a: [", "{k#: }, ", "]"},
	} {
		cost := func(entries int) uint64 {
			file := []byte(shape[0] + repeated(shape[1], entries) + shape[2])
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			top, err := Parse("f.yaml", file)
			runtime.ReadMemStats(&after)
			testkit.Must(t, err)
			long := top.Get("a")
			if len(long.Items) == 1 {
				long = long.Items[0]
			}
			testkit.Equal(t, name, len(long.Items)+len(long.Pairs), entries)
			return after.TotalAlloc - before.TotalAlloc
		}
		if small, large := cost(5000), cost(10_000); large > small*5/2 {
			t.Errorf("%s: twice the entries took %d bytes, up from %d", name, large, small)
		}
	}
}

func TestALongFileIsRefusedAtTheLineOfItsFault(t *testing.T) {
	keys := repeated("k#: 1\n", 5000)
	for file, want := range map[string]string{
		keys + "k99: 2":                `f.yaml:5001: the key "k99" is given twice`,
		"<<: {}\n" + keys + "<<: {}\n": "f.yaml:5002: ",
		keys + "a: b: c\n" + keys:      "f.yaml:5001: not valid YAML",
		"[\n" + keys + "]":             "more than 10000 tokens must have plain entries",
		repeated("---\n#\n", 5000):     "only one YAML document",
	} {
		_, err := Parse("f.yaml", []byte(file))
		testkit.Fails(t, err, want)
	}
}

// outline has all that a node says.
func outline(n *Node) string {
	out := fmt.Sprintf("(%s %q %v %v line %d", n.Shape, n.Text, n.Bare, n.block, n.line)
	for _, item := range n.Items {
		out += outline(item)
	}
	for _, p := range n.Pairs {
		out += outline(p.Key) + outline(p.Value)
	}
	return out + ")"
}

// readBothWays returns "" for a way that refuses the file.
func readBothWays(file string, size int) (whole, inPieces string) {
	if parsed, err := parser.Parse(lexer.Tokenize(file), 0); err == nil {
		if top, err := readDocument("f", syntax{docs: parsed.Docs}, maxNodes); err == nil {
			whole = outline(top)
		}
	}
	if parsed, err := parseInPieces("f", lexer.Tokenize(file), size); err == nil {
		if top, err := readDocument("f", parsed, maxNodes); err == nil {
			inPieces = outline(top)
		}
	}
	return whole, inPieces
}

func drawFlow(t *rapid.T, depth int) string {
	shape := rapid.IntRange(0, min(depth, 1)*2).Draw(t, "shape")
	if shape == 0 {
		return rapid.SampledFrom([]string{"x", "1.10", `"a, b"`, "&v y", "*v", "!!str 1", "~"}).Draw(t, "scalar")
	}
	var entries []string
	for i := range rapid.IntRange(0, 5).Draw(t, "entries") {
		key := ""
		if shape == 2 {
			key = fmt.Sprintf("k%d: ", i)
		}
		entries = append(entries, key+drawFlow(t, depth-1))
	}
	return "[{"[shape-1:shape] + strings.Join(entries, ", ") + "]}"[shape-1:shape]
}

// drawBlock returns what follows a key's colon or a dash.
func drawBlock(t *rapid.T, indent string, depth int) string {
	shape := rapid.IntRange(0, 1+min(depth, 1)*3).Draw(t, "shape")
	switch shape {
	case 0:
		return " " + drawFlow(t, 2) + "\n"
	case 1:
		return rapid.SampledFrom([]string{"\n", " &e\n", " !reset\n", " # note\n", " |\n" + indent + "  a: b\n", " >-\n" + indent + "  - c\n\n"}).Draw(t, "odd")
	}
	out := rapid.SampledFrom([]string{"\n", " &b\n", " !override\n"}).Draw(t, "before")
	for i := range rapid.IntRange(1, 5).Draw(t, "entries") {
		switch shape {
		case 2:
			key := rapid.SampledFrom([]string{"k#", `"k#"`, "&k k#", "? k#\n" + indent + "  "}).Draw(t, "key")
			out += indent + "  " + strings.ReplaceAll(key, "#", fmt.Sprint(i)) + ":" + drawBlock(t, indent+"  ", depth-1)
		case 3:
			out += indent + "  -" + drawBlock(t, indent+"  ", depth-1)
		default:
			out += indent + "- a: 1\n" + indent + "  b:" + drawBlock(t, indent+"  ", depth-1)
		}
	}
	return out
}

func TestAFileReadsTheSameInPieces(t *testing.T) {
	accepted := 0
	rapid.Check(t, func(t *rapid.T) {
		file := "---\nfirst: &v 1\n"
		for i := range 3 {
			file += fmt.Sprintf("k%d:%s", i, drawBlock(t, "", 3))
		}
		whole, inPieces := readBothWays(file+"last: 1\n...\n", rapid.IntRange(2, 12).Draw(t, "size"))
		if whole == "" {
			return
		}
		if accepted++; inPieces != whole {
			t.Fatalf("%s\nwhole:     %s\nin pieces: %s", file, whole, inPieces)
		}
	})
	testkit.Equal(t, "many of the files were valid", accepted > 30, true)
}
