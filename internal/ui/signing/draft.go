// Package signing fetches a change, checks every byte of it against its digest, drafts the approval, and draws the
// change for its signer. deployctl and the signing page share it, so it must build for WebAssembly.
package signing

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/countersign-deploy/countersign/internal/api/client"
	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/model/signed"
	"github.com/countersign-deploy/countersign/internal/model/trust"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// A signature lasts as long as its proposal, within these bounds. The server names that time, and must not choose any.
const shortestDefault, longestDefault = 24 * time.Hour, 7 * 24 * time.Hour

// Occasion is what a signature is drafted for.
type Occasion int

// The occasions.
const (
	WithoutVote Occasion = iota
	WithVote
	// Either is for a caller that only shows the change, or that goes by Draft.Votes.
	Either
)

// Signer is someone who is about to sign.
type Signer struct {
	API *client.Client
	// Keys are the signer's own. A passkey is not known before it is touched, so without any they are those that
	// Trusted gives the caller's name. The server says what that name is: see Draft.Accept.
	Keys []signed.Fingerprint
	// Trusted is the signer's copy of the nodes' trust file, or nil.
	Trusted  *trust.File
	Occasion Occasion
	// ValidFor is nil for a signature that lasts as long as its proposal.
	ValidFor *time.Duration
	Now      func() time.Time
}

// Draft is an approval that is ready to be signed. Its subject comes from checked bytes.
type Draft struct {
	signed.Approval
	// Proposal and User, the caller's name, are the server's word.
	Proposal *deployv1.Proposal
	User     string
	// Votes is set if the caller has yet to vote. If not, the signature goes to Sign, and not to Approve.
	Votes bool

	revision Checked
	signer   Signer
}

// EndedError refuses a proposal or a train that can no longer be signed. One of the two is set.
type EndedError struct {
	Proposal *deployv1.Proposal
	Train    *deployv1.Train
}

func (e *EndedError) Error() string { return e.Unwrap().Error() }

// Unwrap returns the fault to show, for a caller that has no more to say.
func (e *EndedError) Unwrap() error {
	if e.Train != nil {
		return fault.New(fault.Closed, "train %s has ended, and can no longer be signed", e.Train.GetId())
	}
	return fault.New(fault.Closed, "%s is %s, and can no longer be signed", e.Proposal.GetId(), present.Stage(e.Proposal))
}

// Draft fetches and checks a proposal. reviewed is the digest that the signer has already read, or empty.
func (s Signer) Draft(ctx context.Context, proposal, reviewed string) (Draft, error) {
	res, err := s.API.Proposals.GetProposal(ctx, &deployv1.GetProposalRequest{Id: proposal, Brief: true})
	if err != nil {
		return Draft{}, err
	}
	p := res.GetProposal()
	me, err := WhoVotes(ctx, s.API)
	if err != nil {
		return Draft{}, err
	}
	if err := checkAnswer(p, proposal, reviewed, "proposal"); err != nil {
		return Draft{}, err
	}
	if which := p.GetTrainId(); which != "" && s.Occasion == WithVote {
		return Draft{}, fault.New(fault.InTrain, "%s is a member of train %s, and is approved with that", proposal, which).
			WithHint("Run: deployctl approve %s --key FILE", which)
	}
	return s.draftOf(ctx, p, me)
}

// digested is a proposal or a train.
type digested interface {
	GetId() string
	GetDigest() string
}

// checkAnswer refuses anything but what was asked for, and what was reviewed if anything was.
func checkAnswer(got digested, asked, reviewed, noun string) error {
	switch {
	case got.GetId() != asked:
		return forged("the server gave the %s %.40q for %s", noun, got.GetId(), asked)
	case reviewed == "" || reviewed == got.GetDigest():
		return nil
	case len(reviewed) < len(got.GetDigest()):
		return fault.New(fault.InvalidArgument, "--digest must be the whole digest that you reviewed, from sha256: on")
	}
	return fault.New(fault.DigestMismatch, "the digest of %s is not %.80s", asked, reviewed).
		WithHint("What you reviewed is not this %s.", noun)
}

