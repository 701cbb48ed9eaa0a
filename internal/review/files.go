// Package review draws the diffs that approvers read. The server draws them at Prepare, and deployctl again before it signs.
package review

import (
	"bytes"
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"github.com/countersign-deploy/countersign/internal/release"
	"github.com/countersign-deploy/countersign/internal/secret"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// Every changed file is listed. These bound how many of them also get a diff.
const (
	maxDiffedFile = 256 << 10
	maxDiffText   = 1 << 20
	maxDiffed     = 1000
)

// Files compares two releases. dir is the app's folder.
func Files(before, after release.Tree, dir string) ([]*deployv1.FileChange, error) {
	changes := release.Diff(before.Release, after.Release)
	// The files that drive the deploy come first, so that bulk cannot push them past the limit.
	rank := func(c release.Change) int {
		if ext := path.Ext(c.Path); path.Dir(c.Path) == dir && (ext == ".yaml" || ext == ".yml") {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(changes, func(a, b release.Change) int { return cmp.Compare(rank(a), rank(b)) })

	var out []*deployv1.FileChange
	written := 0
	for i, c := range changes {
		change := &deployv1.FileChange{Path: c.Path, Edit: Edit(c.Before.Path != "", c.After.Path != "", false)}
		out = append(out, change)
		notes := modeNotes(c)
		switch {
		case c.Before.Digest == c.After.Digest && (c.Before.Target == "") == (c.After.Target == ""):
		case max(c.Before.Size, c.After.Size) > maxDiffedFile:
			notes = append(notes, "too large to show; "+sizes(c))
		case i >= maxDiffed || written > maxDiffText:
			notes = append(notes, "not shown, since the diff is already long; "+sizes(c))
		default:
			was, wasErr := regularContent(before, c.Before)
			is, isErr := regularContent(after, c.After)
			if err := cmp.Or(wasErr, isErr); err != nil {
				return nil, err
			}
			switch {
			case isEncrypted(c.Path, is) || (is == nil && isEncrypted(c.Path, was)):
				notes = append(notes, "encrypted")
			case isText(was) && isText(is):
				change.Diff = hunks(string(was), string(is))
			default:
				notes = append(notes, "binary; "+sizes(c))
			}
		}
		change.Note = strings.Join(notes, "; ")
		written += len(change.GetDiff())
	}
	return out, nil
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

func regularContent(tree release.Tree, f release.File) ([]byte, error) {
	if f.Path == "" || f.Mode == release.Symlink {
		return nil, nil
	}
	return tree.Read(f, maxDiffedFile)
}

// isEncrypted does not go by the header alone, under which a script could hide.
func isEncrypted(name string, content []byte) bool {
	return secret.Header(content) != nil && (secret.IsArmored(content) || (!isText(content) && path.Ext(name) == ".age"))
}

func isText(content []byte) bool { return utf8.Valid(content) && bytes.IndexByte(content, 0) < 0 }

// hunks returns a unified diff without its two lines of file names.
func hunks(before, after string) string {
	diff := udiff.Unified("a", "b", before, after)
	return diff[max(0, strings.Index(diff, "@@")):]
}
