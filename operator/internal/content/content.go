// Package content serves the bytes that people approve: a revision, its files, and its diff.
package content

import (
	"context"

	"connectrpc.com/connect"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/operator/internal/call"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// Service handles the calls of ContentService.
type Service struct {
	store *store.Store
}

// New returns a Service.
func New(st *store.Store) *Service {
	return &Service{store: st}
}

type revisionRequest interface {
	GetOrg() string
	GetProject() string
	GetDigest() string
}

// findRevision returns a revision that was proposed in a project which the caller may see, and its proposals.
func (s *Service) findRevision(
	ctx context.Context, req revisionRequest,
) (rev db.Revision, proposals []id.Proposal, err error) {
	q := s.store.Read()
	project, err := call.CallerOf(ctx).FindProject(ctx, q, policy.Viewer, req.GetOrg(), req.GetProject())
	if err != nil {
		return rev, nil, err
	}
	wanted, err := digest.Parse(req.GetDigest())
	if err != nil {
		return rev, nil, fault.New(fault.InvalidArgument, "%v", err)
	}
	if err := call.CallerOf(ctx).RequireRevision(ctx, q, wanted); err != nil {
		return rev, nil, err
	}
	if proposals, err = q.ProposalsWithDigest(ctx, project.ID, wanted); err != nil {
		return rev, nil, err
	}
	if len(proposals) == 0 {
		return rev, nil, fault.New(fault.NotFound, "project %s has no revision %s", project.Name, wanted.Short())
	}
	rev, err = q.GetRevision(ctx, wanted)
	return rev, proposals, err
}

// GetRevision returns the bytes that a digest covers, and their signatures.
func (s *Service) GetRevision(
	ctx context.Context, req *deployv1.GetRevisionRequest,
) (*deployv1.GetRevisionResponse, error) {
	rev, proposals, err := s.findRevision(ctx, req)
	if err != nil {
		return nil, err
	}
	listing, err := s.store.Read().GetRelease(ctx, rev.Release)
	if err != nil {
		return nil, err
	}
	signatures, err := s.store.Read().ListSignatures(ctx, id.Strings(proposals))
	res := &deployv1.GetRevisionResponse{Revision: rev.Body, Targets: rev.Targets, Release: listing}
	for _, row := range signatures {
		res.Signatures = append(res.Signatures, &deployv1.SignedStatement{
			Statement: row.Statement, Signature: row.Signature,
		})
	}
	return res, err
}

// ReadFiles sends files of a revision's release, and the ciphertext of its imported files.
func (s *Service) ReadFiles(
	ctx context.Context, req *deployv1.ReadFilesRequest, stream *connect.ServerStream[deployv1.ReadFilesResponse],
) error {
	rev, _, err := s.findRevision(ctx, req)
	if err != nil {
		return err
	}
	stored, err := s.store.Revision(ctx, rev.Digest)
	if err == nil {
		err = s.store.ReadFiles(ctx, stored.Revision, req.GetFiles(), func(data []byte, last bool) error {
			return stream.Send(&deployv1.ReadFilesResponse{Data: data, Last: last})
		})
	}
	if store.IsMissing(err) {
		return fault.New(fault.NotFound, "the files of revision %s have been pruned", rev.Digest.Short())
	}
	return err
}
