package operator

import (
	"context"
	"net/http"
	"strings"
	"time"

	"connectrpc.com/connect"
	"connectrpc.com/grpchealth"
	"connectrpc.com/grpcreflect"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/backend/limit"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/operator/internal/auth"
	"github.com/countersign-deploy/countersign/operator/internal/call"
	"github.com/countersign-deploy/countersign/operator/internal/content"
	"github.com/countersign-deploy/countersign/operator/internal/feed"
	"github.com/countersign-deploy/countersign/operator/internal/inventory"
	"github.com/countersign-deploy/countersign/operator/internal/publish"
	"github.com/countersign-deploy/countersign/operator/internal/push"
	"github.com/countersign-deploy/countersign/operator/internal/secrets"
	"github.com/countersign-deploy/countersign/operator/internal/settings"
	"github.com/countersign-deploy/countersign/proto/deploy/v1/deployv1connect"
	"github.com/countersign-deploy/countersign/store"
)

const (
	maxRequest = 4 << 20
	maxSignIn  = 64 << 10
	// minCompressed leaves alone an answer that fits in one packet anyway.
	minCompressed = 1 << 10
)

var serviceNames = []string{
	deployv1connect.AccessServiceName, deployv1connect.AuditServiceName, deployv1connect.ConfigServiceName,
	deployv1connect.PlanServiceName, deployv1connect.AppLogServiceName,
	deployv1connect.ContentServiceName, deployv1connect.FleetServiceName, deployv1connect.PoolServiceName,
	deployv1connect.ProjectServiceName, deployv1connect.ProposalServiceName, deployv1connect.IdentityServiceName,
	deployv1connect.SignInServiceName, deployv1connect.WebhookServiceName, deployv1connect.SecretServiceName,
	deployv1connect.TrainServiceName,
}

// handlers has every call of the API, since one proto service may span several packages.
type handlers struct {
	api
	authHandlers
	settingsHandlers
	inventoryHandlers
	feedHandlers
	contentHandlers
	secretsHandlers
	pushHandlers
	publishHandlers
}

// Embedded fields need names that differ.
type (
	authHandlers      = *auth.Service
	settingsHandlers  = *settings.Service
	inventoryHandlers = *inventory.Service
	feedHandlers      = *feed.Service
	contentHandlers   = *content.Service
	secretsHandlers   = *secrets.Service
	pushHandlers      = *push.Service
	publishHandlers   = *publish.Service
)

// Handler serves the API as gRPC, gRPC-Web and JSON. Every call needs a bearer
// token, except the health check, which balancers make and which reveals nothing, and
// push webhooks and sign-ins, which bring proofs of their own.
func (s *Service) Handler() http.Handler {
	bounded := connect.WithReadMaxBytes(maxRequest)
	open := connect.WithHandlerOptions(bounded, connect.WithCompressMinBytes(minCompressed),
		connect.WithInterceptors(connect.UnaryInterceptorFunc(s.timed), s.errors()),
		connect.WithCodec(checkedCodec{"proto", proto.Marshal, proto.Unmarshal}),
		connect.WithCodec(checkedCodec{"json", protojson.Marshal, unmarshalJSON}),
		connect.WithCodec(checkedCodec{"json; charset=utf-8", protojson.Marshal, unmarshalJSON}),
	)
	guarded := connect.WithHandlerOptions(open, connect.WithRequestGate(s.authenticate))
	signIn := connect.WithHandlerOptions(open,
		connect.WithReadMaxBytes(maxSignIn), connect.WithRequestGate(s.limitSignIn))
	a := handlers{
		api{Service: s}, s.auth, s.settings, s.inventory, s.feed,
		content.New(s.store), secrets.New(s.store), push.New(s.store), s.publish,
	}
	mux := http.NewServeMux()
	mux.Handle(deployv1connect.NewAccessServiceHandler(a, guarded))
	mux.Handle(deployv1connect.NewAppLogServiceHandler(s.appLogs, guarded))
	mux.Handle(deployv1connect.NewAuditServiceHandler(a, guarded))
	mux.Handle(deployv1connect.NewFleetServiceHandler(a, guarded))
	mux.Handle(deployv1connect.NewPlanServiceHandler(a, guarded))
	mux.Handle(deployv1connect.NewPoolServiceHandler(a, guarded))
	mux.Handle(deployv1connect.NewProjectServiceHandler(a, guarded))
	mux.Handle(deployv1connect.NewProposalServiceHandler(a, guarded))
	mux.Handle(deployv1connect.NewTrainServiceHandler(a, guarded))
	mux.Handle(deployv1connect.NewConfigServiceHandler(a, guarded))
	mux.Handle(deployv1connect.NewContentServiceHandler(a, guarded))
	mux.Handle(deployv1connect.NewIdentityServiceHandler(a, guarded))
	mux.Handle(deployv1connect.NewSecretServiceHandler(a, guarded))
	mux.Handle(deployv1connect.NewWebhookServiceHandler(a, guarded))
	mux.Handle(deployv1connect.NewSignInServiceHandler(a, signIn))
	mux.HandleFunc(push.Pattern, a.Receive)
	reflector := grpcreflect.NewStaticReflector(serviceNames...)
	mux.Handle(grpcreflect.NewHandlerV1(reflector, guarded))
	mux.Handle(grpcreflect.NewHandlerV1Alpha(reflector, guarded))
	mux.Handle(grpchealth.NewHandler(health{s, grpchealth.NewStaticChecker(serviceNames...)}, bounded))
	return admitSigningPage(s.signingOrigin, mux)
}

