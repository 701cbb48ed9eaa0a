package task

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/disk"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/plan"
)

const (
	defaultDownloadTimeout = 10 * time.Minute
	maxDownload            = 16 << 30
)

// Download fetches a file whose checksum is known, and may unpack it.
type Download struct {
	URL     string            `json:"url" required:"true" doc:"An http or https address."`
	SHA256  string            `json:"sha256" required:"true" doc:"The file's checksum, in hex."`
	Path    string            `json:"path" required:"true" doc:"The file to write or, with unpack, the folder to fill."`
	Headers map[string]string `json:"headers,omitempty" doc:"Request headers, such as Authorization."`
	Unpack  bool              `json:"unpack,omitempty" doc:"Unpacks a zip file, or a tar file: plain, gzip, bzip2, xz or zstd."`
	Strip   int               `json:"strip,omitempty" doc:"How many leading folders to take off each name in the archive."`
	Prune   bool              `json:"prune,omitempty" doc:"Deletes all in the folder that the archive lacks."`
	Timeout plan.Duration     `json:"timeout,omitempty" doc:"How long fetching may take. The default is 10m."`
	Attributes

	// listed is what the archive contains, once that has been read.
	listed []Claim
}

func (d *Download) digest() (digest.Digest, error) {
	return digest.Parse("sha256:" + strings.TrimPrefix(strings.ToLower(d.SHA256), "sha256:"))
}

// Validate implements Spec.
func (d *Download) Validate(v *Validator) {
	_, err := d.digest()
	v.refuse("sha256", err != nil, "sha256 must be 64 hex digits, as sha256sum prints them")
	v.address("url", d.URL)
	v.path("path", d.Path)
	v.refuse("unpack", !d.Unpack && (d.Strip > 0 || d.Prune), "strip and prune need unpack")
	if d.Prune {
		v.erasable(d.Path)
	}
}

// Summary implements Spec.
func (d *Download) Summary() string { return d.Path + " from " + d.URL }

func downloadsDir(h *Host) string { return filepath.Join(h.Site.WorkDir, "downloads") }

func (d *Download) cached(h *Host) string {
	sum, _ := d.digest()
	return filepath.Join(downloadsDir(h), sum.Hex())
}

// stage fetches unless the file is in place. An archive is kept, since only it tells what belongs in its folder.
func (d *Download) stage(ctx context.Context, h *Host) error {
	if want, _ := d.digest(); !d.Unpack && hasDigest(h.path(d.Path), want) {
		return nil
	}
	if err := d.fetch(ctx, h); err != nil || !d.Unpack {
		return err
	}
	return d.list(ctx, h)
}

// list reads the whole archive, and so refuses one that could not be unpacked.
func (d *Download) list(ctx context.Context, h *Host) error {
	t := d.tree(h)
	listed := []Claim{{Named: t.dir}}
	err := t.walk(func(e entry) (err error) {
		if e.mode.IsRegular() && e.target == "" {
			e.digest, err = e.readDigest()
		}
		claim := e.claimIn(t.dir)
		claim.inArchive = true
		listed = append(listed, claim)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return err
	})
	if err == nil {
		d.listed = listed
	}
	return err
}

func (d *Download) claims(h *Host) []Claim {
	if !d.Unpack {
		sum, _ := d.digest()
		return []Claim{{Named: h.path(d.Path), Content: sum}}
	}
	// A dry run downloads nothing, and Prepare has no work folder.
	if d.listed == nil && (h.Site.WorkDir == "" || d.list(context.Background(), h) != nil) {
		return []Claim{{Named: h.path(d.Path)}}
	}
	return d.listed
}

func hasDigest(path string, want digest.Digest) bool {
	if info, _ := lstat(path); info == nil || !info.Mode().IsRegular() {
		return false
	}
	have, _ := digest.CopyFile(io.Discard, path)
	return have == want
}

