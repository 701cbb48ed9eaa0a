package release

import (
	"bytes"
	"fmt"
	"io"
)

// Tree is a release together with a way to read its files.
type Tree struct {
	Release
	// Copy writes a file's content to w.
	Copy func(w io.Writer, f File) error
}

// Stat returns the regular file that name leads to, through any links.
func (t Tree) Stat(name string) (File, bool) {
	resolved, err := t.Resolve(name)
	if err != nil {
		return File{}, false
	}
	return t.Lookup(resolved)
}

// Read returns the content of f, unless it is larger than limit.
func (t Tree) Read(f File, limit int64) ([]byte, error) {
	if f.Size > limit {
		return nil, fmt.Errorf("%s is larger than %d MiB", f.Path, limit>>20)
	}
	var content bytes.Buffer
	err := t.Copy(&content, f)
	return content.Bytes(), err
}
