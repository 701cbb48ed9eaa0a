package fleet

import (
	"testing"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func TestANodeMayAnswerEachAskForLogsOnce(t *testing.T) {
	l := &link{protocol: wire.ProtocolOfAppLogs}
	settles := func(reading string, number int64) bool {
		return l.settleLogAsk(&deployv1.AppLogBatch{Reading: reading, Batch: number}) != nil
	}
	for range 3 {
		l.askForLogs(&deployv1.AppLogAsk{Reading: "a", Batch: 4}, nil)
	}
	testkit.Equal(t, "asks that wait for a slow link", len(l.takeQueued()), 1)
	testkit.Equal(t, "answers that are taken", [4]bool{settles("b", 4), settles("a", 5), settles("a", 4), settles("a", 4)}, [4]bool{false, false, true, false})
}

func TestAnAgentOfTheFirstReleaseIsNotAskedForLogs(t *testing.T) {
	l := &link{protocol: 1}
	var answer *deployv1.AppLogBatch
	l.askForLogs(&deployv1.AppLogAsk{Reading: "a"}, func(batch *deployv1.AppLogBatch) { answer = batch })
	testkit.Equal(t, "the reason", wire.FailureIn(answer).GetReason(), "incompatible")
	testkit.Equal(t, "messages", len(l.takeQueued()), 0)
}
