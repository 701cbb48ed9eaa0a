package wire

import (
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// Artifacts returns the API's form of artifacts.
func Artifacts(artifacts revision.Artifacts) (out []*deployv1.Artifact) {
	for _, a := range artifacts {
		out = append(out, &deployv1.Artifact{
			Kind: EnumOf[deployv1.ArtifactKind](a.Kind), Name: a.Name, Digest: string(a.Digest),
		})
	}
	return out
}

// ReadArtifacts undoes Artifacts. It never returns nil, which JSON would write as null.
func ReadArtifacts(given []*deployv1.Artifact) revision.Artifacts {
	artifacts := make(revision.Artifacts, len(given))
	for i, a := range given {
		artifacts[i] = revision.Artifact{
			Kind: revision.ArtifactKind(Word(a.GetKind())), Name: a.GetName(), Digest: digest.Digest(a.GetDigest()),
		}
	}
	return artifacts
}
