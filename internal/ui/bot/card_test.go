package bot

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func TestFreshDataComesFirstAndIsAskedAboutAgain(t *testing.T) {
	p := &deployv1.Proposal{
		State:  deployv1.ProposalState_PROPOSAL_STATE_PENDING,
		Review: &deployv1.Review{FreshData: []string{"db"}, Warnings: []string{"another"}},
	}
	const words = "FRESH DATA: db may start on empty storage"
	testkit.Contains(t, cautions(p)[0], words)
	approve, err := json.Marshal(buttons(p, links{})[0])
	testkit.Must(t, err)
	testkit.Contains(t, string(approve), words)
}

func TestANodeThatIsOnlyForgottenIsNotCalledStopped(t *testing.T) {
	p := &deployv1.Proposal{Review: &deployv1.Review{NodesRemoved: []string{"a", "b"}, NodesForgotten: []string{"a"}}}
	testkit.Equal(t, "the cautions", strings.Join(cautions(p), "; "), "The app is stopped on b")
}

func TestACardNamesTheImportedVariablesThatChange(t *testing.T) {
	lists := summary(&deployv1.Review{Imports: []*deployv1.ImportChange{
		{Path: ".env", Edit: deployv1.Edit_EDIT_CHANGED, Env: true, Changed: []string{"TOKEN"}, Unchanged: []string{"PORT"}},
		{Path: "key", Edit: deployv1.Edit_EDIT_ADDED},
		{Path: "same", Edit: deployv1.Edit_EDIT_UNCHANGED},
	}})
	var items []string
	for _, l := range lists {
		items = append(items, l.items...)
	}
	testkit.Equal(t, "the card", strings.Join(items, " | "), "changed .env: changes TOKEN | added key")
}
