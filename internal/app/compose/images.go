package compose

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"
	"github.com/distribution/reference"
	"github.com/moby/patternmatcher"
	"github.com/moby/patternmatcher/ignorefile"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/base/yamlfile"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/release"
)

func (r *reading) images(project *types.Project) error {
	for _, name := range project.ServiceNames() {
		s := project.Services[name]
		switch {
		case s.Provider != nil:
			return r.serviceError(name, "provider", providerRefused)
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

func (r *reading) image(project *types.Project, s types.ServiceConfig) (image plan.Image, err error) {
	image = plan.Image{Service: s.Name, Reference: s.Image}
	// A service may run what another one builds.
	builder := s
	if others := r.services.buildersOf(s.Image); s.Build == nil && len(others) > 0 {
		builder = project.Services[others[0]]
	}
	if builder.Build != nil {
		image.BuiltBy = builder.Name
		if image.Build, err = r.hashBuild(project, builder, 0); err != nil || slices.Contains(r.UnpinnedBuilds, image.Build) {
			return image, err
		}
		image.Bases, err = r.baseImages(builder)
		return image, err
	}
	named, err := reference.ParseNormalizedNamed(s.Image)
	if err != nil && r.unsetInShape != nil {
		return image, r.unsetInShape
	}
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

// hashBuild covers all that goes into a build from the repository. Its base images are pinned beside it.
func (r *reading) hashBuild(project *types.Project, s types.ServiceConfig, depth int) (digest.Digest, error) {
	var roots []string
	for _, u := range usesOf(project, s) {
		if source, inside, _ := r.place(s.Name, u); inside && u.key == "build" {
			if roots = append(roots, source); !r.has(source) {
				return "", r.serviceError(s.Name, "build", "the repository has no %s", source)
			}
		}
	}
	files, err := r.buildFiles(s.Build, roots)
	r.Result.Deliveries = append(r.Result.Deliveries,
		Delivery{Receiver: "the build of service " + s.Name, Files: files, IsBuild: true})
	parts := []any{encodable(*s.Build), s.Platform, files}
	for _, name := range text.Keys(s.Build.AdditionalContexts) {
		other, isService := strings.CutPrefix(s.Build.AdditionalContexts[name], "service:")
		if base := r.services.all[other]; err == nil && isService && base.Build != nil && depth < len(project.Services) {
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

// encodable moves the path of each SSH key into its name, since compose-go writes a key with a path as broken JSON.
func encodable(build types.BuildConfig) *types.BuildConfig {
	var keys types.SSHConfig
	for _, key := range build.SSH {
		keys = append(keys, types.SSHKey{ID: strings.TrimSuffix(key.ID+"="+key.Path, "=")})
	}
	// They come from a map, in no fixed order.
	slices.SortFunc(keys, func(a, b types.SSHKey) int { return strings.Compare(a.ID, b.ID) })
	build.SSH = keys
	return &build
}

// peek returns a file of the release, or nothing.
func (r *reading) peek(name string) ([]byte, error) {
	file, found := r.Draft.Stat(name)
	if !found {
		return nil, nil
	}
	return r.Draft.Read(file, yamlfile.MaxSize)
}

// buildFiles lists what a build can see: not what its .dockerignore leaves out of the context.
func (r *reading) buildFiles(build *types.BuildConfig, roots []string) ([]release.File, error) {
	all, err := r.Draft.Narrow(roots...)
	if err != nil {
		return nil, err
	}
	context := roots[0]
	rules, err := r.peek(path.Join(context, ".dockerignore"))
	patterns, _ := ignorefile.ReadAll(bytes.NewReader(rules))
	matcher, matcherErr := patternmatcher.New(patterns)
	// BuildKit prefers a file named after the Dockerfile, and the classic builder does not.
	if _, own := r.Draft.Stat(path.Join(context, build.Dockerfile+".dockerignore")); own || matcherErr != nil {
		return all.Files, err
	}
	return slices.DeleteFunc(all.Files, func(f release.File) bool {
		if !release.Within(f.Path, roots[:1]) || release.Within(f.Path, roots[1:]) {
			return false
		}
		ignored, _ := matcher.MatchesOrParentMatches(strings.TrimPrefix(f.Path, context+"/"))
		return ignored
	}), err
}
