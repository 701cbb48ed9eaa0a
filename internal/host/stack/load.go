package stack

import (
	"cmp"
	"context"
	"io"
	"runtime"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/model/plan"
)

// loadedPrefix names an image that came in an archive. An engine knows a registry's digest only for what it has pulled.
const loadedPrefix = "countersign-bundle:"

// Archive contains images by the digests that pin them.
type Archive interface {
	HasImage(pinned digest.Digest) bool
	// WriteImage writes what `docker load` reads. It fails unless every byte is one that the digest covers.
	WriteImage(w io.Writer, pinned digest.Digest, platform, name string) error
}

func loadedName(b plan.Base) string { return loadedPrefix + b.Digest.Hex() }

// nameInEngine returns the name that an image has in the node's engine, or will have once it is pulled.
func (n Node) nameInEngine(image plan.Base) string {
	if image.Digest != "" && n.brought()[loadedName(image)] {
		return loadedName(image)
	}
	return image.Name()
}

func (d Deployment) load(ctx context.Context, image plan.Base) error {
	platform := cmp.Or(image.Platform, "linux/"+runtime.GOARCH)
	if err := d.noteBrought(loadedName(image)); err != nil {
		return err
	}
	r, w := io.Pipe()
	written := make(chan error, 1)
	go func() {
		written <- d.Archive.WriteImage(w, image.Digest, platform, loadedName(image))
		_ = w.Close()
	}()
	err := d.Run(ctx, Process{Argv: []string{"docker", "load", "--quiet"}, Env: environment(), Stdin: r})
	// If docker gave up first, its error is the cause.
	_ = r.CloseWithError(err)
	if writeErr := <-written; writeErr != nil {
		return writeErr
	}
	return err
}
