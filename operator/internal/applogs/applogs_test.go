package applogs

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/applog"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func feedOf(node string, batches ...*deployv1.AppLogBatch) *feed {
	queue := make(chan *deployv1.AppLogBatch, len(batches))
	for _, batch := range batches {
		queue <- batch
	}
	return &feed{node: node, batches: queue}
}

func batchAt(caughtUp bool, seconds ...int64) *deployv1.AppLogBatch {
	batch := &deployv1.AppLogBatch{CaughtUp: caughtUp}
	for _, second := range seconds {
		batch.Lines = append(batch.Lines, &deployv1.AppLogLine{Node: "forged", Time: timestamppb.New(time.Unix(second, 0))})
	}
	return batch
}

func TestNodesAreMergedByTimeAndOneThatFailsHidesNoOther(t *testing.T) {
	merge := func(feeds ...*feed) (got string, err error) {
		err = newMerger(feeds, func(res *deployv1.ReadAppLogsResponse) error {
			for _, n := range res.GetNotices() {
				got += n.GetNode() + ":" + n.GetReason() + " "
			}
			for _, l := range res.GetLines() {
				got += fmt.Sprint(l.GetNode(), l.GetTime().GetSeconds(), " ")
			}
			return nil
		}).run(t.Context(), false)
		return got, err
	}
	failing := func(node string, reason fault.Reason) *feed {
		return feedOf(node, wire.AppLogFailure(fault.New(reason, "no")))
	}

	got, err := merge(feedOf("a", batchAt(false, 1), batchAt(false, 2, 6), batchAt(true)), failing("b", fault.Untrusted),
		feedOf("c", batchAt(false, 3, 4), batchAt(true, 5, 7)))
	testkit.Must(t, err)
	testkit.Equal(t, "the stream", got, "b:untrusted a1 a2 c3 c4 c5 a6 c7 ")

	got, err = merge(failing("a", fault.Untrusted), failing("b", fault.NodeUnreachable))
	testkit.Equal(t, "when all fail", got+fault.From(err).Reason(), "a:untrusted b:node_unreachable logs_unreadable")
	_, err = merge(failing("a", fault.Unauthenticated))
	testkit.Equal(t, "a reason that is not a node's to give", fault.From(err).Cause, fault.LogsUnreadable)
}

func TestNodesAreChosenWithinTheLimit(t *testing.T) {
	known := map[string]node{"stopped": {name: "stopped"}}
	_, err := choose("shop", known, nil)
	testkit.Fails(t, err, "shop runs on no node")
	for i := range applog.MaxNodes + 1 {
		chosen, _ := choose("shop", known, nil)
		testkit.Equal(t, "nodes", len(chosen), i)
		known[fmt.Sprint("web-", i)] = node{name: fmt.Sprint("web-", i), mayRun: true}
	}
	_, err = choose("shop", known, nil)
	testkit.Fails(t, err, "50 nodes at most, and these are 51")
	chosen, err := choose("shop", known, []string{"web-7", "stopped", "web-7"})
	testkit.Must(t, err)
	testkit.Equal(t, "those that are named", strings.Join(namesOf(chosen), " "), "stopped web-7")
	_, err = choose("shop", known, []string{"db-1"})
	testkit.Fails(t, err, `not on a node "db-1"`)
}

func TestOneUserCannotTakeAllReadings(t *testing.T) {
	s := New(Config{})
	var leave func()
	for i := range maxReadings {
		var err error
		leave, err = s.enter(fmt.Sprint(i / maxReadingsOfUser))
		testkit.Must(t, err)
	}
	_, err := s.enter("other")
	testkit.Fails(t, err, "this server has 32")
	leave()
	leave()
	_, err = s.enter("0")
	testkit.Fails(t, err, "you have 8")
	testkit.Equal(t, "readings", s.total, maxReadings-1)
}
