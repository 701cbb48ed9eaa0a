package store

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/release"
	"github.com/countersign-deploy/countersign/internal/model/revision"
)

const chunkSize = 1 << 20

// PutRelease stores a release's listing, and those of its files that are not stored yet.
func (s *Store) PutRelease(ctx context.Context, tree release.Tree) (digest.Digest, error) {
	wanted := make([]string, len(tree.Files))
	for i, f := range tree.Files {
		wanted[i] = string(f.Digest)
	}
	listing, err := tree.Encode()
	if err != nil {
		return "", err
	}
	// The release claims its content first, so that what is found stored is not then pruned.
	err = s.Write(ctx, func(tx *Tx) error {
		if err := tx.KeepOutPruning(ctx); err != nil {
			return err
		}
		return tx.PutRelease(ctx, digest.Of(listing), listing, wanted)
	})
	if err != nil {
		return "", err
	}
	have, err := s.Read().StoredFiles(ctx, wanted)
	if err != nil {
		return "", err
	}
	stored := map[digest.Digest]bool{}
	for _, d := range have {
		stored[d] = true
	}
	w := chunkWriter{ctx: ctx, q: s.Autocommit()}
	for _, f := range tree.Files {
		if stored[f.Digest] || f.Mode == release.Symlink {
			continue
		}
		stored[f.Digest] = true
		w.chunk = db.PutFileChunkParams{Digest: f.Digest, Data: []byte{}}
		if err := tree.Copy(&w, f); err != nil {
			return "", err
		}
		if err := w.flush(true); err != nil {
			return "", err
		}
	}
	return digest.Of(listing), nil
}

// Prune deletes the content of releases that nothing needs: it keeps the given number of each
// project's latest successful ones, and those of open proposals, of desired state and of the last hour.
// A project that only runs jobs keeps that of its last.
// The listings, revisions and reviews of proposals are never deleted.
func (tx *Tx) Prune(ctx context.Context, kept int64) error {
	if err := tx.LockForPruning(ctx); err != nil {
		return err
	}
	if pruned, err := tx.PruneReleases(ctx, kept); err != nil || pruned == 0 {
		return err
	}
	if err := tx.PruneSnapshots(ctx); err != nil {
		return err
	}
	return tx.PruneFiles(ctx)
}

// chunkWriter stores a file in pieces. A file counts as stored only once its
// last piece is there, so an upload that was cut short is simply done again.
type chunkWriter struct {
	ctx   context.Context
	q     *db.Queries
	chunk db.PutFileChunkParams
}

func (w *chunkWriter) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		if len(w.chunk.Data) == chunkSize {
			if err := w.flush(false); err != nil {
				return 0, err
			}
		}
		n := min(len(rest), chunkSize-len(w.chunk.Data))
		w.chunk.Data, rest = append(w.chunk.Data, rest[:n]...), rest[n:]
	}
	return len(p), nil
}

func (w *chunkWriter) flush(last bool) error {
	w.chunk.Last = last
	err := w.q.PutFileChunk(w.ctx, w.chunk)
	w.chunk.Index++
	w.chunk.Data = w.chunk.Data[:0]
	return err
}

// ReadFiles passes files to yield, piece by piece. It refuses one that is neither in the revision's release
// nor the ciphertext of one of its imported files.
func (s *Store) ReadFiles(
	ctx context.Context, rev revision.Revision, wanted []string, yield func(data []byte, last bool) error,
) error {
	files, err := s.Release(ctx, rev.Release)
	allowed, imported := map[digest.Digest]bool{}, map[digest.Digest]plan.Import{}
	for _, f := range files.Files {
		allowed[f.Digest] = true
	}
	for _, f := range rev.Plan.Imports() {
		imported[f.Digest] = f
	}
	for i := 0; i < len(wanted) && err == nil; i++ {
		switch file := digest.Digest(wanted[i]); {
		case imported[file].Digest != "":
			err = s.readImported(ctx, rev, imported[file], yield)
		case allowed[file]:
			err = s.readFile(ctx, file, yield)
		default:
			return fault.New(fault.NotFound, "the release has no file %.80q", wanted[i])
		}
	}
	return err
}

func (s *Store) readFile(ctx context.Context, file digest.Digest, yield func(data []byte, last bool) error) error {
	for index := int32(0); ; index++ {
		chunk, err := s.Read().GetFileChunk(ctx, file, index)
		if err != nil {
			return fmt.Errorf("read stored file %s: %w", file.Short(), err)
		}
		if err := yield(chunk.Data, chunk.Last); err != nil || chunk.Last {
			return err
		}
	}
}

// Release returns a stored release, whose files are read under ctx and checked against their digests.
func (s *Store) Release(ctx context.Context, want digest.Digest) (release.Tree, error) {
	listing, err := s.Read().GetRelease(ctx, want)
	if err != nil {
		return release.Tree{}, fmt.Errorf("read stored release %s: %w", want.Short(), err)
	}
	r, err := release.Decode(listing, want)
	return release.Tree{Release: r, Copy: func(w io.Writer, f release.File) error {
		sum := digest.NewWriter()
		err := s.readFile(ctx, f.Digest, func(data []byte, _ bool) error {
			_, err := io.MultiWriter(w, sum).Write(data)
			return err
		})
		if err == nil && sum.Digest() != f.Digest {
			err = errors.New("the stored content of " + f.Path + " does not match its digest")
		}
		return err
	}}, err
}

// Revision is a stored revision, checked against its digest.
type Revision struct {
	revision.Revision
	Digest digest.Digest
	Body   []byte
	// Chosen are the targets behind the revision's root.
	Chosen revision.Targets
}

// Revision returns a stored revision, which is shared and must not be changed.
func (s *Store) Revision(ctx context.Context, want digest.Digest) (*Revision, error) {
	return s.revisions.Get(want, func() (*Revision, error) { return readRevision(ctx, s.Read(), want) })
}

// RevisionIn is Revision for a transaction, whose queries it is given.
// It waits for no other connection, nor for anyone who does.
func (s *Store) RevisionIn(ctx context.Context, q db.Reader, want digest.Digest) (*Revision, error) {
	return s.revisions.GetWithoutWaiting(want, func() (*Revision, error) { return readRevision(ctx, q, want) })
}

func readRevision(ctx context.Context, q db.Reader, want digest.Digest) (*Revision, error) {
	row, err := q.GetRevision(ctx, want)
	if err != nil {
		return nil, fmt.Errorf("read stored revision %s: %w", want.Short(), err)
	}
	r := &Revision{Digest: want, Body: row.Body}
	if r.Revision, err = revision.Decode(row.Body, want); err != nil {
		return nil, err
	}
	r.Chosen, err = r.DecodeTargets(row.Targets)
	return r, err
}
