package task

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/host/stack"
	"github.com/countersign-deploy/countersign/internal/model/release"
)

// systemPaths are what every sandbox shows, read-only. Of /etc, that is only what programs need and nobody keeps a secret in.
var systemPaths = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32",
	"/etc/alternatives", "/etc/ld.so.cache", "/etc/ld.so.conf", "/etc/ld.so.conf.d", "/etc/localtime", "/etc/os-release",
	"/etc/passwd", "/etc/group", "/etc/nsswitch.conf", "/etc/hosts", "/etc/resolv.conf", "/etc/gai.conf", "/etc/protocols", "/etc/services",
	"/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ssl/openssl.cnf", "/etc/ca-certificates", "/etc/crypto-policies",
	"/etc/pki/ca-trust", "/etc/pki/tls/certs", "/etc/pki/tls/cert.pem", "/etc/pki/tls/openssl.cnf",
}

// sandboxEnvironment takes the place of the agent's own, whose folders are not there.
var sandboxEnvironment = []string{"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "HOME=/tmp"}

// sandboxOptions returns bubblewrap's options for a program. They start from an empty root, so what is not named is out of sight.
func (h *Host) sandboxOptions(p program) ([]string, error) {
	options := []string{"--unshare-all", "--cap-drop", "ALL", "--die-with-parent", "--dev", "/dev", "--tmpfs", "/tmp"}
	// Root needs no capability to write the kernel's settings, some of which name programs that the host then runs.
	options = append(options, "--proc", "/proc", "--remount-ro", "/proc")
	if p.Network {
		options = append(options, "--share-net")
	}
	for _, path := range systemPaths {
		options = append(options, "--ro-bind-try", path, path)
	}
	options = append(options, hidingOptions(h.Setup.Private)...)
	for _, path := range p.readable {
		options = append(options, "--ro-bind-try", path, path)
	}
	for _, path := range p.writable {
		options = append(options, "--bind-try", path, path)
	}
	options = append(options, "--remount-ro", "/", "--chdir", p.Dir)
	for _, variable := range p.Env {
		name, value, _ := strings.Cut(variable, "=")
		options = append(options, "--setenv", name, value)
	}
	// A NUL parts the options, so a value with one could add options of its own.
	if slices.ContainsFunc(options, func(option string) bool { return strings.ContainsRune(option, 0) }) {
		return nil, errors.New("a path or a variable contains a NUL byte")
	}
	return options, nil
}

// hidingOptions cover the private paths wherever a system path would show them. /lib and /usr/lib may both show one.
func hidingOptions(private []string) (options []string) {
	for _, path := range private {
		path, _ = filepath.Abs(path)
		actual, linkErr := filepath.EvalSymlinks(path)
		info, err := os.Stat(actual)
		if linkErr != nil || err != nil {
			continue
		}
		for _, shown := range systemPaths {
			source, err := filepath.EvalSymlinks(shown)
			if err != nil || !release.Within(actual, []string{source}) {
				continue
			}
			if at := shown + strings.TrimPrefix(actual, source); info.IsDir() {
				options = append(options, "--tmpfs", at)
			} else {
				options = append(options, "--ro-bind", os.DevNull, at)
			}
		}
	}
	return options
}

// inSandbox returns the command that runs argv under bubblewrap. The options go through a pipe: they contain the
// program's environment, which ps must not show, and which must not reach bubblewrap's own loader.
func inSandbox(options, argv []string) (cmd *exec.Cmd, done func(), err error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	go func() {
		defer writer.Close()
		_, _ = writer.WriteString(strings.Join(options, "\x00") + "\x00")
	}()
	cmd = exec.Command("bwrap", slices.Concat([]string{"--args", "3", "--"}, argv)...) //nolint:noctx // the group is signalled by runGroup
	cmd.Dir, cmd.ExtraFiles = "/", []*os.File{reader}
	return cmd, func() { _ = reader.Close() }, nil
}

// TrySandbox reports why no sandbox can be made on this host, if none can.
func TrySandbox(ctx context.Context) error {
	said := new(tail)
	h := Host{Output: said, Kill: ctx.Done()}
	err := h.runProgram(ctx, program{Process: stack.Process{Argv: []string{"true"}, Dir: "/"}, Access: Access{Sandbox: true}})
	if line := strings.TrimSpace(string(*said)); err != nil && line != "" {
		return errors.New(line)
	}
	return err
}
