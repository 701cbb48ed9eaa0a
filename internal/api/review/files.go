// Package review draws the diffs that approvers read. The server draws them at Prepare, and deployctl again before it signs.
package review

import (
	"cmp"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/model/release"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// These bound the first page. Every changed file is listed there, and what is cut is on the pages that follow.
const (
	maxDiffed = 1000
	// One diff gets at most maxShare of the budget. Once that is spent each still gets minShare, so bulk hides no small change.
	budget, minShare, maxShare = 1 << 20, 1 << 10, 256 << 10
	// Of a binary file, only the text in its first binarySearched bytes is shown.
	binaryShare, binarySearched = 4 << 10, 1 << 20
)

func shareAfter(spent int) int { return min(max(budget-spent, minShare), maxShare) }

// Files compares two releases. dir is the app's folder.
func Files(before, after release.Tree, dir string) ([]*deployv1.FileChange, error) {
	return ChangedFiles(release.Diff(before.Release, after.Release), before, after, dir)
}

// ChangedFiles is Files for a caller that has the changes already.
func ChangedFiles(changes []release.Change, before, after release.Tree, dir string) ([]*deployv1.FileChange, error) {
	changes = slices.Clone(changes)
	slices.SortStableFunc(changes, func(a, b release.Change) int { return cmp.Compare(rank(a, dir), rank(b, dir)) })

	var out []*deployv1.FileChange
	spent, diffed := 0, 0
	for _, c := range changes {
		change := &deployv1.FileChange{Path: c.Path, Edit: Edit(c.Before.Path != "", c.After.Path != "", false)}
		notes := modeNotes(c)
		switch {
		case !hasNewContent(c):
		case diffed == maxDiffed:
			change.Cut = true
		default:
			note, err := drawBeginning(change, before, after, c, shareAfter(spent))
			if err != nil {
				return nil, err
			}
			if note != "" {
				notes = append(notes, note)
			}
			spent, diffed = spent+len(change.GetDiff()), diffed+1
		}
		change.Note = strings.Join(notes, "; ")
		out = append(out, change)
	}
	return out, nil
}

// rank puts first what drives the deploy, then scripts and edits, and last the files that come and go in bulk.
func rank(c release.Change, dir string) int {
	switch ext := path.Ext(c.Path); {
	case path.Dir(c.Path) == dir && (ext == ".yaml" || ext == ".yml"):
		return 0
	case c.After.Mode == release.Executable || (c.After.Path != "" && ext == ".sh"):
		return 1
	case c.Before.Path != "" && c.After.Path != "":
		return 2
	case c.After.Path != "":
		return 3
	}
	return 4
}

func hasNewContent(c release.Change) bool {
	isRegular := func(f release.File) bool { return f.Path != "" && f.Mode != release.Symlink }
	if isRegular(c.Before) && isRegular(c.After) {
		return c.Before.Digest != c.After.Digest
	}
	return isRegular(c.Before) || isRegular(c.After)
}

// drawBeginning gives a change as much of its diff as fits in limit, and returns what there is to say of its content.
func drawBeginning(change *deployv1.FileChange, before, after release.Tree, c release.Change, limit int) (note string, err error) {
	both, err := openBoth(before, after, c)
	if err != nil {
		return "", err
	}
	defer both.close()
	switch subject := both.subject; {
	case subject.encrypted:
		change.Encrypted = true
		return "encrypted", nil
	case subject.binary:
		if change.Binary = true; c.After.Path != "" {
			change.Diff, change.Cut = newText(both.was, both.is, min(limit, binaryShare)), true
		}
		return "binary; " + sizes(c), nil
	case subject.utf16:
		note = "UTF-16"
	case both.was.utf16:
		note = "was UTF-16"
	}
	for hunk, err := range hunks(both.was, both.is) {
		if err != nil {
			return "", err
		}
		head, rest := cutLines(hunk, limit-len(change.GetDiff()))
		if change.Diff += head; rest != "" {
			change.Cut = true
			break
		}
	}
	return note, nil
}

var commandLike = regexp.MustCompile(`^[\t -~]*[a-z]{2}[\t -~]* [\t -~]{3,}\r?\n`)

// newText returns the new lines of a binary file that a shell could run, if it were given the file.
func newText(before, after io.Reader, limit int) string {
	var lines strings.Builder
	was, is := newLineReader(io.LimitReader(before, binarySearched)), newLineReader(io.LimitReader(after, binarySearched))
	for m, line := range compare(was, is) {
		if m == added && lines.Len()+len(line) < limit && commandLike.MatchString(strings.ReplaceAll(line, "\x00", "")) {
			writeLine(&lines, m, line)
		}
	}
	return lines.String()
}

// sides are a file before and after. subject is what it is now or, if it is removed, what it was.
type sides struct{ was, is, subject content }

func (s sides) close() {
	s.was.close()
	s.is.close()
}

func openBoth(before, after release.Tree, c release.Change) (s sides, err error) {
	if s.was, err = open(before, c.Before); err != nil {
		return s, err
	}
	if s.is, err = open(after, c.After); err != nil {
		s.was.close()
		return s, err
	}
	if s.subject = s.is; c.After.Path == "" {
		s.subject = s.was
	}
	// The bytes that are gone must not push the text that takes their place off the page.
	if s.was.binary && !s.subject.binary {
		s.was.Reader = strings.NewReader("(binary)\n")
	}
	return s, nil
}

// Edit says how something differs, given whether it was there, whether it is, and whether the two are the same.
func Edit(was, is, same bool) deployv1.Edit {
	switch {
	case !was:
		return deployv1.Edit_EDIT_ADDED
	case !is:
		return deployv1.Edit_EDIT_REMOVED
	case same:
		return deployv1.Edit_EDIT_UNCHANGED
	}
	return deployv1.Edit_EDIT_CHANGED
}

func modeNotes(c release.Change) []string {
	var notes []string
	if c.Before.Target != "" {
		notes = append(notes, "was a link to "+c.Before.Target)
	}
	if c.After.Target != "" {
		notes = append(notes, "link to "+c.After.Target)
	}
	if c.After.Mode == release.Executable && c.Before.Mode != release.Executable {
		notes = append(notes, "executable")
	}
	if c.After.Mode == release.Regular && c.Before.Mode == release.Executable {
		notes = append(notes, "no longer executable")
	}
	return notes
}

func sizes(c release.Change) string {
	if c.Before.Path == "" || c.After.Path == "" {
		return fmt.Sprintf("%d bytes", c.Before.Size+c.After.Size)
	}
	return fmt.Sprintf("%d bytes, was %d", c.After.Size, c.Before.Size)
}
