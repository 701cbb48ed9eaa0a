// Package client is the connection to a server that deployctl and the console have.
package client

import (
	"context"
	"crypto/rand"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/panics"
	"github.com/countersign-deploy/countersign/internal/base/wake"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/proto/deploy/v1/deployv1connect"
)

const (
	attempts = 3
	// A Prepare or a Plan may wait for a long fetch. No other call has cause to be slow.
	callTimeout    = 30 * time.Second
	prepareTimeout = 15 * time.Minute
)

// resolving are the calls that resolve intents.
var resolving = []string{
	deployv1connect.ProposalServicePrepareProcedure, deployv1connect.ProposalServiceRollbackProcedure,
	deployv1connect.TrainServicePrepareTrainProcedure, deployv1connect.TrainServiceRollbackTrainProcedure,
	deployv1connect.TrainServiceRetryTrainProcedure, deployv1connect.TrainServiceDrainNodeProcedure,
	deployv1connect.PlanServicePlanProcedure, deployv1connect.PlanServicePlanRollbackProcedure,
	deployv1connect.TrainServicePlanTrainProcedure,
}

// Client has a stub for each service. The errors of its unary calls are *fault.Error.
type Client struct {
	Access    deployv1connect.AccessServiceClient
	AppLogs   deployv1connect.AppLogServiceClient
	Audit     deployv1connect.AuditServiceClient
	Config    deployv1connect.ConfigServiceClient
	Content   deployv1connect.ContentServiceClient
	Fleet     deployv1connect.FleetServiceClient
	Identity  deployv1connect.IdentityServiceClient
	Plans     deployv1connect.PlanServiceClient
	Pools     deployv1connect.PoolServiceClient
	Projects  deployv1connect.ProjectServiceClient
	Proposals deployv1connect.ProposalServiceClient
	Secrets   deployv1connect.SecretServiceClient
	SignIn    deployv1connect.SignInServiceClient
	Trains    deployv1connect.TrainServiceClient
	Webhooks  deployv1connect.WebhookServiceClient

	server string
	hangUp func()
}

// New returns a client. A mutating call with no key of its own carries idempotencyKey or, if that is empty, a random key.
func New(c Context, idempotencyKey string) (*Client, error) {
	_, config, err := c.Endpoint()
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Timeout: 5 * time.Second}).DialContext,
		ForceAttemptHTTP2: true, TLSHandshakeTimeout: 10 * time.Second, TLSClientConfig: config, DisableCompression: true,
		// Or a stream from a server that was cut off would wait for good.
		HTTP2: &http.HTTP2Config{SendPingTimeout: 5 * time.Second, PingTimeout: 5 * time.Second},
	}
	return over(bearer{transport, c.Token}, strings.TrimSuffix(c.Server, "/"), transport.CloseIdleConnections, idempotencyKey), nil
}

// uncompressed is faster on all but a slow network: gzip would take a server more time than making the answer.
var uncompressed = connect.WithAcceptCompression("gzip", nil, nil)

func over(doer connect.HTTPClient, base string, hangUp func(), idempotencyKey string, options ...connect.ClientOption) *Client {
	out := &Client{server: base, hangUp: hangUp}
	option := connect.WithClientOptions(append(options, uncompressed, connect.WithInterceptors(out.retrying(idempotencyKey)))...)
	out.Access = deployv1connect.NewAccessServiceClient(doer, base, option)
	out.AppLogs = deployv1connect.NewAppLogServiceClient(doer, base, option)
	out.Audit = deployv1connect.NewAuditServiceClient(doer, base, option)
	out.Config = deployv1connect.NewConfigServiceClient(doer, base, option)
	out.Content = deployv1connect.NewContentServiceClient(doer, base, option)
	out.Fleet = deployv1connect.NewFleetServiceClient(doer, base, option)
	out.Identity = deployv1connect.NewIdentityServiceClient(doer, base, option)
	out.Plans = deployv1connect.NewPlanServiceClient(doer, base, option)
	out.Pools = deployv1connect.NewPoolServiceClient(doer, base, option)
	out.Projects = deployv1connect.NewProjectServiceClient(doer, base, option)
	out.Proposals = deployv1connect.NewProposalServiceClient(doer, base, option)
	out.Secrets = deployv1connect.NewSecretServiceClient(doer, base, option)
	out.SignIn = deployv1connect.NewSignInServiceClient(doer, base, option)
	out.Trains = deployv1connect.NewTrainServiceClient(doer, base, option)
	out.Webhooks = deployv1connect.NewWebhookServiceClient(doer, base, option)
	return out
}

