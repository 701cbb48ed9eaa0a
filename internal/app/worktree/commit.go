package worktree

import (
	"context"

	"github.com/countersign-deploy/countersign/internal/base/credential"
	"github.com/countersign-deploy/countersign/internal/base/fault"
)

// Commit returns the commit that is checked out. It refuses if the opened folder is not exactly as that commit has it.
func (c *Copy) Commit(ctx context.Context) (string, error) {
	dir := c.OnDisk(c.Dir)
	changed, err := git(ctx, dir, "status", "--porcelain", "--untracked-files=all", "--", ".")
	if err != nil {
		return "", err
	}
	if changed != "" {
		return "", fault.New(fault.InvalidArgument, "%s has changes that are not committed", dir).
			WithHint("Commit and push them: the server reads the folder from git.")
	}
	return git(ctx, dir, "rev-parse", "HEAD")
}

// Address returns that of the remote named origin, with no password, or the copy's own folder if it has no such remote.
func (c *Copy) Address(ctx context.Context) string {
	address, err := git(ctx, c.Root, "config", "--get", "remote.origin.url")
	if err != nil {
		return c.Root
	}
	return credential.WithoutUser(address)
}
