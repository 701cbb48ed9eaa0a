package action

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/credential"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/netguard"
	"github.com/countersign-deploy/countersign/internal/model/release"
)

// These bound an archive as it is downloaded, and unpacked.
const maxArchive, maxUnpacked = 128 << 20, 512 << 20

// Download writes the archive of a pin to a file, without its compression, and returns the pin with its checksum.
// If the pin has a checksum, the archive must have it too.
func Download(ctx context.Context, client *http.Client, pin Pin, to *os.File) (Pin, error) {
	body, err := Get(ctx, client, pin.URL)
	if err != nil {
		return pin, err
	}
	defer body.Close()
	packed, err := os.CreateTemp("", "archive")
	if err != nil {
		return pin, err
	}
	defer os.Remove(packed.Name())
	defer packed.Close()
	sum, err := digest.Copy(packed, io.LimitReader(body, maxArchive+1))
	if err != nil {
		return pin, unreachable(pin.URL, err, 0)
	}
	size, err := packed.Seek(0, io.SeekCurrent)
	switch {
	case err != nil:
		return pin, err
	case size > maxArchive:
		return pin, fault.New(fault.InvalidApp, "%s is larger than %d MiB", pin.URL, maxArchive>>20)
	case pin.SHA256 != "" && pin.SHA256 != sum.Hex():
		return pin, fault.New(fault.InvalidApp, "%s is not what was pinned: it has another checksum", pin.URL).
			WithHint("Find out why it has changed. To accept it, run: deployctl lock --update")
	}
	pin.SHA256 = sum.Hex()
	plain, err := gzip.NewReader(io.NewSectionReader(packed, 0, size))
	if err == nil {
		size, err = io.Copy(to, io.LimitReader(plain, maxUnpacked+1))
	}
	if err != nil || size > maxUnpacked {
		return pin, fault.New(fault.InvalidApp, "%s cannot be unpacked: it must be a .tar.gz of at most %d MiB of files", pin.URL, maxUnpacked>>20)
	}
	return pin, nil
}

// Get returns what an address has. Its errors never quote the answer.
func Get(ctx context.Context, client *http.Client, address string) (io.ReadCloser, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil || (req.URL.Scheme != "https" && req.URL.Scheme != "http") {
		return nil, fault.New(fault.InvalidApp, "%q is not an http or https address", address)
	}
	res, err := client.Do(req)
	if refusal, is := errors.AsType[*netguard.Refusal](err); is {
		return nil, refusal.Fault(address, credential.HTTPS)
	}
	if err != nil {
		return nil, unreachable(address, err, 0)
	}
	if res.StatusCode != http.StatusOK {
		_ = res.Body.Close()
		return nil, unreachable(address, nil, res.StatusCode)
	}
	return res.Body, nil
}

func unreachable(address string, err error, status int) error {
	cause := fault.RegistryUnreachable
	if status == http.StatusNotFound {
		cause = fault.NotFound
	}
	return fault.New(cause, "cannot read %s: %s", address, netguard.Describe(err, status))
}

// ReadArchive returns the part that the roots reach of a tar file, which must stay open. A single folder at its top is left out.
func ReadArchive(pin Pin, archive io.ReaderAt, roots []string) (release.Tree, error) {
	files, offsets, err := index(archive)
	tree := release.Tree{Copy: func(w io.Writer, f release.File) error {
		_, err := io.Copy(w, io.NewSectionReader(archive, offsets[f.Digest], f.Size))
		return err
	}}
	if err == nil {
		tree.Release, err = release.New(withoutTop(files))
	}
	if err != nil {
		return tree, fault.New(fault.InvalidApp, "the archive %s: %v", pin.URL, err)
	}
	tree.Release, err = tree.Narrow(roots...)
	return tree, err
}

func index(archive io.ReaderAt) (files []release.File, offsets map[digest.Digest]int64, err error) {
	whole := io.NewSectionReader(archive, 0, maxUnpacked)
	offsets = map[digest.Digest]int64{}
	for entries := tar.NewReader(whole); len(files) <= release.MaxFiles; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return files, offsets, nil
		}
		if err != nil {
			return nil, nil, err
		}
		f := release.File{Path: path.Clean(header.Name), Mode: release.Regular, Size: header.Size}
		switch header.Typeflag {
		case tar.TypeDir, tar.TypeXGlobalHeader:
		case tar.TypeSymlink:
			files = append(files, release.Link(f.Path, header.Linkname))
		case tar.TypeReg:
			start, _ := whole.Seek(0, io.SeekCurrent)
			if f.Digest, err = digest.Copy(io.Discard, io.LimitReader(entries, maxUnpacked)); err != nil {
				return nil, nil, err
			}
			if end, _ := whole.Seek(0, io.SeekCurrent); end-start != f.Size {
				return nil, nil, fmt.Errorf("%q is a sparse file", f.Path)
			}
			if header.Mode&0o100 != 0 {
				f.Mode = release.Executable
			}
			files, offsets[f.Digest] = append(files, f), start
		default:
			return nil, nil, fmt.Errorf("%q is neither a file nor a symbolic link", f.Path)
		}
	}
	return nil, nil, fmt.Errorf("it has more than %d files", release.MaxFiles)
}

func withoutTop(files []release.File) []release.File {
	if len(files) == 0 {
		return nil
	}
	top, _, _ := strings.Cut(files[0].Path, "/")
	stripped := make([]release.File, len(files))
	for i, f := range files {
		var within bool
		if f.Path, within = strings.CutPrefix(f.Path, top+"/"); !within || !fs.ValidPath(top) || top == "tasks" {
			return files
		}
		stripped[i] = f
	}
	return stripped
}
