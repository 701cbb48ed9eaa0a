package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/api/review"
	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/release"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/signed"
	"github.com/countersign-deploy/countersign/internal/model/trust"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const (
	signingHelp = `With --key, the change is drawn here, from bytes that were checked against the digest, and not by the server.
It is compared with the last revision that you signed, or that the people in --trust-file did.`

	// A signature lasts as long as its proposal, within these bounds. The server names that time, and must not choose any.
	shortestDefault, longestDefault = 24 * time.Hour, 7 * 24 * time.Hour
	// maxLookBack is how many revisions are searched for one that can be vouched for.
	maxLookBack = 20
)

// signing has the flags of a command that can sign.
type signing struct {
	keyFile, trustFile string
	validFor           lifetime
	occasion           occasion
}

// occasion is what a signature is drafted for.
type occasion int

const (
	withoutVote occasion = iota
	withVote
	// onlyShown stands for both, since nothing is signed.
	onlyShown
)

func (s *signing) verb() string {
	if s.occasion == withVote {
		return "Approve and sign"
	}
	return "Sign"
}

func (s *signing) flags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&s.keyFile, "key", "", "sign with this SSH private key `file`, or with the key in ssh-agent whose .pub file this is")
	cmd.Flags().StringVar(&s.trustFile, "trust-file", "", "your copy of the nodes' trust `file` (DEPLOY_TRUST_FILE)")
	cmd.Flags().Var(&s.validFor, "ttl", "how long nodes may first accept it (default: until the proposal expires, from one to seven days)")
}

func (a *app) signCommand() *cobra.Command {
	var sign signing
	var wait waiting
	var reviewed string
	var show bool
	var pages paging
	cmd := &cobra.Command{
		Use:   "sign ID --key FILE",
		Short: "Sign a proposal that you have approved, that needs fresh signatures, or whose glass you broke",
		Long: "Sign a proposal that you have approved, that needs fresh signatures, or whose glass you broke.\n" +
			"Of a train, it signs each such member, after one question.\n\n" + signingHelp,
		Example: `  deployctl sign p-4k7mzq2xwd --key ~/.ssh/id_ed25519.pub
  deployctl sign p-4k7mzq2xwd --key ~/.ssh/id_ed25519.pub --show`,
		Args: cobra.ExactArgs(1),
		RunE: a.online(func(ctx context.Context, args []string) error {
			if !show && pages.wantsMore() {
				return fault.New(fault.InvalidArgument, "--page and --file go with --show")
			}
			if id.IsTrain(args[0]) && show {
				sign.occasion = onlyShown
				return a.showTrainDraft(ctx, args[0], sign, pages)
			}
			if id.IsTrain(args[0]) {
				return a.signTrain(ctx, args[0], reviewed, sign, wait)
			}
			if show {
				d, err := a.draft(ctx, args[0], "", sign)
				if err != nil {
					return err
				}
				return a.showDraft(ctx, d, pages)
			}
			_, signature, err := a.countersign(ctx, args[0], reviewed, sign)
			if err != nil {
				return err
			}
			res, err := a.api.Proposals.Sign(ctx, &deployv1.SignRequest{Id: args[0], Signature: signature})
			if err != nil {
				return err
			}
			return a.conclude(ctx, res.GetProposal(), wait, func() {
				a.out.linef("Signed %s.", args[0])
				if a.out.signatures(res.GetProposal()); !wait.wanted && present.IsOpen(res.GetProposal()) {
					a.out.nextStep(res.GetProposal())
				}
			})
		}),
	}
	cmd.Flags().StringVar(&reviewed, "digest", "", "the digest that you reviewed")
	cmd.Flags().BoolVar(&show, "show", false, "only show what you would sign")
	pages.flags(cmd)
	sign.flags(cmd)
	wait.flags(cmd)
	_ = cmd.MarkFlagRequired("key")
	return cmd
}

// draft is an approval that is ready to be signed.
type draft struct {
	signed.Approval
	proposal *deployv1.Proposal
	revision checked
	signerKeys
}

// signerKeys has a signer's own key, and the keys that they trust.
type signerKeys struct {
	key     *sshKey
	keyFile string
	trusted *trust.File
}

