package revision

import (
	"cmp"
	"slices"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/model/plan"
)

// ArtifactKind is how an artifact is used.
type ArtifactKind string

// The kinds, as in the API.
const (
	ImageArtifact    ArtifactKind = "image"
	BaseArtifact     ArtifactKind = "base"
	BuildArtifact    ArtifactKind = "build"
	DownloadArtifact ArtifactKind = "download"
)

// Artifact is an image or a download, named by its digest.
type Artifact struct {
	Kind ArtifactKind `json:"kind"`
	// Name goes into receipts, so it contains no credential.
	Name string `json:"name"`
	// Digest is empty if nothing pins the artifact, or if only a node can tell.
	Digest digest.Digest `json:"digest,omitempty"`
}

// Words names the artifact in a sentence.
func (a Artifact) Words() string {
	switch a.Kind {
	case BaseArtifact:
		return "the base image " + a.Name
	case BuildArtifact:
		return "the build of service " + a.Name
	}
	return "the " + string(a.Kind) + " " + a.Name
}

// Artifacts is a sorted list, with each artifact once.
type Artifacts []Artifact

// DownloadsBeyond returns the downloads that another list lacks. The same file from another address is not lacking.
func (all Artifacts) DownloadsBeyond(other Artifacts) Artifacts {
	has := make(map[Artifact]bool, len(other))
	for _, a := range other {
		has[a.identity()] = true
	}
	return slices.DeleteFunc(slices.Clone(all), func(a Artifact) bool {
		return a.Kind != DownloadArtifact || has[a.identity()]
	})
}

// identity leaves out the address of a download whose checksum is known.
func (a Artifact) identity() Artifact {
	if a.Kind == DownloadArtifact && a.Digest != "" {
		a.Name = ""
	}
	return a
}

// MayDownload reports whether the revision has a download task, whether or not any node runs that.
func (r Revision) MayDownload() bool {
	return hasDownload(r.Plan.Tasks) || hasDownload(r.Plan.Phases())
}

func hasDownload(tasks []plan.Task) bool {
	return slices.ContainsFunc(tasks, func(t plan.Task) bool {
		return t.Kind.Downloads() || (t.Action != nil && hasDownload(t.Action.Tasks))
	})
}

// Use is an artifact in the place where a revision uses it.
type Use struct {
	Artifact
	// By is the service, or the task.
	By string
	// Asked tells apart downloads whose checksums are not known, by hashing what those are computed from.
	Asked digest.Digest `json:",omitempty"`
	// Request is a hash of a download's whole address and its headers, with secrets hidden. Those may still
	// contain a credential that could be guessed from the hash, so it is never stored or shown.
	Request digest.Digest `json:",omitempty"`
	// Step is the plan.Record.Fingerprint of a download.
	Step digest.Digest `json:",omitempty"`
	// Doubtful is set if the task may not run or, of a revision that was deployed, may not have run.
	Doubtful bool `json:",omitempty"`
}

// Uses are all that a revision's nodes fetch or build.
type Uses []Use

// ImageUses returns the images that services run, and those that their builds start from.
func ImageUses(images []plan.Image) (uses Uses) {
	for _, image := range images {
		kind := ImageArtifact
		if image.Build != "" {
			kind = BaseArtifact
			uses = append(uses, Use{Artifact: Artifact{BuildArtifact, image.BuiltBy, image.Build}, By: image.Service})
		}
		for _, need := range image.Needs() {
			uses = append(uses, Use{Artifact: Artifact{kind, need.Reference, need.Digest}, By: image.Service})
		}
	}
	return uses
}

// List returns the artifacts. A file that nodes fetch from several addresses stands under the first of them.
func (uses Uses) List() Artifacts {
	all := make(Artifacts, len(uses))
	for i, u := range uses {
		all[i] = u.Artifact
	}
	slices.SortFunc(all, func(a, b Artifact) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Digest, b.Digest))
	})
	listed := map[Artifact]bool{}
	return slices.DeleteFunc(all, func(a Artifact) bool {
		repeats := listed[a.identity()]
		listed[a.identity()] = true
		return repeats
	})
}

// Identity is equal for two uses of the same bytes in the same place, wherever those come from.
// With no digest to go by, the two must be asked for in the same way.
func (u Use) Identity() Use {
	u.Doubtful, u.Request, u.Step = false, "", ""
	if u.Digest != "" {
		u.Name, u.Asked = "", ""
	}
	return u
}

// Beyond returns the uses that an earlier revision does not have.
func (uses Uses) Beyond(earlier Uses) Uses {
	had := map[Use]bool{}
	for _, u := range earlier {
		had[u.Identity()] = true
	}
	return slices.DeleteFunc(slices.Clone(uses), func(u Use) bool { return had[u.Identity()] })
}

// Unproven returns the uses that cannot be shown to have run in an earlier revision.
func (uses Uses) Unproven(earlier Uses) Uses {
	return uses.Beyond(slices.DeleteFunc(slices.Clone(earlier), func(u Use) bool { return u.Digest == "" || u.Doubtful }))
}

// InPlaceOf returns the uses of the same kind as another, by the same service or task.
func (uses Uses) InPlaceOf(other Use) Uses {
	return slices.DeleteFunc(slices.Clone(uses), func(u Use) bool { return u.Kind != other.Kind || u.By != other.By })
}
