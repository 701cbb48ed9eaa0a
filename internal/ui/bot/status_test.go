package bot

import (
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func TestStatusNamesWhatNodesReportAndNotWhatWasAsked(t *testing.T) {
	now := time.Now()
	project := &deployv1.Project{
		Name: "shop", Running: []*deployv1.Running{{Commit: "good", Nodes: 7}},
		LastDispatched: &deployv1.Proposal{
			Kind: deployv1.Kind_KIND_APPLY, Commit: "bad", Nodes: make([]string, 8),
			Rollout: &deployv1.Rollout{
				State: deployv1.RolloutState_ROLLOUT_STATE_CANCELED, StartedAt: timestamppb.New(now.Add(-2 * time.Hour)),
			},
		},
	}
	testkit.Equal(t, "the line", projectLine(project, now), "shop ❌ apply canceled, good on 7 nodes, 2h ago")
}
