package fleet

import (
	"context"
	"errors"

	"google.golang.org/grpc"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/host/stack"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// maxOutput is twice what an agent keeps of a run. It bounds only a node that misbehaves.
const maxOutput = 16 << 20

// inProgress returns the revision and the project of a run that the caller has in progress.
func (s *nodeService) inProgress(ctx context.Context, run string) (rev revision.Revision, project int64, err error) {
	if err := id.RunID.Check(run); err != nil {
		return rev, 0, err
	}
	row, err := s.store.Read().RunRevision(ctx, id.Run(run), caller(ctx))
	if err != nil {
		return rev, 0, notYours(err)
	}
	rev, err = revision.Decode(row.Body, row.Digest)
	return rev, row.ProjectID, err
}

// toFetch returns the revision whose files a run may fetch.
func (s *nodeService) toFetch(ctx context.Context, run string) (revision.Revision, error) {
	rev, _, err := s.inProgress(ctx, run)
	// An operation names the release of only some of its nodes, and each has its own already.
	if err == nil && rev.Kind.IsOperation() {
		return revision.Revision{}, errNotYours
	}
	return rev, err
}

func (s *nodeService) GetRegistryLogins(
	ctx context.Context, req *deployv1.GetRegistryLoginsRequest,
) (*deployv1.GetRegistryLoginsResponse, error) {
	rev, project, err := s.inProgress(ctx, req.GetRunId())
	if err != nil {
		return nil, err
	}
	credentials, err := s.store.Credentials(ctx, project)
	if err != nil {
		return nil, err
	}
	res := new(deployv1.GetRegistryLoginsResponse)
	for _, host := range registriesOf(rev.Images) {
		c, err := s.cfg.CredentialHelpers.Login(ctx, rev.Org, rev.Project, host, credentials)
		// A node takes most reasons for an outage of the server, and would ask for ever.
		if f, fromHelper := errors.AsType[*fault.Error](err); fromHelper {
			return nil, fault.New(fault.NoAccess, "%s", f.Message)
		}
		if err != nil {
			return nil, err
		}
		if c.Secret != "" {
			res.Logins = append(res.Logins, &deployv1.RegistryLogin{Host: c.Host, User: c.User, Password: c.Secret})
		}
	}
	return res, nil
}

// registriesOf returns the hosts of the images, and of those that their builds start from.
func registriesOf(images []plan.Image) []string {
	hosts := map[string]bool{}
	for _, image := range images {
		for _, need := range image.Needs() {
			hosts[stack.RegistryOf(need.Reference)] = true
		}
	}
	return text.Keys(hosts)
}

func (s *nodeService) GetRelease(
	ctx context.Context, req *deployv1.GetReleaseRequest,
) (*deployv1.GetReleaseResponse, error) {
	rev, err := s.toFetch(ctx, req.GetRunId())
	if err != nil {
		return nil, err
	}
	listing, err := s.store.Read().GetRelease(ctx, rev.Release)
	return &deployv1.GetReleaseResponse{Listing: listing}, err
}

func (s *nodeService) FetchFiles(
	req *deployv1.FetchFilesRequest, stream grpc.ServerStreamingServer[deployv1.FetchFilesResponse],
) error {
	ctx := stream.Context()
	rev, err := s.toFetch(ctx, req.GetRunId())
	if err != nil {
		return err
	}
	return s.store.ReadFiles(ctx, rev, req.GetDigests(), func(data []byte, last bool) error {
		return stream.Send(&deployv1.FetchFilesResponse{Data: data, Last: last})
	})
}

func checkOutput(offset int64, data []byte) error {
	if offset < 0 || offset > maxOutput-int64(len(data)) {
		return fault.New(fault.InvalidArgument, "a run's output may not exceed %d MiB", maxOutput>>20)
	}
	return nil
}

func (s *nodeService) AppendOutput(
	ctx context.Context, req *deployv1.AppendOutputRequest,
) (*deployv1.AppendOutputResponse, error) {
	if err := id.RunID.Check(req.GetRunId()); err != nil {
		return nil, err
	}
	if err := checkOutput(req.GetOffset(), req.GetData()); err != nil {
		return nil, err
	}
	u := &upload{OutputPiece: store.OutputPiece{
		OutputSource: store.OutputSource{Run: id.Run(req.GetRunId()), Node: caller(ctx)},
		Position:     req.GetOffset(), Data: req.GetData(), Step: text.Storable(req.GetStep(), 200),
	}}
	if err := s.uploads.Do(ctx, u, len(u.Data)); err != nil {
		return nil, err
	}
	if !u.inProgress {
		return nil, errNotYours
	}
	return &deployv1.AppendOutputResponse{Size: u.size}, nil
}

// upload is a piece of output, and then the answer to it.
type upload struct {
	store.OutputPiece
	inProgress bool
	size       int64
}

func (s *nodeService) commitUploads(ctx context.Context, uploads []*upload) error {
	pieces := make([]store.OutputPiece, len(uploads))
	for i, u := range uploads {
		pieces[i] = u.OutputPiece
	}
	return s.store.Write(ctx, func(tx *store.Tx) error {
		sizes, err := tx.SaveOutput(ctx, pieces)
		for _, u := range uploads {
			u.size, u.inProgress = sizes[u.OutputSource]
		}
		return err
	})
}
