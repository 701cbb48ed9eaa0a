package fleet

import (
	"context"
	"net"
	"time"

	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/tap"

	"github.com/countersign-deploy/countersign/internal/api/pki"
	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/backend/batch"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/backend/limit"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/memo"
	"github.com/countersign-deploy/countersign/internal/base/panics"
	"github.com/countersign-deploy/countersign/internal/model/secret"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

const maxNodeMessage = 4 << 20

// nodeService implements the API that nodes call.
type nodeService struct {
	deployv1.UnsafeNodeServiceServer
	*Fleet
	errors   wire.Errors
	accesses *batch.Queue[*access]
	relinks  *batch.Queue[*relink]
	starts   *batch.Queue[*start]
	uploads  *batch.Queue[*upload]
	outcomes *batch.Queue[outcome]
	reports  *batch.Queue[*store.NodeReport]
	// inlineReleases are by their revision.
	inlineReleases memo.Cache[digest.Digest, inlineRelease]
	// fileKeys are by their revision too.
	fileKeys memo.Cache[digest.Digest, secret.FileKeys]
	// authority is the KeyID of the one that signs certificates now.
	authority string
	// accepting keeps agents that have all just started from taking every connection to the database.
	accepting  *semaphore.Weighted
	enrolments *limit.Limiter
	// reporters keeps one node from filling the log with changes of mind.
	reporters *limit.Limiter
}

// ServeNodes serves the node port until ctx ends.
// It uses grpc-go, which takes one write for a call where Connect on net/http takes several.
func (f *Fleet) ServeNodes(ctx context.Context, listener net.Listener) error {
	tlsConfig, err := pki.ServerConfig(f.store.Authorities()...)
	if err != nil {
		return err
	}
	s := &nodeService{
		Fleet: f, errors: wire.Errors{Log: f.log, Trouble: store.Trouble},
		inlineReleases: memo.New[digest.Digest, inlineRelease](256), authority: f.store.Authority().KeyID(),
		accepting:  semaphore.NewWeighted(4),
		enrolments: limit.New(f.cfg.EnrolmentsPerMinute, "enrolments from this address"),
		fileKeys:   memo.New[digest.Digest, secret.FileKeys](16),
		reporters:  limit.New(reportsPerMinute, "reports from this node"),
	}
	s.accesses, s.relinks = batch.New(50, s.readAccesses), batch.New(25, s.commitRelinks)
	s.starts, s.outcomes = batch.New(15, s.commitStarts), batch.New(15, s.commitOutcomes)
	s.reports, s.uploads = batch.New(15, s.commitReports), batch.New(25, s.commitUploads)

	// HTTP/2 pings are the heartbeat: a node that does not answer one loses its link.
	// An agent pings after 25 seconds of silence, so a server that waits for 27 only has to answer.
	patience := f.cfg.NodeTimeout / 2
	server := grpc.NewServer(
		grpc.Creds(handshaker{credentials.NewTLS(tlsConfig)}), grpc.ConnectionTimeout(10*time.Second),
		grpc.KeepaliveParams(keepalive.ServerParameters{
			Time: min(patience, 27*time.Second), Timeout: min(patience, 15*time.Second),
			MaxConnectionIdle: 2 * time.Minute,
		}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: time.Second, PermitWithoutStream: true}),
		grpc.MaxRecvMsgSize(maxNodeMessage), grpc.MaxHeaderListSize(16<<10), grpc.MaxConcurrentStreams(250), grpc.WaitForHandlers(true),
		// TLS has a buffer of its own, and fixed windows spare each call a ping to size them.
		grpc.ReadBufferSize(0), grpc.StaticStreamWindowSize(256<<10), grpc.StaticConnWindowSize(1<<20),
		grpc.InTapHandle(func(ctx context.Context, info *tap.Info) (context.Context, error) {
			refusal := panics.Catch(func() error { return s.screen(peerOf(ctx), info.FullMethodName) })
			return ctx, s.errors.Status(ctx, info.FullMethodName, refusal)
		}),
		grpc.UnaryInterceptor(func(ctx context.Context, req any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (res any, err error) {
			err = s.guard(ctx, info.FullMethod, func() (err error) {
				res, err = handle(ctx, req)
				return err
			})
			return res, err
		}),
		grpc.StreamInterceptor(func(service any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
			return s.guard(stream.Context(), info.FullMethod, func() error { return handle(service, stream) })
		}))
	deployv1.RegisterNodeServiceServer(server, s)
	defer server.Stop()
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		return nil
	}
}

// guard is the way in for every call. What one node sends must not end the server, even through a bug.
func (s *nodeService) guard(ctx context.Context, method string, handle func() error) error {
	return s.errors.Status(ctx, method, panics.Catch(func() error {
		if err := s.authorize(ctx, method); err != nil {
			return err
		}
		return handle()
	}))
}

// access is a question about a node, and then the answer, which is empty if there is no such node.
type access struct {
	node id.Node
	db.NodeAccessRow
}

func (s *nodeService) readAccesses(ctx context.Context, questions []*access) error {
	nodes := make([]string, len(questions))
	for i, q := range questions {
		nodes[i] = string(q.node)
	}
	rows, err := s.store.Read().NodeAccess(ctx, nodes)
	answers := make(map[id.Node]db.NodeAccessRow, len(rows))
	for _, row := range rows {
		answers[row.ID] = row
	}
	for _, q := range questions {
		q.NodeAccessRow = answers[q.node]
	}
	return err
}

func (s *nodeService) accessOf(ctx context.Context, node id.Node) (db.NodeAccessRow, error) {
	question := &access{node: node}
	if err := s.accesses.Do(ctx, question, 0); err != nil {
		return db.NodeAccessRow{}, err
	}
	if question.ID == "" || question.RemovedAt != nil {
		return db.NodeAccessRow{}, errRemoved
	}
	return question.NodeAccessRow, nil
}

// screen turns strangers away on a call's headers, before any of its message is taken in.
// It must not wait for anything.
func (s *nodeService) screen(p peer, method string) error {
	switch {
	case method == deployv1.NodeService_Enrol_FullMethodName:
		return s.enrolments.Allow(limit.Network(p.conn.RemoteAddr().String()))
	case p.cert == nil ||
		(method != deployv1.NodeService_Probe_FullMethodName && id.ProcessWord.Check(p.process) != nil):
		return fault.New(fault.Unauthenticated,
			"this call needs a node's client certificate, and the header %s", pki.ProcessHeader)
	}
	return nil
}

// authorize asks the database at every call, so a node that is removed is refused at once, by every server.
// There is therefore no list of revoked certificates to hand out.
func (s *nodeService) authorize(ctx context.Context, method string) error {
	p := peerOf(ctx)
	switch {
	case method == deployv1.NodeService_Enrol_FullMethodName, method == deployv1.NodeService_Probe_FullMethodName, method == deployv1.NodeService_Link_FullMethodName:
		return nil // each decides for itself
	case p.expired() && method != deployv1.NodeService_Renew_FullMethodName:
		return fault.New(fault.Unauthenticated, "the node's certificate has expired, and serves only to renew it")
	}
	n, err := s.accessOf(ctx, pki.NodeOf(p.cert))
	if err == nil && (!p.hasKey(n.PublicKey) || p.process != n.Process) {
		return errInUse
	}
	return err
}

// errNotYours is the one answer for a run that is missing, over, or another node's.
var errNotYours = fault.New(fault.NotFound, "this node has no such run in progress")

func notYours(err error) error {
	if store.IsMissing(err) {
		return errNotYours
	}
	return err
}
