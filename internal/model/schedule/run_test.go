package schedule

import (
	"fmt"
	"testing"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/rollout"
)

func TestOnlyARunThatADeployOvertookIsOwedAgain(t *testing.T) {
	for ending, want := range map[Ending]State{
		{Rollout: rollout.Succeeded}:                           Succeeded,
		{Rollout: rollout.Failed}:                              Failed,
		{Rollout: rollout.Canceled}:                            Failed,
		{Reason: fault.Withdrawn}:                              NotRun,
		{Reason: fault.StaleRevision}:                          Overtaken,
		{Reason: fault.Expired}:                                Overtaken,
		{Reason: fault.StaleRevision, Overtaken: maxOvertaken}: NotRun,
	} {
		testkit.Equal(t, fmt.Sprint(ending), ending.State(), want)
	}
}

func TestALostRunMayGoOnUntilItsNodeHasEndedIt(t *testing.T) {
	started := time.Unix(0, 0)
	for after, want := range map[time.Duration]bool{time.Minute: true, time.Hour: true, time.Hour + killTime: false} {
		testkit.Equal(t, "after "+after.String(), MayStillRun(started, time.Hour, started.Add(after)), want)
	}
}
