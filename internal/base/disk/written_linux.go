package disk

import (
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// forkWait bounds the wait for a forked process, since another user could keep the lock that tells of it.
const forkWait = 5 * time.Second

// CloseWritten closes a file that was just written, so that it can be run at once. A process that was forked meanwhile
// has the file open for writing until it starts its own program, and Linux refuses to run the file until then.
func CloseWritten(f *os.File) error {
	if info, err := f.Stat(); err != nil || info.Mode()&0o111 == 0 {
		return f.Close()
	}
	reader, err := os.Open(fmt.Sprint("/proc/self/fd/", f.Fd()))
	if err != nil {
		return f.Close()
	}
	defer reader.Close()
	// This lock lasts until the last copy of the descriptor is closed. A file system with no locks leaves nothing to wait for.
	_ = unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB)
	if err := f.Close(); err != nil {
		return err
	}
	for began := time.Now(); time.Since(began) < forkWait; time.Sleep(time.Millisecond) {
		if err := unix.Flock(int(reader.Fd()), unix.LOCK_SH|unix.LOCK_NB); !errors.Is(err, unix.EWOULDBLOCK) {
			break
		}
	}
	return nil
}
