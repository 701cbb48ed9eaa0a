package agent

import (
	"context"
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"

	"github.com/countersign-deploy/countersign/internal/api/pki"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/disk"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// maxReply leaves room for the file list of the largest release.
const maxReply = 64 << 20

// window lets a transfer reach 80 MB/s over a round trip of 100 ms.
const window = 8 << 20

var errNotEnrolled = errors.New("not enrolled")

// identity is what enrolment gave the node.
type identity struct {
	Name         string `json:"name"`
	Installation string `json:"installation"`
	Server       string `json:"server"`
	// Both are DER.
	Certificate []byte `json:"certificate"`
	Authority   []byte `json:"authority"`

	id      id.Node
	expires time.Time
	key     *ecdsa.PrivateKey
}

func (d stateDir) notEnrolled() *fault.Error {
	return fault.New(fault.InvalidArgument, "this node is not enrolled: %s has no identity", d).
		WithHint("Run node-agent join TOKEN or, without systemd: node-agent enrol --state-dir %s --token-file FILE", d)
}

// loadIdentity is for whoever has locked the folder. It finishes a renewal, which saves the certificate before it moves the key.
func (d stateDir) loadIdentity() (identity, error) {
	self, err := d.readIdentity()
	if next, _ := loadKey(d.nextKeyFile()); err == nil && next != nil && next.Equal(self.key) {
		err = errors.Join(os.Rename(d.nextKeyFile(), d.keyFile()), disk.SyncDir(string(d)))
	}
	return self, err
}

func (d stateDir) readIdentity() (identity, error) {
	self, err := disk.ReadJSON[identity](d.identityFile())
	if errors.Is(err, fs.ErrNotExist) {
		return self, errNotEnrolled
	}
	if err != nil {
		return self, err
	}
	cert, err := x509.ParseCertificate(self.Certificate)
	if err != nil {
		return self, fmt.Errorf("%s is damaged: %w", d.identityFile(), err)
	}
	self.id, self.expires = pki.NodeOf(cert), cert.NotAfter
	if self.key, err = loadKey(d.nextKeyFile()); err != nil || !self.key.PublicKey.Equal(cert.PublicKey) {
		self.key, err = loadKey(d.keyFile())
	}
	return self, err
}

func loadKey(file string) (*ecdsa.PrivateKey, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	if block, _ := pem.Decode(data); block != nil {
		if key, err := x509.ParseECPrivateKey(block.Bytes); err == nil {
			return key, nil
		}
	}
	return nil, fmt.Errorf("%s is damaged", file)
}

// requestFor returns a certificate request for the key in a file. It makes the key if there is none,
// and keeps it, so that an attempt whose reply was lost can be repeated.
func requestFor(file string) ([]byte, error) {
	key, err := loadKey(file)
	if errors.Is(err, fs.ErrNotExist) {
		key, err = createKey(file)
	}
	if err != nil {
		return nil, err
	}
	return x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{}, key)
}

func createKey(file string) (*ecdsa.PrivateKey, error) {
	key, err := pki.NewKey()
	if err != nil {
		return nil, err
	}
	return key, saveKey(file, key)
}

func saveKey(file string, key *ecdsa.PrivateKey) error {
	der, err := x509.MarshalECPrivateKey(key)
	if err != nil {
		return err
	}
	return disk.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der}), 0o600)
}

// renew changes the node's key. At every instant, the key and certificate on disk are a pair that the server takes.
func (a *agent) renew(ctx context.Context) error {
	if a.trialInHand() != nil {
		return errOnTrial
	}
	request, err := requestFor(a.dir.nextKeyFile())
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	res, err := a.server.Renew(ctx, &deployv1.RenewRequest{CertificateRequest: request})
	if err != nil {
		return err
	}
	a.renewing.Lock()
	defer a.renewing.Unlock()
	renewed := *a.credential.Load()
	renewed.Certificate, renewed.Authority = res.GetCertificate(), res.GetAuthority()
	if err := disk.WriteJSON(a.dir.identityFile(), renewed); err != nil {
		return err
	}
	if renewed, err = a.dir.loadIdentity(); err == nil {
		a.credential.Store(&renewed)
	}
	return err
}

// processHeader goes with every call.
type processHeader string

func (p processHeader) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return map[string]string{pki.ProcessHeader: string(p)}, nil
}

func (processHeader) RequireTransportSecurity() bool { return true }

func (i identity) dial(address string, process processHeader, now func() time.Time) (*grpc.ClientConn, error) {
	roots, err := pki.Roots(i.Authority)
	if err != nil {
		return nil, err
	}
	return dial(address, &tls.Config{
		ServerName: pki.ServerName(digest.Of(i.Authority)), RootCAs: roots, Certificates: []tls.Certificate{{Certificate: [][]byte{i.Certificate}, PrivateKey: i.key}}, Time: now,
	}, grpc.WithPerRPCCredentials(process))
}

func dial(address string, config *tls.Config, more ...grpc.DialOption) (*grpc.ClientConn, error) {
	config.MinVersion = tls.VersionTLS13
	return grpc.NewClient("passthrough:///"+address, append(more,
		grpc.WithTransportCredentials(credentials.NewTLS(config)),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 25 * time.Second, Timeout: 10 * time.Second}),
		// Fixed windows spare each call a ping to size them, and bound what a transfer keeps in memory.
		grpc.WithStaticStreamWindowSize(window), grpc.WithStaticConnWindowSize(2*window), grpc.WithReadBufferSize(0),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxReply)))...)
}
