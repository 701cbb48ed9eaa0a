package console

import (
	"slices"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// signingOffer is how the visitor gives a signature that a change waits for. It stands in for the plain Approve.
type signingOffer struct {
	// Label is that of the button that leads to the signing page. It is empty if there is no such page.
	Label string
	// Command is the way with an SSH key.
	Command string
}

// offerSigning returns nil if no signature of the visitor's would help. The ID is the proposal's, or the train's.
// It takes the proposals that the visitor may vote on.
func offerSigning(v *visit, id string, votable []string, proposals ...*deployv1.Proposal) *signingOffer {
	me, now := v.Me.GetUser(), v.Now()
	var awaited, votes, renews bool
	for _, p := range proposals {
		mayVote, hasVoted := slices.Contains(votable, p.GetId()), slices.Contains(present.Unsigned(p, now), me)
		awaited = awaited || ((mayVote || hasVoted) && present.AwaitsSignatureOf(p, me, now))
		votes = votes || mayVote
		renews = renews || mayRenew(v, p)
	}
	var offer signingOffer
	switch {
	case awaited && votes:
		offer = signingOffer{"Approve with a passkey", "approve " + id}
	case awaited:
		offer = signingOffer{"Sign with a passkey", "sign " + id}
	case renews:
		offer = signingOffer{"Sign again with a passkey", "sign " + id}
	default:
		return nil
	}
	if v.Me.GetSigningOrigin() == "" {
		offer.Label = ""
	}
	return &offer
}

// HasButton takes a nil offer.
func (o *signingOffer) HasButton() bool { return o != nil && o.Label != "" }

func mayRenew(v *visit, p *deployv1.Proposal) bool {
	me := v.Me.GetUser()
	if !present.NeedsFreshSignatures(p, v.Now()) || slices.Contains(present.FreshSigners(p, v.Now()), me) {
		return false
	}
	if me == p.GetRequester() {
		return p.GetException() != 0
	}
	return v.hasRole(policy.Approver, p.GetOrg(), p.GetProject())
}

// NewPasskeyLink is empty unless there is a signing page, and the visitor has a role that signs.
func (v *visit) NewPasskeyLink() string {
	signs := slices.ContainsFunc(v.grants, func(g policy.Grant) bool {
		return g.Role == policy.Approver || g.Role == policy.BreakGlassRole || g.Role == policy.OnCallRole
	})
	if !signs || v.Me.GetSigningOrigin() == "" {
		return ""
	}
	return wire.NewPasskeyURL(v.Me.GetSigningOrigin(), v.Me.GetUser())
}

// orSigning leads a press of the signing button to the signing page, and leaves any other to next.
func (c *console) orSigning(next, page func(*visit) error) func(*visit) error {
	return func(v *visit) error {
		if v.Param("action") != "sign" {
			return next(v)
		}
		if err := c.goSign(v, v.Param("message")); err != nil {
			v.Problem = fault.From(err)
			return page(v)
		}
		return nil
	}
}

// signingDoor is for a link that others can see, such as Slack's. Whoever follows it signs in, and gets a token of
// their own. It takes no comment, since anyone can write a link.
func (c *console) signingDoor(v *visit) error { return c.goSign(v, "") }

func (c *console) goSign(v *visit, message string) error {
	res, err := c.api.Access.CreateSigningLink(v.ctx, &deployv1.CreateSigningLinkRequest{
		Id: text.Storable(v.r.PathValue("id"), 40), Message: message,
	})
	if err != nil {
		return err
	}
	return v.redirect(res.GetUrl())
}
