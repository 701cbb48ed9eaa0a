package disk

import "fmt"

const (
	// reserve stays free for journals, and for the app.
	reserve = 1 << 20
	block   = 4 << 10
)

// NeedRoom refuses unless files of these sizes fit in a folder.
func NeedRoom(dir string, sizes []int64) error {
	if len(sizes) == 0 {
		return nil
	}
	need := int64(reserve)
	for _, size := range sizes {
		need += (size + block - 1) / block * block
	}
	// Some file systems do not say, and a write that does not fit still fails.
	if free, size := Room(dir); size > 0 && need > free {
		return fmt.Errorf("it needs %d MiB of disk, and %s has %d MiB free", (need+1<<20-1)>>20, dir, free>>20)
	}
	return nil
}
