package agent

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

type logTaker struct {
	deployv1.NodeServiceClient
	took string
}

func (s *logTaker) SendAppLogs(_ context.Context, req *deployv1.SendAppLogsRequest, _ ...grpc.CallOption) (*deployv1.SendAppLogsResponse, error) {
	s.took += fmt.Sprint(req.GetBatch().GetBatch(), ":", len(req.GetBatch().GetLines()), " ")
	return new(deployv1.SendAppLogsResponse), nil
}

func TestALostBatchIsSentAgainAndAReadingLapsesWithNoAsk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, began := new(logTaker), time.Now()
		asks, batches := make(chan *deployv1.AppLogAsk, 6), make(chan *deployv1.AppLogBatch, 1)
		batches <- &deployv1.AppLogBatch{Lines: []*deployv1.AppLogLine{{}}}
		for _, ask := range []*deployv1.AppLogAsk{{}, {}, {Idle: true}, {Batch: 1}, {}, {Batch: 7}} {
			asks <- ask
		}
		(&agent{server: server}).answerLogAsks(t.Context(), asks, batches)
		testkit.Equal(t, "batches and their lines", server.took, "0:1 0:1 1:0 ")
		testkit.Equal(t, "when it ended", time.Since(began), wire.AppLogHeartbeat+wire.AppLogLapse)
	})
}
