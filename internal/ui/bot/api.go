package bot

import (
	"cmp"
	"context"
	"net"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/countersign-deploy/countersign/internal/api/client"
	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const (
	callTimeout = 30 * time.Second
	// maxReply has room for a proposal with its diff and ten thousand runs.
	maxReply = 256 << 20
)

type api struct {
	conn      *grpc.ClientConn
	access    deployv1.AccessServiceClient
	audit     deployv1.AuditServiceClient
	content   deployv1.ContentServiceClient
	fleet     deployv1.FleetServiceClient
	projects  deployv1.ProjectServiceClient
	proposals deployv1.ProposalServiceClient
	signIn    deployv1.SignInServiceClient
	trains    deployv1.TrainServiceClient
}

func dial(server client.Context) (*api, error) {
	u, config, err := server.Endpoint()
	if err != nil {
		return nil, err
	}
	transport, port := credentials.NewTLS(config), "443"
	if u.Scheme == "http" {
		transport, port = insecure.NewCredentials(), "80"
	}
	pace := backoff.DefaultConfig
	pace.MaxDelay = 3 * time.Second
	conn, err := grpc.NewClient("passthrough:///"+net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), port)),
		grpc.WithTransportCredentials(transport), grpc.WithPerRPCCredentials(bearer(server.Token)),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: pace, MinConnectTimeout: 10 * time.Second}),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 20 * time.Second, Timeout: 10 * time.Second}),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxReply)))
	return &api{
		conn, deployv1.NewAccessServiceClient(conn), deployv1.NewAuditServiceClient(conn),
		deployv1.NewContentServiceClient(conn), deployv1.NewFleetServiceClient(conn),
		deployv1.NewProjectServiceClient(conn), deployv1.NewProposalServiceClient(conn), deployv1.NewSignInServiceClient(conn),
		deployv1.NewTrainServiceClient(conn),
	}, err
}

type bearer string

func (b bearer) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return map[string]string{"authorization": "Bearer " + string(b)}, nil
}

// RequireTransportSecurity is false, since Endpoint allows plain HTTP only on loopback.
func (bearer) RequireTransportSecurity() bool { return false }

func onBehalfOf(ctx context.Context, handle string) context.Context {
	return metadata.AppendToOutgoingContext(ctx, "countersign-on-behalf-of", handle)
}

func explain(err error) *fault.Error {
	if s, isCall := status.FromError(err); isCall && err != nil {
		return cmp.Or(wire.Refusal(s), fault.New(fault.ServerUnreachable, "cannot reach the server: %.300s", s.Message()))
	}
	return fault.From(err)
}

func (a *api) openProposals(ctx context.Context, org, project string) (open []*deployv1.Proposal, err error) {
	req := &deployv1.ListProposalsRequest{
		Org: org, Project: project, States: []deployv1.ProposalState{deployv1.ProposalState_PROPOSAL_STATE_PENDING, deployv1.ProposalState_PROPOSAL_STATE_APPROVED},
	}
	for {
		res, err := a.proposals.ListProposals(ctx, req)
		if open, req.PageToken = append(open, res.GetProposals()...), res.GetNextPageToken(); req.GetPageToken() == "" {
			return open, err
		}
	}
}
