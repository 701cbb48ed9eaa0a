package compose

import (
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"
	"github.com/distribution/reference"

	"github.com/countersign-deploy/countersign/internal/digest"
	"github.com/countersign-deploy/countersign/internal/stack"
	"github.com/countersign-deploy/countersign/internal/text"
)

func (r *reading) images(project *types.Project) error {
	for _, name := range project.ServiceNames() {
		s := project.Services[name]
		switch {
		case s.Provider != nil:
			return r.serviceError(name, "provider", "provider is refused: it runs a program from the node's PATH, which the approval would not cover")
		case len(s.PreStart) > 0 || slices.ContainsFunc(s.Volumes, func(v types.ServiceVolumeConfig) bool { return v.Type == types.VolumeTypeImage }):
			return r.serviceError(name, "pre_start", "pre_start and image mounts are refused, because their images cannot be pinned for the approval")
		}
		image, err := r.image(project, s)
		if err != nil {
			return err
		}
		r.Result.Images = append(r.Result.Images, image)
	}
	return nil
}

func (r *reading) image(project *types.Project, s types.ServiceConfig) (image stack.Image, err error) {
	image = stack.Image{Service: s.Name, Reference: s.Image}
	// A service may run what another one builds.
	for _, name := range append([]string{s.Name}, project.ServiceNames()...) {
		if builder := project.Services[name]; builder.Build != nil && (name == s.Name || builder.Image == s.Image) {
			image.BuiltBy = name
			image.Build, err = r.hashBuild(project, builder, 0)
			return image, err
		}
	}
	named, err := reference.ParseNormalizedNamed(s.Image)
	if err != nil {
		return image, r.serviceError(s.Name, "image", "%q is not an image's name: %v", s.Image, err)
	}
	if pinned, ok := named.(reference.Digested); ok {
		if image.Digest, err = digest.Parse(pinned.Digest().String()); err != nil {
			return image, r.serviceError(s.Name, "image", "%v", err)
		}
	}
	return image, nil
}

// hashBuild covers all that goes into a build from the repository. Base images are the node's to resolve.
func (r *reading) hashBuild(project *types.Project, s types.ServiceConfig, depth int) (digest.Digest, error) {
	var roots []string
	for _, u := range usesOf(project, s) {
		if source, inside, _ := r.place(s.Name, u); inside && u.key == "build" {
			if roots = append(roots, source); !r.has(source) {
				return "", r.serviceError(s.Name, "build", "the repository has no %s", source)
			}
		}
	}
	files, err := r.hashFiles(roots...)
	parts := []any{s.Build, s.Platform, files}
	for _, name := range text.Keys(s.Build.AdditionalContexts) {
		other, isService := strings.CutPrefix(s.Build.AdditionalContexts[name], "service:")
		if base := project.AllServices()[other]; err == nil && isService && base.Build != nil && depth < len(project.Services) {
			var sum digest.Digest
			sum, err = r.hashBuild(project, base, depth+1)
			parts = append(parts, sum)
		}
	}
	if err != nil {
		return "", err
	}
	return r.hash(parts)
}
