package fleet

import (
	"context"

	"github.com/countersign-deploy/countersign/internal/db"
	"github.com/countersign-deploy/countersign/internal/fault"
	"github.com/countersign-deploy/countersign/internal/text"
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
	return s.witness(ctx, req.GetCheckpoint(), keys)
}

// witness notes the keys, unless they are nil.
func (s *nodeService) witness(ctx context.Context, checkpoint string, keys db.StringMap) (*deployv1.WitnessResponse, error) {
	latest, proof, err := s.store.Witness(ctx, caller(ctx), checkpoint, keys)
	res := &deployv1.WitnessResponse{Checkpoint: latest, Key: s.store.LogKey()}
	for _, hash := range proof {
		res.Proof = append(res.Proof, hash[:])
	}
	return res, err
}

// witnessAtLink puts a hold in place before the node can be called. A log that cannot be appended to already holds everything.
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
