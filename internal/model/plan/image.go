package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/digest"
)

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
	// Bases are the images that the build starts from. Builds of the first release list none, and take what a node has.
	Bases []Base `json:"bases,omitempty"`
}

// Base is an image that a build uses.
type Base struct {
	Reference string `json:"reference"`
	// Digest pins the image. Without one, each node builds from whatever it has under the reference.
	Digest digest.Digest `json:"digest,omitempty"`
	// Platform is empty for the node's own.
	Platform string `json:"platform,omitempty"`
}

// Name returns the name under which a node's engine pulls the image.
func (b Base) Name() string {
	if b.Digest == "" {
		return b.Reference
	}
	name, _, _ := strings.Cut(b.Reference, "@")
	return name + "@" + string(b.Digest)
}

// Needs returns the images that must come from outside: the bases of a build, or else the image itself.
func (i Image) Needs() []Base {
	if i.Build != "" {
		return i.Bases
	}
	return []Base{{Reference: i.Reference, Digest: i.Digest}}
}

// NameIn returns the name under which a node's engine has the image.
func (i Image) NameIn(stack string) string {
	if i.Build == "" {
		return i.Needs()[0].Name()
	}
	// Another base makes another image, from the same files.
	sum := i.Build
	for _, base := range i.Bases {
		if base.Digest != "" {
			sum = digest.Of([]byte(sum + base.Digest))
		}
	}
	return fmt.Sprintf("countersign-build:%.100s-%.16s", stack, sum.Hex())
}

// ImageOf returns a service's image, or the zero one.
func ImageOf(images []Image, service string) Image {
	if i := slices.IndexFunc(images, func(image Image) bool { return image.Service == service }); i >= 0 {
		return images[i]
	}
	return Image{}
}
