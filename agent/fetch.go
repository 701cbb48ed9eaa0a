package agent

import (
	"bytes"
	"context"
	"slices"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/host/checkout"
	"github.com/countersign-deploy/countersign/internal/host/stack"
	"github.com/countersign-deploy/countersign/internal/model/imports"
	"github.com/countersign-deploy/countersign/internal/model/release"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const filesPerFetch = 1000

func (r *run) logins(ctx context.Context) (logins []stack.Login, err error) {
	err = r.ask(ctx, func(ctx context.Context) error {
		res, err := r.server.GetRegistryLogins(ctx, &deployv1.GetRegistryLoginsRequest{RunId: string(r.run)})
		for _, l := range res.GetLogins() {
			logins = append(logins, stack.Login{Host: l.GetHost(), User: l.GetUser(), Password: l.GetPassword()})
		}
		return err
	})
	return logins, err
}

func (r *run) fetchRelease(ctx context.Context, c checkout.Checkout) (release.Release, error) {
	listing, err := r.listing(ctx)
	if err != nil {
		return release.Release{}, err
	}
	files, err := release.Decode(listing, r.revision.Release)
	if err != nil {
		return files, err
	}
	atHand := map[digest.Digest][]byte{}
	for _, content := range r.granted.GetFiles() {
		atHand[digest.Of(content)] = content
	}
	needed := release.Release{Files: slices.Concat(files.Files, imports.Ciphertexts(r.revision.Plan.Imports()))}
	return files, r.retryUntilAnswered(ctx, func(ctx context.Context) error {
		lacking, err := c.Lacking(needed)
		var wanted []release.File
		for _, f := range lacking {
			if content, ok := atHand[f.Digest]; !ok {
				wanted = append(wanted, f)
			} else if err == nil {
				err = c.Keep(f, bytes.NewReader(content))
			}
		}
		for batch := range slices.Chunk(wanted, filesPerFetch) {
			if err == nil {
				err = r.fetchFiles(ctx, c, batch)
			}
		}
		return err
	})
}

func (r *run) listing(ctx context.Context) (listing []byte, err error) {
	if listing = r.granted.GetListing(); listing != nil {
		return listing, nil
	}
	err = r.ask(ctx, func(ctx context.Context) error {
		res, err := r.server.GetRelease(ctx, &deployv1.GetReleaseRequest{RunId: string(r.run)})
		listing = res.GetListing()
		return err
	})
	return listing, err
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
		err = c.Keep(files[i], wire.Pieces(stream.Recv))
	}
	return err
}
