package console

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func TestAThousandNodesAreSquaresWithTheFailedOnesNamedFirst(t *testing.T) {
	rollout := &deployv1.Rollout{State: deployv1.RolloutState_ROLLOUT_STATE_RUNNING}
	for i := range 1000 {
		run := &deployv1.Run{Id: fmt.Sprint("r-", i), Node: fmt.Sprint("node-", i), Wave: int32(1 + i/250), State: deployv1.RunState_RUN_STATE_QUEUED}
		switch {
		case i == 499:
			run.State, run.StartedAt, run.EndedAt, run.Detail = deployv1.RunState_RUN_STATE_FAILED, timestamppb.Now(), timestamppb.Now(), "the disk is full"
		case i < 250:
			run.State, run.StartedAt, run.EndedAt = deployv1.RunState_RUN_STATE_SUCCEEDED, timestamppb.Now(), timestamppb.Now()
		case i < 500:
			run.State, run.StartedAt = deployv1.RunState_RUN_STATE_RUNNING, timestamppb.Now()
		}
		rollout.Runs = append(rollout.Runs, run)
	}
	page, out := rolloutOf(&deployv1.Proposal{Rollout: rollout}, rollout, ""), httptest.NewRecorder()
	v := &visit{w: out, r: httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/proposals/p-1/rollout", nil)}
	testkit.Must(t, v.render("rollout", "", page))

	html := out.Body.String()
	testkit.Contains(t, html, "Wave 4", "1 failed", "249 running", "500 queued", "250 succeeded", "the disk is full", "and 240 more", "Output of node-499")
	testkit.Equal(t, "squares", strings.Count(html, `tabindex="-1"`), 1000)
	testkit.Equal(t, "the first that is named", page.Noted[0].GetNode(), "node-499")
}
