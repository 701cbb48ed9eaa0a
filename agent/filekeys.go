package agent

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"filippo.io/age"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/disk"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/secret"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// keptKeys are the keys of the age files that a project's runs have named, by release.
type keptKeys map[digest.Digest]secret.FileKeys

// loadAgeKey makes the key if there is none. The next link registers it.
func (d stateDir) loadAgeKey() (*age.X25519Identity, error) {
	content, err := os.ReadFile(d.ageKeyFile())
	if errors.Is(err, fs.ErrNotExist) {
		key, err := age.GenerateX25519Identity()
		if err != nil {
			return nil, err
		}
		return key, d.saveAgeKey(key)
	}
	if err != nil {
		return nil, err
	}
	key, err := parseAgeKey(content)
	if err != nil {
		return nil, fault.New(fault.InvalidArgument, "%s is damaged", d.ageKeyFile()).
			WithHint("Run node-agent mend. The agent then makes another, and registers it when it links.")
	}
	return key, nil
}

func parseAgeKey(content []byte) (*age.X25519Identity, error) {
	return age.ParseX25519Identity(strings.TrimSpace(string(content)))
}

func (d stateDir) saveAgeKey(key *age.X25519Identity) error {
	return disk.WriteFile(d.ageKeyFile(), []byte(key.String()+"\n"), 0o600)
}

// loadFileKeys takes a damaged file for an empty one. A secret then cannot be read until the next run has brought its key.
func (d stateDir) loadFileKeys(folder projectKey) keptKeys {
	kept, err := disk.ReadJSON[keptKeys](d.fileKeysFile(folder))
	if err != nil || kept == nil {
		return keptKeys{}
	}
	return kept
}

// keepFileKeys adds to those of a release, since two revisions of it may name different files.
func (d stateDir) keepFileKeys(folder projectKey, release digest.Digest, keys secret.FileKeys) error {
	kept, all := d.loadFileKeys(folder), secret.FileKeys{}
	maps.Copy(all, kept[release])
	maps.Copy(all, keys)
	if maps.EqualFunc(all, kept[release], bytes.Equal) {
		return nil
	}
	if err := os.MkdirAll(d.work(folder), 0o700); err != nil {
		return err
	}
	kept[release] = all
	return disk.WriteJSON(d.fileKeysFile(folder), kept)
}

// pruneFileKeys deletes the keys of all releases but these.
func (d stateDir) pruneFileKeys(folder projectKey, releases []digest.Digest) error {
	kept := d.loadFileKeys(folder)
	before := len(kept)
	maps.DeleteFunc(kept, func(release digest.Digest, _ secret.FileKeys) bool { return !slices.Contains(releases, release) })
	if len(kept) == before {
		return nil
	}
	return disk.WriteJSON(d.fileKeysFile(folder), kept)
}

// identitiesFor returns all that opens the secrets of the revisions in one folder.
func (a *agent) identitiesFor(folder projectKey) []age.Identity {
	identities := slices.Concat(a.identities, a.dir.loadPoolKey())
	for _, keys := range a.dir.loadFileKeys(folder) {
		identities = append(identities, keys)
	}
	return identities
}

// fetchFileKeys keeps the keys that the run brings, since a stop or a check for drift reads the secrets with no server's help.
func (r *run) fetchFileKeys(ctx context.Context) error {
	if r.action == revision.ActionStop || r.action.IsOperation() || !r.revision.NeedsFileKeys() {
		return nil
	}
	var wrapped []byte
	err := r.ask(ctx, func(ctx context.Context) error {
		res, err := r.server.GetFileKeys(ctx, &deployv1.GetFileKeysRequest{RunId: string(r.run)})
		wrapped = res.GetWrapped()
		return err
	})
	if err != nil || len(wrapped) == 0 {
		return err
	}
	keys, err := secret.UnwrapFileKeys(wrapped, r.ageKey)
	if err != nil {
		return fmt.Errorf("nothing was changed: the keys of the secrets are damaged, or for another key than %s", r.dir.ageKeyFile())
	}
	if err := r.dir.keepFileKeys(r.folder(), r.revision.Release, keys); err != nil {
		return fmt.Errorf("nothing was changed: cannot keep the keys of the secrets: %w", err)
	}
	// So the server knows this node's key, even if it has never had a link.
	r.deletePoolKey(ctx)
	return nil
}
