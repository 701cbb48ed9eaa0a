package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"golang.org/x/mod/sumdb/note"

	"github.com/countersign-deploy/countersign/internal/api/pki"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/backend/dbfault"
	"github.com/countersign-deploy/countersign/internal/backend/masterkey"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/policy"
)

const keysPurpose = "installation's keys"

// firstTokenLife gives the first admin time to make lasting tokens.
const firstTokenLife = 90 * 24 * time.Hour

// keys are stored only encrypted to the master key.
type keys struct {
	Installation string        `json:"installation"`
	Authority    pki.Authority `json:"authority"`
	// Former authorities are still accepted, until their nodes have moved.
	Former     []pki.Authority `json:"former,omitempty"`
	LogPrivate string          `json:"log_private"`
	LogPublic  string          `json:"log_public"`

	signer   note.Signer
	verifier note.Verifier
}

func (k *keys) parse() error {
	var signerErr, verifierErr error
	k.signer, signerErr = note.NewSigner(k.LogPrivate)
	k.verifier, verifierErr = note.NewVerifier(k.LogPublic)
	return errors.Join(signerErr, verifierErr)
}

// Init makes an installation in an empty database, with its first admin, and
// returns that admin's token. It makes the master key if its file is missing.
func Init(ctx context.Context, cfg Config, admin string) (token string, err error) {
	if err := id.UserName.Check(admin); err != nil {
		return "", err
	}
	s, err := connect(ctx, cfg)
	if err != nil {
		return "", err
	}
	defer s.pool.Close()
	_, err = s.Read().GetInstallation(ctx)
	if err == nil {
		return "", dbfault.AlreadyInstalled
	}
	if !IsMissing(err) {
		return "", err
	}
	sealed, err := s.makeKeys(cfg.MasterKeyFile)
	if err != nil {
		return "", err
	}
	err = s.Write(ctx, func(tx *Tx) error {
		created, err := tx.CreateInstallation(ctx, s.keys.Installation, sealed)
		if err != nil {
			return err
		}
		if created == 0 {
			return dbfault.AlreadyInstalled
		}
		tx.Record(ledger.Receipt{Kind: ledger.InstallationCreated, Actor: ledger.MasterKey,
			Subject: ledger.Subject{Org: id.Default}, Summary: "created installation " + s.keys.Installation})
		if _, err := tx.AddUser(ctx, ledger.MasterKey, id.User(admin), false); err != nil {
			return err
		}
		if err := errors.Join(tx.AddOrg(ctx, ledger.MasterKey, id.Default, id.User(admin)), tx.SettleHome(ctx)); err != nil {
			return err
		}
		_, token, err = tx.IssueToken(ctx, ledger.MasterKey, id.User(admin), "first admin",
			time.Now().Add(firstTokenLife))
		return err
	})
	return token, err
}

func (s *Store) makeKeys(masterKeyFile string) (sealed []byte, err error) {
	if s.master, err = masterkey.LoadOrCreate(masterKeyFile); err != nil {
		return nil, err
	}
	k := &s.keys
	k.Installation = id.NewInstallation()
	if k.Authority, err = pki.NewAuthority(k.Installation); err != nil {
		return nil, err
	}
	if k.LogPrivate, k.LogPublic, err = ledger.NewKey(k.Installation); err != nil {
		return nil, err
	}
	if err := k.parse(); err != nil {
		return nil, err
	}
	return s.sealKeys(*k)
}

func (s *Store) sealKeys(k keys) ([]byte, error) {
	plain, err := json.Marshal(k)
	if err != nil {
		return nil, err
	}
	return s.master.Seal(keysPurpose, plain)
}

func (s *Store) openKeys(sealed []byte) (k keys, err error) {
	plain, err := s.master.Open(keysPurpose, sealed)
	if err == nil {
		err = json.Unmarshal(plain, &k)
	}
	return k, err
}

func (s *Store) loadKeys(ctx context.Context, masterKeyFile string) error {
	row, err := s.Read().GetInstallation(ctx)
	if IsMissing(err) {
		return dbfault.NotInstalled
	}
	if err != nil {
		return err
	}
	if s.master, err = masterkey.Load(masterKeyFile); err != nil {
		return dbfault.BadMasterKey{Cause: err}
	}
	if s.keys, err = s.openKeys(row.SealedKeys); err != nil {
		return dbfault.BadMasterKey{Cause: fmt.Errorf("%s: %w", masterKeyFile, err)}
	}
	return s.keys.parse()
}

// Installation returns the installation's ID.
func (s *Store) Installation() string { return s.keys.Installation }

// Authority returns the certificate authority.
func (s *Store) Authority() pki.Authority { return s.keys.Authority }

// Authorities returns the certificate authority, and then the former ones that are still accepted.
func (s *Store) Authorities() []pki.Authority {
	return append([]pki.Authority{s.keys.Authority}, s.keys.Former...)
}

// MasterKey returns the key that secrets in the database are encrypted to.
func (s *Store) MasterKey() masterkey.Key { return s.master }

// LogKey returns the public key that signs checkpoints.
func (s *Store) LogKey() string { return s.keys.LogPublic }

// AddOrg makes an org with its default pool and its first admin.
func (tx *Tx) AddOrg(ctx context.Context, by ledger.Actor, name string, admin id.User) error {
	if err := id.OrgName.Check(name); err != nil {
		return err
	}
	created, err := tx.CreateOrg(ctx, name)
	if err != nil {
		return err
	}
	if created == 0 {
		return fault.New(fault.AlreadyExists, "there is already an org named %s", name)
	}
	if err := tx.AddPool(ctx, name, id.Default); err != nil {
		return err
	}
	tx.Record(ledger.Receipt{
		Kind: ledger.OrgCreated, Actor: by, Subject: ledger.Subject{Org: name}, Summary: "created org " + name,
	})
	_, err = tx.Grant(ctx, by, db.AddGrantParams{UserName: admin, Role: policy.Admin, Org: name})
	return err
}
