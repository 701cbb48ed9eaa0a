package scenario

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

// ConsoleLink returns a link that signs a user in, once.
func ConsoleLink(r *rig.Rig, user string) string {
	return strings.TrimSpace(r.Ctl(user, "console").OK())
}

// Visitor is a browser without scripts.
type Visitor struct {
	t      *testing.T
	Client *http.Client
	origin string
}

// Do makes a request, and follows its redirects. The header is one name and its value.
func (v Visitor) Do(method, path string, form url.Values, header ...string) Page {
	v.t.Helper()
	if strings.HasPrefix(path, "/") {
		path = v.origin + path
	}
	req, err := http.NewRequestWithContext(v.t.Context(), method, path, strings.NewReader(form.Encode()))
	testkit.Must(v.t, err)
	if req.Header.Set("Content-Type", "application/x-www-form-urlencoded"); header != nil {
		req.Header.Set(header[0], header[1])
	}
	res, err := v.Client.Do(req)
	testkit.Must(v.t, err)
	defer res.Body.Close()
	body, err := io.ReadAll(res.Body)
	testkit.Must(v.t, err)
	return Page{res.StatusCode, res.Header, res.Request.URL, string(body)}
}

// Get loads a page.
func (v Visitor) Get(path string) Page {
	v.t.Helper()
	return v.Do(http.MethodGet, path, nil)
}

// Post sends a form.
func (v Visitor) Post(path string, form url.Values, header ...string) Page {
	v.t.Helper()
	return v.Do(http.MethodPost, path, form, header...)
}

// FormToken returns what the session's forms carry against forgery.
func (v Visitor) FormToken() string {
	return regexp.MustCompile(`name="form_token" value="(\w+)"`).FindStringSubmatch(v.Get("/").Body)[1]
}

// SignInAs signs in through the mock provider.
func (v Visitor) SignInAs(login string) Page {
	v.t.Helper()
	return v.Post(v.Get("/sign-in/sso").URL.String(), url.Values{"login": {login}})
}

// Page is where a request ended.
type Page struct {
	Status int
	Header http.Header
	URL    *url.URL
	Body   string
}

// Is fails the test unless the page has the status and each of the parts.
func (p Page) Is(t *testing.T, status int, parts ...string) Page {
	t.Helper()
	testkit.Contains(t, p.Body, parts...)
	testkit.Equal(t, "the status of "+p.URL.Path, p.Status, status)
	return p
}

// NewVisitor has no cookies yet.
func NewVisitor(t *testing.T, origin string) Visitor {
	jar, _ := cookiejar.New(nil)
	return Visitor{t, &http.Client{Jar: jar}, origin}
}

// Copy has the cookies that v has now, and keeps later ones to itself.
func (v Visitor) Copy() Visitor {
	v.t.Helper()
	origin, err := url.Parse(v.origin)
	testkit.Must(v.t, err)
	twin := NewVisitor(v.t, v.origin)
	twin.Client.Jar.SetCookies(origin, v.Client.Jar.Cookies(origin))
	return twin
}

// VisitAs is signed in as a user.
func VisitAs(t *testing.T, r *rig.Rig, user string) Visitor {
	t.Helper()
	v := NewVisitor(t, r.Server.URL)
	v.SignIn(r, user).Is(t, http.StatusOK, "Inbox")
	return v
}

// BrowseAs returns a browser that is signed in as a user.
func BrowseAs(t *testing.T, r *rig.Rig, user string) *rig.Browser {
	t.Helper()
	b := rig.NewBrowser(t)
	b.Open(ConsoleLink(r, user))
	b.Press("#redeem")
	b.Await("h1", "Inbox")
	return b
}

// SignIn uses a link of the user's, and returns the page to which that leads.
func (v Visitor) SignIn(r *rig.Rig, user string) Page {
	v.t.Helper()
	_, code, _ := strings.Cut(ConsoleLink(r, user), "code=")
	return v.Post("/sign-in", url.Values{"code": {code}})
}
