// Package masterkey encrypts what the database may store but must not be able to read.
package masterkey

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"filippo.io/age"

	"github.com/countersign-deploy/countersign/internal/base/disk"
	"github.com/countersign-deploy/countersign/internal/base/text"
)

// Key is an age identity, kept in a file outside the database. During a rotation the file has the former one too, after it.
type Key struct {
	identity *age.X25519Identity
	all      []age.Identity
}

// Load reads the key in the file.
func Load(path string) (Key, error) {
	content, err := text.ReadFile(path)
	if err != nil {
		return Key{}, fmt.Errorf("read the master key: %w", err)
	}
	if identities, err := age.ParseIdentities(bytes.NewReader(content)); err == nil {
		if identity, ok := identities[0].(*age.X25519Identity); ok {
			return Key{identity, identities}, nil
		}
	}
	return Key{}, fmt.Errorf("%s does not contain a master key, which is an age X25519 identity", path)
}

// LoadOrCreate reads the key, or makes one if there is no such file.
func LoadOrCreate(path string) (Key, error) {
	if key, err := Load(path); !errors.Is(err, fs.ErrNotExist) {
		return key, err
	}
	key, err := Key{}.Next()
	if err := errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700)); err != nil {
		return Key{}, err
	}
	return key, key.Save(path)
}

// Next returns a new key, which also opens what this one does.
func (k Key) Next() (Key, error) {
	identity, err := age.GenerateX25519Identity()
	return Key{identity, append([]age.Identity{identity}, k.all...)}, err
}

// Alone returns the key without its predecessors.
func (k Key) Alone() Key { return Key{k.identity, k.all[:1]} }

// Save writes the key, and keeps the owner of a file that is there.
func (k Key) Save(path string) error {
	return disk.Replace(path, 0o600, func(f *os.File) error {
		if old, err := os.Stat(path); err == nil {
			if owner, ok := old.Sys().(*syscall.Stat_t); ok {
				_ = f.Chown(int(owner.Uid), int(owner.Gid))
			}
		}
		var lines bytes.Buffer
		for _, identity := range k.all {
			fmt.Fprintln(&lines, identity)
		}
		_, err := lines.WriteTo(f)
		return err
	})
}

// Reseal encrypts a sealed value anew, whatever its purpose.
func (k Key) Reseal(sealed []byte) ([]byte, error) {
	r, err := age.Decrypt(bytes.NewReader(sealed), k.all...)
	if err != nil {
		return nil, err
	}
	plain, readErr := io.ReadAll(r)
	purpose, data, _ := bytes.Cut(plain, []byte{0})
	sealed, err = k.Seal(string(purpose), data)
	return sealed, errors.Join(readErr, err)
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
	r, err := age.Decrypt(bytes.NewReader(sealed), k.all...)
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
