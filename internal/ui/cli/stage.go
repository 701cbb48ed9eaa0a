package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/app/registry"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/program"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/base/wake"
	"github.com/countersign-deploy/countersign/internal/model/bundle"
	"github.com/countersign-deploy/countersign/internal/model/imports"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/release"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/secret"
	"github.com/countersign-deploy/countersign/internal/ui/signing"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// staging is what a bundle is to contain, and then what it does.
type staging struct {
	File      string        `json:"file"`
	Proposal  string        `json:"proposal_id"`
	Digest    digest.Digest `json:"digest"`
	Nodes     []string      `json:"nodes"`
	Images    []string      `json:"images"`
	Plaintext bool          `json:"plaintext_secrets"`
	Warnings  []string      `json:"warnings"`

	withImages               bool
	platforms, identityFiles []string
}

func (a *app) stageCommand() *cobra.Command {
	s := staging{Images: []string{}, Warnings: []string{}}
	cmd := &cobra.Command{
		Use:     "stage ID",
		Short:   "Write an approved and signed revision as one file, for nodes with no network",
		Example: "  deployctl stage p-4k7mzq2xwd --images --file /media/usb/shop.bundle",
		Args:    cobra.ExactArgs(1),
		RunE: a.online(func(ctx context.Context, args []string) error {
			s.Proposal = args[0]
			if err := a.stage(ctx, &s); err != nil {
				return err
			}
			return a.resultValue(func() any { return s }, func() {
				a.out.linef("Wrote %s, for %s.", s.File, present.NodeGroup(s.Nodes))
				a.out.field("Digest", normal.of(string(s.Digest)))
				a.out.fields("Images", s.Images)
				a.out.warnings(s.Warnings)
				a.out.line()
				a.out.line(normal.of("On each node, run: "), accent.of("node-agent apply --bundle FILE"))
			})
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&s.File, "file", "", "the `file` to write (default: PROJECT-ID.bundle)")
	flags.BoolVar(&s.withImages, "images", false, "add the pinned container images, fetched with your own docker login")
	flags.Var((*program.Names)(&s.platforms), "platform", "the images' platforms, such as linux/arm64 (default: those of the nodes)")
	flags.BoolVar(&s.Plaintext, "plaintext-secrets", false, "allow secrets that anyone with the bundle can read: literals, and the age files that --identity opens")
	flags.StringArrayVarP(&s.identityFiles, "identity", "i", nil, "`file` with your age private key, for nodes that have none that fits")
	return cmd
}

// passed returns the proposal once the leader has had its turn at it.
func (a *app) passed(ctx context.Context, proposal string) (*deployv1.Proposal, error) {
	for {
		res, err := a.api.Proposals.GetProposal(ctx, &deployv1.GetProposalRequest{Id: proposal})
		if err != nil {
			return nil, err
		}
		p := res.GetProposal()
		if p.GetState() != deployv1.ProposalState_PROPOSAL_STATE_APPROVED || p.GetDetail() != "" || !wake.Wait(ctx, nil, progressPoll) {
			return p, ctx.Err()
		}
	}
}

func (a *app) stage(ctx context.Context, s *staging) error {
	p, err := a.passed(ctx, s.Proposal)
	if err != nil {
		return err
	}
	s.File, s.Digest, s.Nodes = cmp.Or(s.File, p.GetProject()+"-"+p.GetId()+".bundle"), digest.Digest(p.GetDigest()), p.GetNodes()
	c, err := signing.Fetch(ctx, a.api, p.GetOrg(), present.OriginalName(p), s.Digest)
	if err != nil {
		return err
	}
	if len(c.Revision.Plan.Before) > 0 && c.Revision.Kind == revision.Apply {
		s.Warnings = append(s.Warnings, "The app has before tasks. One node runs them first, with --before, and the others add --before-done.")
	}
	manifest := bundle.Manifest{Proposal: id.Proposal(p.GetId()), Signatures: c.Signatures}
	if manifest.FileKeys, err = a.openSecrets(s, p.GetReview().GetLiterals(), c, c.Tree(ctx)); err != nil {
		return err
	}
	return writeNamed(s.File, func(f *os.File) error {
		res, err := a.api.Proposals.Stage(ctx, &deployv1.StageRequest{Id: s.Proposal, PlaintextSecrets: s.Plaintext})
		if err != nil {
			return err
		}
		if s.platforms == nil {
			s.platforms = res.GetPlatforms()
		}
		if keyless := res.GetKeylessNodes(); keyless != nil {
			s.Warnings = append(s.Warnings, fmt.Sprintf("The bundle has no keys to secrets for %s, whose agent has registered no age key. "+
				"Upgrade it, and let it link or import its next outcome. Until then it opens only what is encrypted to its pool.",
				present.NodeGroup(keyless)))
		}
		return writeBundle(ctx, f, s, manifest, c, res.GetFileKeys())
	})
}

// openSecrets returns the keys of the age files, if they are asked for, and leaves Plaintext set only if the bundle
// will contain any secret in the clear.
func (a *app) openSecrets(s *staging, literals []string, c signing.Checked, files release.Tree) (secret.FileKeys, error) {
	switch {
	case !s.Plaintext && s.identityFiles != nil:
		return nil, fault.New(fault.InvalidArgument, "with --identity, anyone who has the bundle can read its secrets").WithHint("To allow that, add --plaintext-secrets.")
	case !s.Plaintext && len(literals) > 0:
		return nil, fault.New(fault.InvalidArgument, "the bundle would contain what looks like a secret in plain text: %s", text.List(literals)).
			WithHint("Move it to secrets, or allow it with --plaintext-secrets.")
	case !s.Plaintext:
		return nil, nil
	}
	identities, err := secret.ReadIdentities(a.orEnvIdentity(s.identityFiles)...)
	if err != nil {
		return nil, fault.New(fault.InvalidArgument, "%v", err)
	}
	keys := secret.FileKeys{}
	for _, name := range text.Keys(c.Revision.Plan.Secrets) {
		f, isAge := files.Lookup(c.Revision.Plan.Secrets[name].Age)
		if !isAge || (identities == nil && len(literals) > 0) {
			continue
		}
		file, err := files.Read(f, secret.MaxFileSize)
		if err != nil {
			return nil, err
		}
		if err := keys.Add(file, identities); err != nil {
			return nil, fault.New(fault.InvalidArgument, "cannot open the secret %s: %v", name, err).
				WithHint("Name your private key with --identity. Without --plaintext-secrets it travels encrypted, and nodes open it as usual.")
		}
	}
	if s.Plaintext = len(keys)+len(literals) > 0; s.Plaintext {
		s.Warnings = append(s.Warnings, "Anyone who has this file can read its secrets. Guard it, and delete it once it is applied.")
	}
	return keys, nil
}

func writeBundle(ctx context.Context, w io.Writer, s *staging, m bundle.Manifest, c signing.Checked, wrappedKeys map[string][]byte) error {
	b, err := bundle.NewWriter(w, m, c.Content)
	if err != nil {
		return err
	}
	for _, node := range text.Keys(wrappedKeys) {
		if err := b.AddWrappedKeys(id.Node(node), wrappedKeys[node]); err != nil {
			return err
		}
	}
	seen := map[digest.Digest]bool{}
	files := slices.DeleteFunc(slices.Concat(c.Release.Files, imports.Ciphertexts(c.Revision.Plan.Imports())), func(f release.File) bool {
		needless := f.Mode == release.Symlink || seen[f.Digest]
		seen[f.Digest] = seen[f.Digest] || !needless
		return needless
	})
	if err := c.ReadFiles(ctx, files, func(f release.File, content io.Reader) error { return b.AddFile(f.Digest, content) }); err != nil {
		return err
	}
	if err := s.addImages(ctx, b, c); err != nil {
		return err
	}
	return b.Close()
}

func (s *staging) addImages(ctx context.Context, b *bundle.Writer, c signing.Checked) error {
	runs := c.Revision.Plan.Runs()
	if runs == nil || c.Revision.Kind == revision.Stop {
		return nil
	}
	if len(s.platforms) == 0 {
		s.platforms = []string{"linux/amd64"}
	}
	for _, image := range c.Revision.Images {
		if image.Build != "" {
			s.Warnings = append(s.Warnings, fmt.Sprintf("Service %s is built on each node, which must reach all that the build downloads.", image.Service))
		}
		for _, need := range image.Needs() {
			if image.Build == "" {
				need.Platform = runs.PlatformOf(image.Service)
			}
			if err := s.addImage(ctx, b, need); err != nil {
				return err
			}
		}
	}
	slices.Sort(s.Images)
	s.Images = slices.Compact(s.Images)
	return nil
}

func (s *staging) addImage(ctx context.Context, b *bundle.Writer, image plan.Base) error {
	platforms := s.platforms
	if image.Platform != "" {
		platforms = []string{image.Platform}
	}
	switch {
	case image.Digest == "":
		s.Warnings = append(s.Warnings, fmt.Sprintf("The image %s is not pinned, so each node must have it.", image.Reference))
	case !s.withImages:
		s.Warnings = append(s.Warnings, fmt.Sprintf("Each node must have, or be able to pull, %s. To add it, use --images.", image.Reference))
	default:
		s.Images = append(s.Images, image.Name())
		return registry.Fetch(ctx, image.Name(), platforms, b.AddBlob)
	}
	return nil
}
