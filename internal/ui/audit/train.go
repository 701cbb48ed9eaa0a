package audit

import (
	"slices"

	"github.com/countersign-deploy/countersign/internal/model/ledger"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// The outcomes that only a train has.
const (
	Paused      Outcome = "paused"
	RollingBack Outcome = "rolling_back"
	// Unknown is for a reader who may not read the train's own receipts.
	Unknown Outcome = "unknown"
)

var trainOutcomes = map[ledger.Kind]Outcome{
	ledger.TrainPrepared: Pending, ledger.TrainStarted: Running, ledger.TrainStage: Running,
	ledger.TrainPaused: Paused, ledger.TrainRollingBack: RollingBack,
	ledger.TrainSucceeded: Succeeded, ledger.TrainFailed: Failed, ledger.TrainCanceled: Canceled,
}

// Train is a train, as its receipts and those of its members tell it.
type Train struct {
	ID        string  `json:"train_id"`
	Digest    string  `json:"digest"`
	Requester string  `json:"requester"`
	Message   string  `json:"message"`
	Ticket    string  `json:"ticket"`
	Outcome   Outcome `json:"outcome"`
	Detail    string  `json:"detail"`
	// Steps are the train's own. They name no project, so reading them takes a role on the whole org.
	Steps []Step `json:"steps"`
	// Members are in the order of their stages.
	Members []Member `json:"members"`
}

// Member is one proposal of a train. Its stage is zero if the train's own receipts could not be read.
type Member struct {
	Stage int32 `json:"stage"`
	Explanation
}

// Place is where a member is in its train, and what became of that.
type Place struct {
	Stage   int32   `json:"stage"`
	Stages  int32   `json:"stages"`
	Outcome Outcome `json:"outcome"`
	Detail  string  `json:"detail"`
}

// IsTrainsOwn reports whether a receipt is about a whole train, and no member of it.
func IsTrainsOwn(r *deployv1.Receipt) bool { return r.GetTrainId() != "" && r.GetProposalId() == "" }

// ExplainTrain reads the receipts of a train and of its members, oldest first.
func ExplainTrain(receipts []*deployv1.Receipt) Train {
	t := Train{Steps: []Step{}, Members: []Member{}}
	var order []string
	byProposal, healthOf := map[string][]*deployv1.Receipt{}, map[string][]*deployv1.Receipt{}
	for _, r := range receipts {
		if r.GetTrainId() != "" {
			t.ID = r.GetTrainId()
		}
		switch {
		case IsTrainsOwn(r):
			t.Steps = append(t.Steps, stepOf(r))
			continue
		case isHealthOnANode(r):
			healthOf[r.GetDigest()] = append(healthOf[r.GetDigest()], r)
			continue
		case byProposal[r.GetProposalId()] == nil:
			// Members are prepared in the order of their stages.
			order = append(order, r.GetProposalId())
		}
		byProposal[r.GetProposalId()] = append(byProposal[r.GetProposalId()], r)
	}
	prepared := preparedReceipt(receipts)
	for _, proposal := range order {
		own := byProposal[proposal]
		for _, digest := range Dispatched(own) {
			own = append(own, healthOf[digest]...)
		}
		m := Member{stageOf(prepared, proposal), Explain(own)}
		t.Members, t.Requester, t.Message, t.Ticket = append(t.Members, m), m.Requester, m.Message, m.Ticket
	}
	t.Digest = prepared.GetDigest()
	t.Outcome, t.Detail = trainOutcome(receipts)
	return t
}

// preparedReceipt returns a train's first receipt, or nil.
func preparedReceipt(receipts []*deployv1.Receipt) *deployv1.Receipt {
	i := slices.IndexFunc(receipts, func(r *deployv1.Receipt) bool { return ledger.Kind(r.GetKind()) == ledger.TrainPrepared })
	if i < 0 {
		return nil
	}
	return receipts[i]
}

func stageOf(prepared *deployv1.Receipt, proposal string) int32 {
	for _, m := range prepared.GetMembers() {
		if m.GetProposalId() == proposal {
			return m.GetStage()
		}
	}
	return 0
}

// placeOf reads the receipts of one member with those of its train. It returns nil if it has none of the train's.
func placeOf(receipts []*deployv1.Receipt, proposal string) *Place {
	prepared := preparedReceipt(receipts)
	members := prepared.GetMembers()
	if len(members) == 0 {
		return nil
	}
	place := &Place{Stage: stageOf(prepared, proposal), Stages: members[len(members)-1].GetStage()}
	place.Outcome, place.Detail = trainOutcome(receipts)
	return place
}

func trainOutcome(receipts []*deployv1.Receipt) (outcome Outcome, detail string) {
	outcome = Unknown
	var dropped Outcome
	endedAtGate := false
	for _, r := range receipts {
		kind := ledger.Kind(r.GetKind())
		next, moves := trainOutcomes[kind]
		switch {
		case moves && next == Pending:
			outcome = next
		case moves:
			outcome, detail = next, r.GetSummary()
		case kind == ledger.TrainEnded && outcome == Failed:
			detail += "; then " + r.GetSummary()
		case kind == ledger.TrainEnded:
			endedAtGate, detail = true, r.GetSummary()
		case dropped == "":
			dropped = dropOutcomes[kind]
		}
	}
	// One kind of receipt has all four ends at the gate. The members' receipts tell them apart.
	if endedAtGate && dropped != "" {
		outcome = dropped
	}
	return outcome, detail
}
