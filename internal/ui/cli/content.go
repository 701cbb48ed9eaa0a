package cli

import (
	"context"
	"io"
	"os"
	"slices"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/model/release"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/signed"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const filesPerRead = 1000

// checked is a revision of which this program has hashed every byte. Its signatures are as the server gave them.
type checked struct {
	revision.Content
	signatures []signed.Statement
}

func (c checked) subject() signed.Subject { return c.Revision.Subject(c.Digest) }

func forged(format string, args ...any) error {
	return fault.New(fault.ForgedContent, format, args...).WithHint("Nothing was signed or written. Treat this as an incident: the server, or something on the way to it, is not honest.")
}

func (a *app) fetchRevision(ctx context.Context, org, project string, want digest.Digest) (c checked, err error) {
	res, err := a.api.Content.GetRevision(ctx, &deployv1.GetRevisionRequest{Org: org, Project: project, Digest: string(want)})
	if err != nil {
		return c, err
	}
	if c.Content, err = revision.ReadContent(want, res.GetRevision(), res.GetTargets(), res.GetRelease()); err != nil {
		return c, forged("what the server gave for %s is not valid: %v", want.Short(), err)
	}
	if c.Revision.Org != org || c.Revision.Project != project {
		return c, forged("the server gave a revision of %s as one of %s/%s", c.subject().Project, org, project)
	}
	c.signatures = wire.ReadStatements(res.GetSignatures())
	return c, nil
}

// readFiles passes each file's content to take, which must check it.
func (a *app) readFiles(ctx context.Context, c checked, files []release.File, take func(release.File, io.Reader) error) error {
	for batch := range slices.Chunk(files, filesPerRead) {
		req := &deployv1.ReadFilesRequest{Org: c.Revision.Org, Project: c.Revision.Project, Digest: string(c.Digest)}
		for _, f := range batch {
			req.Files = append(req.Files, string(f.Digest))
		}
		stream, err := a.api.Content.ReadFiles(ctx, req)
		if err != nil {
			return err
		}
		next := func() (*deployv1.ReadFilesResponse, error) {
			if stream.Receive() {
				return stream.Msg(), nil
			}
			if err := stream.Err(); err != nil {
				return nil, err
			}
			return nil, io.ErrUnexpectedEOF
		}
		for i := 0; i < len(batch) && err == nil; i++ {
			err = take(batch[i], io.LimitReader(wire.Pieces(next), batch[i].Size+1))
		}
		if _ = stream.Close(); err != nil {
			return a.api.Explain(err)
		}
	}
	return nil
}

// tree reads a release's files as they are asked for. It checks all of a file before it gives any of it,
// since a diff may read only the beginning.
func (a *app) tree(ctx context.Context, c checked) release.Tree {
	return release.Tree{Release: c.Release, Copy: func(w io.Writer, f release.File) error {
		spool, err := os.CreateTemp("", "deployctl-")
		if err != nil {
			return err
		}
		defer func() { _, _ = spool.Close(), os.Remove(spool.Name()) }()
		err = a.readFiles(ctx, c, []release.File{f}, func(f release.File, content io.Reader) error {
			got, err := digest.Copy(spool, content)
			if err == nil && got != f.Digest {
				return forged("what the server gave for %s is not the file that the digest covers", f.Path)
			}
			return err
		})
		if err == nil {
			_, err = io.Copy(w, io.NewSectionReader(spool, 0, f.Size))
		}
		return err
	}}
}
