//go:build system

package chaos

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"strings"
	"syscall"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	pg "github.com/countersign-deploy/countersign/internal/dev/postgres"
	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

var primary, standby = host{postgres, 0}, host{postgres, 1}

// startPostgres takes nothing but TLS with a password. Replication to a standby is asynchronous, so that it can lag.
func (c *cluster) startPostgres() {
	programs, err := pg.FindPrograms()
	testkit.Must(c.t, err)
	account, err := user.Lookup("nobody")
	testkit.Must(c.t, err)
	asOwner := func(program string, args ...string) []string {
		// As a client, PostgreSQL gives up if it may not look for a certificate in its home.
		return append([]string{"--setuid", account.Uid, "--setgid", account.Gid, "env", "HOME=" + c.dir, programs + "/" + program}, args...)
	}
	for _, h := range c.shape.hosts(postgres) {
		m := c.newMember(h)
		shell(c.t, "chown %s %s", account.Uid, m.dir)
		if h == primary {
			rig.Run(c.t, nil, "", m.inside(asOwner("initdb", "--pgdata", m.dir, "--username", "countersign", "--pwfile", c.file("password"),
				"--encoding", "UTF8", "--locale", "C", "--no-sync")...)...).OK()
			testkit.Files{"pg_hba.conf": "hostssl all,replication all all scram-sha-256\n"}.WriteTo(c.t, m.dir)
			shell(c.t, "cd %s; cp ../tls.crt server.crt; install -m 600 ../tls.key server.key; chown %s pg_hba.conf server.*",
				m.dir, account.Uid)
		} else {
			rig.Run(c.t, nil, "", m.inside(asOwner("pg_basebackup", "--pgdata", m.dir, "--dbname", c.databaseOn(primary),
				"--write-recovery-conf", "--checkpoint", "fast", "--no-sync")...)...).OK()
		}
		m.run(asOwner("postgres", "-D", m.dir, "-h", m.ip(), "-k", "", "-c", "ssl=on", "-c", "max_connections=200", "-c", "wal_keep_size=128MB")...)
		testkit.Eventually(c.t, h.String()+" answers", func() bool {
			return rig.Run(c.t, nil, "", programs+"/pg_isready", "--host", h.ip()).Code == 0
		})
	}
	c.database = c.databaseOn(c.shape.hosts(postgres)...)
}

// databaseOn returns a URL. Of several hosts, it leads to the one that takes writes, as docs/guides/high-availability.md advises.
func (c *cluster) databaseOn(hosts ...host) string {
	var addresses []string
	for _, h := range hosts {
		addresses = append(addresses, h.ip())
	}
	url := fmt.Sprintf("postgres://countersign:%s@%s/postgres?sslmode=verify-full&sslrootcert=%s",
		testkit.Read(c.file("password")), strings.Join(addresses, ","), c.file("tls.crt"))
	if len(hosts) > 1 {
		url += "&target_session_attrs=read-write"
	}
	return url
}

func etcdURLs(members []*member) (urls []string) {
	for _, m := range members {
		urls = append(urls, "https://"+m.ip()+":2379")
	}
	return urls
}

// startEtcd makes one cluster of the hosts. It asks for a client certificate and a password.
func (c *cluster) startEtcd(hosts ...host) (members []*member) {
	var peers []string
	for _, h := range hosts {
		peers = append(peers, fmt.Sprintf("%s=http://%s:2380", h, h.ip()))
	}
	for _, h := range hosts {
		m := c.newMember(h)
		client, peer := "https://"+h.ip()+":2379", "http://"+h.ip()+":2380"
		m.run(rig.Bin(c.t, "etcd"), "--name", h.String(), "--data-dir", m.dir, "--log-level", "error", "--bcrypt-cost", "4", "--enable-grpc-gateway=false",
			"--listen-client-urls", client, "--advertise-client-urls", client, "--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer,
			"--initial-cluster", strings.Join(peers, ","),
			"--cert-file", c.file("tls.crt"), "--key-file", c.file("tls.key"), "--trusted-ca-file", c.file("tls.crt"), "--client-cert-auth")
		members = append(members, m)
	}
	c.lockEtcd(members)
	return members
}

// lockEtcd makes a user with the one prefix that docs/guides/high-availability.md names, and turns authentication on.
func (c *cluster) lockEtcd(members []*member) {
	client, err := clientv3.New(clientv3.Config{Endpoints: etcdURLs(members), TLS: c.tls, Logger: zap.NewNop()})
	testkit.Must(c.t, err)
	defer client.Close()
	const name, prefix = "countersign", "/countersign/"
	password := testkit.Read(c.file("password"))
	var ctx context.Context
	for i, step := range []func() error{
		func() error { return errOf(client.RoleAdd(ctx, name)) },
		func() error {
			return errOf(client.RoleGrantPermission(ctx, name, prefix, clientv3.GetPrefixRangeEnd(prefix), clientv3.PermissionType(clientv3.PermReadWrite)))
		},
		func() error { return errOf(client.UserAdd(ctx, name, password)) },
		func() error { return errOf(client.UserGrantRole(ctx, name, name)) },
		func() error { return errOf(client.UserAdd(ctx, "root", "not "+password)) },
		func() error { return errOf(client.UserGrantRole(ctx, "root", "root")) },
		func() error { return errOf(client.AuthEnable(ctx)) },
	} {
		testkit.Eventually(c.t, fmt.Sprint("etcd has taken step ", i+1), func() bool {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(c.t.Context(), 5*time.Second)
			defer cancel()
			err := step()
			return err == nil || errors.Is(err, rpctypes.ErrRoleAlreadyExist) || errors.Is(err, rpctypes.ErrUserAlreadyExist)
		})
	}
}

func errOf[T any](_ T, err error) error { return err }

// rebuildEtcd throws all of etcd's data away, and sets it up again. It touches no server.
func (c *cluster) rebuildEtcd() {
	for _, m := range c.etcd {
		m.stop(syscall.SIGKILL)
		testkit.Must(c.t, os.RemoveAll(m.dir))
	}
	for _, m := range c.etcd {
		m.start()
	}
	c.lockEtcd(c.etcd)
}
