package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/text"
)

// Import is a file that git ignores and a stack uses, which an admin has stored with the project.
// Nothing here is made from its plain values.
type Import struct {
	// Path is from the repository's root, with the repository's own links followed.
	Path       string       `json:"path"`
	Format     ImportFormat `json:"format"`
	Executable bool         `json:"executable,omitempty"`
	// Owner is the uid of a file that only its owner could read in the working copy.
	Owner *int `json:"owner,omitempty"`
	// Digest and Size are those of the ciphertext.
	Digest digest.Digest `json:"digest"`
	Size   int64         `json:"size"`
	// Variables are those that an env file sets.
	Variables map[string]ImportedVariable `json:"variables,omitempty"`
}

// ImportFormat is how Compose reads an imported file.
type ImportFormat string

// The formats.
const (
	// Opaque is a file that only a container reads.
	Opaque ImportFormat = "opaque"
	// EnvFile is .env, an env_file or a label_file, and RawEnvFile is an env_file with format: raw.
	EnvFile    ImportFormat = "env"
	RawEnvFile ImportFormat = "raw"
)

// IsEnv reports whether such a file sets variables.
func (f ImportFormat) IsEnv() bool { return f == EnvFile || f == RawEnvFile }

// ImportID is an import's number in its project, a dash and some random digits. Those keep two imports apart
// when a restored database gives out a number again.
type ImportID string

// ImportedVariable is one name of an imported env file.
type ImportedVariable struct {
	// Since is the import that last changed its value.
	Since ImportID `json:"since"`
	// Reads are the other variables that its value is made from, sorted.
	Reads []string `json:"reads,omitempty"`
}

// Fingerprint changes with all that a container sees of the file.
func (i Import) Fingerprint() digest.Digest {
	owner := -1
	if i.Owner != nil {
		owner = *i.Owner
	}
	return digest.Of(fmt.Append(nil, i.Digest, i.Executable, owner))
}

// StandIn returns an env file with the same names. Each value changes exactly when the real one may, and tells nothing of it.
func (i Import) StandIn() []byte {
	var file strings.Builder
	for _, name := range i.inOrderOfUse() {
		v := i.Variables[name]
		file.WriteString(name + "=imported-" + string(v.Since))
		for _, read := range v.Reads {
			file.WriteString("-${" + read + ":-}")
		}
		file.WriteString("\n")
	}
	return []byte(file.String())
}

// inOrderOfUse puts each name after those of the file that it reads.
func (i Import) inOrderOfUse() (names []string) {
	seen := map[string]bool{}
	var visit func(name string)
	visit = func(name string) {
		v, isSet := i.Variables[name]
		if !isSet || seen[name] {
			return
		}
		seen[name] = true
		for _, read := range v.Reads {
			visit(read)
		}
		names = append(names, name)
	}
	for _, name := range text.Keys(i.Variables) {
		visit(name)
	}
	return names
}

// Imports are sorted by path.
type Imports []Import

// At returns the one at exactly this path.
func (all Imports) At(path string) (Import, bool) {
	at := slices.IndexFunc(all, func(i Import) bool { return i.Path == path })
	if at < 0 {
		return Import{}, false
	}
	return all[at], true
}

// Paths returns where the files are.
func (all Imports) Paths() (paths []string) {
	for _, i := range all {
		paths = append(paths, i.Path)
	}
	return paths
}

// Digests returns those of the ciphertexts.
func (all Imports) Digests() []string {
	digests := make([]string, len(all))
	for at, i := range all {
		digests[at] = string(i.Digest)
	}
	return digests
}

// Imports returns the imported files that the plan's stack uses.
func (p Plan) Imports() Imports {
	if p.Stack == nil {
		return nil
	}
	return p.Stack.Imports
}

// Mounting returns the services whose containers read an imported file themselves.
func (s Stack) Mounting(path string) (services []string) {
	for _, service := range s.Services {
		if slices.Contains(service.Imports, path) {
			services = append(services, service.Name)
		}
	}
	return services
}
