package trust

import (
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/passkey"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/revision"
)

// FuzzTrustFile checks that a mistake is named with its file, and that no file accepts an unsigned revision.
func FuzzTrustFile(f *testing.F) {
	f.Add("allowed_signers: |\n  a <a>\n  b,c valid-before=20300101 <b> note\nprojects: [{match: '*', threshold: 1}]")
	f.Add("pool: p\nlabels: {a: b}\nallowed_signers: |\n  # a\n  \"a b\" namespaces=\"countersign-*\" <c>\nprojects:\n  - {match: shop, threshold: 1}")
	f.Add("signing_origin: https://sign.example.com\nallowed_signers: |\n  " + passkey.New(f, "a", signingOrigin).Line() +
		"\nprojects: [{match: '*', threshold: 1}]")
	f.Fuzz(func(t *testing.T, content string) {
		file, err := parse(content)
		if err != nil {
			testkit.Equal(t, "it starts with the file: "+err.Error(), strings.HasPrefix(err.Error(), "trust.yaml:"), true)
			return
		}
		_, _ = file.Rules(), file.Unmeetable(now)
		_, err = file.Verify(Accepted{}, request(revision.Apply, 0, ""), now)
		testkit.Fails(t, err)
	})
}
