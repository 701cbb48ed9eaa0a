//go:build system

package chaos

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/wake"
	"github.com/countersign-deploy/countersign/internal/dev/child"
	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

// role is what a member runs. Each has a subnet.
type role int

const (
	everyone role = iota
	balancer
	postgres
	etcd
	server
	node
)

func (r role) String() string {
	return [...]string{"everyone", "balancer", "postgres", "etcd", "server", "node"}[r]
}

func (r role) subnet() string {
	if r == everyone {
		return "10.0.0.0/8"
	}
	return fmt.Sprintf("10.%d.0.0/16", r)
}

// host is a network namespace. The harness's own namespace routes between them.
type host struct {
	role  role
	index int
}

func (h host) String() string { return fmt.Sprintf("%s-%d", h.role, h.index+1) }

func (h host) ip() string { return fmt.Sprintf("10.%d.%d.2", h.role, h.index) }

func (h host) inside(argv ...string) []string {
	return append([]string{"nsenter", "--net=/run/netns/" + h.String()}, argv...)
}

// shell reports a failure without ending the test, since faults run on goroutines of their own.
func shell(t testing.TB, format string, args ...any) string {
	t.Helper()
	script := fmt.Sprintf(format, args...)
	result := rig.Run(t, nil, "", "sh", "-ec", script)
	if result.Code != 0 {
		t.Errorf("%s: %s", script, result.Stderr)
	}
	return result.Stdout
}

func (h host) plugIn(t testing.TB) {
	t.Helper()
	shell(t, `ip netns add %[1]s
		ip link add name %[1]s type veth peer name eth0 netns %[1]s
		ip address add %[3]s/24 dev %[1]s; ip link set dev %[1]s up
		ip -n %[1]s address add %[2]s/24 dev eth0; ip -n %[1]s link set dev eth0 up; ip -n %[1]s link set dev lo up
		ip -n %[1]s route add default via %[3]s
		cd /proc/sys/net/ipv4; echo 1 > ip_forward
		# The filter would make every partition two-way.
		echo 0 > conf/all/rp_filter; echo 0 > conf/%[1]s/rp_filter`, h, h.ip(), strings.TrimSuffix(h.ip(), "2")+"1")
	t.Cleanup(func() { shell(t, "ip link delete dev %[1]s; ip netns delete %[1]s", h) })
}

// member is a program on a host, started again whenever it ends, as a service manager would.
type member struct {
	host
	t       testing.TB
	dir     string
	logFile string
	// harmed is locked for as long as a fault lasts.
	harmed sync.Mutex

	mu      sync.Mutex
	argv    []string
	down    bool
	process *child.Process
}

func (c *cluster) newMember(h host) *member {
	h.plugIn(c.t)
	m := &member{host: h, t: c.t, dir: filepath.Join(c.dir, h.String()), logFile: filepath.Join(c.dir, h.String()+".log")}
	testkit.Must(c.t, os.Mkdir(m.dir, 0o700))
	c.members[h] = m
	return m
}

func (m *member) run(argv ...string) {
	m.argv = m.inside(argv...)
	m.start()
	ctx, stop := context.WithCancel(context.WithoutCancel(m.t.Context()))
	var supervisor sync.WaitGroup
	supervisor.Go(func() {
		for wake.Wait(ctx, nil, 500*time.Millisecond) {
			m.mu.Lock()
			if !m.down && m.process.Err() != nil {
				m.launch()
			}
			m.mu.Unlock()
		}
	})
	m.t.Cleanup(func() {
		stop()
		supervisor.Wait()
		m.stop(syscall.SIGKILL)
		m.signalHost(syscall.SIGKILL)
		if log := testkit.Read(m.logFile); strings.Contains(log, "panic") || strings.Contains(log, "fatal error") {
			m.t.Errorf("%s crashed: see %s", m, m.logFile)
		}
	})
}

func (m *member) launch() {
	cmd := exec.Command(m.argv[0], m.argv[1:]...) //nolint:noctx // ended by a signal
	cmd.Env, cmd.Dir = rig.Env(), "/"
	var err error
	if m.process, err = child.Start(cmd, m.logFile, syscall.SIGKILL); err != nil {
		m.t.Errorf("start %s: %v", m, err)
	}
}

func (m *member) start() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.down = false
	m.launch()
}

// stop returns once the program has ended. It stays down until it is started.
func (m *member) stop(signal syscall.Signal) {
	m.signal(signal, true)
	for patience := time.After(testkit.Patience); ; {
		select {
		case <-m.process.Exited():
			return
		case <-patience:
			m.t.Errorf("%s did not end on %s", m, signal)
			m.stop(syscall.SIGKILL)
			return
		case <-time.After(time.Second):
			// In a shell's background job, SIGINT is ignored until PostgreSQL has set up its own handler.
			if m.role == postgres {
				m.signal(signal, true)
			}
		}
	}
}

// signal reaches an agent and not its tasks, which so go on without it. PostgreSQL's backends all get it.
func (m *member) signal(signal syscall.Signal, down bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.down = down
	switch {
	case m.role != postgres:
		m.process.Signal(signal)
	case signal == syscall.SIGTERM:
		m.process.Signal(syscall.SIGINT) // its word for a shutdown that waits for no client
	default:
		m.process.Signal(signal) // first, so that it starts no more
		m.signalHost(signal)
	}
}

func (m *member) signalHost(signal syscall.Signal) {
	for field := range strings.FieldsSeq(shell(m.t, "ip netns pids %s", m)) {
		if pid, err := strconv.Atoi(field); err == nil {
			_ = syscall.Kill(pid, signal)
		}
	}
}
