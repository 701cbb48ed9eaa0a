package disk

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
)

// Draft is a new file under a temporary name, beside the path that it is for.
type Draft struct {
	file *os.File
	path string
	// sync makes the content durable, and closes the file.
	sync func() error
}

// NewDraft has fill write a file. The caller ends with Publish or Discard.
func NewDraft(path string, mode fs.FileMode, fill func(*os.File) error) (*Draft, error) {
	dir, _ := filepath.Split(path)
	temp := dir + TempPrefix + rand.Text()[:16] + filepath.Ext(path) // some validators go by the extension
	f, err := os.OpenFile(temp, os.O_RDWR|os.O_CREATE|os.O_EXCL|Direct, 0o600)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		pathErr.Op, pathErr.Path = "write", path // the temporary name means nothing to the reader
	}
	if err != nil {
		return nil, err
	}
	d := &Draft{file: f, path: path, sync: sync.OnceValue(func() error { return errors.Join(f.Sync(), CloseWritten(f)) })}
	// The mode comes after fill, whose change of owner would clear a setuid bit.
	if err := errors.Join(fill(f), f.Chmod(mode)); err != nil {
		d.Discard()
		return nil, err
	}
	return d, nil
}

// SyncDrafts waits for the disk once for all the drafts, where Publish would wait for each.
func SyncDrafts(drafts []*Draft) error {
	return syncTogether(drafts, func(d *Draft) error { return d.sync() })
}

// Publish puts the draft at its path, once its content is durable. Until the folder is synced, a power cut may bring
// back what was there before.
func (d *Draft) Publish() error {
	err := d.sync()
	if err == nil {
		err = os.Rename(d.file.Name(), d.path)
	}
	if err != nil {
		d.Discard()
	}
	return err
}

// Discard deletes a draft that has not been published.
func (d *Draft) Discard() {
	_ = d.file.Close()
	_ = os.Remove(d.file.Name())
}
