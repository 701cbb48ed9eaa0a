package ownership

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/digest"
)

// Stack is a project's Compose stack, as the engine had it after the last change.
type Stack struct {
	Name string `json:"name,omitempty"`
	// Services outlive their containers, since their data does.
	Services map[string]Service `json:"services,omitempty"`
	// Containers are by ID, and Networks by name.
	Containers map[string]Container `json:"containers,omitempty"`
	Networks   map[string]Network   `json:"networks,omitempty"`
	// Kept are the IDs of containers that were taken over, and wait for the run to succeed.
	Kept []string `json:"kept,omitempty"`
	// Abandoned has, by service, the storage that it started empty on in a run that was undone. What the service wrote
	// there is no copy of its data.
	Abandoned map[string][]Storage `json:"abandoned,omitempty"`
	// Vacated is when a start-first update last stopped a container, whose address a proxy may still have.
	Vacated time.Time `json:"vacated,omitzero"`
	// Unread is set for a stack that was deployed before there was a record, until its files have been read.
	Unread *ComposeFiles `json:"unread,omitempty"`
}

// AnotherHasStack reports whether another project of the node, running or stopped, has a stack of that name.
// Work folders lie side by side, as NAMESPACE/PROJECT.
func AnotherHasStack(workDir, name string) (bool, error) {
	root := filepath.Dir(filepath.Dir(workDir))
	projects, err := fs.Glob(os.DirFS(root), "*/*")
	for _, project := range projects {
		// A record that cannot be read claims nothing, so that the stack is still checked for data.
		dir := filepath.Join(root, project)
		if record, err := Load(dir); err == nil && dir != workDir && record.Stack.Name == name {
			return true, nil
		}
	}
	return false, err
}

// ComposeFiles are what Compose was given, by whole paths.
type ComposeFiles struct {
	Dir   string   `json:"dir"`
	Files []string `json:"files"`
}

// Service is where a service keeps its data.
type Service struct {
	// Image is the repository of the image that it last ran, by which it is known under another name.
	Image string `json:"image,omitempty"`
	// Mounts are those that it last ran with.
	Mounts []Mount `json:"mounts,omitempty"`
	// Anonymous has the last anonymous volume of each replica and target, whether or not it is still mounted.
	Anonymous map[int]map[string]string `json:"anonymous,omitempty"`
	DependsOn []string                  `json:"depends_on,omitempty"`
	// Removed is set once a deploy has left the service out.
	Removed bool `json:"removed,omitempty"`
	// Starting is set until the post_start hooks of the containers that started since have succeeded.
	Starting time.Time `json:"starting,omitzero"`
}

// Mount is a path in a container, and what is behind it. A tmpfs has no storage.
type Mount struct {
	Target   string  `json:"target"`
	Storage  Storage `json:"storage,omitzero"`
	ReadOnly bool    `json:"read_only,omitempty"`
}

// Storage is a path in a volume or, with no volume, on the host.
type Storage struct {
	Volume string `json:"volume,omitempty"`
	Path   string `json:"path,omitempty"`
}

func (s Storage) String() string {
	switch {
	case s.Volume != "":
		return "volume " + path.Join(s.Volume, s.Path)
	case s.Path != "":
		return s.Path
	}
	return "no lasting storage"
}

// Container is what a container started with.
type Container struct {
	Service  string   `json:"service"`
	Networks []string `json:"networks,omitempty"`
	// Limits covers the settings that `docker update` can change.
	Limits digest.Digest `json:"limits,omitempty"`
	// Files are the mounted files whose change has it recreated, by path.
	Files map[string]Stamp `json:"files,omitempty"`
	// Outdated is set if it must be recreated for a reason that may no longer show.
	Outdated bool `json:"outdated,omitempty"`
	// PreStop is set only for a container that was made before containers carried their hooks. It contains no secret.
	PreStop []Hook `json:"pre_stop,omitempty"`
}

// Stamp tells one state of a file from another.
type Stamp struct {
	Inode   uint64        `json:"inode,omitempty"`
	Content digest.Digest `json:"content,omitempty"`
}

// Hook is a command that runs in a container, with the keys of the Compose specification.
type Hook struct {
	Command     []string           `json:"command"`
	User        string             `json:"user,omitempty"`
	Privileged  bool               `json:"privileged,omitempty"`
	WorkingDir  string             `json:"working_dir,omitempty"`
	Environment map[string]*string `json:"environment,omitempty"`
}

// Network is a network of the engine, and the digest of the settings that it was made with.
type Network struct {
	ID         string        `json:"id"`
	Definition digest.Digest `json:"definition,omitempty"`
	// External is set if the stack made it, and the files have since handed it over. It is never removed.
	External bool `json:"external,omitempty"`
}
