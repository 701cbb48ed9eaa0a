package task

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strconv"

	"github.com/countersign-deploy/countersign/internal/expr"
	"github.com/countersign-deploy/countersign/internal/stack"
)

// Host is where a task runs, and what it can reach there.
type Host struct {
	Scope expr.Scope
	// Output receives what the task's processes print.
	Output io.Writer
	// Node and Images are for Compose. The task fills in Node.Run.
	Node   stack.Node
	Images []stack.Image
	// Mark goes into the environment of every process, so that KillMarked can find it.
	Mark string
	// Kill is closed to kill the processes that the task's context has interrupted.
	Kill <-chan struct{}
}

// StackNode returns the node, running its programs as this host does.
func (h *Host) StackNode() stack.Node {
	node := h.Node
	node.Run = h.run
	return node
}

// path renders a path. A relative one starts at the app's folder.
func (h *Host) path(t expr.Template) (string, error) {
	name, err := t.Render(h.Scope)
	switch {
	case err != nil:
		return "", err
	case name == "":
		return "", fmt.Errorf("the path %q is empty on this node", t)
	case filepath.IsAbs(name):
		return filepath.Clean(name), nil
	}
	return filepath.Join(h.Scope.AppDir, name), nil
}

var errNoPath = errors.New("path is required")

// Mode is a file's permissions, written in octal.
type Mode uint16

// MarshalText implements encoding.TextMarshaler.
func (m Mode) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%04o", uint16(m)), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (m *Mode) UnmarshalText(text []byte) error {
	digits := string(text)
	if len(digits) > 2 && digits[:2] == "0o" {
		digits = digits[2:]
	}
	n, err := strconv.ParseUint(digits, 8, 12)
	if err != nil || len(digits) < 3 {
		return fmt.Errorf("%q is not an octal mode, such as 0644", text)
	}
	*m = Mode(n)
	return nil
}

const modeBits = fs.ModePerm | fs.ModeSetuid | fs.ModeSetgid | fs.ModeSticky

func (m Mode) fileMode() fs.FileMode {
	mode := fs.FileMode(m) & fs.ModePerm
	for bit, flag := range map[Mode]fs.FileMode{0o4000: fs.ModeSetuid, 0o2000: fs.ModeSetgid, 0o1000: fs.ModeSticky} {
		if m&bit != 0 {
			mode |= flag
		}
	}
	return mode
}

// differs reports whether a mode is asked for, and the file has another.
func (m *Mode) differs(info fs.FileInfo) bool {
	return m != nil && info.Mode()&modeBits != m.fileMode()
}
