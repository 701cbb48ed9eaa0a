package fleet

import (
	"context"
	"crypto/x509"
	"net"
	"net/http"
	"time"

	"connectrpc.com/connect"

	"github.com/countersign-deploy/countersign/internal/facts"
	"github.com/countersign-deploy/countersign/internal/fault"
	"github.com/countersign-deploy/countersign/internal/httpserve"
	"github.com/countersign-deploy/countersign/internal/id"
	"github.com/countersign-deploy/countersign/internal/ledger"
	"github.com/countersign-deploy/countersign/internal/pki"
	"github.com/countersign-deploy/countersign/internal/text"
	"github.com/countersign-deploy/countersign/internal/wire"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/proto/deploy/v1/deployv1connect"
	"github.com/countersign-deploy/countersign/store"
)

const maxNodeMessage = 4 << 20

// nodeService implements the API that nodes call.
type nodeService struct {
	*Fleet
	starts   batcher[*start]
	outcomes batcher[outcome]
}

type certificateKey struct{}

// ServeNodes serves the node port until ctx ends.
func (f *Fleet) ServeNodes(ctx context.Context, listener net.Listener) error {
	tlsConfig, err := f.store.Authority().ServerConfig()
	if err != nil {
		return err
	}
	s := &nodeService{Fleet: f}
	s.starts.flush, s.outcomes.flush = s.commitStarts, s.commitOutcomes
	_, handler := deployv1connect.NewNodeServiceHandler(s,
		connect.WithRequestGate(s.requireCertificate),
		connect.WithReadMaxBytes(maxNodeMessage),
		connect.WithInterceptors(wire.Errors{Log: f.log}))

	// HTTP/2 pings are the heartbeat: a node that does not answer one loses its link.
	ping := min(f.cfg.NodeTimeout/2, 15*time.Second)
	return httpserve.Serve(ctx, &http.Server{ //nolint:gosec // Serve sets the timeouts
		TLSConfig: tlsConfig,
		HTTP2:     &http.HTTP2Config{SendPingTimeout: ping, PingTimeout: ping},
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if chains := r.TLS.VerifiedChains; len(chains) > 0 {
				r = r.WithContext(context.WithValue(r.Context(), certificateKey{}, chains[0][0]))
			}
			handler.ServeHTTP(w, r)
		}),
	}, listener, f.log)
}

func (s *nodeService) requireCertificate(ctx context.Context, spec connect.Spec, _ connect.Peer, _ http.Header) (context.Context, error) {
	if caller(ctx) != "" || spec.Procedure == deployv1connect.NodeServiceEnrolProcedure {
		return ctx, nil
	}
	return nil, wire.Error(ctx, s.log, spec.Procedure, fault.New(fault.Unauthenticated, "this call needs a node's client certificate"))
}

// caller returns the node whose certificate the call came with.
func caller(ctx context.Context) id.Node {
	if cert, ok := ctx.Value(certificateKey{}).(*x509.Certificate); ok {
		return pki.NodeOf(cert)
	}
	return ""
}

func (s *nodeService) Link(ctx context.Context, req *deployv1.LinkRequest, stream *connect.ServerStream[deployv1.LinkResponse]) error {
	node := caller(ctx)
	if err := s.noteLink(ctx, node, req); err != nil {
		return err
	}
	ctx, closeLink := context.WithCancel(ctx)
	defer closeLink()
	l := s.links.add(node, closeLink)
	defer s.links.remove(node, l)
	send := func(call *deployv1.Call) error { return stream.Send(&deployv1.LinkResponse{Call: call}) }
	if err := send(nil); err != nil {
		return err
	}
	return l.serve(ctx, send)
}

func (s *nodeService) noteLink(ctx context.Context, node id.Node, req *deployv1.LinkRequest) error {
	return s.store.Write(ctx, func(tx *store.Tx) error {
		row, err := tx.NoteLink(ctx, node, text.Storable(req.GetVersion(), 100), facts.Clean(req.GetFacts()))
		if store.IsMissing(err) {
			return fault.New(fault.Unauthenticated, "node %s is not enrolled here", node)
		}
		if err != nil || !row.Unreachable {
			return err
		}
		tx.Record(ledger.Receipt{Kind: ledger.NodeReturned, Actor: ledger.NodeActor(row.Name),
			Subject: ledger.Subject{Org: row.Org, Node: row.Name}, Summary: row.Name + " has a link again"})
		return tx.MarkReachable(ctx, node)
	})
}

// errNotYours is the one answer for a run that is missing, over, or another node's.
var errNotYours = fault.New(fault.NotFound, "this node has no such run in progress")

func notYours(err error) error {
	if store.IsMissing(err) {
		return errNotYours
	}
	return err
}