// countersign returns the digest that it computed, and a signature over that. Unless one was reviewed, it shows the change and asks.
func (a *app) countersign(ctx context.Context, proposal, reviewed string, s signing) (string, *deployv1.SignedStatement, error) {
	if reviewed == "" {
		if err := a.needTerminal("sign " + proposal + " --show --key " + s.keyFile); err != nil {
			return "", nil, err
		}
	}
	d, err := a.draft(ctx, proposal, reviewed, s)
	if err != nil {
		return "", nil, err
	}
	if reviewed == "" {
		change, err := a.drawChange(ctx, d)
		if err != nil {
			return "", nil, err
		}
		if a.progress.change(change); !a.agrees(ctx, fmt.Sprintf("%s %s?", s.verb(), d.Digest.Short())) {
			return "", nil, notSigned(proposal)
		}
	}
	statement, err := d.key.sign(d.Approval, a.proc)
	return string(d.Digest), wire.Statement(statement), err
}

func notSigned(which string) error {
	return fault.New(fault.Declined, "you did not sign, and %s is as it was", which)
}

func refuseOwn(user, which string) error {
	return fault.New(fault.SelfApproval, "%s requested %s, and so cannot approve or sign it", user, which).WithHint("Ask someone else.")
}

func (a *app) readKeys(ctx context.Context, s signing) (keys signerKeys, err error) {
	keys.keyFile = s.keyFile
	if keys.key, err = a.readKey(ctx, s.keyFile); err != nil {
		return keys, err
	}
	if file := cmp.Or(s.trustFile, a.proc.Getenv("DEPLOY_TRUST_FILE")); file != "" {
		if keys.trusted, err = trust.Read(file); err != nil {
			return keys, fault.New(fault.InvalidArgument, "%v", err)
		}
	}
	return keys, nil
}

// digested is a proposal or a train.
type digested interface {
	GetId() string
	GetDigest() string
}

// checkReviewed takes an empty digest: the signer is then shown the change.
func checkReviewed(reviewed string, of digested, noun string) error {
	switch {
	case reviewed == "" || reviewed == of.GetDigest():
		return nil
	case len(reviewed) < len(of.GetDigest()):
		return fault.New(fault.InvalidArgument, "--digest must be the whole digest that you reviewed, from sha256: on")
	}
	return fault.New(fault.DigestMismatch, "the digest of %s is not %.80s", of.GetId(), reviewed).
		WithHint("What you reviewed is not this %s.", noun)
}

func (a *app) draft(ctx context.Context, proposal, reviewed string, s signing) (draft, error) {
	keys, err := a.readKeys(ctx, s)
	if err != nil {
		return draft{}, err
	}
	res, err := a.api.Proposals.GetProposal(ctx, &deployv1.GetProposalRequest{Id: proposal, Brief: true})
	if err != nil {
		return draft{}, err
	}
	me, err := a.api.Access.WhoAmI(ctx, new(deployv1.WhoAmIRequest))
	if err != nil {
		return draft{}, err
	}
	if err := checkReviewed(reviewed, res.GetProposal(), "proposal"); err != nil {
		return draft{}, err
	}
	if which := res.GetProposal().GetTrainId(); which != "" && s.occasion == withVote {
		return draft{}, fault.New(fault.InTrain, "%s is a member of train %s, and is approved with that", proposal, which).
			WithHint("Run: deployctl approve %s --key FILE", which)
	}
	return a.draftOf(ctx, res.GetProposal(), me.GetUser(), keys, s)
}

func (a *app) draftOf(ctx context.Context, p *deployv1.Proposal, user string, keys signerKeys, s signing) (d draft, err error) {
	// A signature counts on nodes whatever the server then says, so none is made that the gate would refuse.
	d.proposal, d.signerKeys, d.Purpose, d.Key = p, keys, signed.ForApproval, signed.FingerprintOf(keys.key.public)
	switch isOwn := user == p.GetRequester(); {
	case !present.IsOpen(p) && p.GetState() != deployv1.ProposalState_PROPOSAL_STATE_DISPATCHED:
		return d, verdict(p)
	case isOwn && p.GetException() == 0:
		return d, refuseOwn(user, p.GetId())
	case isOwn:
		d.Purpose = signed.ForBreakGlass
	}
	if d.revision, err = a.fetchRevision(ctx, p.GetOrg(), present.OriginalName(p), digest.Digest(p.GetDigest())); err != nil {
		return d, err
	}
	d.Subject = d.revision.subject()
	d.Expires, err = s.expiry(p, a.proc.Now())
	return d, err
}

func (s signing) expiry(p *deployv1.Proposal, now time.Time) (time.Time, error) {
	lasts := min(max(p.GetExpiresAt().AsTime().Sub(now), shortestDefault), longestDefault)
	if s.validFor.Duration != nil {
		lasts = s.validFor.AsDuration()
	}
	expires := now.Add(lasts + time.Second - 1).Truncate(time.Second)
	if lasts <= 0 {
		return expires, fault.New(fault.InvalidArgument, "--ttl must be a second or more")
	}
	if p.GetAt() != nil && !expires.After(p.GetAt().AsTime()) {
		return expires, fault.New(fault.InvalidArgument, "%s is scheduled for %s, and the signature would expire first",
			p.GetId(), timestamp(p.GetAt(), now)).WithHint("Give a longer --ttl.")
	}
	return expires, nil
}

