//go:build unix

package disk

import "golang.org/x/sys/unix"

// Room returns the free and the total bytes of a folder's file system, or zeros if it cannot tell.
func Room(dir string) (free, size int64) {
	var fs unix.Statfs_t
	if unix.Statfs(dir, &fs) != nil {
		return 0, 0
	}
	return int64(fs.Bavail * uint64(fs.Bsize)), int64(fs.Blocks * uint64(fs.Bsize))
}
