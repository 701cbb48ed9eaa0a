package wire

import (
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// Receipt describes a receipt that has been decoded, or is about to be written.
func Receipt(r ledger.Receipt) *deployv1.Receipt {
	out := &deployv1.Receipt{
		Number: r.Number, Time: TimeIfSet(r.Time), Kind: string(r.Kind), Actor: r.Name,
		Via: string(r.Via), TokenId: string(r.Token), Summary: r.Summary,
		Org: r.Org, Project: r.Project, ProposalId: string(r.Proposal), Digest: string(r.Digest), Commit: r.Commit,
		Version: r.Version, Node: r.Node, RunId: string(r.Run), Approvers: r.Approvers,
		Nodes: r.Nodes, Reason: string(r.Reason), Changes: Changes(r.Changes),
		DryRun: r.DryRun, Pool: r.Pool, Cause: EnumOf[deployv1.Cause](r.Cause),
		Signed: Statement(r.Signed), Key: string(r.Key), Policy: r.Policy, Loosened: r.Loosened, Group: r.Group,
		Action: EnumOf[deployv1.Action](r.Action), StartedAt: TimeIfSet(r.Started),
		Untouched: r.Untouched, State: EnumOf[deployv1.RunState](r.State),
		Forgotten: r.Forgotten, FormerNames: r.FormerNames, Operation: r.Operation, Scheduled: r.Scheduled,
	}
	if q := r.Request; q.Kind != "" {
		out.Request = &deployv1.Request{
			Kind: string(q.Kind), Requester: string(q.Requester),
			Message: q.Message, Ticket: q.Ticket, Exception: string(q.Exception),
			Rollback: q.Rollback, CommittedAt: TimeIfSet(q.Committed), Rules: q.Rules, FreshData: q.FreshData,
			Artifacts: Artifacts(q.Artifacts), Operation: Operation(q.Operation),
		}
	}
	if r.Logs != nil {
		out.Logs = AppLogQuery(r.Org, r.Project, *r.Logs)
	}
	out.TrainId = string(r.Train)
	for _, m := range r.Members {
		out.Members = append(out.Members, &deployv1.TrainMember{
			Stage: int32(m.Stage), Project: m.Project, ProposalId: string(m.Proposal), Digest: string(m.Digest),
		})
	}
	if r.Fence != (ledger.Fence{}) {
		out.Fence = &deployv1.Fence{Term: r.Fence.Term, Generation: r.Fence.Generation}
	}
	return out
}

// Changes describes the fields that a receipt says were changed.
func Changes(changes []ledger.Change) []*deployv1.Change {
	var out []*deployv1.Change
	for _, c := range changes {
		out = append(out, &deployv1.Change{Field: c.Field, Before: c.Before, After: c.After})
	}
	return out
}

// StoredReceipt describes a stored receipt from its hashed body, never from its columns.
func StoredReceipt(number int64, body []byte) *deployv1.Receipt {
	r, err := ledger.Decode(body)
	if err != nil {
		return &deployv1.Receipt{Number: number, Summary: "this receipt cannot be read; run deployctl audit verify"}
	}
	r.Number = number
	return Receipt(r)
}
