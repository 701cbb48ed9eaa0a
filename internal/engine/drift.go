package engine

import (
	"github.com/countersign-deploy/countersign/internal/release"
	"github.com/countersign-deploy/countersign/internal/task"
)

// upkeepLeavesOut spares a repair the deeds that no change of its own calls for. A check also
// leaves out what only waits, and what may fail, since no repair would make either come right; and what
// needs an ID token, which only a run can get.
func (r *Run) upkeepLeavesOut(s *task.Step) bool {
	if r.Upkeep && r.DryRun && s.Audiences() != nil {
		return true
	} else if !r.Upkeep || s.Phase() != "" || r.pending.causes[s.Key] != nil {
		return false
	}
	return s.IsDeed() || (r.DryRun && (!changesHost(s) || s.IgnoreErrors))
}

func (r *Run) compareFiles(files release.Release) error {
	if !r.Upkeep {
		return nil
	}
	share, err := appsShare(r.Host.App.Plan.Runs(), r.Host.Site.WorkDir)
	if err != nil {
		return err
	}
	differs, inTheWay := r.checkout().Differs(files, share)
	r.filesDiffer = differs || inTheWay != nil
	return nil
}

// Drift returns, after a dry run for upkeep, the keys of the steps that would change something or could not tell.
func (r *Run) Drift() (keys []string) {
	if r.filesDiffer {
		keys = append(keys, ReleaseStep)
	}
	for _, record := range r.Results() {
		if record.Status == task.WouldChange || record.Status == task.Failed {
			keys = append(keys, record.Key)
		}
	}
	return keys
}
