package evidence

import (
	_ "embed"
	"html/template"
	"slices"
	"strings"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/text"
)

// maxRuns is how many of a change's runs the page shows. outcomes.csv has them all.
const maxRuns = 50

// page is what index.html shows.
type page struct {
	Summary
	Receipts   int64
	Operations int
	Changes    []sampled
	Notable    []exception
	Access     []tenure
}

//go:embed format1.html
var pageSource string

func (p page) render() ([]byte, error) {
	// A checkout on Windows may have changed the line ends.
	layout, err := template.New(pageFile).Funcs(template.FuncMap{
		"when":  func(t time.Time) string { return t.UTC().Format(time.DateTime) },
		"exact": func(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) },
		"join":  func(words []string) string { return strings.Join(words, ", ") },
		"line":  text.Line,
		"tone":  func(line string) string { return map[byte]string{'+': "add", '-': "del", '@': "at"}[line[0]] },
	}).Parse(strings.ReplaceAll(pageSource, "\r\n", "\n"))
	if err != nil {
		return nil, err
	}
	var out strings.Builder
	if err := layout.Execute(&out, p); err != nil {
		return nil, err
	}
	// Whatever could hide or reorder text is spelt out, wherever it came from.
	return []byte(text.Lines(out.String())), nil
}

// ShownRuns puts first those that did not succeed, if there is no room for all.
func (s sampled) ShownRuns() []run {
	if len(s.Runs) <= maxRuns {
		return s.Runs
	}
	succeeded := func(r run) bool { return r.State == "succeeded" }
	bad := slices.DeleteFunc(slices.Clone(s.Runs), succeeded)
	good := slices.DeleteFunc(slices.Clone(s.Runs), func(r run) bool { return !succeeded(r) })
	return append(bad, good...)[:maxRuns]
}
