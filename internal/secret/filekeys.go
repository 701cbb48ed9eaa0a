package secret

import (
	"bytes"

	"filippo.io/age"

	"github.com/countersign-deploy/countersign/internal/digest"
)

// FileKeys is an identity that opens only certain age files. Each has a key of its own, found here by the hash of its first recipient's stanza.
type FileKeys map[digest.Digest][]byte

// Unwrap implements age.Identity.
func (keys FileKeys) Unwrap(stanzas []*age.Stanza) ([]byte, error) {
	if len(stanzas) == 0 || keys[digest.Of(stanzas[0].Body)] == nil {
		return nil, age.ErrIncorrectIdentity
	}
	return bytes.Clone(keys[digest.Of(stanzas[0].Body)]), nil
}

// Add takes a file's key out of its header, with one of the identities.
func (keys FileKeys) Add(file []byte, identities []age.Identity) error {
	var first firstStanza
	_, _ = age.DecryptHeader(Header(file), &first)
	key, err := age.DecryptHeader(Header(file), identities...)
	if err != nil {
		return ErrNoIdentity
	}
	keys[first.hash] = key
	return nil
}

// firstStanza opens nothing. It is how a header is read, for which age has no function.
type firstStanza struct{ hash digest.Digest }

func (f *firstStanza) Unwrap(stanzas []*age.Stanza) ([]byte, error) {
	if len(stanzas) > 0 {
		f.hash = digest.Of(stanzas[0].Body)
	}
	return nil, age.ErrIncorrectIdentity
}
