package compose

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/dockerfile"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/warning"
)

// maxBases bounds the calls to registries that one build makes the server send.
const maxBases = 100

// baseImages returns the images that a service's build starts from, with those of the builds that it takes as contexts.
func (r *reading) baseImages(s types.ServiceConfig) (bases []plan.Base, err error) {
	for names, i := []string{s.Name}, 0; i < len(names); i++ {
		builder := r.services.all[names[i]]
		if builder.Build == nil {
			continue
		}
		own, err := r.ownBases(builder)
		if err != nil {
			return nil, err
		}
		bases = append(bases, own...)
		for _, key := range text.Keys(builder.Build.AdditionalContexts) {
			other, isService := strings.CutPrefix(builder.Build.AdditionalContexts[key], types.ServicePrefix)
			if isService && !slices.Contains(names, other) {
				names = append(names, other)
			}
		}
	}
	slices.SortFunc(bases, func(a, b plan.Base) int {
		return cmp.Or(cmp.Compare(a.Reference, b.Reference), cmp.Compare(a.Platform, b.Platform))
	})
	if bases = slices.Compact(bases); len(bases) > maxBases {
		return nil, r.serviceError(s.Name, "build", "it uses more than %d images", maxBases)
	}
	return bases, nil
}

func (r *reading) ownBases(s types.ServiceConfig) (bases []plan.Base, err error) {
	build, file, err := r.buildOf(s)
	if err != nil || build.Content == "" {
		return nil, err
	}
	uses, err := build.Images()
	if err != nil {
		r.checkNotEncrypted(file, []byte(build.Content))
		return nil, r.serviceError(s.Name, "build", "cannot tell which images it is built from: %s: %v", file, err)
	}
	if len(s.Build.CacheFrom) > 0 {
		r.warn(warning.New(warning.UnpinnedCache, s.Name, "The build of service %s takes layers from cache_from, which is not pinned.", s.Name))
	}
	for _, use := range uses {
		if err := r.refuseSiblingBase(s, use.Reference); err != nil {
			return nil, err
		}
		base := plan.Base{Reference: use.Reference, Platform: use.Platform}
		if _, written, has := strings.Cut(use.Reference, "@"); has {
			if base.Digest, err = digest.Parse(written); err != nil {
				return nil, r.serviceError(s.Name, "build", "%s: %v", file, err)
			}
		}
		bases = append(bases, base)
	}
	return bases, nil
}

// buildOf also returns what to call the Dockerfile.
func (r *reading) buildOf(s types.ServiceConfig) (build dockerfile.Build, file string, err error) {
	build = dockerfile.Build{
		Content: s.Build.DockerfileInline, Args: s.Build.Args.ToMapping(), Contexts: s.Build.AdditionalContexts,
		Target: s.Build.Target, Platform: s.Platform,
	}
	if build.Content != "" {
		return build, "dockerfile_inline", nil
	}
	if file = s.Build.Dockerfile; !path.IsAbs(file) {
		file = path.Join(s.Build.Context, file)
	}
	if file, _, err = r.place(s.Name, use{key: "build", path: file}); err != nil {
		return build, file, err
	}
	content, err := r.peek(file)
	build.Content = string(content)
	return build, file, err
}

// refuseSiblingBase is needed because built images get names of ours: FROM would find a stale image, or a stranger's.
func (r *reading) refuseSiblingBase(s types.ServiceConfig, base string) error {
	for _, name := range r.services.buildersOf(base) {
		if name != s.Name {
			return r.serviceError(s.Name, "build", "it is built FROM %s, which is the build of service %s", base, name).
				WithHint("Tell Compose so, under build: additional_contexts: {%q: \"service:%s\"}", base, name)
		}
	}
	return nil
}
