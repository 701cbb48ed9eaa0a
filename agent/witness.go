package agent

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/mod/sumdb/tlog"
	"google.golang.org/protobuf/proto"

	"github.com/countersign-deploy/countersign/internal/base/wake"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const (
	witnessInterval = time.Hour
	// heldInterval is how often a node asks while changes are held over its checkpoint.
	heldInterval = 5 * time.Second
)

// errUnproven is a server's answer that does not show that its log extends the node's checkpoint.
var errUnproven = errors.New("the server has not shown that its log extends this node's checkpoint")

// witness is the node's part in keeping the server to its log.
type witness struct {
	// due is raised when the next exchange should not wait for its time.
	due wake.Signal
	// told is what the server was last told of the trust file.
	told atomic.Pointer[deployv1.WitnessRequest]
	// writing guards the checkpoint's file, since each run brings checkpoints of its own.
	writing     sync.Mutex
	checkpoints checkpoints
}

// checkpoints checks the signature of each checkpoint once, where a run would otherwise check six.
type checkpoints struct {
	last atomic.Pointer[openedCheckpoint]
}

type openedCheckpoint struct {
	kept       ledger.Kept
	checkpoint ledger.Checkpoint
}

// open is kept.Open.
func (c *checkpoints) open(kept ledger.Kept) (ledger.Checkpoint, error) {
	if last := c.last.Load(); last != nil && last.kept == kept {
		return last.checkpoint, nil
	}
	checkpoint, err := kept.Open()
	if err == nil {
		c.last.Store(&openedCheckpoint{kept, checkpoint})
	}
	return checkpoint, err
}

// keptCheckpoint is empty if the file is damaged. That loses a witness, and lets nothing in.
func (a *agent) keptCheckpoint() ledger.Kept {
	kept, _ := ledger.ReadKept(a.dir.checkpointFile())
	return kept
}

// trustToTell has no checkpoint.
func (a *agent) trustToTell() *deployv1.WitnessRequest {
	file, _, _ := loadTrust(a.cfg) // one that cannot be read lets no key in
	return &deployv1.WitnessRequest{TrustedKeys: file.Keys(), Trust: a.trustReport()}
}

func (a *agent) tellTrustIfChanged() {
	if !proto.Equal(a.witness.told.Load(), a.trustToTell()) {
		a.witness.due.Raise()
	}
}

// keepWitnessing keeps the log's latest checkpoint between runs, and tells what the node trusts.
func (a *agent) keepWitnessing(ctx context.Context) {
	for ctx.Err() == nil {
		due, wait := a.witness.due.Next(), witnessInterval
		if err := a.exchangeCheckpoint(ctx); errors.Is(err, errUnproven) {
			wait = heldInterval + rand.N(1+time.Duration(a.spread.Load())) //nolint:gosec // not a secret
		} else if err != nil && ctx.Err() == nil {
			a.log.WarnContext(ctx, "cannot show the log's checkpoint", "error", err)
		}
		wake.Wait(ctx, due, wait)
	}
}

func (a *agent) exchangeCheckpoint(ctx context.Context) error {
	return a.ask(ctx, func(ctx context.Context) error {
		shown, told := a.keptCheckpoint(), a.trustToTell()
		res, err := a.server.Witness(ctx, &deployv1.WitnessRequest{
			Checkpoint: shown.Checkpoint, TrustedKeys: told.GetTrustedKeys(), Trust: told.GetTrust(),
		})
		if err != nil {
			return err
		}
		a.witness.told.Store(told)
		a.tellTrustIfChanged() // while the call was on its way
		if !a.takeCheckpoint(shown, res) {
			return errUnproven
		}
		return nil
	})
}

// takeFinalCheckpoint keeps the checkpoint that covers a run's outcome. The run may have changed the trust file.
// The checkpoint comes in the outcome's own answer, as it does for a start. Fetching it later would leave the last
// seconds unwitnessed, and those are what a failover loses.
func (a *agent) takeFinalCheckpoint(shown ledger.Kept, answer *deployv1.WitnessResponse) {
	if !a.takeCheckpoint(shown, answer) {
		a.witness.due.Raise()
	}
	a.tellTrustIfChanged()
}

// takeCheckpoint keeps the checkpoint of an answer, and reports whether that is proven to extend the one that was shown.
func (a *agent) takeCheckpoint(shown ledger.Kept, answer *deployv1.WitnessResponse) (proven bool) {
	offered := ledger.Kept{Key: answer.GetKey(), Checkpoint: answer.GetCheckpoint()}
	proven = a.witness.checkpoints.isProven(shown, offered, answer.GetProof())
	if offered.Checkpoint == "" || offered == shown {
		return proven
	}
	if err := a.keepCheckpoint(shown, offered, proven); err != nil {
		a.log.Warn("cannot keep the log's checkpoint", "error", err)
	}
	return proven
}

// isProven is true of any offer to a node that has no checkpoint.
func (c *checkpoints) isProven(known, offered ledger.Kept, hashes [][]byte) bool {
	if offered == known {
		return true
	}
	earlier, err := c.open(known)
	if err != nil {
		return true
	}
	latest, err := c.open(offered)
	if err != nil || offered.Key != known.Key {
		return false
	}
	proof := make(tlog.TreeProof, len(hashes))
	for i, hash := range hashes {
		copy(proof[i][:], hash)
	}
	return latest.Extends(earlier, proof)
}

// keepCheckpoint also takes one that is not proven, since a server offers that only after a recovery.
func (a *agent) keepCheckpoint(shown, offered ledger.Kept, proven bool) error {
	latest, err := a.witness.checkpoints.open(offered)
	if err != nil {
		return err
	}
	a.witness.writing.Lock()
	defer a.witness.writing.Unlock()
	if current := a.keptCheckpoint(); current != shown {
		// The answer to another call has come in between.
		if other, _ := current.Open(); other.Size >= latest.Size {
			return nil
		}
	} else if !proven {
		if err := a.keepEvidence(shown); err != nil {
			return err
		}
	}
	return offered.Write(a.dir.checkpointFile())
}

// keepEvidence is needed since whoever has the log's key can make the server say anything.
func (a *agent) keepEvidence(lost ledger.Kept) error {
	earlier, err := lost.Open()
	if err != nil {
		return err
	}
	file := fmt.Sprintf("%s.diverged-%d-%x", a.dir.checkpointFile(), earlier.Size, earlier.Root[:4])
	a.log.Error("the server's log does not extend the checkpoint that this node had", "kept_in", file)
	return lost.Write(file)
}

// resendState shows the checkpoint and sends the whole report, to a server whose database may have lost commits.
func (a *agent) resendState() {
	a.witness.due.Raise()
	a.reports.forgetTold()
}
