package tripwire

import (
	"bytes"
	"io/fs"
	"os"
	"os/signal"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/countersign-deploy/countersign/internal/base/disk"
)

// shareOfDescriptors keeps a large release from using up the files that the process may have open.
const shareOfDescriptors = 16

// contested has, by path, each file as it was when someone last waited to write it. If the file is still so, they
// opened it and wrote nothing, as programs do with a lock file. A lease on it would end every check from then on.
var contested sync.Map

func wasOpenedInVain(path string, now fs.FileInfo) bool {
	stored, _ := contested.Load(path)
	then, wasContested := stored.(fs.FileInfo)
	return wasContested && os.SameFile(then, now) && then.Size() == now.Size() && disk.ChangeTime(then).Equal(disk.ChangeTime(now))
}

// leases are read leases, as in fcntl(2). The kernel signals their owner when someone opens a file for writing,
// and has that call wait until the lease is released.
type leases struct {
	files []*os.File
	// signals are for every lease of the process, and not only of these.
	signals chan os.Signal
}

func takeLeases(paths []string) *leases {
	l := &leases{signals: make(chan os.Signal, 1)}
	signal.Notify(l.signals, unix.SIGIO)
	var limit unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) // it fails only for an unknown resource
	for _, path := range paths {
		if uint64(len(l.files)) >= limit.Cur/shareOfDescriptors {
			break
		}
		l.take(path)
	}
	return l
}

// take does nothing where no lease can be had: on a link, a network file system, or a file that is open for writing already.
func (l *leases) take(path string) {
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
	if err != nil {
		return
	}
	info, err := file.Stat()
	if err != nil || !isTextOrProgram(file, info) || wasOpenedInVain(path, info) {
		_ = file.Close()
		return
	}
	if _, err := unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_RDLCK); err != nil {
		_ = file.Close()
		return
	}
	l.files = append(l.files, file)
}

// isTextOrProgram spares a database. Apps open those for writing even just to read, which would trip every wire.
func isTextOrProgram(file *os.File, info fs.FileInfo) bool {
	if !info.Mode().IsRegular() {
		return false
	}
	start := make([]byte, 512)
	n, _ := file.Read(start)
	return info.Mode()&0o111 != 0 || !bytes.Contains(start[:n], []byte{0})
}

// firstContested names a file that someone is waiting to write, or returns "".
func (l *leases) firstContested() string {
	for _, file := range l.files {
		if kind, _ := unix.FcntlInt(file.Fd(), unix.F_GETLEASE, 0); kind == unix.F_RDLCK {
			continue
		}
		if info, err := file.Stat(); err == nil {
			contested.Store(file.Name(), info)
		}
		return file.Name()
	}
	return ""
}

func (l *leases) release() {
	signal.Stop(l.signals)
	for _, file := range l.files {
		// Closing is not enough while a child that is being started has a copy of the descriptor.
		_, _ = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_UNLCK)
		_ = file.Close()
	}
}
