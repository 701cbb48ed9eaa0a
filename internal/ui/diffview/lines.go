// Package diffview lays out diffs for a web page: numbered lines, marks within a changed line, and what is folded.
// The console and the signing page share it.
package diffview

import (
	"fmt"
	"strings"

	"github.com/countersign-deploy/countersign/internal/api/review"
)

// Hunks is the hunks of a unified diff, with line numbers.
type Hunks struct {
	Lines          []Line
	Added, Removed int
}

// Line has no number on the side where it is not.
type Line struct {
	Class, Mark, Text string
	Before, After     int
	// Parts make up Text, if the line has marks.
	Parts []Part
}

// parse numbers no line that comes before the first header.
func parse(hunks string) (d Hunks) {
	var before, after, step int
	for line := range strings.Lines(hunks) {
		hunks = hunks[len(line):]
		l := Line{Mark: line[:1], Text: strings.TrimSuffix(line[1:], "\n")}
		ends := 1
		if strings.HasPrefix(hunks, review.LineGoesOn) {
			ends = 0
		}
		switch l.Mark {
		case "+":
			l.Class, l.After = "added", after
			after, d.Added = after+ends*step, d.Added+ends
		case "-":
			l.Class, l.Before = "removed", before
			before, d.Removed = before+ends*step, d.Removed+ends
		case " ":
			l.Before, l.After = before, after
			before, after = before+ends*step, after+ends*step
		default:
			l = Line{Class: "hunk", Text: strings.TrimSuffix(line, "\n")}
			if sides := strings.Fields(line); len(sides) > 2 && sides[0] == "@@" {
				_, _ = fmt.Sscanf(sides[1], "-%d", &before)
				_, _ = fmt.Sscanf(sides[2], "+%d", &after)
				step = 1
			}
		}
		d.Lines = append(d.Lines, l)
	}
	return d
}
