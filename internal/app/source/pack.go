package source

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
)

// maxInMemory is the size above which an object that others are made from goes to a file.
const maxInMemory = 512 << 10

// packWriter takes a pack, and on Close puts it with its index among a repository's. It needs little memory,
// where go-git's own indexer loads each object whole.
type packWriter struct {
	file *os.File
	room int64
}

// newPackWriter returns a writer for a folder of packs. Its temporary files start with tmp_.
// If indexing needs more than room bytes of them besides the pack, it fails with syscall.EFBIG.
func newPackWriter(dir string, room int64) (*packWriter, error) {
	file, err := os.CreateTemp(dir, "tmp_pack_")
	return &packWriter{file, room}, err
}

func (w *packWriter) Write(p []byte) (int, error) { return w.file.Write(p) }

// Close puts the index in place first, so that a reader who finds the pack finds both.
func (w *packWriter) Close() error {
	defer os.Remove(w.file.Name())
	defer w.file.Close()
	if _, err := w.file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	x := packIndexer{
		pack: packfile.NewScanner(w.file), dir: filepath.Dir(w.file.Name()), room: w.room,
		byOffset: map[int64][]packObject{}, byHash: map[plumbing.Hash][]packObject{},
	}
	index, err := x.index()
	if err != nil {
		return err
	}
	var encoded bytes.Buffer
	name := filepath.Join(x.dir, "pack-"+plumbing.Hash(index.PackfileChecksum).String())
	if _, err := idxfile.NewEncoder(&encoded).Encode(index); err != nil {
		return err
	}
	if err := os.WriteFile(w.file.Name()+".idx", encoded.Bytes(), 0o600); err != nil {
		return err
	}
	if err := os.Rename(w.file.Name()+".idx", name+".idx"); err != nil {
		return err
	}
	return os.Rename(w.file.Name(), name+".pack")
}

type packObject struct {
	offset int64
	crc    uint32
	kind   plumbing.ObjectType
	hash   plumbing.Hash
}

type packIndexer struct {
	pack *packfile.Scanner
	dir  string
	room int64
	out  idxfile.Writer
	// The deltas that are not resolved yet, by what they are made from.
	byOffset map[int64][]packObject
	byHash   map[plumbing.Hash][]packObject
}

func (x *packIndexer) index() (*idxfile.MemoryIndex, error) {
	whole, err := x.scan()
	if err != nil {
		return nil, err
	}
	sum, err := x.pack.Checksum()
	for i := 0; i < len(whole) && err == nil; i++ {
		err = x.resolveFrom(whole[i])
	}
	if err == nil && len(x.byOffset)+len(x.byHash) > 0 {
		err = errors.New("the pack has a delta of an object that it lacks")
	}
	if err != nil {
		return nil, err
	}
	if err := x.out.OnFooter(sum); err != nil {
		return nil, err
	}
	return x.out.Index()
}

// scan indexes and returns the objects that are whole, and notes the deltas.
func (x *packIndexer) scan() (whole []packObject, err error) {
	_, count, err := x.pack.Header()
	for i := uint32(0); i < count && err == nil; i++ {
		var header *packfile.ObjectHeader
		if header, err = x.pack.NextObjectHeader(); err != nil {
			break
		}
		o, hasher := packObject{offset: header.Offset, kind: header.Type}, plumbing.NewHasher(header.Type, header.Length)
		switch _, o.crc, err = x.pack.NextObject(hasher); header.Type {
		case plumbing.OFSDeltaObject:
			x.byOffset[header.OffsetReference] = append(x.byOffset[header.OffsetReference], o)
		case plumbing.REFDeltaObject:
			x.byHash[header.Reference] = append(x.byHash[header.Reference], o)
		default:
			o.hash = hasher.Sum()
			x.out.Add(o.hash, uint64(o.offset), o.crc)
			whole = append(whole, o)
		}
	}
	return whole, err
}

func (x *packIndexer) takeDeltasOf(o packObject) []packObject {
	deltas := append(x.byOffset[o.offset], x.byHash[o.hash]...) //nolint:gocritic // both are deleted
	delete(x.byOffset, o.offset)
	delete(x.byHash, o.hash)
	return deltas
}

func (x *packIndexer) resolveFrom(base packObject) error {
	deltas := x.takeDeltasOf(base)
	if deltas == nil {
		return nil
	}
	header, err := x.pack.SeekObjectHeader(base.offset)
	if err != nil {
		return err
	}
	content, err := x.buffer(header.Length, func(w io.Writer) error {
		_, _, err := x.pack.NextObject(w)
		return err
	})
	if err != nil {
		return err
	}
	return x.resolve(base.kind, content, deltas)
}

// resolve indexes deltas of a base, and then those of each. It lets go of the base as soon as it can, since chains are long.
func (x *packIndexer) resolve(kind plumbing.ObjectType, base objectContent, deltas []packObject) error {
	defer func() { base.release() }()
	for len(deltas) > 0 {
		o := deltas[0]
		content, err := x.apply(&o, kind, base)
		if err != nil {
			return fmt.Errorf("the delta at %d: %w", o.offset, err)
		}
		if x.out.Add(o.hash, uint64(o.offset), o.crc); len(deltas) == 1 {
			base.release()
			base, deltas = content, x.takeDeltasOf(o)
		} else if err := x.resolve(kind, content, x.takeDeltasOf(o)); err != nil {
			return err
		} else {
			deltas = deltas[1:]
		}
	}
	return nil
}

// apply returns what a delta makes of its base, and sets its hash.
func (x *packIndexer) apply(o *packObject, kind plumbing.ObjectType, base objectContent) (objectContent, error) {
	if _, err := x.pack.SeekObjectHeader(o.offset); err != nil {
		return objectContent{}, err
	}
	inflated, err := x.pack.ReadObject()
	if err != nil {
		return objectContent{}, err
	}
	defer inflated.Close()
	delta := bufio.NewReaderSize(inflated, 256)
	size, err := readSizes(delta, base.size)
	if err != nil {
		return objectContent{}, err
	}
	hasher := plumbing.NewHasher(kind, size)
	content, err := x.buffer(size, func(w io.Writer) error { return applyDelta(io.MultiWriter(w, hasher), size, base, delta) })
	o.hash = hasher.Sum()
	return content, err
}

// objectContent is an object's content, in memory or in a file.
type objectContent struct {
	io.ReaderAt
	size    int64
	release func()
}

func (x *packIndexer) buffer(size int64, fill func(io.Writer) error) (objectContent, error) {
	if size <= maxInMemory {
		content := bytes.NewBuffer(make([]byte, 0, size))
		err := fill(content)
		return objectContent{bytes.NewReader(content.Bytes()), size, func() {}}, err
	}
	if size > x.room {
		return objectContent{}, syscall.EFBIG
	}
	file, err := os.CreateTemp(x.dir, "tmp_object_")
	if err != nil {
		return objectContent{}, err
	}
	x.room -= size
	h := objectContent{file, size, func() { x.room, _ = x.room+size, file.Close() }}
	if err := fillUnnamed(file, fill); err != nil {
		h.release()
		return objectContent{}, err
	}
	return h, nil
}

// fillUnnamed removes the name first, so that not even a killed process leaves the file behind.
func fillUnnamed(file *os.File, fill func(io.Writer) error) error {
	if err := os.Remove(file.Name()); err != nil {
		return err
	}
	w := bufio.NewWriterSize(file, 64<<10)
	if err := fill(w); err != nil {
		return err
	}
	return w.Flush()
}
