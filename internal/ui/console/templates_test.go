package console

import (
	"io/fs"
	"regexp"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func templateSources(t *testing.T) map[string]string {
	sources := map[string]string{}
	for _, pattern := range []string{"templates/*.html", "templates/pages/*.html"} {
		names, err := fs.Glob(files, pattern)
		testkit.Must(t, err)
		for _, name := range names {
			source, err := fs.ReadFile(files, name)
			testkit.Must(t, err)
			sources[name] = string(source)
		}
	}
	return sources
}

// A browser counts an emoji as two, and cuts what is pasted without a word. The server refuses, and gives the text back.
func TestNoFieldLeavesItsLimitToTheBrowser(t *testing.T) {
	for name, source := range templateSources(t) {
		testkit.Equal(t, name+" has a maxlength", strings.Contains(source, "maxlength"), false)
	}
}

func TestATableThatLosesItsHeadingsOnAPhoneLabelsItsCells(t *testing.T) {
	headed := regexp.MustCompile(`(?s)<table[^>]* class="[^"]*stack[^>]*>\s*<thead>.*?</table>`)
	var tables int
	for name, source := range templateSources(t) {
		for _, table := range headed.FindAllString(source, -1) {
			tables++
			// Cells that several tables share are in a template of their own.
			isLabelled := strings.Contains(table, "data-label=") || strings.Contains(table, `-cells"`)
			testkit.Equal(t, "a table of "+name+" has labels", isLabelled, true)
		}
	}
	testkit.Equal(t, "there are such tables", tables > 0, true)
}
