// Package imports has the rules for files that git ignores and a project stores: how one is encrypted, what may be
// known of it, and how one import follows another.
package imports

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"strings"

	"filippo.io/age"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/release"
	"github.com/countersign-deploy/countersign/internal/model/secret"
)

// Limits on one import. With its armor and in JSON, the largest fits in one request.
const (
	MaxFiles     = 200
	MaxFileSize  = secret.MaxSize
	MaxSize      = 2 << 20
	MaxVariables = 5000
	maxPath      = 1024
	maxName      = 200
)

// File is a file to import, in the clear.
type File struct {
	// Path is from the repository's root, with the repository's own links followed.
	Path       string
	Format     plan.ImportFormat
	Executable bool
	// Owner is the uid of a file that only its owner may read.
	Owner   *int
	Content []byte
}

// heading comes before the content in the ciphertext. The server tells the names in whatever it takes for an env file.
// Without the heading, an admin could pass off any secret of the project as one, and so learn a part of it.
func heading(path string, format plan.ImportFormat) []byte {
	return fmt.Appendf(nil, "countersign-import/1 %s %s\n", format, path)
}

// Encrypt returns the file's ciphertext.
func (f File) Encrypt(project age.Recipient) ([]byte, error) {
	return secret.Encrypt(append(heading(f.Path, f.Format), f.Content...), []age.Recipient{project})
}

// Decrypt returns the content of what Encrypt made for that path and format.
func Decrypt(ciphertext []byte, path string, format plan.ImportFormat, identities []age.Identity) ([]byte, error) {
	plain, err := secret.Decrypt(ciphertext, identities)
	if err != nil {
		return nil, err
	}
	content, isImport := bytes.CutPrefix(plain, heading(path, format))
	if !isImport {
		return nil, errors.New("it was not encrypted as an import of that path and format")
	}
	return content, nil
}

// Ciphertexts lists imported files as they travel: beside those of the release, and in the same way.
func Ciphertexts(all plan.Imports) (files []release.File) {
	for _, i := range all {
		files = append(files, release.File{Path: i.Path, Mode: release.Regular, Size: i.Size, Digest: i.Digest})
	}
	return files
}

// Check refuses files that no project may import together.
func Check(files []File) error {
	if len(files) > MaxFiles {
		return fault.New(fault.InvalidArgument, "an import may have at most %d files, and this has %d", MaxFiles, len(files))
	}
	size := 0
	for i, f := range files {
		if err := f.check(); err != nil {
			return err
		}
		for _, other := range files[:i] {
			if overlap(f.Path, other.Path) {
				return fault.New(fault.InvalidArgument, "%s and %s cannot both be files", other.Path, f.Path)
			}
		}
		size += len(f.Content)
	}
	if size > MaxSize {
		return fault.New(fault.InvalidArgument, "the files of an import may have at most %d MiB in all", MaxSize>>20).WithHint(tooLarge)
	}
	return nil
}

const tooLarge = "An import is for settings and keys. Keep data on the node, and mount it by its absolute path."

func (f File) check() error {
	if err := CheckPath(f.Path); err != nil {
		return err
	}
	if !f.Format.IsEnv() && f.Format != plan.Opaque {
		return fault.New(fault.InvalidArgument, "%s needs a format: opaque, env or raw", f.Path)
	}
	if f.Owner != nil && (*f.Owner < 0 || *f.Owner > math.MaxInt32) {
		return fault.New(fault.InvalidArgument, "the owner of %s must be a uid below 2^31", f.Path)
	}
	if len(f.Content) > MaxFileSize {
		return fault.New(fault.InvalidArgument, "%s is larger than %d MiB", f.Path, MaxFileSize>>20).WithHint(tooLarge)
	}
	return nil
}

// CheckPath refuses a path at which no file can be imported.
func CheckPath(path string) error {
	if !fs.ValidPath(path) || path == "." || len(path) > maxPath || text.Line(path) != path || !release.IsOwn(path) {
		return fault.New(fault.InvalidArgument, "%.200q is not the plain path of a file, from the repository's root", path)
	}
	return nil
}

func overlap(a, b string) bool {
	return strings.HasPrefix(a+"/", b+"/") || strings.HasPrefix(b+"/", a+"/")
}
