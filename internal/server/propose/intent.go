package propose

import (
	"google.golang.org/protobuf/proto"

	"github.com/countersign-deploy/countersign/internal/model/ledger"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// IntentOf returns the intent that a proposal was prepared from, with the name that its project has now.
func IntentOf(p store.Proposal) (*deployv1.ReconcileIntent, error) {
	intent := new(deployv1.ReconcileIntent)
	err := proto.Unmarshal(p.Proposal.Intent, intent)
	intent.Project = p.Project.Name
	return intent, err
}

// RequestOf returns what a proposal asks for, as its receipts have it.
func RequestOf(p store.Proposal) ledger.Request {
	row := p.Proposal
	intent, _ := IntentOf(p)
	return ledger.Request{
		Kind: row.Kind, Requester: row.Requester, Message: row.Message,
		Ticket: row.Change.Ticket, Exception: row.Exception,
		Rollback: intent.GetRollback(), Committed: row.Change.Committed, Rules: row.Requirement.Rules,
		FreshData: intent.GetFreshData(), Artifacts: row.Artifacts, Operation: row.Change.Operation,
	}
}
