package wire

import (
	"github.com/countersign-deploy/countersign/internal/model/train"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// SeenTrain converts what a caller sees of a train.
func SeenTrain(s train.Seen) *deployv1.SeenTrain {
	return &deployv1.SeenTrain{State: EnumOf[deployv1.TrainState](s.State), RetriedAfter: s.RetriedAfter, LastRollback: s.LastRollback}
}

// ReadSeenTrain is the reverse of SeenTrain.
func ReadSeenTrain(m *deployv1.SeenTrain) train.Seen {
	return train.Seen{State: train.State(Word(m.GetState())), RetriedAfter: m.GetRetriedAfter(), LastRollback: m.GetLastRollback()}
}
