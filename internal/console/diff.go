package console

import (
	"fmt"
	"strings"
)

// fileDiff is the hunks of a unified diff, with line numbers.
type fileDiff struct {
	Lines          []diffLine
	Added, Removed int
}

// diffLine has no number on the side where it is not.
type diffLine struct {
	Class, Mark, Text string
	Before, After     int
}

func parseDiff(hunks string) (d fileDiff) {
	var before, after int
	for line := range strings.Lines(hunks) {
		l := diffLine{Mark: line[:1], Text: strings.TrimSuffix(line[1:], "\n")}
		switch l.Mark {
		case "+":
			l.Class, l.After = "added", after
			after, d.Added = after+1, d.Added+1
		case "-":
			l.Class, l.Before = "removed", before
			before, d.Removed = before+1, d.Removed+1
		case " ":
			l.Before, l.After = before, after
			before, after = before+1, after+1
		default:
			l = diffLine{Class: "hunk", Text: strings.TrimSuffix(line, "\n")}
			if sides := strings.Fields(line); len(sides) > 2 && sides[0] == "@@" {
				_, _ = fmt.Sscanf(sides[1], "-%d", &before)
				_, _ = fmt.Sscanf(sides[2], "+%d", &after)
			}
		}
		d.Lines = append(d.Lines, l)
	}
	return d
}
