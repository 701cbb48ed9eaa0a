package signer

import (
	"context"
	"errors"
	"fmt"
	"html/template"
	"slices"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/signed"
	"github.com/countersign-deploy/countersign/internal/model/trust"
	"github.com/countersign-deploy/countersign/internal/ui/signing"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// batch is what one link asks to have signed: a proposal, or the members of a train.
type batch struct {
	drafts []signing.Draft
	// train is nil for a proposal.
	train *deployv1.Train
	// changes are by the proposal's ID, and html shows them all.
	changes map[string]signing.Change
	html    string
}

// reading is the page that a signer reads.
type reading struct {
	Changes          template.HTML
	Comment, WayBack string
}

// prompt is a button, and why the last tap on it came to nothing.
type prompt struct {
	Label  string
	Failed explanation
}

func (p *page) sign(ctx context.Context) error {
	trusted, err := p.site.readTrust(p.browser)
	if err != nil {
		return err
	}
	api, err := p.browser.Connect(p.site.server, p.link.token)
	if err != nil {
		return err
	}
	p.show(wholePage, "waiting", "Fetching the change, and checking it against its digest.")
	// A later page of a diff that fails its check ends the visit, whatever has been touched by then.
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	fetch := fetchProposal
	if id.IsTrain(p.link.id) {
		fetch = fetchTrain
	}
	b, err := fetch(ctx, signing.Signer{API: api, Trusted: trusted, Occasion: signing.Either, Now: p.browser.Now}, p.link.id)
	if err != nil {
		return err
	}
	p.show(wholePage, "reading", reading{rendered(b.html), text.Lines(p.link.message), p.wayBack()})
	stop := p.browser.OnReadOn(func(proposal string, number int32) template.HTML {
		html, err := b.changes[proposal].PageHTML(number)
		if err != nil {
			fail(err)
		}
		return rendered(html)
	})
	defer stop()
	statements, err := p.touchEach(ctx, b, trusted)
	if err != nil {
		return err
	}
	return p.send(ctx, api, b, statements)
}

func fetchProposal(ctx context.Context, signer signing.Signer, proposal string) (batch, error) {
	d, err := signer.Draft(ctx, proposal, "")
	if err != nil {
		return batch{}, err
	}
	change, err := d.Draw(ctx)
	if err != nil {
		return batch{}, err
	}
	html, err := change.HTML()
	return batch{drafts: []signing.Draft{d}, changes: map[string]signing.Change{proposal: change}, html: html}, err
}

func fetchTrain(ctx context.Context, signer signing.Signer, train string) (batch, error) {
	d, err := signer.DraftTrain(ctx, train, "")
	if err != nil {
		return batch{}, err
	}
	changes, err := d.Draw(ctx)
	if err != nil {
		return batch{}, err
	}
	html, err := d.HTML(changes)
	return batch{drafts: d.Drafts, train: d.Train, changes: changes, html: html}, err
}

func (b batch) votes() bool {
	return slices.ContainsFunc(b.drafts, func(d signing.Draft) bool { return d.Votes })
}

// label says what a touch does. Only the last one sends anything.
func (b batch) label(member int) string {
	label := "Sign"
	if b.train != nil {
		label = fmt.Sprintf("Sign %s (%d of %d)", b.drafts[member].Project, member+1, len(b.drafts))
	}
	if member == len(b.drafts)-1 && b.votes() {
		return label + " and approve"
	}
	return label
}

func (p *page) touchEach(ctx context.Context, b batch, trusted *trust.File) (statements []signed.Statement, err error) {
	for later := 1; later < len(b.drafts); later++ {
		p.show(slot(later), "waiting", "Sign the members above first.")
	}
	for i, d := range b.drafts {
		statement, err := p.touch(ctx, slot(i), b.label(i), d, trusted)
		if err != nil {
			return nil, err
		}
		statements = append(statements, statement)
		p.show(slot(i), "signed", d.Project)
	}
	return statements, nil
}

// touch asks until it has a signature that the nodes would count.
func (p *page) touch(ctx context.Context, at Place, label string, d signing.Draft, trusted *trust.File) (signed.Statement, error) {
	ask := prompt{Label: label}
	for {
		p.show(at, "prompt", ask)
		statement, err := p.signOnTap(ctx, d, trusted)
		if ctx.Err() != nil {
			return signed.Statement{}, context.Cause(ctx)
		}
		if err == nil {
			return statement, nil
		}
		ask.Failed = explain(err)
	}
}

func (p *page) signOnTap(ctx context.Context, d signing.Draft, trusted *trust.File) (signed.Statement, error) {
	answer, err := p.browser.SignOnTap(ctx, p.site.origin.Host(), d.Challenge())
	if err != nil {
		return signed.Statement{}, err
	}
	statement, err := countable(d.Approval, answer, trusted, p.browser.Now())
	if err != nil {
		return signed.Statement{}, err
	}
	return statement, d.Accept(statement)
}

// countable returns the answer as a statement, if nodes with that trust file would count it.
func countable(a signed.Approval, answer signed.Assertion, trusted *trust.File, now time.Time) (signed.Statement, error) {
	statement, err := a.Asserted(answer, trusted.Passkeys()...)
	if errors.Is(err, signed.ErrUnknownPasskey) {
		return signed.Statement{}, fault.New(fault.Untrusted, "the nodes do not trust this passkey").
			WithHint("Nothing was sent. Choose another, or have its line added to the nodes' trust file and to this page's copy.")
	}
	if err == nil {
		a, err = statement.Approval(a.Subject)
	}
	if err == nil {
		err = a.CheckOrigin(trusted.SigningOrigin)
	}
	if err == nil {
		err = trusted.CheckKey(a.Project, a.Key, a.Purpose, now)
	}
	if err != nil {
		return signed.Statement{}, fault.New(fault.Untrusted, "the nodes would not count this signature, as %v", err).
			WithHint("Nothing was sent.")
	}
	return statement, nil
}
