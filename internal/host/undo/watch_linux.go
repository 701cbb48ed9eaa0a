package undo

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/countersign-deploy/countersign/internal/host/inotify"
)

const (
	// nameEvents change what a name in a folder leads to, and so every path through it.
	nameEvents = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVED_FROM | unix.IN_MOVED_TO
	// Without IN_MASK_ADD, the kernel clears the mask of a folder that is watched already, and misses events meanwhile.
	folderMask = nameEvents | unix.IN_ATTRIB | unix.IN_ONLYDIR | unix.IN_DONT_FOLLOW | unix.IN_MASK_ADD
	// A file has a watch of its own, since its folder hears nothing of another hard link.
	// A write through mmap makes no event, but the open before it does.
	fileMask = unix.IN_OPEN | unix.IN_MODIFY | unix.IN_ATTRIB | unix.IN_ONESHOT

	zfsMagic = 0x2fc12fc1
)

// localFileSystems change only in ways that inotify sees. NFS and FUSE do not, and an overlay hides who has mapped a file.
var localFileSystems = []uint32{unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC, unix.TMPFS_MAGIC, zfsMagic}

var errUnwatchable = errors.New("it could change unnoticed")

// watcher tells which paths may have changed. It may name one that has not, and refuses to watch one whose change it
// could miss: someone's edit between two steps would then pass for the work of the next command that touches the file.
// The zero value is ready to use.
type watcher struct {
	// inotify is a File, so that it is closed even if nobody calls close.
	inotify *os.File
	// limit is how many watches it may take.
	limit int
	// names has the paths of each watch descriptor.
	names map[int]set
	// beneath has, for each path, the watched paths that are it or lead through it.
	beneath map[string]set
	mounts  set
}

type set map[string]bool

func addTo[K comparable](sets map[K]set, key K, member string) {
	if sets[key] == nil {
		sets[key] = set{}
	}
	sets[key][member] = true
}

func (w *watcher) open() error {
	setting, err := os.ReadFile("/proc/sys/fs/inotify/max_user_watches")
	if err != nil {
		return err
	}
	allowed, err := strconv.Atoi(strings.TrimSpace(string(setting)))
	if err != nil {
		return err
	}
	mounts, err := readMounts()
	if err != nil {
		return err
	}
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return err
	}
	// The allowance is the user's, and systemd and the apps need theirs.
	*w = watcher{inotify: os.NewFile(uintptr(fd), "inotify"), limit: allowed / 4, names: map[int]set{}, beneath: map[string]set{}, mounts: mounts}
	return nil
}

func (w *watcher) close() {
	if w.inotify == nil {
		return
	}
	go w.inotify.Close() //nolint:errcheck // the kernel takes milliseconds over it, which no run should wait for
	*w = watcher{}
}

// watch has drain report the next change to a path, which need not exist.
func (w *watcher) watch(path string) error {
	if w.inotify == nil {
		if err := w.open(); err != nil {
			return err
		}
	}
	// From the top, so that each name is watched before it is followed.
	way := wayTo(path)
	for _, step := range way {
		addTo(w.beneath, step, path)
	}
	for _, step := range way {
		err := w.add(step, step, folderMask)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return checkLocal(filepath.Dir(step))
		case errors.Is(err, unix.ENOTDIR) && step == path:
			return w.watchFile(path)
		case err != nil:
			return err
		}
	}
	return checkLocal(path)
}

// wayTo returns the root, each folder down to a path, and the path.
func wayTo(path string) []string {
	if parent := filepath.Dir(path); parent != path {
		return append(wayTo(parent), path)
	}
	return []string{path}
}

