package present

import (
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// MemberNote says what has gone wrong with a member, or what holds it. That it only waits for its turn goes unsaid.
func MemberNote(m *deployv1.Proposal) string {
	switch state := m.GetRollout().GetState(); {
	case state == deployv1.RolloutState_ROLLOUT_STATE_SUCCEEDED || fault.Reason(m.GetReason()) == fault.InTrain:
		return ""
	case m.GetRollout() != nil:
		return Outcome(m.GetRollout())
	case IsOpen(m):
		return m.GetDetail()
	}
	return "" // it has ended with its train, which says why
}

// TrainIsMoving reports whether a train is about to change with nobody asking.
func TrainIsMoving(t *deployv1.Train) bool {
	return !TrainEnded(t) && t.GetState() != deployv1.TrainState_TRAIN_STATE_PENDING &&
		t.GetState() != deployv1.TrainState_TRAIN_STATE_PAUSED && t.GetHeldReason() == ""
}

// TrainException words the way that a train's members take past the gate, if any.
func TrainException(t *deployv1.Train) string {
	for _, m := range Members(t) {
		if m.GetException() != 0 {
			return Exception(m)
		}
	}
	return ""
}

// TrainTimes returns the time that a train is scheduled for, if any, and when the first of its members expires.
func TrainTimes(t *deployv1.Train) (at, expires *timestamppb.Timestamp) {
	for _, m := range SeenMembers(t) {
		if expires == nil || m.GetExpiresAt().AsTime().Before(expires.AsTime()) {
			at, expires = m.GetAt(), m.GetExpiresAt()
		}
	}
	return at, expires
}
