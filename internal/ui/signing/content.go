package signing

import (
	"bytes"
	"context"
	"io"
	"os"
	"runtime"
	"slices"

	"github.com/countersign-deploy/countersign/internal/api/client"
	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/model/release"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/signed"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const (
	filesPerRead = 1000
	// maxInMemory is the largest file that is checked without a temporary file. A browser has none.
	maxInMemory = 64 << 20
)

// Checked is a revision of which this program has hashed every byte. Its signatures are as the server gave them.
type Checked struct {
	revision.Content
	Signatures []signed.Statement
	api        *client.Client
}

func (c Checked) subject() signed.Subject { return c.Revision.Subject(c.Digest) }

func forged(format string, args ...any) error {
	return fault.New(fault.ForgedContent, format, args...).
		WithHint("Nothing was signed or written. Treat this as an incident: the server, or something on the way to it, is not honest.")
}

// Fetch returns a project's revision with its targets and its list of files. It trusts nothing but want.
func Fetch(ctx context.Context, api *client.Client, org, project string, want digest.Digest) (c Checked, err error) {
	res, err := api.Content.GetRevision(ctx, &deployv1.GetRevisionRequest{Org: org, Project: project, Digest: string(want)})
	if err != nil {
		return c, err
	}
	if c.Content, err = revision.ReadContent(want, res.GetRevision(), res.GetTargets(), res.GetRelease()); err != nil {
		return c, forged("what the server gave for %s is not valid: %v", want.Short(), err)
	}
	if c.Revision.Org != org || c.Revision.Project != project {
		return c, forged("the server gave a revision of %s as one of %s/%s", c.subject().Project, org, project)
	}
	c.Signatures, c.api = wire.ReadStatements(res.GetSignatures()), api
	return c, nil
}

// ReadFiles passes each file's content to take, which must check it.
func (c Checked) ReadFiles(ctx context.Context, files []release.File, take func(release.File, io.Reader) error) error {
	for batch := range slices.Chunk(files, filesPerRead) {
		req := &deployv1.ReadFilesRequest{Org: c.Revision.Org, Project: c.Revision.Project, Digest: string(c.Digest)}
		for _, f := range batch {
			req.Files = append(req.Files, string(f.Digest))
		}
		stream, err := c.api.Content.ReadFiles(ctx, req)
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
			return c.api.Explain(err)
		}
	}
	return nil
}

// Tree reads the release's files as they are asked for. It checks all of a file before it gives any of it,
// since a diff may read only the beginning.
func (c Checked) Tree(ctx context.Context) release.Tree {
	return release.Tree{Release: c.Release, Copy: func(w io.Writer, f release.File) error {
		if f.Size > maxInMemory {
			return c.copyLarge(ctx, w, f)
		}
		var spool bytes.Buffer
		if err := c.spool(ctx, &spool, f); err != nil {
			return err
		}
		_, err := spool.WriteTo(w)
		return err
	}}
}

func (c Checked) copyLarge(ctx context.Context, w io.Writer, f release.File) error {
	if runtime.GOOS == "js" {
		return fault.New(fault.InvalidArgument, "%s is larger than %d MiB, which is too much to check in a browser",
			f.Path, maxInMemory>>20).WithHint("Sign this change with deployctl.")
	}
	spool, err := os.CreateTemp("", "deployctl-")
	if err != nil {
		return err
	}
	defer func() { _, _ = spool.Close(), os.Remove(spool.Name()) }()
	if err := c.spool(ctx, spool, f); err != nil {
		return err
	}
	_, err = io.Copy(w, io.NewSectionReader(spool, 0, f.Size+1))
	return err
}

// spool writes a file where nobody reads it yet, and fails if it is not the one that the release lists.
func (c Checked) spool(ctx context.Context, to io.Writer, f release.File) error {
	return c.ReadFiles(ctx, []release.File{f}, func(f release.File, content io.Reader) error {
		got, err := digest.Copy(to, content)
		if err == nil && got != f.Digest {
			return forged("what the server gave for %s is not the file that the digest covers", f.Path)
		}
		return err
	})
}

// fetch returns another revision of the same project.
func (c Checked) fetch(ctx context.Context, want digest.Digest) (Checked, error) {
	return Fetch(ctx, c.api, c.Revision.Org, c.Revision.Project, want)
}
