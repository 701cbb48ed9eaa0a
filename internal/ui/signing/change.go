package signing

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/countersign-deploy/countersign/internal/api/review"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/release"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/signed"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// maxLookBack is how many revisions are searched for one that can be vouched for.
const maxLookBack = 20

// Change is what a signer reads. All but the draft's Proposal and User was drawn from checked bytes.
type Change struct {
	Draft
	Revision revision.Revision
	// Against words what the revision was compared with.
	Against string
	// Settings are all that differs but the files.
	Settings []review.SettingChange
	// First is the first page, and Rest draws the others.
	First *deployv1.Review
	Rest  review.Rest

	// earlier is the zero one if the revision was compared with nothing.
	earlier revision.Content
}

// Draw fetches and checks the files, and compares the revision with one that the signer can vouch for.
// The pages after the first are fetched later, under the same context.
func (d Draft) Draw(ctx context.Context) (Change, error) {
	c := Change{Draft: d, Revision: d.revision.Revision, First: new(deployv1.Review)}
	draw := d.drawRelease
	if c.Revision.Kind.IsOperation() {
		c.Against, draw = "nothing, as it runs what its nodes have installed", d.drawOperation
	}
	if err := draw(ctx, &c); err != nil {
		return Change{}, err
	}
	c.Settings = review.Settings(c.earlier, d.revision.Content)
	return c, nil
}

func (d Draft) drawRelease(ctx context.Context, c *Change) error {
	earlier, signedBy, err := d.baseline(ctx)
	if err != nil {
		return err
	}
	rev, first := c.Revision, c.First
	c.earlier, c.Against = earlier.Content, against(rev, earlier.Revision, signedBy)
	first.LeftOut, first.Imports = review.LeftOut(rev.Plan), review.Imports(earlier.Revision.Plan.Imports(), rev.Plan.Imports())
	switch {
	case rev.Kind == revision.Stop:
	case signedBy == "" && rev.Base != (revision.Base{}):
		first.Services = review.UncomparedServices(rev)
	default:
		first.Services = review.Services(earlier.Revision, rev)
	}
	before, after := emptyIfPruned(earlier.Tree(ctx)), d.revision.Tree(ctx)
	if first.Files, err = review.Files(before, after, rev.Source.Path); err != nil {
		return err
	}
	texts, err := d.drawTasks(ctx, review.NewEarlier(earlier.Revision, earlier.Targets, before), first)
	if err != nil {
		return err
	}
	c.Rest = review.Rest{Before: before, After: after, Files: first.GetFiles()}
	first.TaskTexts, c.Rest.Tasks, first.MoreTaskTexts = texts.Split()
	return nil
}

// emptyIfPruned has all of a new file shown if the server no longer has the old one.
func emptyIfPruned(files release.Tree) release.Tree {
	return release.Tree{Release: files.Release, Copy: func(w io.Writer, f release.File) error {
		if err := files.Copy(w, f); !fault.Is(err, fault.NotFound) {
			return err
		}
		return nil
	}}
}

// baseline returns the nearest earlier revision that the signer can vouch for, or the zero one. The
// server chooses the base, so against any other it could hide a change by putting it on both sides.
func (d Draft) baseline(ctx context.Context) (earlier Checked, signedBy string, err error) {
	s, rev := d.signer, d.revision.Revision
	for base, i := rev.Base.Digest, 0; base != "" && i < maxLookBack; base, i = earlier.Revision.Base.Digest, i+1 {
		if earlier, err = d.revision.fetch(ctx, base); err != nil {
			return Checked{}, "", err
		}
		subject := rev.Subject(base)
		if slices.ContainsFunc(earlier.Signatures, func(one signed.Statement) bool { return s.hasMade(one, subject) }) {
			return earlier, "you", nil
		}
		if s.Trusted != nil && s.Trusted.EverSigned(subject, earlier.Signatures, s.Now()) {
			return earlier, "the people in your trust file", nil
		}
	}
	return Checked{}, "", nil
}

// hasMade counts a passkey's signature only if it was made on the signing page. Any other page could have shown anything.
func (s Signer) hasMade(statement signed.Statement, subject signed.Subject) bool {
	var origin signed.Origin
	if s.Trusted != nil {
		origin = s.Trusted.SigningOrigin
	}
	approval, err := statement.Approval(subject)
	return err == nil && slices.Contains(s.Keys, approval.Key) && approval.CheckOrigin(origin) == nil
}

func against(rev, earlier revision.Revision, signedBy string) string {
	switch {
	case rev.Base == (revision.Base{}):
		return "nothing, as this is the project's first revision"
	case signedBy == "":
		return "nothing, as you signed none of the recent revisions; with a trust file, those that its people signed count too"
	}
	words := fmt.Sprintf("%s of %s, which %s signed", earlier.Kind, text.Labelled(earlier.Version, earlier.Source.Commit), signedBy)
	if since := rev.Base.Sequence - earlier.Base.Sequence - 1; since != 0 {
		words += fmt.Sprintf("; %s came between", text.Count(since, "other revision"))
	}
	return words
}

// Encrypted names the new and changed files whose content the signer cannot read.
func (c Change) Encrypted() (paths []string) {
	for _, f := range c.First.GetFiles() {
		if f.GetEdit() != deployv1.Edit_EDIT_REMOVED && f.GetEncrypted() {
			paths = append(paths, f.GetPath())
		}
	}
	for _, f := range c.First.GetImports() {
		// Which names have changed is the server's word, so this goes by the ciphertext.
		if f.GetEdit() == deployv1.Edit_EDIT_ADDED || f.GetEdit() == deployv1.Edit_EDIT_CHANGED {
			paths = append(paths, f.GetPath())
		}
	}
	return paths
}

// StopsNote goes with the tasks of a stop.
const StopsNote = "A node runs the stop tasks of what it has installed. Which revision that is, is the server's word."

// HasStops reports whether stop tasks are shown.
func (c Change) HasStops() bool {
	return slices.ContainsFunc(c.First.GetTaskTexts(), (*deployv1.TaskText).GetStop)
}
