// Package secret reads and writes secrets as age files, masks their values in
// output, and finds literals that should have been secrets.
package secret

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"filippo.io/age"
	"filippo.io/age/armor"

	"github.com/countersign-deploy/countersign/internal/base/text"
)

// MaxSize bounds one secret, and MaxFileSize its age file.
const (
	MaxSize     = 1 << 20
	MaxFileSize = 2 * MaxSize
)

// ErrNoIdentity means that a file is not encrypted to any of the identities.
var ErrNoIdentity = errors.New("it is not encrypted to any identity at hand")

// Encrypt returns an armored age file, which git's line endings cannot damage.
func Encrypt(value []byte, recipients []age.Recipient) ([]byte, error) {
	var file bytes.Buffer
	armored := armor.NewWriter(&file)
	w, err := age.Encrypt(armored, recipients...)
	if err != nil {
		return nil, err
	}
	_, err = w.Write(value)
	err = errors.Join(err, w.Close(), armored.Close())
	return file.Bytes(), err
}

// unarmor returns the binary form of an age file, and whether it was in the other, which is text.
func unarmor(file []byte) (binary io.Reader, wasArmored bool) {
	content := strings.TrimSpace(text.FromFile(file))
	if !strings.HasPrefix(content, armor.Header) {
		return bytes.NewReader(file), false
	}
	return armor.NewReader(strings.NewReader(content)), true
}

// Decrypt reads an age file, armored or not.
func Decrypt(file []byte, identities []age.Identity) ([]byte, error) {
	if len(identities) == 0 {
		return nil, ErrNoIdentity
	}
	binary, _ := unarmor(file)
	r, err := age.Decrypt(binary, identities...)
	if errors.As(err, new(*age.NoIdentityMatchError)) {
		return nil, ErrNoIdentity
	}
	var value []byte
	if err == nil {
		value, err = io.ReadAll(r)
	}
	if err != nil {
		// The cause may quote the file, which may be a secret that was never encrypted.
		return nil, errors.New("it is damaged, or is not an age file")
	}
	return value, nil
}

// Header returns the part of an age file that says who can read it. It is nil for any other file.
func Header(file []byte) []byte {
	binary, _ := unarmor(file)
	header, _ := age.ExtractHeader(binary)
	return header
}

// IsArmored reports whether a file is age's armor from its first line to its last.
func IsArmored(file []byte) bool {
	binary, wasArmored := unarmor(file)
	_, err := io.Copy(io.Discard, binary)
	return wasArmored && err == nil
}

// IsFor reports whether one of the identities could read the file. It decrypts nothing of the value.
func IsFor(file []byte, identities ...age.Identity) bool {
	_, err := age.DecryptHeader(Header(file), identities...)
	return err == nil
}

// IsRecipient reports whether text is an age public key.
func IsRecipient(key string) bool {
	_, err := age.ParseX25519Recipient(key)
	return err == nil
}

// ReadIdentities reads files of private keys, as age-keygen writes them.
func ReadIdentities(paths ...string) (all []age.Identity, err error) {
	for _, path := range paths {
		raw, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		identities, err := age.ParseIdentities(strings.NewReader(keyLines(raw)))
		if err != nil {
			return nil, fmt.Errorf("%s does not contain age identities, which start with AGE-SECRET-KEY-", path)
		}
		all = append(all, identities...)
	}
	return all, nil
}

// keyLines forgives the encodings and the stray spaces that age itself refuses.
func keyLines(raw []byte) string {
	var lines []string
	for line := range strings.Lines(text.FromFile(raw)) {
		lines = append(lines, strings.TrimSpace(line))
	}
	return strings.Join(lines, "\n")
}
