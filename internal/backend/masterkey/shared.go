package masterkey

import (
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"

	"golang.org/x/crypto/chacha20poly1305"
)

// Shared returns a cipher that all servers with this key have, for one purpose. Unlike Seal, it also proves that one of
// them wrote a message. Its nonces are long enough to be drawn at random.
func (k Key) Shared(purpose string) (cipher.AEAD, error) {
	key, err := hkdf.Key(sha256.New, []byte(k.identity.String()), nil, "countersign "+purpose, chacha20poly1305.KeySize)
	if err != nil {
		return nil, err
	}
	return chacha20poly1305.NewX(key)
}
