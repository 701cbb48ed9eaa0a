// Package stack describes a Compose stack as Prepare resolved it, and drives it
// on a node through the docker and Compose programs.
package stack

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/dotenv"

	"github.com/countersign-deploy/countersign/internal/digest"
	"github.com/countersign-deploy/countersign/internal/release"
	"github.com/countersign-deploy/countersign/internal/text"
)

// Stack is what a node must know beyond the Compose files themselves.
type Stack struct {
	// Name is the Compose project name.
	Name string `json:"name"`
	// Services are those that the profiles enable.
	Services []Service  `json:"services,omitempty"`
	Volumes  []Resource `json:"volumes,omitempty"`
	Networks []Resource `json:"networks,omitempty"`
	// Inputs are the files of the release that Compose itself reads.
	Inputs []string `json:"inputs,omitempty"`
}

// MayWrite reports whether a service can write to a path in the repository's layout.
func (s *Stack) MayWrite(name string) bool {
	return s != nil && slices.ContainsFunc(s.Services, func(service Service) bool {
		return slices.ContainsFunc(service.Mounts, func(m Mount) bool { return m.Writable && release.Within(name, []string{m.Source}) })
	})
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
	// HostFiles are the env files that it takes from the node.
	HostFiles     []string `json:"host_files,omitempty"`
	Platform      string   `json:"platform,omitempty"`
	ContainerName string   `json:"container_name,omitempty"`
	// Ports are the container's published ports, as "80/tcp".
	Ports []string `json:"ports,omitempty"`
}

// Mount is a bind mount of a path in the repository.
type Mount struct {
	// Source is from the repository's root.
	Source   string `json:"source"`
	Target   string `json:"target"`
	Writable bool   `json:"writable,omitempty"`
}

// Resource is a volume or a network.
type Resource struct {
	Key string `json:"key"`
	// Name is set if the file gives one. Otherwise Compose makes it from the stack's name and the key.
	Name     string `json:"name,omitempty"`
	External bool   `json:"external,omitempty"`
}

// Image is the container image of one service. At most one of Digest and Build is set.
type Image struct {
	Service   string `json:"service"`
	Reference string `json:"reference,omitempty"`
	// Digest pins the image. With neither this nor Build, each node runs whatever it has under the reference.
	Digest digest.Digest `json:"digest,omitempty"`
	// Build hashes the build's settings and files, if each node builds the image.
	Build digest.Digest `json:"build,omitempty"`
	// BuiltBy is the service that has the build section.
	BuiltBy string `json:"built_by,omitempty"`
}

// NameIn returns the name under which a node's engine holds the image.
func (i Image) NameIn(stack string) string {
	switch {
	case i.Build != "":
		return fmt.Sprintf("countersign-build:%.100s-%.16s", stack, i.Build.Hex())
	case i.Digest != "":
		name, _, _ := strings.Cut(i.Reference, "@")
		return name + "@" + string(i.Digest)
	}
	return i.Reference
}

// Inherited are the variables that Compose gets from the agent. A Compose file may not read them.
var Inherited = []string{"PATH", "DOCKER_HOST", "DOCKER_CONFIG", "DOCKER_CONTEXT", "DOCKER_CERT_PATH", "DOCKER_TLS_VERIFY", "DOCKER_API_VERSION"}

// Variables returns what ${NAME} can read: the app's .env file, and over it the vars.
func Variables(envFile []byte, vars map[string]string, appDir string) (map[string]string, error) {
	content, ok := text.FromFile(envFile)
	if !ok {
		return nil, errors.New("the file is not UTF-8 text")
	}
	above := map[string]string{"PWD": appDir}
	maps.Copy(above, vars)
	all, err := dotenv.UnmarshalWithLookup(content, func(name string) (string, bool) {
		value, ok := above[name]
		return value, ok
	})
	maps.Copy(all, above)
	return all, err
}
