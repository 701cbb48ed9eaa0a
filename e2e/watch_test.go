package e2e

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func TestWatchFiltersAndResumesOnAnyServer(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 2, ExternalEtcd: true})
	servers := []*rig.Server{r.Server, r.AddServer()}
	r.Ctl("admin", "pool", "create", "edge").OK()
	p := r.Deploy("shop")
	r.Ctl("admin", "node", "cordon", "node-2").OK()
	r.Ctl("admin", "pool", "delete", "edge").OK()

	for want, filter := range map[string]*deployv1.ReceiptFilter{
		r.Story(p):      {ProposalId: p.ID},
		"run.succeeded": {RunId: p.Rollout.Runs[1].ID},
		"node.enrolled run.succeeded node.changed": {Node: "node-2"},
		"pool.created pool.deleted":                {Pool: "edge"},
		"proposal.prepared proposal.voted proposal.approved proposal.dispatched run.succeeded": {Kind: "proposal,run"},
	} {
		var kinds []string
		for req := (&deployv1.WatchRequest{Filter: filter}); len(kinds) < len(strings.Fields(want)); {
			ctx, drop := context.WithTimeout(t.Context(), testkit.Patience)
			stream, err := r.Client(servers[len(kinds)%2], "admin").Audit.Watch(ctx, req)
			testkit.Must(t, err)
			testkit.Equal(t, "a receipt came after "+fmt.Sprint(kinds), stream.Receive(), true)
			req.After, kinds = stream.Msg().GetReceipt().GetNumber(), append(kinds, stream.Msg().GetReceipt().GetKind())
			drop()
		}
		testkit.Equal(t, filter.String(), strings.Join(kinds, " "), want)
	}
}

func TestASlowReaderDelaysNobodyAndMissesNothing(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	// With fixed windows, the server cannot send more than 64 KiB that nobody has read.
	conn, err := grpc.NewClient(strings.TrimPrefix(r.Server.URL, "http://"), grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithStaticStreamWindowSize(64<<10), grpc.WithStaticConnWindowSize(64<<20))
	testkit.Must(t, err)
	defer conn.Close()
	// There are more of them than the server has connections to its database.
	streams := make([]grpc.ServerStreamingClient[deployv1.WatchResponse], 20)
	for i := range streams {
		streams[i], err = deployv1.NewAuditServiceClient(conn).Watch(scenario.WithToken(t, r.Tokens["admin"]), new(deployv1.WatchRequest))
		testkit.Must(t, err)
	}
	for i := range 10 {
		vars := map[string]string{}
		for j := range 8 {
			vars[fmt.Sprint("v", j)] = strings.Repeat(fmt.Sprint(i), 2000)
		}
		_, err := r.API("admin").Pools.SetPool(t.Context(), &deployv1.SetPoolRequest{Name: "default", Vars: vars})
		testkit.Must(t, err)
	}

	last := r.AwaitReceipt(r.Deploy("shop"), "rollout.succeeded").GetNumber()
	for _, stream := range streams {
		for want := int64(1); want <= last; want++ {
			next, err := stream.Recv()
			testkit.Must(t, err)
			testkit.Equal(t, "the next number", next.GetReceipt().GetNumber(), want)
		}
	}
}

func TestFollowedLogsOutlastTheServerAndRepeatNothing(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	latch := scenario.LatchShop(t, r, "")
	logs := rig.NewDaemon(t, "logs", []string{"DEPLOY_CONFIG=" + r.ConfigFile()}, rig.Bin(t, "deployctl"), "logs", "-f", r.Launch("shop").ID)
	logs.Launch()
	logs.AwaitLog("| holding")
	r.Server.Kill()
	r.Server.Start()
	latch.Release()
	testkit.Contains(t, logs.Wait(), "exit status 0")
	testkit.Equal(t, "what it printed", logs.Log(), `node-1 | [release] 2 files written, 0 removed
node-1 | [hold] running
node-1 | holding
node-1 | released
node-1 | [hold] changed: run
node-1 | [after] changed: create
`)
}
