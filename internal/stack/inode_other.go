//go:build !linux

package stack

import "io/fs"

// Other systems run only deployctl, which drives no stack.
func inodeOf(fs.FileInfo) uint64 { return 0 }
