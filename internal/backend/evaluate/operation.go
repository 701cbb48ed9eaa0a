package evaluate

import (
	"github.com/countersign-deploy/countersign/internal/app/manifest"
	"github.com/countersign-deploy/countersign/internal/base/worker"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// reviewRunbookRun goes by the revision that each node has installed. The table has the first node's steps.
func (f *forecasting) reviewRunbookRun(out *deployv1.Review) error {
	for _, t := range f.Targets {
		worker.At("the runbook of revision " + t.Installed.Short())
		planned, err := f.texts.AddRunbookRun(f.earlier[t.Installed], f.Revision.Operation, t, f.Nodes[t.Name].Facts)
		if err != nil {
			return manifest.OnNode(t.Name, err)
		}
		if out.Tasks == nil {
			out.Tasks = planned
		}
	}
	return nil
}
