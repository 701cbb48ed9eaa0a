// Package ownership keeps a node's record of what each project manages there.
package ownership

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/disk"
)

const fileName = "ownership.json"

// Record is what one project manages on this node.
type Record struct {
	// Files are what its tasks write, by path, with the links in each path's folders followed.
	Files map[string]File `json:"files,omitempty"`
	// Units are its systemd units.
	Units []string `json:"units,omitempty"`
	Stack Stack    `json:"stack,omitzero"`
}

// File is a file or a link that a task writes.
type File struct {
	Task    string        `json:"task"`
	Content digest.Digest `json:"content"`
}

// Exists reports whether the project whose work folder this is has a record.
func Exists(workDir string) bool {
	_, err := os.Lstat(filepath.Join(workDir, fileName))
	return err == nil
}

// Load returns the record in a project's work folder, which is empty if there is none yet.
func Load(workDir string) (Record, error) {
	record, err := disk.ReadNonNull[Record](filepath.Join(workDir, fileName))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Record{}, fmt.Errorf("cannot tell what the project owns: %w; restore that file, or run node-agent mend", err)
	}
	return record, nil
}

// Update changes a project's record, durably. It writes nothing if the record stays the same.
func Update(workDir string, change func(*Record)) error {
	return update(workDir, change, disk.WriteJSON)
}

// Place is Update for a caller that has the work folder synced later. Until then, a power cut may bring back the old record.
func Place(workDir string, change func(*Record)) error {
	return update(workDir, change, disk.PlaceJSON)
}

func update(workDir string, change func(*Record), write func(string, Record) error) error {
	before, err := Load(workDir)
	if err != nil {
		return err
	}
	// A second copy, since change may write into the first one's maps.
	after, err := Load(workDir)
	if err != nil {
		return err
	}
	change(&after)
	if reflect.DeepEqual(before, after) && Exists(workDir) {
		return nil
	}
	return write(filepath.Join(workDir, fileName), after)
}
