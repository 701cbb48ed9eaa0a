package plan

import (
	"strings"

	"github.com/countersign-deploy/countersign/internal/model/expr"
)

// MayHaveLogs reports whether the plan can give a node a container or a unit of the app's own. A unit whose file it
// writes is one too, and only the node knows a path that an expression names.
func (p Plan) MayHaveLogs() bool {
	found := p.Runs() != nil
	visitTasks(p.Tasks, func(t *Task) {
		path := t.Params.Get("path")
		mayWriteUnit := path != nil && (strings.Contains(path.Text, "systemd") || !expr.Template(path.Text).Literal())
		found = found || t.Kind == ServiceKind || mayWriteUnit
	})
	return found
}
