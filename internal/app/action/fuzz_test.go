package action

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

// FuzzArchive checks that each file of a role's archive stays within it, and has the content that its digest names.
func FuzzArchive(f *testing.F) {
	var seed bytes.Buffer
	w := tar.NewWriter(&seed)
	testkit.Must(f, w.WriteHeader(&tar.Header{Name: "top/tasks/main.yml", Size: 8, Mode: 0o755}))
	_, err := io.WriteString(w, "- ping:\n")
	testkit.Must(f, err)
	testkit.Must(f, w.WriteHeader(&tar.Header{Name: "top/link", Typeflag: tar.TypeSymlink, Linkname: "tasks"}))
	f.Add(seed.Bytes())
	f.Fuzz(func(t *testing.T, archive []byte) {
		tree, err := ReadArchive(Pin{}, bytes.NewReader(withChecksums(archive)), []string{"."})
		if err != nil {
			return
		}
		for _, file := range tree.Files {
			testkit.Equal(t, file.Path+" is within it", file.Path != "." && fs.ValidPath(strings.ToValidUTF8(file.Path, "?")), true)
			if file.Target == "" {
				sum := digest.NewWriter()
				testkit.Must(t, tree.Copy(sum, file))
				testkit.Equal(t, "the content of "+file.Path, sum.Digest(), file.Digest)
			}
		}
	})
}

// withChecksums mends each header, or hardly any change to one would be read.
func withChecksums(archive []byte) []byte {
	const blockSize, checksumAt, magicAt = 512, 148, 257
	archive = bytes.Clone(archive)
	for block := range slices.Chunk(archive, blockSize) {
		if len(block) < blockSize || !bytes.HasPrefix(block[magicAt:], []byte("ustar")) {
			continue
		}
		copy(block[checksumAt:], "        ")
		sum := 0
		for _, b := range block {
			sum += int(b)
		}
		copy(block[checksumAt:], fmt.Sprintf("%06o\x00", sum))
	}
	return archive
}
