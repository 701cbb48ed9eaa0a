package trustapp

import (
	"slices"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/passkey"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/trust"
)

// FuzzEdit checks that an edit which is reported as done has taken one person's keys out, and no other key.
// The edit and the node read the file with different parsers.
func FuzzEdit(f *testing.F) {
	const origin = "https://sign.example.com"
	alice, bob := passkey.New(f, "alice", origin).Line(), passkey.New(f, "bob", origin).Line()
	const rest = "\nsigning_origin: " + origin + "\nprojects: [{match: '*', threshold: 1}] # all\n"
	f.Add("allowed_signers: |\n  # keys\n  " + alice + "\n  " + bob + rest)
	f.Add("allowed_signers: \"" + bob + "\\n" + alice + "\"" + rest)
	f.Fuzz(func(t *testing.T, content string) {
		before, err := trust.Parse(trust.FileName, []byte(content))
		if err != nil {
			return
		}
		edited, err := Edit{Remove: []string{"alice"}}.Apply([]byte(content))
		if err != nil {
			return
		}
		after, err := trust.Parse(trust.FileName, edited)
		if err != nil {
			return
		}
		others := slices.DeleteFunc(before.Listings(), func(l trust.Listing) bool { return slices.Contains(l.Names, "alice") })
		isSame := func(a, b trust.Listing) bool { return a.Fingerprint == b.Fingerprint && slices.Equal(a.Names, b.Names) }
		testkit.Equal(t, "the others' keys are all that is left", slices.EqualFunc(after.Listings(), others, isSame), true)
	})
}
