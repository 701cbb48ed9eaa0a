// Package action pins the actions, roles and collections that come from elsewhere, and fetches them for an author's own machine.
package action

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"

	"github.com/countersign-deploy/countersign/internal/base/yamlfile"
)

// LockFile lies beside deploy.yaml. Only `deployctl lock` writes it.
const LockFile = "deploy.lock"

const lockFormat = 1

var (
	commitID = regexp.MustCompile(`^[0-9a-f]{40}$`)
	// IsChecksum reports whether text is a SHA-256 in hex.
	IsChecksum = regexp.MustCompile(`^[0-9a-f]{64}$`).MatchString
)

// Pin is the commit that a ref of a repository stands for, or the checksum of an archive.
type Pin struct {
	// Role or Collection is set if a Galaxy server has said where that is.
	Role       string `json:"role,omitempty"`
	Collection string `json:"collection,omitempty"`
	Server     string `json:"server,omitempty"`

	Git string `json:"git,omitempty"`
	// Ref is a collection's version too.
	Ref    string `json:"ref,omitempty"`
	Commit string `json:"commit,omitempty"`
	URL    string `json:"url,omitempty"`
	SHA256 string `json:"sha256,omitempty"`
}

// ID names the pin's content.
func (p Pin) ID() string { return cmp.Or(p.Commit, p.SHA256) }

// Name is what the app calls it.
func (p Pin) Name() string { return cmp.Or(p.Role, p.Collection, p.Git, p.URL) }

func (p Pin) isWhole() bool {
	if p.URL != "" {
		return IsChecksum(p.SHA256) && p.Git+p.Commit == ""
	}
	return p.Git != "" && p.Ref != "" && commitID.MatchString(p.Commit) && p.SHA256 == ""
}

// Lock is an app's pins.
type Lock []Pin

type lockFile struct {
	Format int `json:"format" required:"true"`
	// Actions has all that is asked for by its repository and ref, and Ansible the rest.
	Actions Lock `json:"actions"`
	Ansible Lock `json:"ansible,omitempty"`
}

// ReadLock reads a parsed lockfile.
func ReadLock(n *yamlfile.Node) (Lock, error) {
	var file lockFile
	if err := (yamlfile.Decoder{}).Decode(n, &file); err != nil {
		return nil, err
	}
	if file.Format != lockFormat {
		return nil, n.Errorf("this version reads lockfiles of format %d", lockFormat)
	}
	if err := file.Actions.check(n.Get("actions")); err != nil {
		return nil, err
	}
	return slices.Concat(file.Actions, file.Ansible), file.Ansible.check(n.Get("ansible"))
}

func (l Lock) check(list *yamlfile.Node) error {
	ids := map[[2]string]string{}
	for i, pin := range l {
		ref := [2]string{pin.Name(), pin.Ref}
		if ids[ref] = cmp.Or(ids[ref], pin.ID()); pin.isWhole() && ids[ref] == pin.ID() {
			continue
		}
		if pin.URL != "" {
			return list.Items[i].Errorf("%s must be pinned once, to a full SHA-256", pin.Name())
		}
		return list.Items[i].Errorf("%s at %s must be pinned once, to a full commit id", pin.Name(), pin.Ref)
	}
	return nil
}

// Encode returns the file, in an order that keeps its diffs small.
func (l Lock) Encode() ([]byte, error) {
	file := lockFile{Format: lockFormat, Actions: Lock{}}
	for _, pin := range slices.SortedFunc(slices.Values(l), func(a, b Pin) int {
		return cmp.Or(cmp.Compare(a.Name(), b.Name()), cmp.Compare(a.Ref, b.Ref))
	}) {
		if pin.Name() == pin.Git {
			file.Actions = append(file.Actions, pin)
		} else {
			file.Ansible = append(file.Ansible, pin)
		}
	}
	encoded, err := json.MarshalIndent(file, "", "  ")
	return append(encoded, '\n'), err
}