func (d *Download) fetch(ctx context.Context, h *Host) error {
	want, _ := d.digest()
	if hasDigest(d.cached(h), want) {
		return nil
	}
	if err := os.MkdirAll(downloadsDir(h), 0o700); err != nil {
		return err
	}
	limit := d.Timeout.Or(defaultDownloadTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, limit, errors.New("the download took more than "+text.Duration(limit)))
	defer cancel()
	return disk.Replace(d.cached(h), 0o600, func(f *os.File) error {
		have, err := d.get(ctx, h, f)
		err = h.withoutAddress(d.URL, err)
		if err == nil && have != want {
			err = fmt.Errorf("what arrived has the SHA-256 %s, not %s", have.Hex(), want.Hex())
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return err
	})
}

func (d *Download) get(ctx context.Context, h *Host, to io.Writer) (digest.Digest, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, d.URL, nil)
	if err != nil {
		return "", err
	}
	// Or the client would unpack a .tar.gz that its server calls gzip-encoded, and the checksum would not match.
	req.Header.Set("Accept-Encoding", "identity")
	for _, name := range text.Keys(d.Headers) {
		req.Header.Set(name, d.Headers[name])
	}
	client := http.Client{CheckRedirect: d.redirect}
	res, err := client.Do(req)
	if err != nil {
		return "", err
	}
	defer res.Body.Close()
	if res.StatusCode != http.StatusOK {
		server := res.Request.URL.Host
		if h.Mask.Finds(d.URL) {
			server = "its server"
		}
		return "", fmt.Errorf("%s answered %s", server, res.Status)
	}
	body := &io.LimitedReader{R: res.Body, N: maxDownload + 1}
	var sum digest.Digest
	if res.ContentLength <= maxDownload {
		sum, err = digest.Copy(to, body)
	}
	if res.ContentLength > maxDownload || body.N == 0 {
		err = fmt.Errorf("it is larger than %d GiB", maxDownload>>30)
	}
	return sum, err
}

// redirect keeps the headers, which may be secret, from any other server.
func (d *Download) redirect(req *http.Request, via []*http.Request) error {
	if len(via) >= 10 {
		return errors.New("it redirects too often")
	}
	if first := via[0].URL; req.URL.Host != first.Host || req.URL.Scheme != first.Scheme {
		req.Header.Del("Referer")
		for name := range d.Headers {
			req.Header.Del(name)
		}
	}
	return nil
}

func (d *Download) file(h *Host) wantedFile {
	sum, _ := d.digest()
	return wantedFile{path: h.path(d.Path), attributes: d.Attributes, digest: sum, newMode: 0o644, copyTo: func(w io.Writer) error {
		return h.asAgent(func() error {
			_, err := digest.CopyFile(w, d.cached(h))
			return err
		})
	}}
}

func (d *Download) tree(h *Host) tree {
	return tree{dir: h.path(d.Path), attributes: d.Attributes, prune: d.Prune, walk: func(visit func(entry) error) error {
		var f *os.File
		if err := h.asAgent(func() (err error) { f, err = os.Open(d.cached(h)); return err }); err != nil {
			return err
		}
		defer f.Close()
		info, err := f.Stat()
		if err != nil {
			return err
		}
		return walkArchive(f, info.Size(), d.Strip, func(e archiveEntry) error {
			return visit(entry{name: e.Name, mode: e.Mode, target: e.Target, copyTo: func(w io.Writer) error {
				_, err := io.Copy(w, e.Content)
				return err
			}})
		})
	}}
}

// Check implements Spec.
func (d *Download) Check(ctx context.Context, h *Host) (string, error) {
	if !d.Unpack {
		return d.file(h).check(ctx, h)
	}
	change, err := d.tree(h).check(ctx, h)
	if errors.Is(err, os.ErrNotExist) {
		return "download and unpack", nil
	}
	return change, err
}

// Apply implements Spec.
func (d *Download) Apply(ctx context.Context, h *Host) error {
	if err := h.asAgent(func() error { return d.fetch(ctx, h) }); err != nil {
		return untouched{err}
	}
	if d.Unpack {
		return d.tree(h).write(ctx, h)
	}
	return d.file(h).write(ctx, h)
}

// PruneDownloads deletes all that was downloaded but the archives of these steps, and what is known of their agents.
func PruneDownloads(h *Host, steps []*Step) (err error) {
	entries, _ := os.ReadDir(downloadsDir(h))
	for _, e := range entries {
		path := filepath.Join(downloadsDir(h), e.Name())
		if !slices.ContainsFunc(steps, func(s *Step) bool {
			if a, ok := s.spec.(*Agent); ok {
				return a.buildFile(h) == path
			}
			d, ok := s.spec.(*Download)
			return ok && d.Unpack && d.cached(h) == path
		}) {
			err = errors.Join(err, os.RemoveAll(path))
		}
	}
	return err
}
