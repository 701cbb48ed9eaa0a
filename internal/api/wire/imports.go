package wire

import (
	"filippo.io/age"

	"github.com/countersign-deploy/countersign/internal/model/imports"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// EncryptedFiles checks files, and encrypts them for an import into the project that has this public key.
func EncryptedFiles(files []imports.File, projectKey string) (encrypted []*deployv1.EncryptedFile, err error) {
	if err := imports.Check(files); err != nil {
		return nil, err
	}
	recipient, err := age.ParseX25519Recipient(projectKey)
	if err != nil {
		return nil, err
	}
	for _, f := range files {
		ciphertext, err := f.Encrypt(recipient)
		if err != nil {
			return nil, err
		}
		file := &deployv1.EncryptedFile{
			Path: f.Path, Format: EnumOf[deployv1.ImportFormat](f.Format), Executable: f.Executable, Ciphertext: ciphertext,
		}
		if f.Owner != nil {
			file.Owner = new(int32(*f.Owner))
		}
		encrypted = append(encrypted, file)
	}
	return encrypted, nil
}
