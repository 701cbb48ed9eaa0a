package present

import (
	"strings"

	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// ImportDetail words what happens to the names of an imported env file. It lists them all, since any one may matter.
// It is empty for another file, and for one that is unchanged.
func ImportDetail(c *deployv1.ImportChange) string {
	var parts []string
	add := func(verb string, names []string) {
		if len(names) > 0 {
			parts = append(parts, verb+" "+strings.Join(names, ", "))
		}
	}
	add("changes", c.GetChanged())
	add("adds", c.GetAdded())
	add("removes", c.GetRemoved())
	if parts == nil && c.GetEnv() && c.GetEdit() == deployv1.Edit_EDIT_CHANGED {
		return "changes no value"
	}
	return strings.Join(parts, "; ")
}