// Server returns the server's URL.
func (c *Client) Server() string { return c.server }

// Close closes the connections that no call is using.
func (c *Client) Close() { c.hangUp() }

// bearer adds the token. It follows no redirect, which could take the token elsewhere.
type bearer struct {
	transport http.RoundTripper
	token     string
}

func (b bearer) Do(req *http.Request) (*http.Response, error) {
	req.Header.Set("Authorization", "Bearer "+b.token)
	return b.transport.RoundTrip(req)
}

// retrying repeats a call that may not have arrived. The idempotency key makes that safe.
func (c *Client) retrying(key string) connect.UnaryInterceptorFunc {
	return func(next connect.UnaryFunc) connect.UnaryFunc {
		return func(ctx context.Context, req connect.AnyRequest) (connect.AnyResponse, error) {
			if m, ok := req.Any().(proto.Message); ok {
				defer lendKey(m.ProtoReflect(), key)()
			}
			timeout := callTimeout
			if slices.Contains(resolving, req.Spec().Procedure) {
				timeout = prepareTimeout
			}
			ctx, cancel := context.WithTimeout(ctx, timeout)
			defer cancel()
			for attempt := 1; ; attempt++ {
				res, err := next(ctx, req)
				err = c.Explain(err)
				// Over a new connection, a balancer may give it a server that is well.
				unwell := fault.Is(err, fault.ServerUnreachable) || fault.Is(err, fault.DatabaseUnreachable) ||
					fault.Is(err, fault.DatabaseReadOnly) || fault.Is(err, fault.DiskFull)
				if unwell {
					c.hangUp()
				}
				if !unwell || attempt == attempts || !wake.Wait(ctx, nil, time.Duration(attempt)*200*time.Millisecond) {
					return res, err
				}
			}
		}
	}
}

// isDryRun is for a call that the real one follows, under the same key.
func isDryRun(m protoreflect.Message) bool {
	req, ok := m.Interface().(*deployv1.ApplyConfigRequest)
	return ok && req.GetDryRun()
}

// lendKey leaves alone a key that the request has. Any other is taken back, so that to send the request again is a new call.
func lendKey(m protoreflect.Message, key string) (takeBack func()) {
	field := m.Descriptor().Fields().ByName("idempotency_key")
	if field == nil || m.Has(field) || isDryRun(m) {
		return func() {}
	}
	if key == "" {
		key = rand.Text()
	}
	m.Set(field, protoreflect.ValueOfString(key))
	return func() { m.Clear(field) }
}

// Explain turns the error of a call or a stream into a *fault.Error.
func (c *Client) Explain(err error) error {
	failure, ok := errors.AsType[*connect.Error](err)
	if !ok {
		return err
	}
	for _, detail := range failure.Details() {
		value, _ := detail.Value()
		if info, ok := value.(*deployv1.ErrorInfo); ok {
			return &fault.Error{Cause: fault.Reason(info.GetReason()), Message: failure.Message(), Hint: info.GetHint()}
		}
	}
	if errors.Is(err, panics.ErrCaught) { // in a handler that Within has called
		return fault.New(fault.Internal, "%v", panics.ErrCaught)
	}
	if code := failure.Code(); code == connect.CodeResourceExhausted || (code == connect.CodeInternal && strings.Contains(failure.Message(), "UTF-8")) {
		return fault.New(fault.InvalidArgument, "the request cannot be sent: %s", failure.Message())
	}
	hint := "Check that deployd is running, and that --server, DEPLOY_SERVER or the context names it."
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		hint = "Name the authority that signed its certificate with --ca-file."
	} else if errors.Is(err, http.ErrSchemeMismatch) {
		hint = "It answers without TLS. If that is meant, start its URL with http://."
	} else if failure.Code() == connect.CodeUnimplemented {
		// A balancer with no server behind it may answer the same, so this is not Incompatible, and a wait goes on.
		hint = "What answers there does not know this call. If it is a deployd that is older than this program, upgrade it."
	}
	return fault.New(fault.ServerUnreachable, "cannot reach the server at %s: %.300s", c.server, failure.Message()).WithHint("%s", hint)
}
