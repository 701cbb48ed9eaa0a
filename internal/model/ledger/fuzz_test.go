package ledger

import (
	"bytes"
	"testing"

	"golang.org/x/mod/sumdb/note"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

// FuzzExport checks that whatever is done to an export, no receipt verifies but as it was written.
func FuzzExport(f *testing.F) {
	// Every fuzzing process must have the same key.
	private, public, err := note.GenerateKey(bytes.NewReader(make([]byte, 32)), "i-test")
	testkit.Must(f, err)
	signer, _ := note.NewSigner(private)
	key, _ := note.NewVerifier(public)
	honest := logOf(f, signer, `{"number":1,"kind":"org.created"}`, `{"number":2,"summary":"é"}`, `{"number":3}`)
	var export bytes.Buffer
	testkit.Must(f, WriteHead(&export, Kept{Key: public, Checkpoint: honest[2].Checkpoint}))
	for _, e := range honest {
		testkit.Must(f, WriteEntry(&export, e))
	}
	f.Add(export.Bytes())
	f.Fuzz(func(t *testing.T, data []byte) {
		head, lines, err := ReadExport(bytes.NewReader(data))
		if err != nil {
			return
		}
		var entries []Entry
		for e, err := range lines {
			if entries = append(entries, e); err != nil {
				return
			}
		}
		err = verify(key, entries, head.Checkpoint, "")
		if bytes.Equal(data, export.Bytes()) {
			testkit.Must(t, err)
		}
		for i := 0; i < len(entries) && err == nil; i++ {
			if entries[i].Body != nil {
				testkit.Equal(t, "a receipt that verifies", string(entries[i].Body), string(honest[i].Body))
			}
		}
	})
}
