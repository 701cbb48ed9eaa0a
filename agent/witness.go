package agent

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/countersign-deploy/countersign/internal/ledger"
	"github.com/countersign-deploy/countersign/internal/wake"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const (
	witnessInterval = time.Hour
	// heldInterval is how often a node asks while changes are held over its checkpoint.
	heldInterval = 5 * time.Second
)

// keptCheckpoint is empty if the file is damaged. That loses a witness, and lets nothing in.
func (a *agent) keptCheckpoint() ledger.Kept {
	kept, _ := ledger.ReadKept(a.dir.checkpointFile())
	return kept
}

// witness keeps the log's latest checkpoint, and tells whose keys the node trusts: after each outcome, and otherwise now and then.
func (a *agent) witness(ctx context.Context) {
	for ctx.Err() == nil {
		reported, wait := a.reported.Next(), witnessInterval
		settled, err := a.exchangeCheckpoint(ctx)
		if err != nil && ctx.Err() == nil {
			a.log.WarnContext(ctx, "cannot keep the log's checkpoint", "error", err)
		} else if !settled {
			wait = heldInterval
		}
		if wake.Wait(ctx, reported, wait) {
			// Not in the rush of a rollout.
			spread := time.Duration(a.spread.Load())
			wake.Wait(ctx, nil, (time.Second+spread)/2+rand.N(1+spread)) //nolint:gosec // not a secret
		}
	}
}

// exchangeCheckpoint reports whether the node and the server agreed on the log's past.
func (a *agent) exchangeCheckpoint(ctx context.Context) (settled bool, err error) {
	kept := a.keptCheckpoint()
	file, _, _ := loadTrust(a.cfg) // one that cannot be read lets no key in
	var res *deployv1.WitnessResponse
	err = a.ask(ctx, func(ctx context.Context) (err error) {
		res, err = a.server.Witness(ctx, &deployv1.WitnessRequest{Checkpoint: kept.Checkpoint, TrustedKeys: file.Keys()})
		return err
	})
	next := ledger.Kept{Key: res.GetKey(), Checkpoint: res.GetCheckpoint()}
	if err != nil || next.Checkpoint == "" || next == kept {
		return next == kept, err
	}
	latest, err := next.Open()
	if err != nil {
		return false, err
	}
	proof := make(tlog.TreeProof, len(res.GetProof()))
	for i, hash := range res.GetProof() {
		copy(proof[i][:], hash)
	}
	earlier, unreadable := kept.Open()
	if settled = unreadable != nil || (next.Key == kept.Key && latest.Extends(earlier, proof)); !settled {
		// Whoever has the log's key can make the server say anything, so the evidence stays here.
		evidence := fmt.Sprintf("%s.diverged-%d-%x", a.dir.checkpointFile(), earlier.Size, earlier.Root[:4])
		a.log.ErrorContext(ctx, "the server's log does not extend the checkpoint that this node held", "kept_in", evidence)
		if err := kept.Write(evidence); err != nil {
			return false, err
		}
	}
	return settled, next.Write(a.dir.checkpointFile())
}
