package action

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/app/worktree"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/release"
)

// These use the author's own git, and so the author's own credentials. Servers fetch pinned commits for themselves.

func git(ctx context.Context, dir string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "git", append([]string{"-c", "core.autocrlf=false"}, args...)...)
	// The address comes from a file, and git has transports that run programs.
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GIT_ALLOW_PROTOCOL=https:http:ssh:file")
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		complaint, _, _ := strings.Cut(strings.TrimSpace(string(exit.Stderr)), "\n")
		err = errors.New(cmp.Or(complaint, err.Error()))
	}
	return string(out), err
}

// Resolve asks a repository which commit a branch or a tag is at now.
func Resolve(ctx context.Context, repository, ref string) (Pin, error) {
	pin := Pin{Git: repository, Ref: ref, Commit: ref}
	if commitID.MatchString(ref) {
		return pin, nil
	}
	args := []string{"ls-remote", "--heads", "--tags", "--", repository}
	if ref == Head {
		args = []string{"ls-remote", "--", repository, Head}
	}
	listed, err := git(ctx, "", args...)
	if err != nil {
		return pin, fault.New(fault.GitUnreachable, "cannot read %s: %v", repository, err)
	}
	found := map[string]string{}
	var names []string
	for line := range strings.Lines(listed) {
		commit, full, _ := strings.Cut(strings.TrimSpace(line), "\t")
		full = strings.TrimSuffix(full, "^{}") // an annotated tag's commit follows the tag itself
		short := strings.TrimPrefix(strings.TrimPrefix(full, "refs/heads/"), "refs/tags/")
		if names = append(names, short); ref == full || ref == short {
			found[full], pin.Commit = commit, commit
		}
	}
	switch len(found) {
	case 0:
		return pin, fault.New(fault.UnknownRef, "%s has no branch or tag %q%s", repository, ref, text.Suggest(ref, slices.Compact(names))).
			WithHint("To name a commit, write all 40 digits of its id.")
	case 1:
		return pin, nil
	}
	return pin, fault.New(fault.AmbiguousRef, "in %s, %q names %s", repository, ref, strings.Join(text.Keys(found), " and ")).WithHint("Write the one that you mean in full.")
}

func cached(commit string) (string, error) {
	dir, err := os.UserCacheDir()
	return filepath.Join(dir, "countersign", "actions", commit), err
}

// FetchArchive puts a pin's archive in this user's cache, unless it is there, and returns the pin with its checksum.
func FetchArchive(ctx context.Context, client *http.Client, pin Pin) (Pin, error) {
	name, err := cached(pin.SHA256 + ".tar")
	if _, missing := os.Stat(name); err != nil || missing == nil {
		return pin, err
	}
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return pin, err
	}
	file, err := os.CreateTemp(filepath.Dir(name), "fetching")
	if err != nil {
		return pin, err
	}
	defer os.Remove(file.Name())
	pin, err = Download(ctx, client, pin, file)
	if err := errors.Join(err, file.Close()); err != nil {
		return pin, err
	}
	return pin, os.Rename(file.Name(), filepath.Join(filepath.Dir(name), pin.SHA256+".tar"))
}

// Fetch puts a pinned commit in this user's cache, unless it is there.
func Fetch(ctx context.Context, pin Pin) error {
	dir, err := cached(pin.Commit)
	if _, missing := os.Stat(dir); err != nil || missing == nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return err
	}
	clone, err := os.MkdirTemp(filepath.Dir(dir), "fetching")
	if err != nil {
		return err
	}
	defer os.RemoveAll(clone)
	for _, args := range [][]string{
		{"clone", "--quiet", "--no-checkout", "--", pin.Git, "."},
		{"checkout", "--quiet", "--detach", pin.Commit},
		{"submodule", "--quiet", "update", "--init", "--recursive"},
	} {
		if _, err := git(ctx, clone, args...); err != nil {
			return fault.New(fault.GitUnreachable, "cannot fetch commit %s of %s: %v", text.ShortCommit(pin.Commit), pin.Git, err)
		}
	}
	return os.Rename(clone, dir)
}

// FromCache reads what is pinned with no network.
func FromCache(ctx context.Context, pin Pin, roots []string) (release.Tree, error) {
	dir, err := cached(cmp.Or(pin.Commit, pin.SHA256+".tar"))
	if _, missing := os.Stat(dir); err != nil || missing != nil {
		return release.Tree{}, fault.New(fault.InvalidApp, "%s is not on this machine", Wanted{Git: pin.Name(), Version: pin.Ref}).
			WithHint("Fetch it with deployctl lock, which keeps its pin.")
	}
	if pin.URL != "" {
		archive, err := os.ReadFile(dir)
		if err != nil {
			return release.Tree{}, err
		}
		return ReadArchive(pin, bytes.NewReader(archive), roots)
	}
	draft, err := worktree.Read(ctx, dir)
	if err != nil {
		return release.Tree{}, err
	}
	return draft.Gather(roots)
}
