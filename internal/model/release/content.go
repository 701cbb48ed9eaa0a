package release

import (
	"bufio"
	"io"
	"regexp"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
)

const maxPointerSize = 1024

var lfsPointer = regexp.MustCompile(`(?s)^version https://(git-lfs|hawser)\.github\.com/spec/v1\r?\n.*oid sha256:`)

// Link returns the entry for a link.
func Link(name, target string) File {
	return File{Path: name, Mode: Symlink, Size: int64(len(target)), Digest: digest.Of([]byte(target)), Target: target}
}

// CopyContent copies what a repository has for f, and returns its digest. It
// refuses a Git LFS pointer, which would reach the app in place of the file.
func CopyContent(w io.Writer, f File, content io.Reader) (digest.Digest, error) {
	if f.Size < maxPointerSize {
		buffered := bufio.NewReaderSize(content, maxPointerSize)
		if head, _ := buffered.Peek(maxPointerSize); lfsPointer.Match(head) {
			return "", fault.New(fault.InvalidApp, "%s is stored in Git LFS, and git itself has only its pointer", f.Path).
				WithHint("Commit the file itself, ship it in an image, or move it out of the app's folder.")
		}
		content = buffered
	}
	return digest.Copy(w, content)
}
