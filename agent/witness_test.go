package agent

import (
	"context"
	"log/slog"
	"path/filepath"
	"testing"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
	"google.golang.org/grpc"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// grantingServer gives every run leave, with one answer about its log.
type grantingServer struct {
	deployv1.NodeServiceClient
	log *deployv1.WitnessResponse
}

func (s grantingServer) StartRun(context.Context, *deployv1.StartRunRequest, ...grpc.CallOption) (*deployv1.StartRunResponse, error) {
	return &deployv1.StartRunResponse{Granted: true, Log: s.log}, nil
}

func TestALeaveCountsOnlyWithProofThatTheLogExtendsTheNodesCheckpoint(t *testing.T) {
	private, key, err := ledger.NewKey("i-test")
	testkit.Must(t, err)
	signer, err := note.NewSigner(private)
	testkit.Must(t, err)
	sign := func(size int64, root tlog.Hash) string {
		signed, err := ledger.Checkpoint{Size: size, Root: root}.Sign(signer)
		testkit.Must(t, err)
		return signed
	}
	first, second := tlog.RecordHash([]byte("first")), tlog.RecordHash([]byte("second"))
	own, grown, forked := sign(1, first), sign(2, tlog.NodeHash(first, second)), sign(2, tlog.NodeHash(second, second))

	for name, c := range map[string]struct {
		offered, kept    string
		starts, evidence bool
	}{
		"the same log":    {offered: own, kept: own, starts: true},
		"a log that grew": {offered: grown, kept: grown, starts: true},
		"no checkpoint":   {kept: own},
		"a forgery":       {offered: "x" + grown, kept: own},
		"another history": {offered: forked, kept: forked, evidence: true},
	} {
		server := grantingServer{log: &deployv1.WitnessResponse{Key: key, Checkpoint: c.offered, Proof: [][]byte{second[:]}}}
		r := &run{agent: &agent{dir: stateDir(t.TempDir()), server: server, log: slog.New(slog.DiscardHandler)}}
		testkit.Must(t, ledger.Kept{Key: key, Checkpoint: own}.Write(r.dir.checkpointFile()))

		res, _ := r.askToStart(t.Context())
		evidence, _ := filepath.Glob(r.dir.checkpointFile() + ".diverged-*")
		testkit.Equal(t, name+": it starts", res.GetGranted(), c.starts)
		testkit.Equal(t, name+": what it keeps", r.keptCheckpoint().Checkpoint, c.kept)
		testkit.Equal(t, name+": it keeps evidence", len(evidence) > 0, c.evidence)
	}
}
