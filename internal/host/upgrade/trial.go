// Package upgrade replaces the running agent, and puts it back if the new one does not prove itself.
//
// The old agent begins a Trial, and starts its guard: the old binary, in a systemd unit of its own. The guard stops the
// agent, saves its records, puts the new binary in place and starts that. The new agent passes by linking and taking
// the run up again, and until then does nothing else. So if it fails, the guard can put the records back as well.
//
// The agent and the guard are of different versions. What they share, the Trial and its phases, may only grow.
package upgrade

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/disk"
)

// Poll is how often the agent and the guard look at each other's progress.
const Poll = 100 * time.Millisecond

// Phase is how far a trial has come. It is the name of an empty file, so it can change on a full disk,
// and of two who would change it only one does.
type Phase string

// The phases. Only the agent goes from Trying to passed, and all other steps are the guard's.
const (
	prepared Phase = "prepared"
	changing Phase = "changing"
	Trying   Phase = "trying"
	passed   Phase = "passed"
	undoing  Phase = "undoing"
	Kept     Phase = "kept"
	Undone   Phase = "undone"
)

var phases = []Phase{prepared, changing, Trying, passed, undoing, Kept, Undone}

// Package is a .deb or an .rpm of the agent.
type Package struct {
	// Manager is apt or dnf.
	Manager string `json:"manager"`
	Name    string `json:"name"`
	Version string `json:"version"`
	// Files are those that it installs besides the binary.
	Files []string `json:"files"`
}

// Trial is one attempt to replace the agent. The latest stays on the disk after it has ended.
type Trial struct {
	// Run and Step are what began it, and Change is that step's own words.
	Run    string `json:"run"`
	Step   string `json:"step"`
	Change string `json:"change"`
	// From is the old agent's version, and Binary the digest of the new agent.
	From   string        `json:"from"`
	Binary digest.Digest `json:"binary"`
	// Package, if set, is installed once its binary has passed.
	Package *Package `json:"package,omitempty"`
	// Listed is the version of that package which the package manager had before, if any.
	Listed string `json:"listed,omitempty"`
	Service
	// Records are patterns for the files in StateDir that the old agent must find as it left them.
	StateDir string   `json:"state_dir"`
	Records  []string `json:"records"`
	// Timeout is how long the new agent has to link, and Settle how long it must then stay up.
	Timeout time.Duration `json:"timeout"`
	Settle  time.Duration `json:"settle"`

	dir string
}

// Verdict says why a trial was undone.
type Verdict struct {
	Cause string `json:"cause"`
	// LastWords are what the new agent, or the package manager, printed.
	LastWords []string `json:"last_words,omitempty"`
	// Left is what could not be put back.
	Left []string `json:"left,omitempty"`
}

// Dir is the agent's folder for upgrades.
type Dir string

func (d Dir) trial() string        { return filepath.Join(string(d), "trial") }
func (d Dir) approvedFile() string { return filepath.Join(string(d), "approved") }

// Latest returns the latest trial, or nil if there has been none.
func (d Dir) Latest() (*Trial, error) {
	if d == "" {
		return nil, nil
	}
	t := &Trial{dir: d.trial()}
	content, err := os.ReadFile(t.file())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	// Not strictly, since an agent that is newer than this one may have written it.
	if err := json.Unmarshal(content, t); err != nil {
		return nil, disk.Damaged(t.file(), err)
	}
	return t, nil
}

// Approved returns the digest of the binary that the latest trial to be kept has left, if any.
func (d Dir) Approved() digest.Digest {
	content, _ := os.ReadFile(d.approvedFile())
	return digest.Digest(content)
}

// NoteApproved sets what Approved returns.
func (d Dir) NoteApproved(binary digest.Digest) error {
	return disk.WriteFile(d.approvedFile(), []byte(binary), 0o600)
}

func (t *Trial) join(name string) string { return filepath.Join(t.dir, name) }
func (t *Trial) file() string            { return t.join("trial.json") }
func (t *Trial) verdictFile() string     { return t.join("verdict.json") }
func (t *Trial) objectionFile() string   { return t.join("objection") }
func (t *Trial) reserveFile() string     { return t.join("reserve") }
func (t *Trial) saved() snapshot         { return snapshot(t.join("saved")) }

// packageFile has the ending by which apt tells a file from a name.
func (t *Trial) packageFile() string {
	if t.Package != nil && t.Package.Manager == "dnf" {
		return t.join("agent.rpm")
	}
	return t.join("agent.deb")
}

// Phase may be empty in the moment of a change.
func (t *Trial) Phase() Phase {
	if i := slices.IndexFunc(phases, func(p Phase) bool { return exists(t.join(string(p))) }); i >= 0 {
		return phases[i]
	}
	return ""
}

// Ended reports whether the guard will change nothing more. That is also so if a person has removed its unit.
func (t *Trial) Ended() bool {
	phase := t.Phase()
	return phase == Kept || phase == Undone || !exists(t.guardUnitFile())
}

// move fails if the trial is not in the first phase.
func (t *Trial) move(from, to Phase) error {
	if err := os.Rename(t.join(string(from)), t.join(string(to))); err != nil {
		return err
	}
	return disk.SyncDir(t.dir)
}

// force is move, from whichever phase the trial is in.
func (t *Trial) force(to Phase) error {
	for _, from := range phases {
		if err := t.move(from, to); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if err := os.MkdirAll(t.dir, 0o700); err != nil {
		return err
	}
	return disk.WriteFile(t.join(string(to)), nil, 0o600)
}

// Pass is the new agent's word that it has linked, and can go on with the run.
func (t *Trial) Pass() error { return t.move(Trying, passed) }

// Object has the guard undo the trial now, and not only when its time is up.
func (t *Trial) Object(cause string) error {
	return disk.WriteFile(t.objectionFile(), []byte(cause), 0o600)
}

func (t *Trial) objection() error {
	if cause, err := os.ReadFile(t.objectionFile()); err == nil {
		return errors.New("the run could not go on: " + string(cause))
	}
	return nil
}

// Verdict is for a trial that was undone.
func (t *Trial) Verdict() Verdict {
	v, err := disk.ReadJSON[Verdict](t.verdictFile())
	if err != nil {
		v.Cause = "its cause could not be noted, and is in: journalctl -u " + t.GuardUnit()
	}
	return v
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
