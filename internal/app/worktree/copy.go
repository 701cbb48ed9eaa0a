package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/release"
)

// Standing is what git makes of a path that is on disk.
type Standing int

// The standings.
const (
	Tracked Standing = iota
	Untracked
	Ignored
)

// Copy is a working copy.
type Copy struct {
	// Root is the repository's folder, and Dir the way from there to the folder that was opened.
	Root, Dir string
	// NoClone says why git cannot tell what it has. The opened folder is then the root, and all in it counts as tracked.
	NoClone error

	// others has what git does not track. A folder stands for all below it.
	others map[string]Standing
	// listed are the folders of the repository and of those submodules that git has been asked about.
	listed map[string]bool
}

// Open asks git about the folder.
func Open(ctx context.Context, dir string) (*Copy, error) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, fault.New(fault.InvalidArgument, "%s is not a folder", dir).WithHint("Name the folder that contains deploy.yaml or the Compose file.")
	}
	c := &Copy{Root: dir, Dir: ".", others: map[string]Standing{}, listed: map[string]bool{}}
	root, err := git(ctx, dir, "rev-parse", "--show-toplevel")
	if c.NoClone = err; err != nil {
		return c, ctx.Err()
	}
	prefix, err := git(ctx, dir, "rev-parse", "--show-prefix")
	if err != nil {
		return nil, err
	}
	c.Root, c.Dir = root, path.Clean(prefix)
	return c, c.list(ctx, ".")
}

func git(ctx context.Context, dir string, args ...string) (string, error) {
	out, err := exec.CommandContext(ctx, "git", append([]string{"-C", dir}, args...)...).Output()
	if exit, failed := errors.AsType[*exec.ExitError](err); failed {
		said, _, _ := strings.Cut(strings.TrimPrefix(string(exit.Stderr), "fatal: "), "\n")
		return "", fmt.Errorf("git: %s", said)
	}
	return strings.TrimSuffix(string(out), "\n"), err
}

// list notes what git does not track in the repository, or in the submodule, at dir.
func (c *Copy) list(ctx context.Context, dir string) error {
	c.listed[dir] = true
	// The ignored come last, since a folder that has only such files is in both lists.
	for _, standing := range []Standing{Untracked, Ignored} {
		args := []string{"ls-files", "-z", "--others", "--exclude-standard", "--directory"}
		if standing == Ignored {
			args = append(args, "--ignored")
		}
		names, err := git(ctx, c.OnDisk(dir), args...)
		if err != nil {
			return err
		}
		for name := range strings.SplitSeq(names, "\x00") {
			if name != "" {
				c.others[path.Join(dir, name)] = standing
			}
		}
	}
	return nil
}

// enter asks git about a folder if it is a submodule's, where the outer repository's lists end.
func (c *Copy) enter(ctx context.Context, dir string) error {
	if isClone := c.listed["."]; !isClone || c.listed[dir] {
		return nil
	}
	c.listed[dir] = true
	if _, err := os.Lstat(filepath.Join(c.OnDisk(dir), ".git")); err == nil {
		return c.list(ctx, dir)
	}
	return nil
}

// OnDisk takes a path from the repository's root.
func (c *Copy) OnDisk(name string) string { return filepath.Join(c.Root, name) }

// StandingOf takes a path with no tracked link above it.
func (c *Copy) StandingOf(name string) (standing Standing) {
	for above := name; above != "."; above = path.Dir(above) {
		standing = max(standing, c.others[above])
	}
	return standing
}

// OthersIn lists the outermost paths below a tracked folder that git does not track.
func (c *Copy) OthersIn(dir string) (names []string) {
	for _, name := range text.Keys(c.others) {
		if release.Within(name, []string{dir}) && c.StandingOf(path.Dir(name)) == Tracked {
			names = append(names, name)
		}
	}
	return names
}

// MayBeCloneOf goes by the last part of each remote's address, since one repository has many addresses.
// A clone with no remote may be of any.
func (c *Copy) MayBeCloneOf(ctx context.Context, repository string) bool {
	nameOf := func(address string) string {
		address = strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(address), "/"), ".git")
		return address[strings.LastIndexAny(address, `/:\`)+1:]
	}
	// It fails if there is none.
	remotes, _ := git(ctx, c.Root, "config", "--get-regexp", `^remote\..*\.url$`)
	for line := range strings.Lines(remotes) {
		if _, address, _ := strings.Cut(strings.TrimSpace(line), " "); nameOf(address) == nameOf(repository) {
			return true
		}
	}
	return remotes == "" || nameOf(c.Root) == nameOf(repository)
}

// WouldIgnore is for a path that need not exist.
func (c *Copy) WouldIgnore(ctx context.Context, name string) bool {
	_, err := git(ctx, c.Root, "check-ignore", "--quiet", "--", "./"+name)
	return err == nil
}
