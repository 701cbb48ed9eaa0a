package console

import (
	"slices"

	"github.com/countersign-deploy/countersign/internal/api/present"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// membersAtAGlance is how many members of one stage a list names.
const membersAtAGlance = 4

var notStarted = present.Said{Tone: present.Faint, Text: "not started"}

// trackStop is one stage of a train in a list.
type trackStop struct {
	Members []trackMember
	More    int
	// IsCurrent is set for the stage at which a train stands that has not ended.
	IsCurrent bool
}

type trackMember struct {
	Name  string
	State present.Said
	// Note is its state, where the train's own does not say the same. So colour is never the only sign.
	Note string
}

func trackOf(t *deployv1.Train) (stops []trackStop) {
	whole := present.TrainState(t)
	for i, stage := range t.GetStages() {
		stop := trackStop{IsCurrent: int(t.GetStage()) == i+1 && t.GetEndedAt() == nil}
		for _, m := range stage.GetMembers() {
			member := trackMember{Name: present.MemberName(m), State: present.MemberState(m)}
			switch {
			case m.GetRollout() == nil && t.GetStartedAt() != nil && !present.IsHidden(m):
				member.State = notStarted
			case m.GetRollout() != nil && (member.State != whole || t.GetState() != deployv1.TrainState_TRAIN_STATE_SUCCEEDED):
				member.Note = member.State.Text
			}
			stop.Members = append(stop.Members, member)
		}
		if stop.More = max(0, len(stop.Members)-membersAtAGlance); stop.More > 0 {
			slices.SortStableFunc(stop.Members, func(a, b trackMember) int { return a.calm() - b.calm() })
			stop.Members = stop.Members[:membersAtAGlance]
		}
		stops = append(stops, stop)
	}
	return stops
}

// calm keeps a member in trouble from being among those that are only counted.
func (m trackMember) calm() int {
	if i := slices.Index([]present.Tone{present.Bad, present.Busy, present.Caution}, m.State.Tone); i >= 0 {
		return i
	}
	return 3
}
