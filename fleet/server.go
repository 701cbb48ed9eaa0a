package fleet

import (
	"bytes"
	"context"
	"crypto/x509"
	"net"
	"net/http"
	"time"

	"connectrpc.com/connect"
	"golang.org/x/sync/semaphore"

	"github.com/countersign-deploy/countersign/internal/fault"
	"github.com/countersign-deploy/countersign/internal/httpserve"
	"github.com/countersign-deploy/countersign/internal/id"
	"github.com/countersign-deploy/countersign/internal/limit"
	"github.com/countersign-deploy/countersign/internal/pki"
	"github.com/countersign-deploy/countersign/internal/wire"
	"github.com/countersign-deploy/countersign/proto/deploy/v1/deployv1connect"
	"github.com/countersign-deploy/countersign/store"
)

const maxNodeMessage = 4 << 20

// nodeService implements the API that nodes call.
type nodeService struct {
	*Fleet
	errors   wire.Errors
	starts   batcher[*start]
	outcomes batcher[outcome]
	// admitting keeps a fleet that links all at once from taking every connection to the database.
	admitting  *semaphore.Weighted
	enrolments *limit.Limiter
}

// peer is who a call comes from.
type peer struct {
	conn    *heardConn
	cert    *x509.Certificate
	process string
}

type peerKey struct{}

func peerOf(ctx context.Context) peer {
	p, _ := ctx.Value(peerKey{}).(peer)
	return p
}

// caller returns the node whose certificate the call came with.
func caller(ctx context.Context) id.Node { return pki.NodeOf(peerOf(ctx).cert) }

func (p peer) hasKey(key []byte) bool { return bytes.Equal(p.cert.RawSubjectPublicKeyInfo, key) }

func (p peer) expired() bool { return time.Now().After(p.cert.NotAfter) }

// ServeNodes serves the node port until ctx ends.
func (f *Fleet) ServeNodes(ctx context.Context, listener net.Listener) error {
	tlsConfig, err := pki.ServerConfig(f.store.Authorities()...)
	if err != nil {
		return err
	}
	s := &nodeService{Fleet: f, errors: wire.Errors{Log: f.log, IsOutage: store.IsOutage}, admitting: semaphore.NewWeighted(4)}
	s.enrolments = limit.New(f.cfg.EnrolmentsPerMinute, "enrolments from this address")
	s.starts.flush, s.outcomes.flush = s.commitStarts, s.commitOutcomes
	_, handler := deployv1connect.NewNodeServiceHandler(s,
		connect.WithRequestGate(s.gate),
		connect.WithReadMaxBytes(maxNodeMessage),
		connect.WithInterceptors(s.errors))

	// HTTP/2 pings are the heartbeat: a node that does not answer one loses its link.
	ping := min(f.cfg.NodeTimeout/2, 15*time.Second)
	return httpserve.Serve(ctx, &http.Server{ //nolint:gosec // Serve sets the timeouts
		TLSConfig: tlsConfig,
		HTTP2:     &http.HTTP2Config{SendPingTimeout: ping, PingTimeout: ping},
		ConnContext: func(ctx context.Context, c net.Conn) context.Context {
			return context.WithValue(ctx, peerKey{}, peer{conn: heardConnOf(c)})
		},
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			p := peerOf(r.Context())
			if p.process = r.Header.Get(pki.ProcessHeader); len(r.TLS.PeerCertificates) > 0 {
				p.cert = r.TLS.PeerCertificates[0]
			}
			handler.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), peerKey{}, p)))
		}),
	}, heardListener{listener}, f.log)
}

func (s *nodeService) gate(ctx context.Context, spec connect.Spec, _ connect.Peer, _ http.Header) (context.Context, error) {
	return ctx, s.errors.Error(ctx, spec.Procedure, s.authorize(ctx, spec.Procedure))
}

// authorize asks the database at every call, so a node that is removed is refused at once, by every server.
func (s *nodeService) authorize(ctx context.Context, procedure string) error {
	p := peerOf(ctx)
	switch {
	case procedure == deployv1connect.NodeServiceEnrolProcedure:
		return s.enrolments.Allow(limit.Network(p.conn.RemoteAddr().String()))
	case procedure == deployv1connect.NodeServiceProbeProcedure && p.cert != nil:
		return nil
	case p.cert == nil || id.ProcessWord.Check(p.process) != nil:
		return fault.New(fault.Unauthenticated, "this call needs a node's client certificate, and the header %s", pki.ProcessHeader)
	case procedure == deployv1connect.NodeServiceLinkProcedure:
		return nil // it decides under the node's lock
	case p.expired() && procedure != deployv1connect.NodeServiceRenewProcedure:
		return fault.New(fault.Unauthenticated, "the node's certificate has expired, and serves only to renew it")
	}
	switch n, err := s.store.Read().GetNodeAccess(ctx, caller(ctx)); {
	case store.IsMissing(err) || n.RemovedAt != nil:
		return errRemoved
	case err != nil:
		return err
	case !p.hasKey(n.PublicKey) || p.process != n.Process:
		return errInUse
	}
	return nil
}

// errNotYours is the one answer for a run that is missing, over, or another node's.
var errNotYours = fault.New(fault.NotFound, "this node has no such run in progress")

func notYours(err error) error {
	if store.IsMissing(err) {
		return errNotYours
	}
	return err
}
