package bot

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func TestACardOffersNoApproveThatCannotCount(t *testing.T) {
	const door = "https://deploy.example.com/proposals/p-1/sign"
	for name, c := range map[string]struct {
		sign       string
		unsignable bool
		says       string
		hasDoor    bool
	}{
		"a signing page":   {door, false, "--key FILE", true},
		"no signing page":  {"", false, "--key FILE", false},
		"nodes that won't": {door, true, "No signature can count", false},
	} {
		whole := fullTrain("service-", "a change", 1)
		p := whole.GetStages()[0].GetMembers()[0]
		p.State, p.SignaturesRequired, p.Unsignable = deployv1.ProposalState_PROPOSAL_STATE_PENDING, 1, c.unsignable
		for _, l := range []layout{card(p, links{sign: c.sign}), trainCard(whole, links{sign: c.sign})} {
			encoded, err := json.Marshal(l.fit(maxMessage))
			testkit.Must(t, err)
			message := string(encoded)
			testkit.Contains(t, message, c.says)
			testkit.Equal(t, name+": leads to the signing page", strings.Contains(message, door), c.hasDoor)
			testkit.Equal(t, name+": has a plain Approve", strings.Contains(message, `"action_id":"approve"`), false)
		}
	}
}
