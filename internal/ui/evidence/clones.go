package evidence

import (
	"context"
	"os/exec"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/model/release"
)

// Clones are folders with git repositories, which still have the files that the server has pruned.
// They need no trust, since a file counts only if it has the digest in its release's listing.
type Clones []string

// Check refuses a mistyped folder, which would otherwise only seem to lack every file.
func (cs Clones) Check(ctx context.Context) error {
	for _, dir := range cs {
		if err := exec.CommandContext(ctx, "git", "-C", dir, "rev-parse", "--git-dir").Run(); err != nil {
			return fault.New(fault.InvalidArgument, "git finds no repository in %q: %v", dir, err).
				WithHint("Give --repo the folder of a clone.")
		}
	}
	return nil
}

func (cs Clones) find(ctx context.Context, commit string, f release.File) (data []byte, found bool) {
	for _, dir := range cs {
		data, err := exec.CommandContext(ctx, "git", "-C", dir, "cat-file", "blob", "--", commit+":"+f.Path).Output()
		if err == nil && digest.Of(data) == f.Digest {
			return data, true
		}
	}
	return nil, false
}
