package audit

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// memberStory makes the receipts of a dispatched member, an hour apart, from words such as "rollback:succeeded".
// A start begins a new fence.
func memberStory(words string) []*deployv1.Receipt {
	receipts := []*deployv1.Receipt{{
		Kind: "proposal.dispatched", ProposalId: "p-1", TrainId: "tr-1", Time: timestamppb.New(time.Unix(0, 0)),
		Request: &deployv1.Request{Kind: "apply"},
	}}
	var generation int64
	for i, word := range strings.Fields(words) {
		cause, kind, _ := strings.Cut(word, ":")
		if kind == "started" {
			generation++
		}
		receipts = append(receipts, &deployv1.Receipt{
			Kind: "rollout." + kind, ProposalId: "p-1", Cause: wire.EnumOf[deployv1.Cause](cause),
			Fence: &deployv1.Fence{Generation: generation}, Time: timestamppb.New(time.Unix(int64(i+1)*3600, 0)),
		})
	}
	return receipts
}

func TestAMemberThatItsTrainRolledBackCountsOnce(t *testing.T) {
	const back = ":failed rollback:started rollback:succeeded"
	for story, want := range map[string]string{
		":succeeded":         "succeeded: 1 deploy, 1 succeeded, 0 failed, 0 not restored",
		":succeeded " + back: "rolled_back: 1 deploy, 0 succeeded, 1 failed, 0 not restored",
		":paused " + back:    "rolled_back: 1 deploy, 0 succeeded, 1 failed, 0 not restored",
		":succeeded :failed": "failed: 1 deploy, 0 succeeded, 1 failed, 1 not restored",
		":succeeded " + back + " retry:started retry:succeeded": "succeeded: 1 deploy, 1 succeeded, 1 failed, 0 not restored",
		":succeeded retry:started retry:failed":                 "failed: 1 deploy, 1 succeeded, 0 failed, 0 not restored",
	} {
		report := NewReport(memberStory(story), time.Unix(0, 0), time.Unix(1e6, 0))
		f := report.Figures
		got := fmt.Sprintf("%s: %d deploy, %d succeeded, %d failed, %d not restored",
			report.Changes[0].Outcome, f.Deploys, f.Succeeded, f.Failures, f.NotRestored)
		testkit.Equal(t, story, got, want)
	}
}

func TestAMemberThatWasNotDispatchedHasItsStateAsAProposal(t *testing.T) {
	for _, c := range []struct {
		train, story string
		want         Outcome
	}{
		{"tr-1", "approved", Approved},
		{"tr-1", "approved reopened", Pending},
		{"tr-1", "approved expired", "expired"},
		{"tr-1", "approved dispatched reopened approved", Running},
		{"", "approved", Pending},
	} {
		receipts := []*deployv1.Receipt{{ProposalId: "p-1", TrainId: c.train, Request: new(deployv1.Request)}}
		for kind := range strings.FieldsSeq(c.story) {
			receipts = append(receipts, &deployv1.Receipt{Kind: "proposal." + kind})
		}
		testkit.Equal(t, c.train+" "+c.story, ChangeOf(receipts).Outcome, c.want)
	}
}
