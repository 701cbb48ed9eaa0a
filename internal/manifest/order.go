package manifest

import (
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/fault"
	"github.com/countersign-deploy/countersign/internal/revision"
	"github.com/countersign-deploy/countersign/internal/text"
)

// order keeps file order, except that a task's dependencies are moved ahead of it.
func order(entries []entry) ([]entry, error) {
	byID := map[string]entry{}
	for _, e := range entries {
		byID[e.ID] = e
	}
	var ordered []entry
	placed := map[string]bool{}
	var place func(e entry, waiting []string) error
	place = func(e entry, waiting []string) error {
		if placed[e.ID] {
			return nil
		}
		if i := slices.Index(waiting, e.ID); i >= 0 {
			return e.node.Get("depends_on").Errorf("depends_on goes in a circle: %s -> %s", strings.Join(waiting[i:], " -> "), e.ID)
		}
		for _, name := range e.dependsOn {
			dependency, ok := byID[name]
			if !ok {
				return e.node.Get("depends_on").Errorf("no task has the id %q%s", name, text.Suggest(name, text.Keys(byID)))
			}
			if err := place(dependency, append(waiting, e.ID)); err != nil {
				return err
			}
		}
		placed[e.ID] = true
		ordered = append(ordered, e)
		return nil
	}
	for _, e := range entries {
		if err := place(e, nil); err != nil {
			return nil, err
		}
	}
	return ordered, nil
}

// selectTagged drops the tasks that the tags leave out. A tag that no task has
// is refused, since a misspelt --skip-tags would run what it meant to skip.
func selectTagged(entries []entry, tags revision.Tags) ([]entry, error) {
	used := map[string]bool{}
	for _, e := range entries {
		for _, tag := range e.tags {
			used[tag] = true
		}
	}
	for _, tag := range slices.Concat(tags.Only, tags.Skip) {
		if !used[tag] {
			return nil, fault.New(fault.InvalidArgument, "no task has the tag %q%s", tag, text.Suggest(tag, text.Keys(used)))
		}
	}
	return slices.DeleteFunc(entries, func(e entry) bool {
		hasOneOf := func(tags []string) bool {
			return slices.ContainsFunc(e.tags, func(tag string) bool { return slices.Contains(tags, tag) })
		}
		return hasOneOf(tags.Skip) || (len(tags.Only) > 0 && !hasOneOf(tags.Only))
	}), nil
}
