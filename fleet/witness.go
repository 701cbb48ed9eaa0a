package fleet

import (
	"context"
	"time"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/base/wake"
	"github.com/countersign-deploy/countersign/internal/model/trust"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const maxTrustedKeys = 2000

func (s *nodeService) Witness(ctx context.Context, req *deployv1.WitnessRequest) (*deployv1.WitnessResponse, error) {
	keys := db.StringMap{}
	for key, principals := range req.GetTrustedKeys() {
		if len(keys) < maxTrustedKeys {
			keys[text.Storable(key, 100)] = text.Storable(principals, 500)
		}
	}
	res, err := s.witness(ctx, req.GetCheckpoint(), keys)
	if err != nil {
		return res, err
	}
	return res, s.noteTrust(ctx, req.GetTrust())
}

// noteTrust forgets what a node said before, if it now says nothing: its agent may have been replaced by an older one.
func (s *nodeService) noteTrust(ctx context.Context, report *deployv1.TrustReport) error {
	if report == nil || len(report.GetFile()) > trust.MaxReported {
		return s.store.Autocommit().ForgetNodeTrust(ctx, caller(ctx))
	}
	noted := db.NoteNodeTrustParams{NodeID: string(caller(ctx)), Damage: text.Storable(text.Line(report.GetDamage()), 500)}
	if file := report.GetFile(); len(file) > 0 && noted.Damage == "" {
		noted.Digest, noted.File = string(digest.Of(file)), file
	}
	return s.store.Autocommit().NoteNodeTrust(ctx, noted)
}

// witness notes the keys, unless they are nil.
func (s *nodeService) witness(
	ctx context.Context, checkpoint string, keys db.StringMap,
) (*deployv1.WitnessResponse, error) {
	latest, proof, err := s.store.Witness(ctx, caller(ctx), checkpoint, keys)
	res := &deployv1.WitnessResponse{Checkpoint: latest, Key: s.store.LogKey()}
	for _, hash := range proof {
		res.Proof = append(res.Proof, hash[:])
	}
	return res, err
}

// witnessAtLink puts a hold in place before the node can be called.
// A log that cannot be appended to already holds everything.
func (s *nodeService) witnessAtLink(ctx context.Context, checkpoint string) error {
	if checkpoint == "" {
		return nil
	}
	_, err := s.witness(ctx, checkpoint, nil)
	if fault.Is(err, fault.LogTampered) {
		return nil
	}
	return err
}

// askAgainAfterFailover has each node show its checkpoint and its whole report whenever the database may have
// lost commits. Links outlive that, so nothing else would make an idle node speak.
func (f *Fleet) askAgainAfterFailover(ctx context.Context) {
	for replaced := f.store.DatabaseReplaced(); ; {
		select {
		case <-ctx.Done():
			return
		case <-replaced:
		}
		replaced = f.store.DatabaseReplaced()
		linked := f.links.all()
		f.log.WarnContext(ctx, "the database was restarted or replaced; asking the nodes what they have",
			"nodes", len(linked))
		for _, l := range linked {
			l.askAgain()
			if !wake.Wait(ctx, nil, f.spread().AsDuration()/time.Duration(len(linked))) {
				return
			}
		}
	}
}
