package plan

import (
	"slices"

	"github.com/countersign-deploy/countersign/internal/base/digest"
)

// Stack is what a node must know beyond the Compose files themselves.
type Stack struct {
	// Name is the Compose project name.
	Name string `json:"name"`
	// Files are relative to the app's folder.
	Files    []string `json:"files,omitempty"`
	Profiles []string `json:"profiles,omitempty"`
	// Home is the folder that ~ stands for, if a path starts with it.
	Home string `json:"home,omitempty"`
	// Services are those that the profiles enable.
	Services []Service  `json:"services,omitempty"`
	Volumes  []Resource `json:"volumes,omitempty"`
	Networks []Resource `json:"networks,omitempty"`
	// Inputs are the files of the release that Compose itself reads.
	Inputs []string `json:"inputs,omitempty"`
	// LateKeys are those that the files use.
	LateKeys []LateKey `json:"late_keys,omitempty"`
	// Imports are those of the project's that the stack uses.
	Imports Imports `json:"imports,omitempty"`
}

// Mounted returns the paths of the repository that services mount, writable or not.
func (s *Stack) Mounted(writable bool) (sources []string) {
	if s == nil {
		return nil
	}
	for _, service := range s.Services {
		for _, m := range service.Mounts {
			if m.Writable == writable {
				sources = append(sources, m.Source)
			}
		}
	}
	return sources
}

// Service returns the service of that name, or the zero one.
func (s Stack) Service(name string) Service {
	if i := slices.IndexFunc(s.Services, func(one Service) bool { return one.Name == name }); i >= 0 {
		return s.Services[i]
	}
	return Service{}
}

// ServicesByName returns the services of a stack, which may be nil.
func (s *Stack) ServicesByName() map[string]Service {
	byName := map[string]Service{}
	for i := 0; s != nil && i < len(s.Services); i++ {
		byName[s.Services[i].Name] = s.Services[i]
	}
	return byName
}

// PlatformOf returns the platform that a service asks for, if any.
func (s Stack) PlatformOf(service string) string { return s.Service(service).Platform }

// WithFollowers adds to the services all those that go down with them.
func (s Stack) WithFollowers(names []string) []string {
	names = slices.Clone(names)
	for i := 0; i < len(names); i++ {
		for _, service := range s.Services {
			if slices.Contains(service.Follows, names[i]) && !slices.Contains(names, service.Name) {
				names = append(names, service.Name)
			}
		}
	}
	return names
}

// Service is one service of a stack.
type Service struct {
	Name string `json:"name"`
	// Definition hashes its settings, and Files the files of the release that it mounts.
	Definition digest.Digest `json:"definition"`
	Files      digest.Digest `json:"files"`
	Replicas   int           `json:"replicas"`
	// OneShot says that it runs to its end, and is judged by its exit code.
	OneShot bool    `json:"one_shot,omitempty"`
	Mounts  []Mount `json:"mounts,omitempty"`
	// Follows are the services that Compose restarts or recreates it with.
	Follows []string `json:"follows,omitempty"`
	// Reads names the variables that it uses and whose values only the node has: secrets, and what differs by node.
	Reads []string `json:"reads,omitempty"`
	// HostFiles are the env files that it takes from the node.
	HostFiles     []string `json:"host_files,omitempty"`
	Platform      string   `json:"platform,omitempty"`
	ContainerName string   `json:"container_name,omitempty"`
	// Ports are the container's published ports, as "80/tcp".
	Ports []string `json:"ports,omitempty"`
	// StartFirst is nil if an old container stops before its successor starts.
	StartFirst *StartFirst `json:"start_first,omitempty"`
	// Imports are the paths of the imported files that its containers read themselves: in a mount, or as a secret or a config.
	Imports []string `json:"imports,omitempty"`
}

// Mount is a bind mount of a path in the repository.
type Mount struct {
	// Source is from the repository's root, with links followed. Named is the path as Compose has it, from its project directory.
	Source   string `json:"source"`
	Named    string `json:"named"`
	Target   string `json:"target"`
	Writable bool   `json:"writable,omitempty"`
}

// Resource is a volume or a network.
type Resource struct {
	Key string `json:"key"`
	// Name is set if the file gives one. Otherwise Compose makes it from the stack's name and the key.
	Name     string `json:"name,omitempty"`
	External bool   `json:"external,omitempty"`
	// Definition hashes a network's settings, and Users are the services on it. Only a stack that StartsFirst has them.
	Definition digest.Digest `json:"definition,omitempty"`
	Users      []string      `json:"users,omitempty"`
}

// LateKey is a key that older releases of Compose accept and drop. They do not even print it, so Prepare must find it.
type LateKey string

// The late keys.
const (
	DeviceOptions LateKey = "deploy.resources.reservations.devices.options"
	IPAMOptions   LateKey = "ipam.options"
)
