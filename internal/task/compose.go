package task

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/countersign-deploy/countersign/internal/disk"
	"github.com/countersign-deploy/countersign/internal/expr"
	"github.com/countersign-deploy/countersign/internal/text"
)

const defaultComposeWait = Duration(5 * time.Minute)

// Compose brings the app's Docker Compose stack up, or down.
type Compose struct {
	// Files are relative to the app's folder. Prepare fills them in if none are given.
	Files []string `json:"files,omitempty"`
	// Wait is how long the services get to become healthy.
	Wait Duration `json:"wait,omitempty"`
	// Stopped removes the stack's containers and networks, and keeps its volumes.
	Stopped bool `json:"stopped,omitempty"`
}

// Validate implements Spec.
func (c *Compose) Validate(app App) error {
	for _, name := range c.Files {
		if err := app.HasFile(name); err != nil {
			return err
		}
	}
	return nil
}

// Bind implements Spec.
func (c *Compose) Bind(h *Host) (Step, error) { return &composeStep{spec: c, host: h}, nil }

type composeStep struct {
	spec *Compose
	host *Host
}

func (s *composeStep) Check(ctx context.Context) (bool, error) {
	var listed bytes.Buffer
	err := s.run(ctx, &listed, "docker", "ps", "--all", "--quiet", "--filter", "label=com.docker.compose.project="+s.host.StackName)
	return !s.spec.Stopped || listed.Len() > 0, err
}

func (s *composeStep) Apply(ctx context.Context) error {
	argv := []string{"docker", "compose"}
	quiet := *s.host
	quiet.Output = io.Discard
	if quiet.run(ctx, process{argv: []string{"docker", "compose", "version"}, env: dockerEnv()}) != nil {
		argv = []string{"docker-compose"}
	}
	argv = append(argv, "--ansi", "never", "--project-name", s.host.StackName)
	if s.spec.Stopped {
		return s.run(ctx, nil, append(argv, "down", "--remove-orphans")...)
	}
	envFile, err := s.writeEnvFile()
	if err != nil {
		return err
	}
	argv = append(argv, "--project-directory", s.host.Scope.AppDir, "--env-file", envFile)
	for _, name := range s.spec.Files {
		argv = append(argv, "--file", name)
	}
	wait := s.spec.Wait
	if wait == 0 {
		wait = defaultComposeWait
	}
	return s.run(ctx, nil, append(argv, "up", "--detach", "--build", "--remove-orphans",
		"--wait", "--wait-timeout", fmt.Sprint(int(time.Duration(wait).Seconds())))...)
}

func (s *composeStep) writeEnvFile() (string, error) {
	content, err := os.ReadFile(filepath.Join(s.host.Scope.AppDir, ".env"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, `$`, `\$`, "\n", `\n`, "\r", `\r`)
	for _, name := range text.Keys(s.host.Scope.Vars) {
		content = fmt.Appendf(content, "\n%s=\"%s\"", name, quote.Replace(expr.Plain(s.host.Scope.Vars[name])))
	}
	path := filepath.Join(s.host.WorkDir, "compose.env")
	return path, disk.WriteFile(path, content, 0o600)
}

func dockerEnv() []string {
	return inherit("DOCKER_HOST", "DOCKER_CONFIG", "DOCKER_CONTEXT", "DOCKER_CERT_PATH", "DOCKER_TLS_VERIFY", "DOCKER_API_VERSION")
}

func (s *composeStep) run(ctx context.Context, stdout io.Writer, argv ...string) error {
	if err := s.host.run(ctx, process{argv: argv, env: dockerEnv(), stdout: stdout}); err != nil {
		return fmt.Errorf("%s: %w", argv[0], err)
	}
	return nil
}
