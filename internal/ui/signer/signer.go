// Package signer is the static signing page: what it checks, shows and sends. cmd/signer runs it in a browser.
package signer

import (
	"context"
	_ "embed"
	"errors"
	"html/template"
	"net/url"
	"strings"
	"time"

	"github.com/countersign-deploy/countersign/internal/api/client"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/panics"
	"github.com/countersign-deploy/countersign/internal/model/signed"
)

// Button is the ID of the element whose tap a Browser waits for. A page has one at a time.
const Button = "touch"

// Place is an element, among those that a selector matches.
type Place struct {
	Selector string
	Index    int
}

var wholePage = Place{Selector: "#page"}

// slot is the place of a member's button. It does not go by the member's ID, which the server chooses.
func slot(member int) Place { return Place{".sign-here", member} }

// ErrNoTouch says that the person cancelled, was not recognised, or has no passkey for the page.
var ErrNoTouch = errors.New("the device gave no passkey")

// Browser is all that the page needs of one.
type Browser interface {
	Origin() string
	Now() time.Time
	HasPasskeys() bool
	// ReadFile reads a file beside index.html. If there is none, the error is fs.ErrNotExist.
	ReadFile(name string) ([]byte, error)
	// Connect also forbids the page to call any other server.
	Connect(server, token string) (*client.Client, error)
	// Show replaces what is in the place.
	Show(place Place, content template.HTML)
	// OnReadOn replaces each button.read-on that is pressed with what read returns, until stop is called.
	OnReadOn(read func(proposal string, page int32) template.HTML) (stop func())

	// These wait for a tap on the Button. CreateOnTap returns the new passkey's SubjectPublicKeyInfo.
	AwaitTap(ctx context.Context) error
	SignOnTap(ctx context.Context, relyingParty string, challenge []byte) (signed.Assertion, error)
	CreateOnTap(ctx context.Context, relyingParty, user string, handle []byte) ([]byte, error)
}

// link is the fragment of the page's address. Anyone can write one, so it names no server.
type link struct {
	// id is a proposal's or a train's.
	id, token, message string
	makesPasskey       bool
	user               string
}

func parseLink(fragment string) (link, error) {
	values, err := url.ParseQuery(fragment)
	if err != nil {
		return link{}, fault.New(fault.InvalidArgument, "the link is damaged").WithHint(approveAgain)
	}
	l := link{
		id: values.Get("id"), token: values.Get("token"), message: values.Get("message"),
		makesPasskey: values.Has("new"), user: values.Get("user"),
	}
	switch {
	case l.makesPasskey && l.user == "":
		return l, fault.New(fault.InvalidArgument, "the link does not say whose passkey to make").
			WithHint("Go back to the console, and follow Make a passkey.")
	case l.makesPasskey:
		return l, id.UserName.Check(l.user)
	case l.id == "" || l.token == "":
		return l, fault.New(fault.InvalidArgument, "there is nothing to sign here").
			WithHint("This page opens from Approve, in the console or in Slack. It forgets its link when it is reloaded.")
	}
	return l, nil
}

// page is one visit.
type page struct {
	browser Browser
	site    site
	link    link
}

// Run does what the link asks, and returns once the page shows how that ended.
func Run(ctx context.Context, browser Browser, fragment string) {
	p := &page{browser: browser}
	if err := panics.Catch(func() error { return p.run(ctx, fragment) }); err != nil {
		p.show(wholePage, "problem", problem{explain(err), p.wayBack()})
	}
}

func (p *page) run(ctx context.Context, fragment string) (err error) {
	var linkErr error
	p.link, linkErr = parseLink(fragment)
	// The site comes first, as it has the way back to the console.
	if p.site, err = readSite(p.browser); err != nil {
		return err
	}
	switch {
	case linkErr != nil:
		return linkErr
	case !p.browser.HasPasskeys():
		return fault.New(fault.Incompatible, "this browser has no passkeys").
			WithHint("If an app has opened this page, open the console in the device's own browser, and start there.")
	case p.link.makesPasskey:
		return p.makePasskey(ctx)
	}
	return p.sign(ctx)
}

// wayBack returns the console's page for the link, or "" if the server is not known.
func (p *page) wayBack() string {
	if p.site.server == "" || p.link.id == "" {
		return p.site.server
	}
	// It leads to a train too.
	return p.site.server + "/proposals/" + url.PathEscape(p.link.id)
}

//go:embed page.html
var pageHTML string

var templates = template.Must(template.New("").Parse(pageHTML))

// show takes the value that the template of that name has in its comment.
func (p *page) show(place Place, name string, value any) {
	var html strings.Builder
	if err := templates.ExecuteTemplate(&html, name, value); err != nil {
		panic(err) // The templates and their values are this package's own.
	}
	p.browser.Show(place, rendered(html.String()))
}

// rendered takes only what html/template has made.
func rendered(html string) template.HTML { return template.HTML(html) } //nolint:gosec // it is escaped already
