package signed_test

import (
	"encoding/pem"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/passkey"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/signed"
)

// FuzzSignature alters the bytes within the armor. Whatever still counts must be by the one key that signed properly.
func FuzzSignature(f *testing.F) {
	alice, bob := passkey.New(f, "alice", origin), passkey.New(f, "bob", origin)
	unverified := bob
	unverified.Flags = passkey.UserPresent
	for _, p := range []passkey.Passkey{alice, bob.At("https://deploy.example.com"), unverified} {
		block, _ := pem.Decode([]byte(p.Sign(approval).Signature))
		f.Add(block.Bytes)
	}
	text, want := alice.Sign(approval).Text, signed.FingerprintOf(alice.PublicKey())
	f.Fuzz(func(t *testing.T, blob []byte) {
		s := signed.Statement{Text: text, Signature: string(pem.EncodeToMemory(&pem.Block{Type: "SSH SIGNATURE", Bytes: blob}))}
		if a, err := s.Approval(approval.Subject); err == nil && a.CheckOrigin(origin) == nil {
			testkit.Equal(t, "the key", a.Key, want)
		}
	})
}

// FuzzOrigin checks that an origin has one spelling, and that only localhost goes without TLS.
func FuzzOrigin(f *testing.F) {
	for _, seed := range []string{"https://Sign.example.com:443/", "http://a.localhost:08080", "https://u@a/b?c", "http://localhost.example.com"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, address string) {
		parsed, err := signed.ParseOrigin(address)
		if err != nil {
			return
		}
		again, err := signed.ParseOrigin(string(parsed))
		testkit.Must(t, err)
		testkit.Equal(t, "the origin, read again", again, parsed)
		isLocal := strings.HasSuffix("."+parsed.Host(), ".localhost")
		testkit.Equal(t, "it is guarded", isLocal || strings.HasPrefix(string(parsed), "https://"), true)
	})
}
