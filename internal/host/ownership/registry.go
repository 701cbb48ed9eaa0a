package ownership

import (
	"io/fs"
	"os"
	"path/filepath"
	"sync"
)

// Registry is the records of all the projects on a node. Whoever has its lock may look at the others and then claim.
type Registry struct {
	sync.Mutex
	// Dir has each project's work folder, as ORG/PROJECT.
	Dir string
}

// Owned is a file with the project that manages it.
type Owned struct {
	Project string
	File
}

// FilesOfOthers returns, by path, the files of every project but one.
func (r *Registry) FilesOfOthers(project string) (map[string]Owned, error) {
	projects, err := fs.Glob(os.DirFS(r.Dir), "*/*")
	if err != nil {
		return nil, err
	}
	files := map[string]Owned{}
	for _, other := range projects {
		if other == project || !Exists(filepath.Join(r.Dir, other)) {
			continue
		}
		record, err := Load(filepath.Join(r.Dir, other))
		if err != nil {
			return nil, err
		}
		for path, file := range record.Files {
			files[path] = Owned{Project: other, File: file}
		}
	}
	return files, nil
}
