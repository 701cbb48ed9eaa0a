package checkout

import (
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/countersign-deploy/countersign/internal/release"
)

// reserve stays free for journals, and for the app.
const reserve = 1 << 20

// needRoom refuses before the first file, since a release that is half in place breaks the app that runs.
func needRoom(dir string, files []release.File) error {
	var fs unix.Statfs_t
	if len(files) == 0 || unix.Statfs(dir, &fs) != nil || fs.Blocks == 0 {
		return nil //nolint:nilerr // some file systems do not say, and a write that does not fit still fails
	}
	block, need := uint64(fs.Bsize), uint64(reserve)
	for _, f := range files {
		need += (uint64(f.Size) + block - 1) / block * block
	}
	if free := fs.Bavail * block; need > free {
		return fmt.Errorf("nothing was changed: it needs %d MiB of disk, and %s has %d MiB free", (need+1<<20-1)>>20, dir, free>>20)
	}
	return nil
}
