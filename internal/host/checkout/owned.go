package checkout

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/disk"
)

// owned has the paths that releases put in the folder, and the content that they put
// there: more than one while an install is under way. All else is the app's, and is never touched.
type owned map[string][]digest.Digest

func (c Checkout) ownedFile() string { return filepath.Join(c.WorkDir, "owned.json") }

// comingFile has what an install that has not ended may have put there as well.
func (c Checkout) comingFile() string { return filepath.Join(c.WorkDir, "coming.json") }

// StateFiles are those in which the checkout notes which files are the release's. An undo of an install puts them back too.
func (c Checkout) StateFiles() []string { return []string{c.ownedFile(), c.comingFile()} }

func (c Checkout) loadOwned() (owned, error) {
	all := owned{}
	for _, file := range []string{c.ownedFile(), c.comingFile()} {
		set, err := disk.ReadNonNull[owned](file)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("cannot tell the release's files from the app's: %w", err)
		}
		for name, digests := range set {
			all[name] = append(all[name], digests...)
		}
	}
	return all, nil
}

// announce makes it durable that the files are coming, and keeps what an install that was cut short had announced.
// It always syncs the work folder, and the record of what the project owns relies on that.
func (c Checkout) announce(before, after owned) error {
	if _, err := os.Lstat(c.comingFile()); err == nil {
		if err := before.save(c.ownedFile()); err != nil {
			return err
		}
	}
	return after.save(c.comingFile())
}

// settle needs no sync: if a crash undoes it, both sets count.
func (c Checkout) settle() error { return os.Rename(c.comingFile(), c.ownedFile()) }

func (o owned) save(file string) error {
	data, err := json.Marshal(o)
	if err != nil {
		return err
	}
	return disk.WriteFile(file, data, 0o600)
}
