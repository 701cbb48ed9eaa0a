package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"filippo.io/age"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/secret"
)

// A sealed identity opens only for its own project, even if its row is moved. It goes by the original name.
func projectPurpose(org, project string) string { return "identity of project " + org + "/" + project }

// newIdentity makes an age key pair, and encrypts its private half to the master key.
// The key is random. If it were derived from a key of the installation, a stolen copy of the database would open the
// secrets of later projects too.
func (tx *Tx) newIdentity(purpose string) (recipient string, sealed []byte, err error) {
	identity, err := age.GenerateX25519Identity()
	if err != nil {
		return "", nil, err
	}
	sealed, err = tx.master.Seal(purpose, []byte(identity.String()))
	return identity.Recipient().String(), sealed, err
}

func (s *Store) openIdentity(purpose string, sealed []byte) (*age.X25519Identity, error) {
	plain, err := s.master.Open(purpose, sealed)
	if err != nil {
		return nil, err
	}
	return age.ParseX25519Identity(string(plain))
}

// AddProjectKey makes the key for a new project's secrets.
func (tx *Tx) AddProjectKey(ctx context.Context, p db.Project) error {
	return tx.addNextKey(ctx, db.ProjectKeyVersionsRow{ID: p.ID, Org: p.Org, OriginalName: p.OriginalName})
}

// addNextKey yields to a server that has made the same version meanwhile.
func (tx *Tx) addNextKey(ctx context.Context, latest db.ProjectKeyVersionsRow) error {
	recipient, sealed, err := tx.newIdentity(projectPurpose(latest.Org, latest.OriginalName))
	if err != nil {
		return err
	}
	return tx.CreateProjectKey(ctx, db.CreateProjectKeyParams{
		ProjectID: latest.ID, Version: latest.Version + 1, Recipient: recipient, SealedIdentity: sealed,
	})
}

// addMissingProjectKeys does not wait for a key's first use, so that the next backup has every key.
func (s *Store) addMissingProjectKeys(ctx context.Context) error {
	projects, err := s.Read().ProjectKeyVersions(ctx)
	projects = slices.DeleteFunc(projects, func(p db.ProjectKeyVersionsRow) bool { return p.Version > 0 })
	if err != nil || len(projects) == 0 {
		return err
	}
	return s.Write(ctx, func(tx *Tx) error {
		for _, p := range projects {
			if err := tx.addNextKey(ctx, p); err != nil {
				return err
			}
		}
		return nil
	})
}

// RotateProjectKeys gives every project a new key for its secrets. Files that are encrypted to a former one still open.
func (s *Store) RotateProjectKeys(ctx context.Context) error {
	return s.Write(ctx, func(tx *Tx) error {
		projects, err := tx.ProjectKeyVersions(ctx)
		if err != nil {
			return err
		}
		for _, p := range projects {
			if err := tx.addNextKey(ctx, p); err != nil {
				return err
			}
		}
		tx.Record(rotationReceipt("made new keys for the secrets of " + text.Count(len(projects), "project")))
		return nil
	})
}

// SecretKeys open a project's secrets.
type SecretKeys struct {
	// Latest is the project's key that new secrets are encrypted to.
	Latest *age.X25519Recipient
	// Identities are all of the project's own, and its pool's unless that was deleted.
	Identities []age.Identity
}

// ProjectKeys returns only a project's own keys, the latest first. It takes the project's original name.
func (s *Store) ProjectKeys(ctx context.Context, org, project string) (keys SecretKeys, err error) {
	rows, err := s.Read().ListProjectKeys(ctx, org, project)
	if err != nil {
		return keys, err
	}
	if len(rows) == 0 {
		return keys, fmt.Errorf("project %s has no key; a server makes one when it starts", project)
	}
	for _, row := range rows {
		identity, err := s.openIdentity(projectPurpose(org, project), row.SealedIdentity)
		if err != nil {
			return keys, err
		}
		keys.Latest, keys.Identities = cmp.Or(keys.Latest, identity.Recipient()), append(keys.Identities, identity)
	}
	return keys, nil
}

// SecretKeysOf returns a project's own keys, and that of the pool which it is in, or was in at a revision.
// It takes the project's original name, as a revision has it.
func (s *Store) SecretKeysOf(ctx context.Context, org, project, pool string) (SecretKeys, error) {
	keys, err := s.ProjectKeys(ctx, org, project)
	if err != nil {
		return keys, err
	}
	shared, err := s.PoolIdentity(ctx, org, pool)
	if IsMissing(err) {
		return keys, nil
	}
	if err != nil {
		return keys, err
	}
	keys.Identities = append(keys.Identities, shared)
	return keys, nil
}

// FileKeys returns the keys of the age files that a revision names, and that are encrypted to its project or its pool.
// Its imported files are among them.
func (s *Store) FileKeys(ctx context.Context, rev revision.Revision) (secret.FileKeys, error) {
	if !rev.NeedsFileKeys() {
		return nil, nil
	}
	keys, err := s.SecretKeysOf(ctx, rev.Org, rev.Project, rev.Pool)
	if err != nil {
		return nil, err
	}
	files, err := s.Release(ctx, rev.Release)
	if err != nil {
		return nil, err
	}
	fileKeys, err := secret.KeysOf(files, rev.AgeFiles(), keys.Identities)
	if err != nil {
		return nil, err
	}
	for _, imported := range rev.Plan.Imports() {
		ciphertext, err := Ciphertext(ctx, s.Read(), rev.Org, rev.Project, imported)
		if err != nil {
			return nil, err
		}
		if err := fileKeys.Add(ciphertext, keys.Identities); err != nil {
			return nil, fmt.Errorf("open the imported file %s: %w", imported.Path, err)
		}
	}
	return fileKeys, nil
}