// baseline returns the nearest earlier revision that the signer can vouch for, or the zero one. The
// server chooses the base, so against any other it could hide a change by putting it on both sides.
func (a *app) baseline(ctx context.Context, d draft) (earlier checked, signedBy string, err error) {
	rev := d.revision.Revision
	for base, i := rev.Base.Digest, 0; base != "" && i < maxLookBack; base, i = earlier.Revision.Base.Digest, i+1 {
		if earlier, err = a.fetchRevision(ctx, rev.Org, rev.Project, base); err != nil {
			return checked{}, "", err
		}
		subject := rev.Subject(base)
		if slices.ContainsFunc(earlier.signatures, func(s signed.Statement) bool {
			approval, err := s.Approval(subject)
			return err == nil && approval.Key == d.Key
		}) {
			return earlier, "you", nil
		}
		if d.trusted != nil && d.trusted.EverSigned(subject, earlier.signatures, a.proc.Now()) {
			return earlier, "the people in your trust file", nil
		}
	}
	return checked{}, "", nil
}

// change is what a signer reads. Only Unchecked is the server's word.
type change struct {
	Installation string         `json:"installation"`
	Project      string         `json:"project"`
	Digest       digest.Digest  `json:"digest"`
	Sequence     int64          `json:"base_sequence"`
	Purpose      signed.Purpose `json:"namespace"`
	Key          string         `json:"key"`
	Expires      time.Time      `json:"expires_at"`
	Against      string         `json:"compared_with"`
	Settings     []string       `json:"settings"`
	Files        []any          `json:"files"`
	Tasks        []any          `json:"task_texts"`
	MoreTasks    int32          `json:"more_task_texts"`
	LeftOut      []any          `json:"left_out"`
	Runbooks     []any          `json:"runbooks,omitempty"`
	Imports      []any          `json:"imports,omitempty"`
	Services     []any          `json:"services,omitempty"`
	Unchecked    string         `json:"unchecked"`
	// FreshData is apart from Settings, which leaves it out if the earlier revision had the same.
	FreshData []string `json:"fresh_data,omitempty"`
	// Version is apart for the same reason.
	Version string `json:"version,omitempty"`

	kind string
	// first is the first page, rest has the others, and command is what shows those.
	first   *deployv1.Review
	rest    review.Rest
	command string
}

func (a *app) drawChange(ctx context.Context, d draft) (c change, err error) {
	earlier, signedBy, err := a.baseline(ctx, d)
	if err != nil {
		return c, err
	}
	rev, p := d.revision.Revision, d.proposal
	c = change{
		Installation: d.Installation, Project: d.Project, Digest: d.Digest, Sequence: rev.Base.Sequence, Purpose: d.Purpose, Key: string(d.Key), Expires: d.Expires,
		Against: "nothing, as this is the project's first revision", Settings: review.Settings(earlier.Content, d.revision.Content), kind: string(rev.Kind),
		Unchecked: strings.TrimSuffix(fmt.Sprintf("%s was requested by %s: %s", p.GetId(), p.GetRequester(), strings.TrimSpace(p.GetMessage()+" "+p.GetTicket())), ": "),
		FreshData: rev.FreshData, Version: rev.Version,
	}
	if rev.Kind.IsOperation() {
		return a.drawOperation(ctx, d, c)
	}
	if signedBy != "" {
		c.Against = fmt.Sprintf("%s of %s, which %s signed",
			earlier.Revision.Kind, text.Labelled(earlier.Revision.Version, earlier.Revision.Source.Commit), signedBy)
		if since := rev.Base.Sequence - earlier.Revision.Base.Sequence - 1; since != 0 {
			c.Against += fmt.Sprintf("; %s came between", text.Count(since, "other revision"))
		}
	} else if rev.Base != (revision.Base{}) {
		c.Against = "nothing, as you signed none of the recent revisions; with --trust-file, those that others signed count too"
	}
	before := a.tree(ctx, earlier)
	read := before.Copy
	before.Copy = func(w io.Writer, f release.File) error {
		// If its content has been pruned, all of the new file is shown.
		if err := read(w, f); !fault.Is(err, fault.NotFound) {
			return err
		}
		return nil
	}
	c.first = &deployv1.Review{LeftOut: review.LeftOut(rev.Plan), Imports: review.Imports(earlier.Revision.Plan.Imports(), rev.Plan.Imports())}
	switch {
	case rev.Kind == revision.Stop:
	case signedBy == "" && rev.Base != (revision.Base{}):
		c.first.Services = review.UncomparedServices(rev)
	default:
		c.first.Services = review.Services(earlier.Revision, rev)
	}
	c.Services = plainList(c.first.GetServices())
	c.rest, c.command = review.Rest{Before: before, After: a.tree(ctx, d.revision)}, "sign "+p.GetId()+" --key "+d.keyFile+" --show"
	if c.first.Files, err = review.Files(before, c.rest.After, rev.Source.Path); err != nil {
		return c, err
	}
	texts, err := a.drawTasks(ctx, d, review.NewEarlier(earlier.Revision, earlier.Targets, before), c.first)
	if err != nil {
		return c, err
	}
	c.rest.Files = c.first.GetFiles()
	c.first.TaskTexts, c.rest.Tasks, c.first.MoreTaskTexts = texts.Split()
	c.Files, c.LeftOut = plainList(c.first.GetFiles()), plainList(c.first.GetLeftOut())
	c.Runbooks, c.Imports = plainList(c.first.GetRunbooks()), plainList(c.first.GetImports())
	c.Tasks, c.MoreTasks = plainList(c.first.GetTaskTexts()), c.first.GetMoreTaskTexts()
	return c, nil
}

