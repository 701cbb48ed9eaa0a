package ledger

import (
	"errors"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/mod/sumdb/note"

	"github.com/countersign-deploy/countersign/internal/base/disk"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
)

// Kept is a checkpoint that is stored outside the database, by an auditor or by a node, with the key that signed it.
type Kept struct {
	Key, Checkpoint string
	// SignaturesChecked is the keeper's note that it has checked the statements in all the receipts that the checkpoint covers.
	SignaturesChecked bool
}

const checkedLine = "signatures checked\n"

// ReadKept returns the zero value if there is no such file. One may also contain the key alone.
func ReadKept(file string) (Kept, error) {
	raw, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return Kept{}, nil
	}
	if err != nil {
		return Kept{}, fault.New(fault.InvalidArgument, "%v", err)
	}
	content := text.FromFile(raw)
	key, checkpoint, _ := strings.Cut(strings.TrimSpace(content), "\n")
	k := Kept{Key: strings.TrimSpace(key)}
	checkpoint, k.SignaturesChecked = strings.CutPrefix(checkpoint, checkedLine)
	if _, err := note.NewVerifier(k.Key); err != nil {
		return Kept{}, fault.New(fault.InvalidArgument, "%s is not a checkpoint file", file).WithHint("Restore it, or name a file that does not exist yet.")
	}
	if checkpoint != "" {
		k.Checkpoint = checkpoint + "\n"
	}
	return k, nil
}

// Write replaces the file.
func (k Kept) Write(file string) error {
	head := k.Key + "\n"
	if k.SignaturesChecked {
		head += checkedLine
	}
	return disk.WriteFile(file, []byte(head+k.Checkpoint), 0o644)
}

// Open checks the checkpoint against the key.
func (k Kept) Open() (Checkpoint, error) {
	key, err := note.NewVerifier(k.Key)
	if err != nil {
		return Checkpoint{}, err
	}
	return OpenCheckpoint(k.Checkpoint, key)
}

// Witnesses words who keeps a checkpoint that the log does not extend. It is empty if nobody does.
func Witnesses(nodes []string, server bool) string {
	switch {
	case !server:
		return text.List(nodes)
	case len(nodes) == 0:
		return "a server"
	}
	return text.List(nodes) + " and a server"
}
