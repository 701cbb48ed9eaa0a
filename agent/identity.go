package agent

import (
	"crypto/ecdsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"

	"github.com/countersign-deploy/countersign/internal/disk"
	"github.com/countersign-deploy/countersign/internal/id"
	"github.com/countersign-deploy/countersign/internal/pki"
)

// maxReply leaves room for the file list of the largest release.
const maxReply = 64 << 20

var errNotEnrolled = errors.New("not enrolled")

// identity is what enrolment gave the node.
type identity struct {
	Name         string `json:"name"`
	Installation string `json:"installation"`
	Server       string `json:"server"`
	// Both are DER.
	Certificate []byte `json:"certificate"`
	Authority   []byte `json:"authority"`

	id  id.Node
	key *ecdsa.PrivateKey
}

func (d stateDir) loadIdentity() (identity, error) {
	self, err := disk.ReadJSON[identity](d.identityFile())
	if errors.Is(err, fs.ErrNotExist) {
		return self, errNotEnrolled
	} else if err != nil {
		return self, err
	}
	cert, err := x509.ParseCertificate(self.Certificate)
	if err != nil {
		return self, fmt.Errorf("%s is damaged: %w", d.identityFile(), err)
	}
	self.id = pki.NodeOf(cert)
	self.key, err = d.loadKey()
	return self, err
}

func (d stateDir) loadKey() (*ecdsa.PrivateKey, error) {
	data, err := os.ReadFile(d.keyFile())
	if err != nil {
		return nil, err
	}
	if block, _ := pem.Decode(data); block != nil {
		if key, err := x509.ParseECPrivateKey(block.Bytes); err == nil {
			return key, nil
		}
	}
	return nil, fmt.Errorf("%s is damaged", d.keyFile())
}

// loadOrCreateKey keeps the key from before enrolment, so that an attempt whose reply was lost can be repeated.
func (d stateDir) loadOrCreateKey() (*ecdsa.PrivateKey, error) {
	if key, err := d.loadKey(); !errors.Is(err, fs.ErrNotExist) {
		return key, err
	}
	key, err := pki.NewKey()
	if err != nil {
		return nil, err
	}
	der, err := x509.MarshalECPrivateKey(key)
	if err != nil {
		return nil, err
	}
	if err := disk.WriteJSON(d.fenceFile(), fences{Projects: map[projectKey]accepted{}}); err != nil {
		return nil, err
	}
	return key, disk.WriteFile(d.keyFile(), pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der}), 0o600)
}

func (i identity) dial(address string) (*grpc.ClientConn, error) {
	roots, err := pki.Roots(i.Authority)
	if err != nil {
		return nil, err
	}
	return dial(address, &tls.Config{
		RootCAs: roots, Certificates: []tls.Certificate{{Certificate: [][]byte{i.Certificate}, PrivateKey: i.key}},
	})
}

func dial(address string, config *tls.Config) (*grpc.ClientConn, error) {
	config.ServerName, config.MinVersion = pki.ServerName, tls.VersionTLS13
	// gRPC's own back-off grows to two minutes, long after a server is back.
	retry := backoff.Config{BaseDelay: 200 * time.Millisecond, Multiplier: 1.5, Jitter: 0.5, MaxDelay: 5 * time.Second}
	return grpc.NewClient("passthrough:///"+address,
		grpc.WithTransportCredentials(credentials.NewTLS(config)),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: retry, MinConnectTimeout: 20 * time.Second}),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 20 * time.Second, Timeout: 10 * time.Second}),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxReply)))
}
