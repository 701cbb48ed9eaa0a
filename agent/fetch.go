package agent

import (
	"context"
	"fmt"
	"io"
	"slices"

	"google.golang.org/grpc"

	"github.com/countersign-deploy/countersign/internal/checkout"
	"github.com/countersign-deploy/countersign/internal/release"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const filesPerFetch = 1000

// placeRelease fetches and checks all of the release before it changes one file of the app.
func (r *run) placeRelease(ctx context.Context) error {
	r.output.begin("release")
	c := checkout.Checkout{Dir: r.dir.checkout(r.project), WorkDir: r.dir.work(r.project)}
	files, err := r.fetchRelease(ctx, c)
	if err != nil {
		r.output.end("failed: " + err.Error())
		return fmt.Errorf("fetch the release: %w", err)
	}
	changes, err := c.Install(files)
	if err != nil {
		r.output.end("failed: " + err.Error())
		return fmt.Errorf("install the release: %w", err)
	}
	r.output.end(changes.String())
	return nil
}

func (r *run) fetchRelease(ctx context.Context, c checkout.Checkout) (release.Release, error) {
	var listing []byte
	err := r.ask(ctx, func(ctx context.Context) error {
		res, err := r.server.GetRelease(ctx, &deployv1.GetReleaseRequest{RunId: string(r.run)})
		listing = res.GetListing()
		return err
	})
	if err != nil {
		return release.Release{}, err
	}
	files, err := release.Decode(listing, r.revision.Release)
	if err != nil {
		return files, err
	}
	return files, r.persist(ctx, func(ctx context.Context) error {
		lacking, err := c.Lacking(files)
		for batch := range slices.Chunk(lacking, filesPerFetch) {
			if err == nil {
				err = r.fetchFiles(ctx, c, batch)
			}
		}
		return err
	})
}

func (r *run) fetchFiles(ctx context.Context, c checkout.Checkout, files []release.File) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	req := &deployv1.FetchFilesRequest{RunId: string(r.run)}
	for _, f := range files {
		req.Digests = append(req.Digests, string(f.Digest))
	}
	stream, err := r.server.FetchFiles(ctx, req)
	for i := 0; i < len(files) && err == nil; i++ {
		err = c.Keep(files[i], &pieces{stream: stream})
	}
	return err
}

// pieces reads one file from the stream.
type pieces struct {
	stream grpc.ServerStreamingClient[deployv1.FetchFilesResponse]
	data   []byte
	last   bool
}

func (p *pieces) Read(into []byte) (int, error) {
	for len(p.data) == 0 {
		if p.last {
			return 0, io.EOF
		}
		piece, err := p.stream.Recv()
		if err != nil {
			return 0, err
		}
		p.data, p.last = piece.GetData(), piece.GetLast()
	}
	n := copy(into, p.data)
	p.data = p.data[n:]
	return n, nil
}
