package store

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/countersign-deploy/countersign/internal/base/credential"
)

// A sealed credential opens only for its own project, even if its row is moved.
func credentialPurpose(project int64) string { return fmt.Sprintf("credential of project %d", project) }

// SealCredential encrypts a credential for storing.
func (s *Store) SealCredential(project int64, c credential.Credential) ([]byte, error) {
	plain, err := json.Marshal(c) //nolint:gosec // it is sealed before it goes anywhere
	if err != nil {
		return nil, err
	}
	return s.master.Seal(credentialPurpose(project), plain)
}

// Credentials returns a project's credentials for git and registries, decrypted. That of its forge can write, and so
// stays away from the processes that read a repository.
func (s *Store) Credentials(ctx context.Context, project int64) (credential.Set, error) {
	all, err := s.AllCredentials(ctx, project)
	return slices.DeleteFunc(all, func(c credential.Credential) bool { return c.Kind == credential.Forge }), err
}

// AllCredentials also returns those of the kind forge.
func (s *Store) AllCredentials(ctx context.Context, project int64) (credential.Set, error) {
	rows, err := s.Read().ListCredentials(ctx, project)
	set := make(credential.Set, len(rows))
	for i := 0; i < len(rows) && err == nil; i++ {
		var plain []byte
		if plain, err = s.master.Open(credentialPurpose(project), rows[i].Sealed); err == nil {
			err = json.Unmarshal(plain, &set[i])
		}
	}
	return set, err
}
