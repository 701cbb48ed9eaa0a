package store

import (
	"context"

	"filippo.io/age"

	"github.com/countersign-deploy/countersign/internal/db"
)

// A sealed identity opens only for its own pool, even if its row is moved.
func identityPurpose(org, pool string) string { return "identity of pool " + org + "/" + pool }

func (tx *Tx) addPool(ctx context.Context, org, name string) error {
	identity, err := age.GenerateX25519Identity()
	if err != nil {
		return err
	}
	sealed, err := tx.master.Seal(identityPurpose(org, name), []byte(identity.String()))
	if err != nil {
		return err
	}
	return tx.CreatePool(ctx, db.CreatePoolParams{Org: org, Name: name, Recipient: identity.Recipient().String(), SealedIdentity: sealed})
}

// PoolIdentity returns the key that opens the secrets of a pool's nodes.
func (s *Store) PoolIdentity(ctx context.Context, org, name string) (*age.X25519Identity, error) {
	pool, err := s.Read().GetPool(ctx, org, name)
	if err != nil {
		return nil, err
	}
	plain, err := s.master.Open(identityPurpose(org, name), pool.SealedIdentity)
	if err != nil {
		return nil, err
	}
	return age.ParseX25519Identity(string(plain))
}
