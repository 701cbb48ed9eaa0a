package undo

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/disk"
)

// state is enough of a path's lstat to tell whether it has changed. The zero state is that of nothing there.
type state struct {
	Exists bool        `json:"exists,omitempty"`
	Mode   fs.FileMode `json:"mode,omitempty"`
	UID    int         `json:"uid,omitempty"`
	GID    int         `json:"gid,omitempty"`
	// These are zero for a folder, where they change with what is in it.
	Size     int64  `json:"size,omitempty"`
	Modified int64  `json:"modified,omitempty"`
	Inode    uint64 `json:"inode,omitempty"`
	// Target is a link's.
	Target rawName `json:"target,omitempty"`
}

// rawName is a name that may contain any bytes, which a JSON string cannot.
type rawName string

// MarshalText implements encoding.TextMarshaler.
func (n rawName) MarshalText() ([]byte, error) {
	quoted := strconv.Quote(string(n))
	return []byte(quoted[1 : len(quoted)-1]), nil
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (n *rawName) UnmarshalText(text []byte) error {
	name, err := strconv.Unquote(`"` + string(text) + `"`)
	*n = rawName(name)
	return err
}

func (s state) isDir() bool { return s.Mode.IsDir() }

// canBeCopied is false of a socket, a pipe and a device.
func (s state) canBeCopied() bool { return s.Mode.Type()&^(fs.ModeDir|fs.ModeSymlink) == 0 }

// sameContent is true across a copy that keeps the time, and across a change of mode or owner.
func (s state) sameContent(other state) bool {
	return s.Exists == other.Exists && s.Mode.Type() == other.Mode.Type() &&
		s.Size == other.Size && s.Modified == other.Modified && s.Target == other.Target
}

// same is true across a copy that keeps all the attributes.
func (s state) same(other state) bool {
	s.Inode = other.Inode
	return s == other
}

func stateOf(path string) (state, error) {
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return state{}, nil
	}
	if err != nil {
		return state{}, err
	}
	s := state{Exists: true, Mode: info.Mode()}
	s.UID, s.GID = disk.Owner(info)
	switch {
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := os.Readlink(path)
		s.Target, s.Inode = rawName(target), disk.Inode(info)
		return s, err
	case !info.IsDir():
		s.Size, s.Modified, s.Inode = info.Size(), info.ModTime().UnixNano(), disk.Inode(info)
	}
	return s, nil
}

// errNoFolder is for a path whose folder is missing, or lies behind a link that was not there when it was recorded.
var errNoFolder = errors.New("its folder is gone")

// inPlace calls work with a name for the path that keeps its folder open. The agent may be root and the folder an
// app's, which could otherwise swap it for a link, and have the agent put a file back somewhere else.
func inPlace(path string, work func(pinned string) error) error {
	dir, err := os.OpenFile(filepath.Dir(path)+"/", os.O_RDONLY|disk.Direct, 0)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ELOOP) {
		return errNoFolder
	}
	if err != nil {
		return err
	}
	defer dir.Close()
	pinned := fmt.Sprint("/proc/self/fd/", dir.Fd())
	actual, err := os.Readlink(pinned)
	if err != nil {
		return err
	}
	if actual != filepath.Dir(path) {
		return errNoFolder
	}
	return work(filepath.Join(pinned, filepath.Base(path)))
}

// stateAt returns the state of a recorded path.
func stateAt(path string) (s state, err error) {
	err = inPlace(path, func(pinned string) error {
		s, err = stateOf(pinned)
		return err
	})
	if errors.Is(err, errNoFolder) {
		return state{}, nil
	}
	return s, err
}

// clone makes a new file or link like another, with all its attributes. Of a folder it makes an empty one.
func clone(from, to string) error {
	info, err := os.Lstat(from)
	switch {
	case err != nil:
		return err
	case info.IsDir():
		if err := os.Mkdir(to, 0o700); err != nil {
			return err
		}
		return copyFolderAttributes(from, to)
	case info.Mode()&fs.ModeSymlink != 0:
		return cloneLink(from, to, info)
	case info.Mode().IsRegular():
		return cloneFile(from, to, info)
	}
	return errors.New("it is a socket, a pipe or a device, and cannot be copied")
}

func copyFolderAttributes(from, to string) error {
	info, err := os.Lstat(from)
	if err != nil {
		return err
	}
	attributes, err := disk.ReadAttributes(os.OpenFile, from, info)
	if err != nil {
		return err
	}
	if info, err = os.Lstat(to); err != nil {
		return err
	}
	dir, err := disk.OpenSame(os.OpenFile, to, info)
	if err != nil {
		return err
	}
	defer dir.Close()
	return attributes.Give(dir)
}

func cloneLink(from, to string, info fs.FileInfo) error {
	target, err := os.Readlink(from)
	if err != nil {
		return err
	}
	if err := os.Symlink(target, to); err != nil {
		return err
	}
	uid, gid := disk.Owner(info)
	return os.Lchown(to, uid, gid)
}

func cloneFile(from, to string, info fs.FileInfo) error {
	attributes, err := disk.ReadAttributes(os.OpenFile, from, info)
	if err != nil {
		return err
	}
	in, err := disk.OpenSame(os.OpenFile, from, info)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer out.Close()
	if _, err := io.Copy(out, in); err != nil {
		return err
	}
	// Through the open file, whose name an app could swap for a link.
	if err := os.Chtimes(fmt.Sprint("/proc/self/fd/", out.Fd()), time.Time{}, info.ModTime()); err != nil {
		return err
	}
	if err := attributes.Give(out); err != nil {
		return err
	}
	return errors.Join(out.Sync(), disk.CloseWritten(out))
}
