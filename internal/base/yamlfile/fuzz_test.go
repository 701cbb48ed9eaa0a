package yamlfile

import (
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

// FuzzPieces checks that a file which is parsed in pieces never means something else than it does as a whole.
func FuzzPieces(f *testing.F) {
	f.Add("a: &v 1\nb:\n  - x\n  - {c: *v, d: [1, 2, 3], e: }\n  - - y\n    - z\nf: |\n  text\ng:\nh: !!str 1\n", uint8(0))
	f.Fuzz(func(t *testing.T, file string, size uint8) {
		if _, err := Parse("f", []byte(file)); err != nil {
			return
		}
		if whole, inPieces := readBothWays(file, 1+int(size%8)); whole != "" && inPieces != "" {
			testkit.Equal(t, "in pieces", inPieces, whole)
		}
	})
}
