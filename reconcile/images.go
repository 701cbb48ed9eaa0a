package reconcile

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/countersign-deploy/countersign/internal/api/review"
	"github.com/countersign-deploy/countersign/internal/app/registry"
	"github.com/countersign-deploy/countersign/internal/base/credential"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/netguard"
	"github.com/countersign-deploy/countersign/internal/base/panics"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/warning"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// pinImages gives each image, and each base of a build, its digest:
// the one that the intent has, or else the registry's. A promotion asks no registry.
func (r *resolution) pinImages(ctx context.Context, images []plan.Image) ([]plan.Image, error) {
	// One answer for each reference, so that services which share a tag share an image.
	wanted := map[string][]*digest.Digest{}
	want := func(reference string, pin *digest.Digest) {
		if *pin != "" || isLocal(reference, r.project.LocalImages) {
			return
		}
		if *pin = digest.Digest(r.intent.GetImages()[reference]); *pin == "" && r.mayAskRegistry(reference) {
			wanted[reference] = append(wanted[reference], pin)
		}
	}
	for i, image := range images {
		if image.Build == "" {
			want(image.Reference, &images[i].Digest)
		}
		for j, base := range image.Bases {
			want(base.Reference, &image.Bases[j].Digest)
		}
	}
	if len(wanted) == 0 || r.intent.GetFrom() != "" {
		return images, nil
	}
	references := text.Keys(wanted)
	return images, r.guarded(ctx, func(guard netguard.Guard) error {
		var asking sync.WaitGroup
		failures := make([]error, len(references))
		for i, reference := range references {
			asking.Go(func() {
				var found digest.Digest
				found, failures[i] = panics.CatchValue(func() (digest.Digest, error) {
					return registry.Resolve(ctx, reference, r.registryLogin, guard)
				})
				for _, pin := range wanted[reference] {
					*pin = found
				}
			})
		}
		asking.Wait()
		if i := slices.IndexFunc(failures, func(err error) bool { return err != nil }); i >= 0 {
			return failures[i]
		}
		return nil
	})
}

func (r *resolution) registryLogin(ctx context.Context, host string) (credential.Credential, error) {
	return r.helpers.Login(ctx, r.project.Org, r.project.OriginalName, host, r.credentials)
}

// unpinnedBuilds returns the builds without bases of the revision that is being dispatched, or gone back to.
// The first release approved its builds so, and nodes have their images. A promotion is new, and gets pins.
func (r *resolution) unpinnedBuilds(ctx context.Context) (builds []digest.Digest, err error) {
	earlier := r.approved
	if earlier == nil && r.intent.GetReuse() != "" && r.intent.GetFrom() == "" {
		earlier, err = r.store.Revision(ctx, digest.Digest(r.intent.GetReuse()))
	}
	if earlier == nil || err != nil {
		return nil, err
	}
	for _, image := range earlier.Images {
		if image.Build != "" && len(image.Bases) == 0 {
			builds = append(builds, image.Build)
		}
	}
	return builds, nil
}

// isLocal matches a reference against patterns in which * stands for anything. A pattern with no tag takes every tag.
func isLocal(reference string, patterns []string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := regexp.MatchString("^"+strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*")+`(:[\w.-]+)?$`, reference)
		return matched
	})
}

// needsOf returns the images that services run, and those that their builds start from.
func needsOf(images []plan.Image) (needs []plan.Base) {
	for _, image := range images {
		needs = append(needs, image.Needs()...)
	}
	return needs
}

func digestsOf(images []plan.Image) map[string]string {
	digests := map[string]string{}
	for _, image := range needsOf(images) {
		if image.Digest != "" {
			digests[image.Reference] = string(image.Digest)
		}
	}
	return digests
}

// reviewServices says what Compose will do to each service, and with which images.
func (r *resolution) reviewServices() []*deployv1.ServiceChange {
	var running revision.Revision
	if r.running != nil {
		running = r.running.Revision
	}
	changes := review.Services(running, r.result.Revision)
	for _, c := range changes {
		name := c.GetName()
		oldImage, image := plan.ImageOf(running.Images, name), plan.ImageOf(r.result.Images, name)
		if oldImage.Reference == image.Reference && oldImage.Digest != "" &&
			image.Digest != "" && oldImage.Digest != image.Digest {
			c.MovedFrom = string(oldImage.Digest)
		}
		if c.GetMovedFrom() != "" && r.intent.GetReuse() == "" {
			r.warnings = append(r.warnings, warning.Warning{Kind: warning.MovedImage, Subject: name, Detail: image.Reference})
		}
		c.Bases = r.reviewBases(name, oldImage.Bases, image.Bases)
	}
	if len(changes) > 0 && running.Plan.Runs() == nil {
		r.warnAs(warning.Remark, "If a node already has a stack named %s, the services that are listed here are taken over, "+
			"and are down meanwhile. Its other containers are left alone.", r.result.Plan.Runs().Name)
	}
	return changes
}

// reviewBases lists the images that a service is built from, each once.
func (r *resolution) reviewBases(service string, before, after []plan.Base) (bases []*deployv1.BaseImage) {
	for i, base := range after {
		same := func(other plan.Base) bool { return other.Reference == base.Reference }
		if slices.ContainsFunc(after[:i], same) {
			continue
		}
		shown := &deployv1.BaseImage{Image: base.Reference, Digest: string(base.Digest)}
		if was := slices.IndexFunc(before, same); was >= 0 && base.Digest != "" && before[was].Digest != base.Digest {
			shown.MovedFrom = string(before[was].Digest)
		}
		if shown.GetMovedFrom() != "" && r.intent.GetReuse() == "" {
			r.warnings = append(r.warnings, warning.Warning{Kind: warning.MovedBase, Subject: service, Detail: base.Reference})
		}
		bases = append(bases, shown)
	}
	return bases
}