func (s Signer) draftOf(ctx context.Context, p *deployv1.Proposal, me Voter) (Draft, error) {
	if len(s.Keys) == 0 {
		s.Keys = keysOf(s.Trusted, me.Name)
	}
	d := Draft{Proposal: p, User: me.Name, signer: s}
	d.Purpose = signed.ForApproval
	// A signature counts on nodes whatever the server then says, so none is made that the gate would refuse.
	switch isOwn := me.Name == p.GetRequester(); {
	case hasEnded(p):
		return Draft{}, &EndedError{Proposal: p}
	case isOwn && p.GetException() == 0:
		return Draft{}, refuseOwn(me.Name, p.GetId())
	case isOwn:
		d.Purpose = signed.ForBreakGlass
	default:
		d.Votes = present.IsOpen(p) && !me.hasApproved(p)
	}
	var err error
	if d.revision, err = Fetch(ctx, s.API, p.GetOrg(), present.OriginalName(p), digest.Digest(p.GetDigest())); err != nil {
		return Draft{}, err
	}
	if d.Expires, err = s.expiry(p); err != nil {
		return Draft{}, err
	}
	d.Subject = d.revision.subject()
	return d, nil
}

func hasEnded(p *deployv1.Proposal) bool {
	return !present.IsOpen(p) && p.GetState() != deployv1.ProposalState_PROPOSAL_STATE_DISPATCHED
}

func refuseOwn(user, which string) error {
	return fault.New(fault.SelfApproval, "%s requested %s, and so cannot approve or sign it", user, which).
		WithHint("Ask someone else.")
}

func keysOf(trusted *trust.File, user string) (keys []signed.Fingerprint) {
	for key, principals := range trusted.Keys() {
		if slices.Contains(strings.Split(principals, ","), user) {
			keys = append(keys, signed.Fingerprint(key))
		}
	}
	return keys
}

func (s Signer) expiry(p *deployv1.Proposal) (time.Time, error) {
	now := s.Now()
	lasts := min(max(p.GetExpiresAt().AsTime().Sub(now), shortestDefault), longestDefault)
	if s.ValidFor != nil {
		lasts = *s.ValidFor
	}
	expires := now.Add(lasts + time.Second - 1).Truncate(time.Second)
	if lasts <= 0 {
		return expires, fault.New(fault.InvalidArgument, "--ttl must be a second or more")
	}
	if at := p.GetAt(); at != nil && !expires.After(at.AsTime()) {
		return expires, fault.New(fault.InvalidArgument, "%s is scheduled for %s, and the signature would expire first",
			p.GetId(), s.moment(at.AsTime())).WithHint("Give deployctl a longer --ttl.")
	}
	return expires, nil
}

// moment shows a time in the reader's zone, and names the zone. In a browser, Go names each zone by its offset, as UTC+1.
func (s Signer) moment(t time.Time) string {
	return strings.TrimSuffix(t.In(s.Now().Location()).Format("2006-01-02 15:04:05 MST"), "+0")
}

// Accept says whether a passkey's signature of the draft may be sent. A server that gave the caller another signer's
// name would have the change compared with what only that signer has vouched for, so the key must be of that name.
func (d Draft) Accept(statement signed.Statement) error {
	made, err := statement.Approval(d.Subject)
	if err != nil {
		return fault.New(fault.BadSignature, "the signature does not count, as %v", err)
	}
	if keys := d.signer.Keys; len(keys) > 0 && !slices.Contains(keys, made.Key) {
		return fault.New(fault.Untrusted, "the key %s is not among those of %s in the trust file", made.Key, d.User).
			WithHint("Nothing was sent. Sign with a key that the trust file lists under that name.")
	}
	return nil
}
