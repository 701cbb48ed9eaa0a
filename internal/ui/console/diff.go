package console

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/countersign-deploy/countersign/internal/api/review"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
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
	// Parts make up Text, if the line has marks.
	Parts []linePart
}

// parseDiff numbers no line that comes before the first header.
func parseDiff(hunks string) (d fileDiff) {
	var before, after, step int
	for line := range strings.Lines(hunks) {
		hunks = hunks[len(line):]
		l := diffLine{Mark: line[:1], Text: strings.TrimSuffix(line[1:], "\n")}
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
			l = diffLine{Class: "hunk", Text: strings.TrimSuffix(line, "\n")}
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

// diffPage is a page that follows the review, or one of a single file's diff.
type diffPage struct {
	*deployv1.Proposal
	Diff  *deployv1.ReadDiffResponse
	Diffs shownDiffs
	File  string
	// Previous and Next are empty where there is no such page.
	Previous, Next string
}

func (c *console) diffPage(v *visit) error {
	p, err := c.getProposal(v, v.r.PathValue("id"), true)
	if err != nil {
		return err
	}
	v.Org = p.GetOrg()
	page, first := diffPage{Proposal: p, File: text.Storable(v.r.FormValue("file"), maxForm)}, int64(2)
	if page.File != "" {
		first = 1
	}
	number, err := strconv.ParseInt(cmp.Or(v.Param("page"), fmt.Sprint(first)), 10, 32)
	if err != nil || number < first {
		return fault.New(fault.InvalidArgument, "the page must be a number from %d on", first)
	}
	stream, err := c.api.Content.ReadDiff(v.ctx, &deployv1.ReadDiffRequest{Id: p.GetId(), Page: int32(number), Path: page.File})
	if err != nil {
		return err
	}
	defer func() { _ = stream.Close() }()
	if !stream.Receive() {
		return stream.Err()
	}
	if page.Diff = stream.Msg(); page.Diff.GetMore() {
		page.Next = v.With("", "page", fmt.Sprint(number+1))
	}
	page.Diffs = showDiffs(p, page.Diff.GetFiles(), page.Diff.GetTaskTexts())
	if number > first {
		page.Previous = v.With("", "page", fmt.Sprint(number-1))
	}
	return v.render("diff", p.GetProject()+" "+p.GetId(), page)
}
