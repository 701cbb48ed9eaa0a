package review

import (
	"fmt"
	"maps"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/host/task"
	"github.com/countersign-deploy/countersign/internal/model/release"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// sourceDiff compares the files that a step took from the release with those that it takes now.
// It stops once it has more than a review may contain.
func sourceDiff(before, after release.Tree, was, is task.Description) (string, error) {
	all := map[string]release.File{}
	maps.Copy(all, was.Files)
	maps.Copy(all, is.Files)
	var diff strings.Builder
	for _, name := range text.Keys(all) {
		c := release.Change{Path: all[name].Path, Before: was.Files[name], After: is.Files[name]}
		change, notes := new(deployv1.FileChange), modeNotes(c)
		if hasNewContent(c) {
			note, err := drawBeginning(change, before, after, c, 2*maxTaskText)
			if err != nil {
				return "", err
			}
			if note != "" {
				notes = append(notes, note)
			}
		} else if len(notes) == 0 {
			continue
		}
		if name != "" || len(notes) > 0 {
			fmt.Fprintf(&diff, "@@ %s @@\n", text.Line(strings.Join(append([]string{c.Path}, notes...), "; ")))
		}
		if diff.WriteString(change.GetDiff()); diff.Len() > maxTaskText {
			break
		}
	}
	return diff.String(), nil
}

// alreadyIn leaves out the files that are new to the release, since those are shown whole among the changed files.
func alreadyIn(installed release.Release, files map[string]release.File) map[string]release.File {
	kept := maps.Clone(files)
	maps.DeleteFunc(kept, func(_ string, f release.File) bool {
		_, has := installed.Lookup(f.Path)
		return !has
	})
	return kept
}
