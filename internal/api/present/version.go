package present

import (
	"cmp"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// Versioned names what a proposal, a node or a receipt has, as in "1.4.2 (1a2b3c4d5e)".
func Versioned(of interface {
	GetVersion() string
	GetCommit() string
}) string {
	return text.Versioned(of.GetVersion(), of.GetCommit())
}

// Version words a proposal's version, with a note on how it stands to the one that runs.
// Both are empty if neither has one.
func Version(p *deployv1.Proposal) (version, note string) {
	version, since := p.GetVersion(), p.GetReview().GetSinceVersion()
	switch {
	case p.GetReview().GetVersionCarried():
		return version, "carried from the last deploy"
	case since == "" || since == version:
		return version, ""
	}
	return cmp.Or(version, "none"), "in place of " + since
}

// ArtifactDigest is what pins an artifact, or why nothing is known of that.
func ArtifactDigest(a revision.Artifact) Said {
	switch {
	case a.Digest != "":
		return Said{Faint, string(a.Digest)}
	case a.Kind == revision.DownloadArtifact:
		return Said{Caution, "only a node knows its checksum"}
	}
	return Said{Caution, "not pinned"}
}

// ArtifactsCell lists artifacts in one cell of a CSV file.
func ArtifactsCell(artifacts revision.Artifacts) string {
	words := make([]string, len(artifacts))
	for i, a := range artifacts {
		words[i] = strings.TrimSpace(string(a.Kind) + " " + a.Name + " " + string(a.Digest))
	}
	return strings.Join(words, "; ")
}
