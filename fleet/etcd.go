package fleet

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3client"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
)

func dialEtcd(endpoints []string) (*clientv3.Client, func(), error) {
	// gRPC would otherwise wait up to two minutes before it tries an etcd that has come back.
	retry := backoff.Config{BaseDelay: 100 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: time.Second}
	client, err := clientv3.New(clientv3.Config{
		Endpoints: endpoints, Logger: zap.NewNop(),
		DialKeepAliveTime: 10 * time.Second, DialKeepAliveTimeout: 5 * time.Second,
		DialOptions: []grpc.DialOption{grpc.WithConnectParams(grpc.ConnectParams{Backoff: retry, MinConnectTimeout: 5 * time.Second})},
	})
	if err != nil {
		return nil, nil, fmt.Errorf("etcd: %w", err)
	}
	return client, func() { _ = client.Close() }, nil
}

// embedEtcd starts a one-member etcd that opens no port.
func embedEtcd(ctx context.Context, dir string) (*clientv3.Client, func(), error) {
	if dir == "" {
		return nil, nil, errors.New("embedded etcd needs a folder")
	}
	// All that we keep in etcd is under the lease of a process that is gone. Starting
	// afresh saves waiting for that lease, and can never meet a damaged log.
	if err := os.RemoveAll(dir + "/member"); err != nil {
		return nil, nil, err
	}
	cfg := embed.NewConfig()
	cfg.Dir = dir
	cfg.ListenPeerUrls, cfg.ListenClientUrls, cfg.AdvertiseClientUrls = nil, nil, nil
	cfg.AutoCompactionMode, cfg.AutoCompactionRetention = embed.CompactorModePeriodic, "10m"
	cfg.UnsafeNoFsync = true
	cfg.TickMs, cfg.ElectionMs = 50, 250
	cfg.ZapLoggerBuilder = embed.NewZapLoggerBuilder(zap.NewNop())
	server, err := embed.StartEtcd(cfg)
	if err != nil {
		return nil, nil, fmt.Errorf("start embedded etcd: %w", err)
	}
	select {
	case <-server.Server.ReadyNotify():
	case <-ctx.Done():
		server.Close()
		return nil, nil, ctx.Err()
	case <-time.After(time.Minute):
		server.Close()
		return nil, nil, errors.New("embedded etcd did not become ready in a minute")
	}
	client := v3client.New(server.Server)
	return client, func() {
		_ = client.Close()
		server.Close()
	}, nil
}
