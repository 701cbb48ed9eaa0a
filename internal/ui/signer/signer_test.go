package signer

import (
	"context"
	"html/template"
	"io/fs"
	"net/http"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"

	"github.com/countersign-deploy/countersign/internal/api/client"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/dev/passkey"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/signed"
	"github.com/countersign-deploy/countersign/internal/model/trust"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const origin = "https://sign.example.com"

// stub is a browser whose server refuses every token. It has no way to ask for a touch.
type stub struct {
	Browser
	origin     string
	files      map[string]string
	noPasskeys bool
	called     string
	shown      template.HTML
}

func (s *stub) Origin() string                      { return s.origin }
func (s *stub) HasPasskeys() bool                   { return !s.noPasskeys }
func (s *stub) Show(_ Place, content template.HTML) { s.shown = content }

func (s *stub) ReadFile(name string) ([]byte, error) {
	if s.files[name] == "" {
		return nil, fs.ErrNotExist
	}
	return []byte(s.files[name]), nil
}

func (s *stub) Connect(server, _ string) (*client.Client, error) {
	s.called = server
	return client.Within(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		refusal := connect.NewError(connect.CodeUnauthenticated, context.DeadlineExceeded)
		detail, _ := connect.NewErrorDetail(&deployv1.ErrorInfo{Reason: string(fault.Unauthenticated)})
		refusal.AddDetail(detail)
		_ = connect.NewErrorWriter().Write(w, r, refusal)
	})), nil
}

func trustFile(rule string, keys ...passkey.Passkey) string {
	file := "signing_origin: " + origin + "\nprojects: [" + rule + "]\nallowed_signers: |\n"
	for _, key := range keys {
		file += "  " + key.Line() + "\n"
	}
	return file
}

func TestThePageSaysWhyItCannotSign(t *testing.T) {
	const (
		server, good = "https://deploy.example.com", "id=p-1&token=secret"
		back         = `href="` + server + `/proposals/p-1"`
		ownHost      = "does not run on the server&#39;s own host"
	)
	file := func(name, content string) func(*stub) { return func(s *stub) { s.files[name] = content } }
	at := func(origin string) func(*stub) { return func(s *stub) { s.origin = origin } }
	asItIs := func(*stub) {}
	for name, c := range map[string]struct {
		alter      func(*stub)
		link, says string
		wayBack    string
		calls      string
	}{
		"an expired link":        {asItIs, good, "This link has expired", back, server},
		"a link names a server":  {asItIs, good + "&server=https://other.example.com", "This link has expired", back, server},
		"no link":                {asItIs, "", "There is nothing to sign here", `href="` + server + `"`, ""},
		"a damaged link":         {asItIs, "id=%zz", "The link is damaged", `href="` + server + `"`, ""},
		"no name for a passkey":  {asItIs, "new", "does not say whose passkey", `href="` + server + `"`, ""},
		"a name with a new line": {asItIs, "new&user=ana%0Aeve", "user name", `href="` + server + `"`, ""},
		"no config":              {file("config.json", ""), good, "has no config.json", "", ""},
		"a page for a config":    {file("config.json", "<html>"), good, "config.json is not valid", "", ""},
		"a server without TLS":   {file("config.json", `{"server": "http://deploy.example.com"}`), good, "is not a URL such as", "", ""},
		"a script for a server":  {file("config.json", `{"server": "javascript:alert(1)"}`), good, "is not a URL such as", "", ""},
		"a config from Notepad":  {file("config.json", "\ufeff{\"server\": \""+server+"\"}\r\n"), good, "This link has expired", back, server},
		"no trust file":          {file("trust.yaml", ""), good, "has no trust.yaml", back, ""},
		"a damaged trust file":   {file("trust.yaml", "projects: []"), good, "trust file is not valid", back, ""},
		"another origin":         {at("https://sign.example.org"), good, "signing_origin: https://sign.example.org", back, ""},
		"the server's origin":    {at(server), good, ownHost, back, ""},
		"the server's host":      {at(server + ":8443"), "new&user=ana", ownHost, `href="` + server + `"`, ""},
		"the server's parent":    {at("https://example.com"), good, ownHost, back, ""},
		"an address":             {at("https://192.0.2.1"), good, "needs a host name", back, ""},
		"an app's own browser":   {func(s *stub) { s.noPasskeys = true }, good, "This browser has no passkeys", back, ""},
	} {
		t.Run(name, func(t *testing.T) {
			browser := &stub{origin: origin, files: map[string]string{
				"config.json": `{"server": "` + server + `/"}`,
				"trust.yaml":  trustFile("{match: '*', threshold: 1}", passkey.New(t, "ana", origin)),
			}}
			c.alter(browser)
			Run(t.Context(), browser, c.link)
			testkit.Contains(t, string(browser.shown), `id="problem"`, c.says, c.wayBack)
			testkit.Equal(t, "the server that it called", browser.called, c.calls)
			testkit.Equal(t, "it shows the token", strings.Contains(string(browser.shown), "secret"), false)
		})
	}
}

func TestOnlyASignatureThatNodesWouldCountIsKept(t *testing.T) {
	ana, ben := passkey.New(t, "ana", origin), passkey.New(t, "ben", origin)
	trusted, err := trust.Parse("trust.yaml", []byte(trustFile("{match: shop, threshold: 1, signers: [ana]}", ana, ben)))
	testkit.Must(t, err)
	now := time.Now()
	approval := signed.Approval{
		Subject: signed.Subject{Installation: "i-1", Project: "default/shop", Digest: digest.Of(nil)},
		Purpose: signed.ForApproval, Expires: now.Add(time.Hour),
	}
	_, err = countable(approval, ana.Get(approval.Challenge()), trusted, now)
	testkit.Must(t, err)

	unverified := ana
	unverified.Flags = passkey.UserPresent
	for says, key := range map[string]passkey.Passkey{
		"The nodes do not trust this passkey": passkey.New(t, "eve", origin),
		"ben is no signer for this project":   ben,
		"did not verify its user":             unverified,
		"the signing origin is " + origin:     ana.At(origin + ":8443"),
	} {
		_, err := countable(approval, key.Get(approval.Challenge()), trusted, now)
		testkit.Fails(t, err, "")
		testkit.Contains(t, explain(err).What, says)
	}
}

// A new link would not help.
func TestLapsedRightsAreNotCalledAnExpiredLink(t *testing.T) {
	got := explain(fault.New(fault.Lapsed, "the rights of ana have lapsed").WithHint("Sign in again with: deployctl login --sso"))
	testkit.Equal(t, "what happened", got.What, "The rights of ana have lapsed.")
	testkit.Contains(t, got.Next, "Sign in to the console again")
}
