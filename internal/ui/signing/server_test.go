package signing

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"testing"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

	"github.com/countersign-deploy/countersign/internal/api/client"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/expr"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/release"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/signed"
	"github.com/countersign-deploy/countersign/internal/model/train"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/proto/deploy/v1/deployv1connect"
)

// server is a mock of the calls that a signer makes. It serves what a test puts in it, honest or not.
type server struct {
	deployv1connect.UnimplementedAccessServiceHandler
	deployv1connect.UnimplementedContentServiceHandler
	deployv1connect.UnimplementedProposalServiceHandler
	deployv1connect.UnimplementedTrainServiceHandler

	t         *testing.T
	user      string
	train     *deployv1.Train
	proposals map[string]*deployv1.Proposal
	// Both are by digest.
	revisions map[string]*deployv1.GetRevisionResponse
	files     map[string]string
}

func newServer(t *testing.T) *server {
	return &server{
		t: t, user: "ann", proposals: map[string]*deployv1.Proposal{},
		revisions: map[string]*deployv1.GetRevisionResponse{}, files: map[string]string{},
	}
}

func (s *server) signer() Signer {
	mux := http.NewServeMux()
	mux.Handle(deployv1connect.NewAccessServiceHandler(s))
	mux.Handle(deployv1connect.NewContentServiceHandler(s))
	mux.Handle(deployv1connect.NewProposalServiceHandler(s))
	mux.Handle(deployv1connect.NewTrainServiceHandler(s))
	return Signer{API: client.Within(mux), Occasion: Either, Now: time.Now}
}

// propose adds a pending change of a project on one node.
func (s *server) propose(id, project, node string, files testkit.Files, edits ...func(*revision.Revision)) *deployv1.Proposal {
	var listed []release.File
	for path, content := range files {
		sum := digest.Of([]byte(content))
		listed = append(listed, release.File{Path: path, Mode: release.Regular, Size: int64(len(content)), Digest: sum})
		s.files[string(sum)] = content
	}
	manifest, err := release.New(listed)
	testkit.Must(s.t, err)
	targets, err := revision.NewTargets([]revision.Target{{Name: node, ID: "n-1", Action: revision.ActionApply}})
	testkit.Must(s.t, err)
	served := new(deployv1.GetRevisionResponse)
	served.Release, err = manifest.Encode()
	testkit.Must(s.t, err)
	served.Targets, err = targets.Encode()
	testkit.Must(s.t, err)
	rev := revision.Revision{
		Format: revision.Format, Kind: revision.Apply, Installation: "i-1", Org: "default", Project: project, Pool: "default",
		Release: digest.Of(served.GetRelease()), Targets: targets.Root, Plan: plan.Plan{Rollout: plan.DefaultRollout},
	}
	for _, edit := range edits {
		edit(&rev)
	}
	served.Revision, err = rev.Encode()
	testkit.Must(s.t, err)
	p := &deployv1.Proposal{
		Id: id, Org: "default", Project: project, Requester: "bob", State: deployv1.ProposalState_PROPOSAL_STATE_PENDING,
		Digest: string(digest.Of(served.GetRevision())), Revision: served.GetRevision(), EligibleApprovers: []string{"ann"},
	}
	s.proposals[id], s.revisions[p.GetDigest()] = p, served
	return p
}

func after(base *deployv1.Proposal) func(*revision.Revision) {
	return func(r *revision.Revision) {
		r.Base = revision.Base{Digest: digest.Digest(base.GetDigest()), Sequence: 1}
	}
}

func withWord(word string) func(*revision.Revision) {
	return func(r *revision.Revision) { r.Vars.Intent = expr.Vars{"word": json.RawMessage(`"` + word + `"`)} }
}

// couple makes a train with a stage for each member.
func (s *server) couple(members ...*deployv1.Proposal) {
	s.train = &deployv1.Train{Id: "tr-1", State: deployv1.TrainState_TRAIN_STATE_PENDING}
	var digests [][]digest.Digest
	for i, m := range members {
		m.Stage = int32(i + 1)
		s.train.Stages = append(s.train.Stages, &deployv1.TrainStage{Members: []*deployv1.Proposal{proto.CloneOf(m)}})
		digests = append(digests, []digest.Digest{digest.Digest(m.GetDigest())})
	}
	s.train.Digest = string(train.Digest(digests))
}

// addSignature has a key sign the revision of a proposal.
func (s *server) addSignature(p *deployv1.Proposal, sign func(signed.Approval) signed.Statement) {
	subject := signed.Subject{Installation: "i-1", Project: "default/" + p.GetProject(), Digest: digest.Digest(p.GetDigest())}
	made := sign(signed.Approval{Subject: subject, Purpose: signed.ForApproval, Expires: time.Now().Add(time.Hour)})
	served := s.revisions[p.GetDigest()]
	served.Signatures = append(served.Signatures, &deployv1.SignedStatement{Statement: made.Text, Signature: made.Signature})
}

func (s *server) WhoAmI(context.Context, *deployv1.WhoAmIRequest) (*deployv1.WhoAmIResponse, error) {
	return &deployv1.WhoAmIResponse{User: s.user, Grants: []*deployv1.Grant{{Role: deployv1.Role_ROLE_APPROVER, Org: "default"}}}, nil
}

func (s *server) GetProposal(_ context.Context, req *deployv1.GetProposalRequest) (*deployv1.GetProposalResponse, error) {
	return &deployv1.GetProposalResponse{Proposal: s.proposals[req.GetId()]}, nil
}

func (s *server) GetTrain(context.Context, *deployv1.GetTrainRequest) (*deployv1.GetTrainResponse, error) {
	return &deployv1.GetTrainResponse{Train: s.train}, nil
}

func (s *server) GetRevision(_ context.Context, req *deployv1.GetRevisionRequest) (*deployv1.GetRevisionResponse, error) {
	served, found := s.revisions[req.GetDigest()]
	if !found {
		return nil, errors.New("there is no such revision")
	}
	return served, nil
}

func (s *server) ReadFiles(_ context.Context, req *deployv1.ReadFilesRequest, out *connect.ServerStream[deployv1.ReadFilesResponse]) error {
	for _, sum := range req.GetFiles() {
		if err := out.Send(&deployv1.ReadFilesResponse{Data: []byte(s.files[sum]), Last: true}); err != nil {
			return err
		}
	}
	return nil
}