func (a *app) showDraft(ctx context.Context, d draft, pages paging) error {
	c, err := a.drawChange(ctx, d)
	if err != nil {
		return err
	}
	if pages.wantsFirst() {
		if err := a.resultValue(func() any { return c }, func() { a.out.change(c) }); err != nil {
			return err
		}
	}
	if !pages.wantsMore() {
		return nil
	}
	return c.rest.Pages(pages.number(), pages.file, func(page *deployv1.ReadDiffResponse) error {
		return a.showPage(page, pages, c.command)
	})
}

func (p *printer) change(c change) {
	p.line(strong.f("To sign: %s %s", c.kind, c.Project))
	p.field("Unchecked", normal.of(c.Unchecked))
	p.line(faint.of("All that follows was drawn here, from bytes that hash to the digest."))
	p.field("Against", normal.of(c.Against))
	p.heading("Files")
	if p.fileChanges(c.first.GetFiles()); len(c.Files) == 0 {
		p.line(faint.of("  no change"))
	}
	p.importChanges(c.first.GetImports())
	p.heading("Plan, vars and nodes")
	for _, line := range c.Settings {
		p.line(normal.of("  "), diffTones[line[0]].of(line))
	}
	if len(c.Settings) == 0 {
		p.line(faint.of("  no change"))
	}
	p.signedServices(c.first.GetServices())
	p.runbookChanges(c.first.GetRunbooks())
	p.leftOut(c.first.GetLeftOut())
	p.taskTexts(c.first.GetTaskTexts(), c.MoreTasks, present.TextNodes)
	if slices.ContainsFunc(c.first.GetTaskTexts(), (*deployv1.TaskText).GetStop) {
		p.line(faint.of("  A node runs the stop tasks of what it has installed. Which revision that is, is the server's word."))
	}
	p.line()
	var encrypted []string
	for _, f := range c.first.GetFiles() {
		if f.GetEdit() != deployv1.Edit_EDIT_REMOVED && f.GetEncrypted() {
			encrypted = append(encrypted, f.GetPath())
		}
	}
	for _, f := range c.first.GetImports() {
		// Which names have changed is the server's word, so this goes by the ciphertext.
		if f.GetEdit() == deployv1.Edit_EDIT_ADDED || f.GetEdit() == deployv1.Edit_EDIT_CHANGED {
			encrypted = append(encrypted, f.GetPath())
		}
	}
	if encrypted != nil {
		p.field("Not shown", caution.of("the content of "+text.List(encrypted)))
	}
	p.cut(c.first, c.command)
	p.freshData(c.FreshData)
	p.field("Project", normal.f("%s, after %s", c.Project, text.Count(c.Sequence, "earlier revision")), faint.f(" (installation %s)", c.Installation))
	p.fields("Version", strings.Fields(c.Version))
	p.field("Digest", strong.of(string(c.Digest)))
	p.field("Key", normal.of(c.Key))
	p.field("Valid", normal.of("until "+p.timestamp(timestamppb.New(c.Expires))))
	if c.Purpose == signed.ForBreakGlass {
		p.field("Exception", bad.of("BREAK-GLASS: nodes that list this key for it will ask for no other"))
	}
}
