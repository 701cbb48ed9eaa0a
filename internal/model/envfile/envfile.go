// Package envfile splits an env file as Compose does. Compose's own parser gives neither the order of the assignments,
// nor their lines, nor a value as it is written.
package envfile

import (
	"iter"
	"regexp"
	"strings"
)

var (
	// statement is a comment or an assignment. A quoted value may span lines.
	statement = regexp.MustCompile(`(?m)^[ \t]*(?:#.*|(?:export[ \t]+)?([\pL\pN_.\[\]-]+)[ \t]*[=:]([ \t]*)` +
		`("(?:\\(?s:.)|[^"\\])*"|'(?:\\(?s:.)|[^'\\])*')?(.*))`)
	escape = regexp.MustCompile(`\\.`)
)

// Assignment is one statement. All but its Key may be secret.
type Assignment struct {
	Line int
	// Text is the whole statement.
	Text string
	// Space follows the =. Quoted has its quotes, and Rest is all else on the line.
	Key, Space, Quoted, Rest string
}

// Assignments takes the content of an env file, with LF for its line ends.
func Assignments(content string) iter.Seq[Assignment] {
	return func(yield func(Assignment) bool) {
		line, counted := 1, 0
		for _, m := range statement.FindAllStringSubmatchIndex(content, -1) {
			group := func(i int) string { return content[max(m[2*i], 0):max(m[2*i+1], 0)] }
			line, counted = line+strings.Count(content[counted:m[0]], "\n"), m[0]
			a := Assignment{Line: line, Text: group(0), Key: group(1), Space: group(2), Quoted: group(3), Rest: group(4)}
			if a.Key != "" && !yield(a) {
				return
			}
		}
	}
}

// Expanded returns the part of the value in which Compose looks for variables.
func (a Assignment) Expanded() string {
	switch {
	case a.Quoted == "":
		value, _, _ := strings.Cut(a.Rest, " #")
		return value
	case a.Quoted[0] == '"':
		return escape.ReplaceAllString(a.Quoted, " ")
	}
	return ""
}

// Written returns the value as the file has it, with its quotes and without a comment.
func (a Assignment) Written() string {
	if a.Quoted != "" {
		return a.Quoted
	}
	return strings.TrimSpace(a.Expanded())
}
