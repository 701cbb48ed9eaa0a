package client

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/goccy/go-yaml"

	"github.com/countersign-deploy/countersign/internal/base/disk"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/yamlfile"
)

// ContextFile is deployctl's config file: named pairs of a server and a token.
type ContextFile struct {
	Current  string             `json:"current"`
	Contexts map[string]Context `json:"contexts"`
}

// Context is one way to sign in.
type Context struct {
	Server string `json:"server"`
	Token  string `json:"token"`
	// Org is used where --org is not given.
	Org string `json:"org,omitempty"`
	// CAFile contains the certificates to trust instead of the system's.
	CAFile string `json:"ca_file,omitempty"`
}

// LoadContexts reads the config. A missing file is an empty one.
func LoadContexts(path string) (ContextFile, error) {
	f := ContextFile{Contexts: map[string]Context{}}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return f, nil
	}
	var top *yamlfile.Node
	if err == nil {
		top, err = yamlfile.Parse(path, data)
	}
	if err == nil {
		err = yamlfile.Decoder{}.Decode(top, &f)
	}
	if err != nil {
		return f, fault.New(fault.InvalidArgument, "cannot read the config: %v", err)
	}
	return f, nil
}

// Save writes the config, readable only by its owner.
func (f ContextFile) Save(path string) error {
	data, err := yaml.Marshal(f)
	if err := errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700)); err != nil {
		return err
	}
	return disk.WriteFile(path, data, 0o600)
}
