package console

import (
	"cmp"
	"context"
	"crypto/subtle"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/countersign-deploy/countersign/internal/api/client"
	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const (
	sessionCookie = "countersign"
	pageSize      = 100
	// maxCookie is the longest value that every browser keeps, with room for the name.
	maxCookie = 4000
)

var (
	errForged = fault.New(fault.PermissionDenied, "this form is from another site, or from before you last signed in").
			WithHint("Nothing was changed. Load the page again.")
	errSignedOut = fault.New(fault.Unauthenticated, "your session has ended")
)

// visit is one request. Templates see its exported fields.
type visit struct {
	ctx    context.Context
	w      http.ResponseWriter
	r      *http.Request
	secure bool
	grants policy.Grants
	zone   *time.Location
	// formProof shows that a form came from a page of this session.
	formProof string
	// blocked waits for the reason why no change can be dispatched, on a page that has asked.
	blocked func() string

	Me      *deployv1.WhoAmIResponse
	Org     string
	Orgs    []string
	Problem *fault.Error
	Live    *live
	Title   string
	// Unsent is a form that came to nothing, on the page that says so and on the one that has it back.
	Unsent *unsent
}

// signedIn takes the token from the cookie, which the API itself never reads.
func (c *console) signedIn(page func(*visit) error) func(*visit) error {
	return func(v *visit) (err error) {
		token := v.cookie(sessionCookie)
		if token == "" && (v.r.Method == http.MethodPost || v.isScript()) {
			return errSignedOut
		}
		if token == "" {
			return v.redirect(v.SignInLink())
		}
		v.ctx, v.formProof = client.WithToken(v.ctx, token), digest.Of([]byte("form\x00"+token)).Hex()
		if v.Me, err = c.whoAmI(v); err != nil {
			return err
		}
		v.restoreUnsent()
		for _, g := range v.Me.GetGrants() {
			v.grants = append(v.grants, policy.Grant{Role: policy.Role(wire.Word(g.GetRole())), Scope: policy.Scope{Org: g.GetOrg(), Project: g.GetProject()}})
			v.Orgs = append(v.Orgs, g.GetOrg())
		}
		if v.Orgs, v.Org = slices.Compact(slices.Sorted(slices.Values(v.Orgs))), id.Default; len(v.Orgs) > 0 && !slices.Contains(v.Orgs, id.Default) {
			v.Org = v.Orgs[0]
		}
		v.Org = cmp.Or(v.Param("org"), v.Org)
		if err := v.checkFormToken(); err != nil {
			return err
		}
		return page(v)
	}
}

func (c *console) whoAmI(v *visit) (*deployv1.WhoAmIResponse, error) {
	me, err := c.api.Access.WhoAmI(v.ctx, new(deployv1.WhoAmIRequest))
	if err = c.api.Explain(err); fault.Is(err, fault.Unauthenticated) {
		// The API's hint is for deployctl.
		return nil, fault.New(fault.Unauthenticated, "%v: %v", errSignedOut, err)
	}
	return me, err
}

// FormToken goes into each form. It also says whose the form is, which nothing else does once its session has ended.
func (v *visit) FormToken() string { return v.formProof + "_" + v.userTag() }

func (v *visit) userTag() string { return versionOf([]byte(v.Me.GetUser())) }

func (v *visit) sentFormToken() (proof, userTag string) {
	proof, userTag, _ = strings.Cut(v.r.PostFormValue("form_token"), "_")
	return proof, userTag
}

// checkFormToken keeps a page from acting as anyone but the person whose name it shows.
func (v *visit) checkFormToken() error {
	given, _ := v.sentFormToken()
	if v.r.Method != http.MethodPost || subtle.ConstantTimeCompare([]byte(given), []byte(v.formProof)) == 1 {
		return nil
	}
	if given == "" {
		return errForged
	}
	v.keepUnsent()
	return fault.New(errForged.Cause, "%v", errForged).WithHint("This browser is now signed in as %s.", v.Me.GetUser())
}

// cookieName has the prefix that keeps other hosts of the domain from setting it.
func (v *visit) cookieName(name string) string {
	if v.secure {
		return "__Host-" + name
	}
	return name
}

func (v *visit) cookie(name string) string {
	cookie, err := v.r.Cookie(v.cookieName(name))
	if err != nil {
		return ""
	}
	return cookie.Value
}

// setCookie removes it if life is zero. It is not Secure only on plain HTTP, which is only on loopback.
func (v *visit) setCookie(name, value string, life time.Duration) {
	http.SetCookie(v.w, &http.Cookie{ //nolint:gosec // as above
		Name: v.cookieName(name), Value: value, Path: "/", MaxAge: cmp.Or(int(life.Seconds()), -1), HttpOnly: true, Secure: v.secure, SameSite: http.SameSiteLaxMode,
	})
}

func (v *visit) redirect(to string) error {
	http.Redirect(v.w, v.r, to, http.StatusSeeOther)
	return nil
}

// Param returns a value of the query or the form, as the API would take it.
func (v *visit) Param(name string) string {
	return text.Storable(strings.TrimSpace(strings.ReplaceAll(v.r.FormValue(name), "\r\n", "\n")), maxForm)
}

// Next is the page to come back to after signing in.
func (v *visit) Next() string {
	if strings.HasPrefix(v.r.URL.Path, "/sign-") {
		remembered, _ := url.QueryUnescape(v.cookie(nextCookie))
		return localPath(cmp.Or(v.Param("next"), remembered))
	}
	if org := v.r.PostFormValue("org"); org != "" {
		return v.With("", "org", org)
	}
	return v.r.URL.RequestURI()
}

// SignInLink leads to the sign-in page, and then back here.
func (v *visit) SignInLink() string { return link("/sign-in", nil, []string{"next", v.Next()}) }

// localPath keeps a link from sending someone to another site once they have signed in.
func localPath(path string) string {
	if u, err := url.Parse(path); err != nil || !strings.HasPrefix(path, "/") || strings.HasPrefix(u.Path, "//") || u.Host != "" || strings.Contains(path, `\`) {
		return "/"
	}
	return path
}

// Section is the first part of the path.
func (v *visit) Section() string { return strings.Split(v.r.URL.Path+"/", "/")[1] }

// In returns the link to a page in the org at hand.
func (v *visit) In(path string, pairs ...string) string {
	if v.Org == id.Default {
		return link(path, nil, pairs)
	}
	return link(path, nil, append(pairs, "org", v.Org))
}

// With returns the link to a page with this one's query, and some of that changed.
func (v *visit) With(path string, pairs ...string) string {
	return link(cmp.Or(path, v.r.URL.Path), v.r.URL.Query(), pairs)
}

func link(path string, query url.Values, pairs []string) string {
	if query == nil {
		query = url.Values{}
	}
	for pair := range slices.Chunk(pairs, 2) {
		query.Set(pair[0], pair[1])
	}
	for name := range query {
		if query.Get(name) == "" {
			query.Del(name)
		}
	}
	return strings.TrimSuffix(path+"?"+query.Encode(), "?")
}

// hasRole only decides which buttons to show. The API decides what they do.
func (v *visit) hasRole(role policy.Role, org, project string) bool {
	return v.grants.Allow(role, policy.Scope{Org: org, Project: project})
}

// mayRequestIn reports whether the visitor has the requester role on any project of an org.
func (v *visit) mayRequestIn(org string) bool {
	return slices.ContainsFunc(v.grants, func(g policy.Grant) bool { return v.hasRole(policy.Requester, org, g.Project) })
}
