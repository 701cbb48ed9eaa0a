// Package train is the life of a train, as pure functions: proposals of several projects that are approved together
// and run in stages. Train.Next says where a train should stand, given what has come of its members.
//
// A train only decides when a member has its turn. Each member then passes the gate, and rolls out, as any proposal does.
package train

import (
	"slices"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
)

// MaxMembers bounds the work of one Prepare, and what one approver is asked to read.
const MaxMembers = 50

// State is how far a train has come.
type State string

// The states.
const (
	Pending  State = "pending"
	Approved State = "approved"

	Running     State = "running"
	Paused      State = "paused"
	RollingBack State = "rolling_back"

	Succeeded State = "succeeded"
	Failed    State = "failed"
	Canceled  State = "canceled"

	Rejected  State = "rejected"
	Withdrawn State = "withdrawn"
	Expired   State = "expired"
	Stale     State = "stale"
)

// IsOpen reports whether the train is still at the gate.
func (s State) IsOpen() bool { return s == Pending || s == Approved }

// IsUnderWay reports whether the train has started and not ended. For that long it has its projects' bases.
func (s State) IsUnderWay() bool { return s == Running || s == Paused || s == RollingBack }

// IsFinal reports whether nothing more happens unless someone asks.
func (s State) IsFinal() bool { return !s.IsOpen() && !s.IsUnderWay() }

// unstarted has the state in which a train ends at the gate, by the reason for which a member did.
var unstarted = map[fault.Reason]State{
	fault.Rejected: Rejected, fault.Withdrawn: Withdrawn, fault.Expired: Expired, fault.StaleRevision: Stale,
}

// Reason returns the reason with which the open members of a train in this final state end.
func (s State) Reason() fault.Reason {
	for reason, state := range unstarted {
		if state == s {
			return reason
		}
	}
	return fault.Withdrawn
}

var receiptKinds = map[State]ledger.Kind{
	Running: ledger.TrainStage, Paused: ledger.TrainPaused, RollingBack: ledger.TrainRollingBack,
	Succeeded: ledger.TrainSucceeded, Failed: ledger.TrainFailed, Canceled: ledger.TrainCanceled,
	Rejected: ledger.TrainEnded, Withdrawn: ledger.TrainEnded, Expired: ledger.TrainEnded, Stale: ledger.TrainEnded,
}

// ReceiptKind returns the kind of receipt that records a move to this state. At the gate the members have the receipts.
func (s State) ReceiptKind() (kind ledger.Kind, recorded bool) {
	kind, recorded = receiptKinds[s]
	return kind, recorded
}

// Position is where a train stands.
type Position struct {
	State State
	// Stage is counted from 1, and is zero until the train starts.
	Stage int
	// Detail is for people.
	Detail string
	// RetriedAfter is the latest rollout of any member when the train was last retried.
	// A failure up to that one is owed another try, and stops nothing.
	RetriedAfter int64
}

// Train is a train with what has come of its members.
type Train struct {
	ID id.Train
	Position
	// Members are in the order of their stages.
	Members []Member
	// Overtaker is an exception or a rollback that has passed the gate, and waits for one of the train's projects.
	Overtaker id.Proposal
}

// Stages returns how many there are.
func (t Train) Stages() int { return t.Members[len(t.Members)-1].Stage }

func (t Train) where(is func(Member) bool) []Member {
	return slices.DeleteFunc(slices.Clone(t.Members), func(m Member) bool { return !is(m) })
}

func (t Train) first(is func(Member) bool) (Member, bool) {
	if i := slices.IndexFunc(t.Members, is); i >= 0 {
		return t.Members[i], true
	}
	return Member{}, false
}

// Digest covers the members' digests and their order. docs/reference/formats.md describes the bytes.
func Digest(stages [][]digest.Digest) digest.Digest {
	body := []byte("countersign train 1\n")
	for _, stage := range stages {
		for i, member := range stage {
			if i > 0 {
				body = append(body, ',')
			}
			body = append(body, member...)
		}
		body = append(body, '\n')
	}
	return digest.Of(body)
}

// CheckShape refuses stages, given by their projects' names, that cannot be a train.
func CheckShape(stages [][]string) error {
	projects := slices.Concat(stages...)
	if len(projects) == 0 || len(projects) > MaxMembers {
		return fault.New(fault.InvalidArgument, "a train has from 1 to %d members, and this has %d", MaxMembers, len(projects))
	}
	if empty := slices.IndexFunc(stages, func(stage []string) bool { return len(stage) == 0 }); empty >= 0 {
		return fault.New(fault.InvalidArgument, "stage %d has no project", empty+1)
	}
	for i, project := range projects {
		if slices.Contains(projects[:i], project) {
			return fault.New(fault.InvalidArgument, "project %.80q is named twice, and a train can change it only once", project)
		}
	}
	return nil
}