func (w *watcher) watchFile(path string) error {
	if err := checkLocal(filepath.Dir(path)); err != nil {
		return err
	}
	// O_PATH opens no device or pipe that has taken the file's place.
	handle, err := os.OpenFile(path, unix.O_PATH|unix.O_NOFOLLOW, 0)
	if err != nil {
		return err
	}
	defer handle.Close()
	info, err := handle.Stat()
	switch {
	case err != nil:
		return err
	case info.Mode()&fs.ModeSymlink != 0:
		return nil // a link can only be replaced, which its folder tells
	case !info.Mode().IsRegular():
		return errUnwatchable
	}
	pinned := fmt.Sprint("/proc/self/fd/", handle.Fd())
	if err := checkLocal(pinned); err != nil {
		return err
	}
	// This open comes before the watch, which it would set off.
	fd, err := unix.Open(pinned, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	if err := w.add(pinned, path, fileMask); err != nil {
		return err
	}
	return checkNoWriter(fd)
}

// checkNoWriter finds whoever opened a file before its watch, and could write through mmap.
// The kernel grants no read lease while a file is open or mapped for writing.
func checkNoWriter(fd int) error {
	if _, err := unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_RDLCK); err != nil {
		return err
	}
	_, err := unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_UNLCK)
	return err
}

func checkLocal(path string) error {
	var stat unix.Statfs_t
	if err := unix.Statfs(path, &stat); err != nil {
		return err
	}
	if !slices.Contains(localFileSystems, uint32(stat.Type)) {
		return errUnwatchable
	}
	return nil
}

// add watches target, and reports its events under the name path.
func (w *watcher) add(target, path string, mask uint32) error {
	if len(w.names) >= w.limit {
		return unix.ENOSPC
	}
	descriptor, err := unix.InotifyAddWatch(int(w.inotify.Fd()), target, mask)
	if err != nil {
		return err
	}
	addTo(w.names, descriptor, path)
	return nil
}

// drain reports each path that may have changed since it was watched, which must then be watched anew.
// The kernel queues an event before the call that caused it returns, so there is nothing to wait for.
func (w *watcher) drain(report func(path string)) {
	if w.inotify == nil {
		return
	}
	if err := errors.Join(w.drainEvents(report), w.drainMounts(report)); err != nil {
		w.reportBeneath("/", report)
		w.close()
	}
}

func (w *watcher) drainEvents(report func(path string)) error {
	// Only what is queued now, or a busy folder could keep this going.
	size, err := unix.IoctlGetInt(int(w.inotify.Fd()), unix.TIOCINQ)
	if err != nil || size == 0 {
		return err
	}
	events := make([]byte, size)
	if size, err = w.inotify.Read(events); err != nil {
		return err
	}
	for event := range inotify.Events(events[:size]) {
		if event.IsOverflow() {
			return errors.New("events were lost")
		}
		w.handle(event, report)
	}
	return nil
}

func (w *watcher) handle(event inotify.Event, report func(path string)) {
	for watched := range w.names[event.Watch] {
		path := filepath.Join(watched, event.Name)
		if event.Mask&(nameEvents|unix.IN_IGNORED) != 0 {
			w.reportBeneath(path, report)
		} else if w.beneath[path][path] {
			report(path)
		}
	}
	if event.Mask&unix.IN_IGNORED != 0 {
		delete(w.names, event.Watch)
	}
}

func (w *watcher) reportBeneath(dir string, report func(path string)) {
	for path := range w.beneath[dir] {
		report(path)
	}
	delete(w.beneath, dir)
}

// drainMounts reports what lies beneath a mount that has come or gone, which makes no event.
func (w *watcher) drainMounts(report func(path string)) error {
	now, err := readMounts()
	if err != nil {
		return err
	}
	for _, mounts := range []set{w.mounts, now} {
		for mount := range mounts {
			if w.mounts[mount] != now[mount] {
				w.reportBeneath(mountPoint(mount), report)
			}
		}
	}
	w.mounts = now
	return nil
}

// readMounts returns the lines of mountinfo.
func readMounts() (set, error) {
	content, err := os.ReadFile("/proc/self/mountinfo")
	if err != nil {
		return nil, err
	}
	mounts := set{}
	for mount := range strings.Lines(string(content)) {
		mounts[mount] = true
	}
	return mounts, nil
}

var mountEscapes = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)

func mountPoint(mount string) string {
	fields := strings.Split(mount, " ")
	if len(fields) < 5 {
		return "/"
	}
	return mountEscapes.Replace(fields[4])
}
