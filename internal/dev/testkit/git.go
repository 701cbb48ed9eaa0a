package testkit

import (
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// GitEnv shields git from the user's own configuration, and has it start no housekeeping after each commit.
var GitEnv = []string{
	"GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1", "GIT_ALLOW_PROTOCOL=file:http:https:ssh",
	"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=maintenance.auto", "GIT_CONFIG_VALUE_0=false",
	"GIT_AUTHOR_NAME=author", "GIT_AUTHOR_EMAIL=author@example.com", "GIT_COMMITTER_NAME=author", "GIT_COMMITTER_EMAIL=author@example.com",
}

// Repo is a git repository with a work tree, on the branch main.
type Repo struct {
	t   testing.TB
	Dir string
}

// NewRepo makes an empty repository.
func NewRepo(t testing.TB) *Repo {
	t.Helper()
	return NewRepoAt(t, filepath.Join(t.TempDir(), "repo"))
}

// NewRepoAt makes an empty repository in a new folder.
func NewRepoAt(t testing.TB, dir string) *Repo {
	t.Helper()
	Need(t, "git")
	r := &Repo{t: t, Dir: dir}
	Must(t, os.Mkdir(r.Dir, 0o755))
	r.Git("init", "--quiet", "--template=", "--initial-branch", "main")
	return r
}

// Git runs git, and returns what it printed.
func (r *Repo) Git(args ...string) string {
	r.t.Helper()
	cmd := exec.CommandContext(r.t.Context(), "git", args...)
	cmd.Dir, cmd.Env = r.Dir, append(os.Environ(), GitEnv...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		r.t.Fatalf("git %s: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

// Commit writes the files, commits all that has changed, and returns the commit's id.
func (r *Repo) Commit(message string, files Files) string {
	r.t.Helper()
	files.WriteTo(r.t, r.Dir)
	r.Git("add", "--all")
	r.Git("commit", "--quiet", "--allow-empty", "--message", message)
	return r.Git("rev-parse", "HEAD")
}

// Backend serves the repository at /repo, and those beside it, through git's own HTTP backend.
func (r *Repo) Backend() http.Handler {
	git, err := exec.LookPath("git")
	Must(r.t, err)
	return &cgi.Handler{
		Path: git, Args: []string{"http-backend"},
		Env: append([]string{"GIT_PROJECT_ROOT=" + filepath.Dir(r.Dir), "GIT_HTTP_EXPORT_ALL=1"}, GitEnv...),
	}
}
