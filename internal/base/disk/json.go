package disk

import (
	"encoding/json"
	"errors"
	"path/filepath"

	"github.com/countersign-deploy/countersign/internal/base/digest"
)

// WriteJSON replaces a file of private state, durably.
func WriteJSON[T any](path string, value T) error {
	if err := PlaceJSON(path, value); err != nil {
		return err
	}
	return SyncDir(filepath.Dir(path))
}

// PlaceJSON is WriteJSON for a caller that has the folder synced later. Until then, a power cut may bring back the old file.
func PlaceJSON[T any](path string, value T) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return place(path, 0o600, writing(append(data, '\n')))
}

// ReadJSON refuses a file that it does not understand in full.
func ReadJSON[T any](path string) (value T, err error) {
	data, err := ReadFile(path)
	if err != nil {
		return value, err
	}
	if err := digest.ParseStrictJSON(data, &value); err != nil {
		return value, Damaged(path, err)
	}
	return value, nil
}

// ReadNonNull is ReadJSON for a file that is never written as null, which would otherwise pass for an empty record.
func ReadNonNull[T any](path string) (value T, err error) {
	read, err := ReadJSON[*T](path)
	if err != nil {
		return value, err
	}
	if read == nil {
		return value, Damaged(path, errors.New("it is null"))
	}
	return *read, nil
}
