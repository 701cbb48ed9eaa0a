package credhelper

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/fault"
)

const (
	namePrefix = "docker-credential-"
	// timeout is less than a node waits for its logins.
	timeout = 20 * time.Second
	// kept is short, since a helper does not say when its login ends. It is enough for a wave of nodes to share one run.
	kept      = time.Minute
	maxOutput = 64 << 10
	// notFound is what the protocol has a helper print if it has no login.
	notFound = "credentials not found in native keychain"
)

// helper is a program, and the one host that it is asked about.
type helper struct{ program, host string }

type login struct{ Username, Secret string }

func (h helper) name() string { return filepath.Base(h.program) }

// serverURL is the host as docker login files it.
func (h helper) serverURL() string {
	if h.host == "docker.io" {
		return "https://index.docker.io/v1/"
	}
	return h.host
}

// get runs the helper. What it prints may contain a secret, so none of that goes into an error or the log.
func (h helper) get(ctx context.Context) (login, time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var out firstBytes
	cmd := exec.CommandContext(ctx, h.program, "get")
	cmd.Stdin, cmd.Stdout, cmd.Env = strings.NewReader(h.serverURL()), &out, environment()
	// Many helpers are scripts, whose children must end with them.
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, time.Second
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	err := cmd.Run()

	var got login
	switch {
	case err != nil && ctx.Err() != nil:
		return got, 0, h.failure(fault.RegistryUnreachable, "did not answer within "+timeout.String())
	case strings.TrimSpace(string(out)) == notFound:
		return got, 0, h.failure(fault.NoAccess, "has no login")
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		return got, 0, h.failure(fault.RegistryUnreachable, "failed ("+err.Error()+")")
	case json.Unmarshal(out, &got) != nil || got.Username == "" || got.Secret == "":
		return login{}, 0, h.failure(fault.NoAccess, "printed no user name and secret")
	}
	return got, kept, nil
}

func (h helper) failure(reason fault.Reason, what string) error {
	return fault.New(reason, "the server's credential helper for %s, %s, %s", h.host, h.name(), what).
		WithHint("The server's admin sees why by running, as the server's user: echo %s | %s get", h.serverURL(), h.program)
}

// environment is the server's, where a helper finds its cloud's settings, without the server's own settings and secrets.
func environment() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return slices.ContainsFunc([]string{"DEPLOY_", "PG", "CREDENTIALS_DIRECTORY=", "NOTIFY_SOCKET="}, func(prefix string) bool {
			return strings.HasPrefix(entry, prefix)
		})
	})
}

// firstBytes drops what is written past maxOutput.
type firstBytes []byte

func (b *firstBytes) Write(p []byte) (int, error) {
	*b = append(*b, p[:min(len(p), maxOutput-len(*b))]...)
	return len(p), nil
}
