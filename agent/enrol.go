package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/status"

	"github.com/countersign-deploy/countersign/internal/disk"
	"github.com/countersign-deploy/countersign/internal/fault"
	"github.com/countersign-deploy/countersign/internal/id"
	"github.com/countersign-deploy/countersign/internal/pki"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const enrolTimeout = 30 * time.Second

// Enrolment is what a host needs to become a node.
type Enrolment struct {
	StateDir  string
	Name      string
	PoolToken string
	// Server overrides the address in the token.
	Server string
}

// Enrol makes the node's key, and trades the pool token for a certificate. The
// token names the server's authority, so its secret goes to no other server.
func Enrol(ctx context.Context, e Enrolment) error {
	token, err := pki.ParsePoolToken(e.PoolToken)
	if err := cmp.Or(err, id.NodeName.Check(e.Name)); err != nil {
		return err
	}
	dir, unlock, err := openStateDir(e.StateDir)
	if err != nil {
		return err
	}
	defer unlock()
	if self, err := dir.loadIdentity(); err == nil {
		return fault.New(fault.AlreadyExists, "this host is already enrolled, as %s", self.Name).WithHint("Start it with: node-agent run --state-dir %s", dir)
	} else if !errors.Is(err, errNotEnrolled) {
		return err
	}
	key, err := dir.loadOrCreateKey()
	if err != nil {
		return err
	}
	request, err := x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{}, key)
	if err != nil {
		return err
	}
	token.Server = cmp.Or(e.Server, token.Server)
	self, poolKey, err := askToEnrol(ctx, token, &deployv1.EnrolRequest{Secret: token.Secret, Name: e.Name, CertificateRequest: request})
	if err != nil {
		return err
	}
	if err := disk.WriteFile(dir.poolKeyFile(), []byte(poolKey+"\n"), 0o600); err != nil {
		return err
	}
	return disk.WriteJSON(dir.identityFile(), self)
}

func askToEnrol(ctx context.Context, token pki.PoolToken, req *deployv1.EnrolRequest) (self identity, poolKey string, err error) {
	var authority atomic.Pointer[[]byte]
	conn, err := dial(token.Server, &tls.Config{
		InsecureSkipVerify: true, //nolint:gosec // VerifyConnection checks the chain against the token
		VerifyConnection: func(state tls.ConnectionState) error {
			der, err := token.VerifyServer(state.PeerCertificates)
			if err == nil {
				authority.Store(&der)
			}
			return err
		},
	})
	if err != nil {
		return self, "", err
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(ctx, enrolTimeout)
	defer cancel()
	res, err := deployv1.NewNodeServiceClient(conn).Enrol(ctx, req)
	if err != nil {
		return self, "", explain(err, token.Server)
	}
	return identity{
		Name: req.GetName(), Installation: res.GetInstallation(), Server: token.Server,
		Certificate: res.GetCertificate(), Authority: *authority.Load(),
	}, res.GetPoolIdentity(), nil
}

// explain returns the server's own words for a failed call, or says that it was not reached.
func explain(err error, address string) *fault.Error {
	s := status.Convert(err)
	for _, detail := range s.Details() {
		if info, ok := detail.(*deployv1.ErrorInfo); ok {
			return &fault.Error{Cause: fault.Reason(info.GetReason()), Message: s.Message(), Hint: info.GetHint()}
		}
	}
	return fault.New(fault.ServerUnreachable, "cannot reach the server at %s: %s", address, s.Message()).
		WithHint("Check that deployd runs, and that this is its node port. --server overrides the address.")
}
