// Package masterkey encrypts what the database may hold but must not be able to read.
package masterkey

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"filippo.io/age"

	"github.com/countersign-deploy/countersign/internal/disk"
)

// Key is an age identity, kept in a file outside the database.
type Key struct{ identity *age.X25519Identity }

// Load reads the key in the file.
func Load(path string) (Key, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return Key{}, fmt.Errorf("read the master key: %w", err)
	}
	if identities, err := age.ParseIdentities(bytes.NewReader(content)); err == nil {
		if identity, ok := identities[0].(*age.X25519Identity); ok {
			return Key{identity}, nil
		}
	}
	return Key{}, fmt.Errorf("%s does not hold a master key, which is an age X25519 identity", path)
}

// LoadOrCreate reads the key, or makes one if there is no such file.
func LoadOrCreate(path string) (Key, error) {
	if key, err := Load(path); !errors.Is(err, fs.ErrNotExist) {
		return key, err
	}
	identity, err := age.GenerateX25519Identity()
	if err != nil {
		return Key{}, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return Key{}, err
	}
	return Key{identity}, disk.WriteFile(path, []byte(identity.String()+"\n"), 0o600)
}

// Seal encrypts data. The purpose goes inside, so that a sealed value cannot be moved to another use.
func (k Key) Seal(purpose string, data []byte) ([]byte, error) {
	var sealed bytes.Buffer
	w, err := age.Encrypt(&sealed, k.identity.Recipient())
	if err != nil {
		return nil, err
	}
	_, err = w.Write(append([]byte(purpose+"\x00"), data...))
	err = errors.Join(err, w.Close())
	return sealed.Bytes(), err
}

// Open decrypts what was sealed for the purpose.
func (k Key) Open(purpose string, sealed []byte) ([]byte, error) {
	r, err := age.Decrypt(bytes.NewReader(sealed), k.identity)
	if err != nil {
		return nil, fmt.Errorf("the master key does not open the %s", purpose)
	}
	plain, err := io.ReadAll(r)
	data, ok := bytes.CutPrefix(plain, []byte(purpose+"\x00"))
	if err != nil || !ok {
		return nil, fmt.Errorf("the stored %s is damaged", purpose)
	}
	return data, nil
}
