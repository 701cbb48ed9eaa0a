package present

import (
	"fmt"
	"strings"
	"time"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/text"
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

// ImportChange words all of a change in one line.
func ImportChange(c *deployv1.ImportChange) string {
	return strings.TrimSuffix(wire.Word(c.GetEdit())+" "+c.GetPath()+": "+ImportDetail(c), ": ")
}

// ImportSummary words what a project has imported.
func ImportSummary(i *deployv1.ProjectImport, now time.Time) string {
	summary := fmt.Sprintf("%s and %s, by %s, %s",
		text.Count(len(i.GetFiles()), "file"), text.Count(len(i.GetVars()), "var"), i.GetBy(), Distance(i.GetTime(), now))
	if i.GetUndeployed() {
		summary += "; not deployed"
	}
	return summary
}