func (s *Service) timed(next connect.UnaryFunc) connect.UnaryFunc {
	return func(ctx context.Context, req connect.AnyRequest) (connect.AnyResponse, error) {
		began := time.Now()
		res, err := next(ctx, req)
		s.observe(req.Spec().Procedure, err, time.Since(began))
		return res, err
	}
}

// authenticate runs before a call's first message is read, for streams too.
func (s *Service) authenticate(
	ctx context.Context, spec connect.Spec, _ connect.Peer, header http.Header,
) (context.Context, error) {
	c, err := s.auth.Authenticate(ctx, spec, header)
	if err != nil {
		err = s.errors().Error(ctx, spec.Procedure, err)
		s.observe(spec.Procedure, err, 0)
		return ctx, err
	}
	return call.WithCaller(ctx, c), nil
}

func (s *Service) limitSignIn(
	ctx context.Context, spec connect.Spec, peer connect.Peer, _ http.Header,
) (context.Context, error) {
	if spec.Procedure == deployv1connect.SignInServiceGetSignInProcedure {
		return ctx, nil
	}
	err := s.errors().Error(ctx, spec.Procedure, s.signIns.Allow(limit.Network(peer.Addr)))
	if err != nil {
		s.observe(spec.Procedure, err, 0)
	}
	return ctx, err
}

func (s *Service) errors() wire.Errors { return wire.Errors{Log: s.log, Trouble: store.Trouble} }

// health is serving while the server is ready.
type health struct {
	*Service
	known grpchealth.Checker
}

func (h health) Check(ctx context.Context, req *grpchealth.CheckRequest) (*grpchealth.CheckResponse, error) {
	if ready, _ := h.fleet.Readiness(ctx); !ready {
		return &grpchealth.CheckResponse{Status: grpchealth.StatusNotServing}, nil
	}
	return h.known.Check(ctx, req)
}

// unmarshalJSON refuses unknown fields, which Connect's own codec drops: a
// misspelt "placement" must not deploy somewhere else.
func unmarshalJSON(data []byte, m proto.Message) error {
	if len(data) == 0 {
		return nil
	}
	return protojson.Unmarshal(data, m)
}

// checkedCodec refuses, in one place, text that PostgreSQL cannot store.
type checkedCodec struct {
	name      string
	marshal   func(proto.Message) ([]byte, error)
	unmarshal func([]byte, proto.Message) error
}

func (c checkedCodec) Name() string { return c.name }

func (c checkedCodec) Marshal(message any) ([]byte, error) {
	return c.marshal(message.(proto.Message)) //nolint:forcetypeassert // every handler is generated from proto
}

func (c checkedCodec) Unmarshal(data []byte, message any) error {
	m := message.(proto.Message) //nolint:forcetypeassert // as above
	if err := c.unmarshal(data, m); err != nil {
		return fault.New(fault.InvalidArgument, "%v", err)
	}
	return protorange.Range(m.ProtoReflect(), func(at protopath.Values) error {
		last := at.Index(-1)
		value, _ := last.Value.Interface().(string)
		if last.Step.Kind() == protopath.MapIndexStep {
			value += last.Step.MapIndex().String()
		}
		if strings.ContainsRune(value, 0) {
			return fault.New(fault.InvalidArgument, "%s contains a NUL character", at.Path[1:])
		}
		return nil
	})
}
