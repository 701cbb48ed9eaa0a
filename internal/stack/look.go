package stack

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/checkout"
	"github.com/countersign-deploy/countersign/internal/digest"
	"github.com/countersign-deploy/countersign/internal/disk"
	"github.com/countersign-deploy/countersign/internal/ownership"
)

// look finds out whether storage has data: a file that neither a release nor a task put there.
type look struct {
	Deployment
	// release is a folder that has the release.
	release string
	volumes volumes
	placed  map[string][]digest.Digest
	managed map[string]ownership.File
}

func (d Deployment) newLook(c change) (look, error) {
	placed, err := checkout.Checkout{Dir: d.Root, WorkDir: d.WorkDir}.Placed()
	if err != nil {
		return look{}, err
	}
	record, err := ownership.Load(d.WorkDir)
	return look{Deployment: d, release: c.release, volumes: c.volumes, placed: placed, managed: record.Files}, err
}

// dataIn names a file of data in one side of a swap, or returns "".
func (l look) dataIn(ctx context.Context, s swap, storage ownership.Storage) (string, error) {
	switch {
	case !canHoldData(storage), storage.Volume != "" && !l.volumes.has(storage.Volume):
		return "", nil
	case storage.Volume != "":
		return l.fileInVolume(ctx, s.service, storage)
	}
	return findFile(storage.Path, func(onDisk, name string) bool {
		// A stack that was started by hand has its copy of the release's files elsewhere.
		return l.isData(onDisk, filepath.Join(s.to.Path, name), s.from.ReadOnly)
	}), nil
}

// isData judges a file, which the service would in future find at successor.
func (l look) isData(onDisk, successor string, readOnly bool) bool {
	if _, managed := l.managed[onDisk]; managed || l.Written[onDisk] != "" {
		return false
	}
	var released []digest.Digest
	for _, place := range []string{onDisk, successor} {
		if name, inside := strings.CutPrefix(place, disk.RealDir(l.Root)+"/"); inside {
			released = append(append(released, l.placed[name]...), l.InRelease(name))
		}
	}
	released = filter(released, func(sum digest.Digest) bool { return sum != "" })
	if len(released) == 0 || readOnly {
		return len(released) == 0
	}
	sum, _ := digest.CopyFile(io.Discard, onDisk)
	return !slices.Contains(released, sum)
}

// findFile names a regular file at or under root that matches, or returns "". What cannot be read matches.
func findFile(root string, matches func(onDisk, name string) bool) (found string) {
	info, err := os.Stat(root)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return ""
	case err != nil || (info.Mode().IsRegular() && matches(root, ".")):
		return filepath.Base(root)
	case !info.IsDir():
		return ""
	}
	_ = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err == nil && entry.Name() == ".git" && entry.IsDir():
			return fs.SkipDir
		case err != nil || (entry.Type().IsRegular() && matches(filepath.Join(root, name), name)):
			found = name
			return fs.SkipAll
		}
		return nil
	})
	return found
}

// fileInVolume asks the engine, through a container that never runs. The agent may have no right to the volume's
// folder, and a volume of another driver has none until it is mounted.
func (l look) fileInVolume(ctx context.Context, service string, storage ownership.Storage) (string, error) {
	const mountedAt = "/countersign-volume"
	name := "countersign-look-" + l.name()
	// With --volumes go only those that the engine made for this container, by its image's VOLUME.
	remove := func() { l.probe(context.WithoutCancel(ctx), "docker", "rm", "--volumes", name) }
	remove() // in case a crash left it
	defer remove()
	mount := "type=volume,readonly,volume-nocopy,source=" + storage.Volume + ",target=" + mountedAt
	if err := l.createIdle(ctx, service, "--name", name, "--mount", mount); err != nil {
		return "", err
	}
	api := l.openAPI(ctx)
	defer api.close()
	query := url.Values{"path": {path.Join(mountedAt, storage.Path)}}
	archive, err := api.call(ctx, http.MethodGet, "/containers/"+name+"/archive?"+query.Encode(), nil)
	if errors.Is(err, errNotFound) && storage.Path != "" {
		return "", nil
	} else if err != nil {
		return "", err
	}
	defer archive.Close()
	return firstFile(tar.NewReader(archive))
}

func firstFile(archive *tar.Reader) (string, error) {
	for {
		switch header, err := archive.Next(); {
		case errors.Is(err, io.EOF):
			return "", nil
		case err != nil:
			return "", fmt.Errorf("list its files: %w", err)
		case header.Typeflag == tar.TypeReg:
			return header.Name[strings.Index(header.Name, "/")+1:], nil
		}
	}
}
