package signed_test

import (
	"encoding/pem"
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
