package console

import (
	"html/template"
	"strings"
	"time"

	"github.com/countersign-deploy/countersign/internal/api/present"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// rolloutFunctions word rollouts and trains.
func rolloutFunctions(zone *time.Location) template.FuncMap {
	return template.FuncMap{
		"outcome": present.Outcome, "cause": present.Cause, "result": present.Result,
		"rolloutName": present.RolloutName, "rolloutHeading": rolloutHeading, "rolloutStarted": present.Started,

		"trainShape": present.TrainShape, "trainOrigin": present.TrainOrigin, "trainState": present.TrainState,
		"trainStanding": present.TrainStanding, "trainHeld": present.TrainHeld, "trainIsOpen": present.TrainIsOpen,
		"trainApprovals": asOfNow(zone, present.TrainApprovals), "trainException": present.TrainException,
		"trainTrack": trackOf, "inTrain": present.InTrain, "memberName": present.MemberName,
		"drainApps": present.DrainApps, "drainCordon": present.DrainCordon, "drainRemaining": present.DrainRemaining,
	}
}

func rolloutHeading(p *deployv1.Proposal, r *deployv1.Rollout) string {
	name := present.RolloutName(p, r)
	return strings.ToUpper(name[:1]) + name[1:]
}
