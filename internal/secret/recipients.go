package secret

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"filippo.io/age"

	"github.com/countersign-deploy/countersign/internal/disk"
	"github.com/countersign-deploy/countersign/internal/fault"
)

// RecipientsFile lists, in each folder of secrets, who can read them. An age file itself does not tell.
const RecipientsFile = ".age-recipients"

// Recipients is a folder's list, in the form that `age -R` reads.
type Recipients struct {
	Path  string
	Keys  []age.Recipient
	lines []string
	added bool
}

// ReadRecipients reads a folder's list. A missing one is empty.
func ReadRecipients(dir string) (*Recipients, error) {
	r := &Recipients{Path: filepath.Join(dir, RecipientsFile)}
	raw, err := os.ReadFile(r.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return r, nil
	} else if err != nil {
		return nil, err
	}
	r.lines = strings.Split(strings.TrimRight(keyLines(raw), "\n"), "\n")
	for i, line := range r.lines {
		if line == "" || strings.HasPrefix(line, "#") {
			continue
		}
		key, err := age.ParseX25519Recipient(line)
		if err != nil {
			return nil, fault.New(fault.InvalidArgument, "%s:%d: this is not an age public key, which starts with age1", r.Path, i+1)
		}
		r.Keys = append(r.Keys, key)
	}
	return r, nil
}

// Add puts a public key on the list, under a comment if one is given.
func (r *Recipients) Add(publicKey, comment string) error {
	key, err := age.ParseX25519Recipient(publicKey)
	if err != nil {
		return fault.New(fault.InvalidArgument, "a recipient must be an age public key, which starts with age1")
	}
	if slices.Contains(r.lines, publicKey) {
		return nil
	}
	if comment != "" {
		r.lines = append(r.lines, "# "+comment)
	}
	r.Keys, r.lines, r.added = append(r.Keys, key), append(r.lines, publicKey), true
	return nil
}

// Save writes the list, if it has grown.
func (r *Recipients) Save() error {
	if !r.added {
		return nil
	}
	return disk.WriteFile(r.Path, []byte(strings.Join(r.lines, "\n")+"\n"), 0o644)
}
