package fleet

import (
	"testing"

	"github.com/countersign-deploy/countersign/internal/db"
	"github.com/countersign-deploy/countersign/internal/task"
	"github.com/countersign-deploy/countersign/internal/testkit"
)

func TestAStopThatRanNoStopTaskStoppedNothing(t *testing.T) {
	succeeded := func(key string, status task.Status) outcome {
		return outcome{state: db.RunStateSucceeded, tasks: []task.Record{{Key: key, Status: status}}}
	}
	for name, c := range map[string]struct {
		outcome outcome
		want    bool
	}{
		"no tasks":                {outcome{state: db.RunStateSucceeded}, true},
		"only a drain":            {succeeded(task.Drain.Prefix()+"out", task.Changed), true},
		"a false condition":       {succeeded("kill", task.Skipped), true},
		"a task that ran":         {succeeded("kill", task.Changed), false},
		"a service that was down": {succeeded("kill", task.Unchanged), false},
		"an ignored failure":      {succeeded("kill", task.Ignored), true},
		"a failure":               {outcome{state: db.RunStateFailed}, false},
		"a dry run":               {outcome{state: db.RunStateSucceeded, dryRun: true}, false},
	} {
		testkit.Equal(t, name, c.outcome.stoppedNothing(), c.want)
	}
}
