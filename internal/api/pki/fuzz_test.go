package pki

import (
	"testing"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

// FuzzPoolToken checks that a token means one thing, and that its refusal never repeats it.
func FuzzPoolToken(f *testing.F) {
	f.Add(PoolToken{Server: "deploy.example.com:7401", Authority: digest.Of(nil), Secret: "secret"}.Encode() + "\r\n")
	f.Add(poolTokenPrefix + "...")
	_, refusal := ParsePoolToken("")
	f.Fuzz(func(t *testing.T, word string) {
		token, err := ParsePoolToken(word)
		if err != nil {
			testkit.Equal(t, "the refusal", err.Error(), refusal.Error())
			return
		}
		again, err := ParsePoolToken(token.Encode())
		testkit.Must(t, err)
		testkit.Equal(t, "the token, read back", again, token)
	})
}
