package call

import (
	"context"
	"slices"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
)

// OnlySigns reports whether the caller has the token of a signing link.
func (c Caller) OnlySigns() bool { return c.Token.SignsFor != "" }

// BeyondLink is the refusal of all that a signing link is not for.
func (c Caller) BeyondLink() error {
	return fault.New(fault.PermissionDenied, "this token is good only for reading and signing %s", c.Token.SignsFor)
}

// RequireSigned refuses the token of a signing link, unless that is for one of these proposals or trains.
func (c Caller) RequireSigned(ids ...string) error {
	if c.OnlySigns() && !slices.Contains(ids, c.Token.SignsFor) {
		return c.BeyondLink()
	}
	return nil
}

// RequireRevision keeps the token of a signing link to the revisions that it signs, and those to compare them with.
func (c Caller) RequireRevision(ctx context.Context, q db.Reader, revision digest.Digest) error {
	if !c.OnlySigns() {
		return nil
	}
	needed, err := q.SignerNeedsRevision(ctx, c.Token.SignsFor, revision)
	if err != nil || needed {
		return err
	}
	return c.BeyondLink()
}
