// Package merkle keeps RFC 6962 trees in memory, on top of x/mod's tlog.
package merkle

import (
	"errors"
	"math/bits"
	"slices"

	"golang.org/x/mod/sumdb/tlog"
)

// Tree keeps every node of a tree, so that it can prove any leaf.
type Tree struct {
	size   int64
	hashes []tlog.Hash
}

// Append adds a leaf.
func (t *Tree) Append(leaf []byte) error {
	added, err := tlog.StoredHashes(t.size, leaf, t)
	if err != nil {
		return err
	}
	t.hashes = append(t.hashes, added...)
	t.size++
	return nil
}

// ReadHashes implements tlog.HashReader.
func (t *Tree) ReadHashes(indexes []int64) ([]tlog.Hash, error) {
	out := make([]tlog.Hash, len(indexes))
	for i, index := range indexes {
		out[i] = t.hashes[index]
	}
	return out, nil
}

// Root returns the tree's hash.
func (t *Tree) Root() (tlog.Hash, error) { return tlog.TreeHash(t.size, t) }

// Prove returns the proof that the leaf at index is in the tree.
func (t *Tree) Prove(index int64) (tlog.RecordProof, error) {
	return tlog.ProveRecord(t.size, index, t)
}

// Frontier keeps only the right edge of a tree: enough to append and to
// compute the root, in space that grows with the logarithm of its size.
type Frontier struct {
	size  int64
	peaks []tlog.Hash // roots of the complete subtrees, largest first
}

// PeakIndexes returns where tlog stores the frontier of a tree of this size, in rising order.
func PeakIndexes(size int64) []int64 {
	var indexes []int64
	var before int64
	for level := 62; level >= 0; level-- {
		if width := int64(1) << level; size&width != 0 {
			indexes = append(indexes, tlog.StoredHashIndex(level, before>>level))
			before += width
		}
	}
	return indexes
}

// NewFrontier resumes a tree from the hashes that are stored at its PeakIndexes.
func NewFrontier(size int64, peaks [][]byte) (*Frontier, error) {
	if len(peaks) != bits.OnesCount64(uint64(size)) || slices.ContainsFunc(peaks, func(peak []byte) bool { return len(peak) != tlog.HashSize }) {
		return nil, errors.New("a hash of the tree is missing")
	}
	f := &Frontier{size: size}
	for _, peak := range peaks {
		f.peaks = append(f.peaks, tlog.Hash(peak))
	}
	return f, nil
}

// Size returns the number of leaves.
func (f *Frontier) Size() int64 { return f.size }

// Append adds a leaf by its hash, and returns the hashes that tlog stores for it.
func (f *Frontier) Append(leaf tlog.Hash) []tlog.Hash {
	stored := []tlog.Hash{leaf}
	top := leaf
	for n := f.size; n&1 == 1; n >>= 1 {
		last := len(f.peaks) - 1
		top = tlog.NodeHash(f.peaks[last], top)
		f.peaks = f.peaks[:last]
		stored = append(stored, top)
	}
	f.peaks = append(f.peaks, top)
	f.size++
	return stored
}

// Root returns the tree's hash. The empty tree's is zero.
func (f *Frontier) Root() tlog.Hash {
	var root tlog.Hash
	for i := len(f.peaks) - 1; i >= 0; i-- {
		if i == len(f.peaks)-1 {
			root = f.peaks[i]
		} else {
			root = tlog.NodeHash(f.peaks[i], root)
		}
	}
	return root
}
