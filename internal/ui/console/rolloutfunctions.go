package console

import (
	"html/template"
	"time"

	"github.com/countersign-deploy/countersign/internal/api/present"
)

// rolloutFunctions word rollouts and trains.
func rolloutFunctions(zone *time.Location) template.FuncMap {
	return template.FuncMap{
		"outcome": present.Outcome, "cause": present.Cause, "result": present.Result,

		"trainShape": present.TrainShape, "trainOrigin": present.TrainOrigin, "trainState": present.TrainState,
		"trainStanding": present.TrainStanding, "trainHeld": present.TrainHeld, "trainIsOpen": present.TrainIsOpen,
		"trainApprovals": asOfNow(zone, present.TrainApprovals), "trainException": present.TrainException,
		"inTrain": present.InTrain, "memberName": present.MemberName, "memberState": present.MemberState,
		"drainApps": present.DrainApps, "drainCordon": present.DrainCordon, "drainRemaining": present.DrainRemaining,
	}
}
