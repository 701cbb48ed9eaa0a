package tripwire

import (
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/countersign-deploy/countersign/internal/host/inotify"
)

// folderWatch hears of writes to the files, and of anything new that takes the name of one or of a folder above it.
// It speaks inotify itself, since libraries cannot be asked whether an event is waiting at this very moment.
type folderWatch struct {
	// events is nil if the host has run out of watches. That leaves the leases, as refusing would blind all its checks.
	events *os.File
	trip   func(file string)
	// folders is by the number of each watch. fileAt has a guarded file for each path that is one, or leads to one.
	folders map[int]string
	fileAt  map[string]string
	anyFile string
	// reading is locked from a read until its events have had their effect.
	reading sync.Mutex
}

func watchFolders(paths []string, trip func(file string)) *folderWatch {
	w := &folderWatch{trip: trip, folders: map[int]string{}, fileAt: map[string]string{}}
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return w
	}
	w.events = os.NewFile(uintptr(fd), "inotify")
	folders := map[string]bool{}
	for _, file := range paths {
		w.anyFile = file
		for path := file; w.fileAt[path] == "" && path != filepath.Dir(path); path = filepath.Dir(path) {
			w.fileAt[path], folders[filepath.Dir(path)] = file, true
		}
	}
	for folder := range folders {
		// If it is missing, the folder above it hears of a new one.
		if watch, err := unix.InotifyAddWatch(fd, folder, unix.IN_CREATE|unix.IN_MOVED_TO|unix.IN_MODIFY); err == nil {
			w.folders[watch] = folder
		}
	}
	go w.listen()
	return w
}

// listen takes events as they come, until the watch is closed.
func (w *folderWatch) listen() {
	if conn, err := w.events.SyscallConn(); err == nil {
		_ = conn.Read(func(fd uintptr) (done bool) {
			w.readAll(fd)
			return false
		})
	}
}

// catchUp returns once every change that has been made so far has had its effect.
func (w *folderWatch) catchUp() {
	if conn, err := w.events.SyscallConn(); err == nil {
		_ = conn.Control(w.readAll)
	}
}

func (w *folderWatch) readAll(fd uintptr) {
	w.reading.Lock()
	defer w.reading.Unlock()
	var buffer [4096]byte
	for {
		n, err := unix.Read(int(fd), buffer[:])
		if err != nil {
			return // none is waiting
		}
		for event := range inotify.Events(buffer[:n]) {
			w.handle(event)
		}
	}
}

func (w *folderWatch) handle(event inotify.Event) {
	if event.IsOverflow() {
		w.trip(w.anyFile) // events were lost, so nobody can tell
	}
	if file := w.fileAt[filepath.Join(w.folders[event.Watch], event.Name)]; event.Name != "" && file != "" {
		w.trip(file)
	}
}

func (w *folderWatch) close() { _ = w.events.Close() }
