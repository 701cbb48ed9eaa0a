package store

import (
	"fmt"
	"math"
	"reflect"
	"testing"

	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
)

func TestWhomAReceiptWakes(t *testing.T) {
	for kind, want := range map[ledger.Kind]notice{
		ledger.RunSucceeded:     {},
		ledger.RolloutWave:      {},
		ledger.RolloutFailed:    {Gate: true},
		ledger.ProposalApproved: {Gate: true},
		ledger.TrainVoted:       {Gate: true},
		ledger.NodeRemoved:      {Gate: true, Fleet: true},
		ledger.PolicyChanged:    {Gate: true, Fleet: true},
	} {
		var n notice
		n.add(ledger.Receipt{Kind: kind})
		testkit.Equal(t, string(kind), n.encode(""), want.encode(""))
	}
}

func TestTheLongestNoticeFitsInANotification(t *testing.T) {
	var n notice
	for i := range 1000 {
		n.add(ledger.Receipt{Subject: ledger.Subject{Proposal: id.Proposal(fmt.Sprint(i))}})
		n.Moved.Add(math.MaxInt64 - int64(i))
		n.Called.Add(math.MaxInt64 - int64(i))
		payload := n.encode(id.NewSecret())
		if len(payload) >= 8000 || !reflect.DeepEqual(decodeNotice(payload), n) {
			t.Fatalf("after %d receipts, PostgreSQL would refuse it or a server misread it: %s", i+1, payload)
		}
	}
}

func TestANoticeThatCannotBeReadWakesEveryone(t *testing.T) {
	n := decodeNotice("sender 0a1b")
	testkit.Equal(t, "the notice", n.encode(""), anything.encode(""))
}
