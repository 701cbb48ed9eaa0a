package checkout

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/countersign-deploy/countersign/internal/digest"
	"github.com/countersign-deploy/countersign/internal/disk"
)

// owned has the paths that releases put in the folder, and the content that they put
// there: more than one while an install is under way. All else is the app's, and is never touched.
type owned map[string][]digest.Digest

func (c Checkout) ownedFile() string { return filepath.Join(c.WorkDir, "owned.json") }

func (c Checkout) loadOwned() (owned, error) {
	o := owned{}
	data, err := os.ReadFile(c.ownedFile())
	if errors.Is(err, fs.ErrNotExist) {
		return o, nil
	}
	if err := errors.Join(err, json.Unmarshal(data, &o)); err != nil {
		return nil, fmt.Errorf("cannot tell the release's files from the app's: %s: %w", c.ownedFile(), err)
	}
	return o, nil
}

// saveOwned leaves the folder to be synced.
func (c Checkout) saveOwned(sets ...owned) error {
	all := owned{}
	for _, set := range sets {
		for name, digests := range set {
			all[name] = slices.Compact(slices.Sorted(slices.Values(append(all[name], digests...))))
		}
	}
	data, err := json.Marshal(all)
	if err != nil {
		return err
	}
	return disk.Swap(c.ownedFile(), data, 0o600)
}
