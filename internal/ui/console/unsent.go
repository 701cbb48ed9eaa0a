package console

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/text"
)

// unsentCookie carries a form through a sign-in, as the address of its page with the fields for a query.
const unsentCookie = "countersign-unsent"

// untypedFields are those that a page fills in, and so not worth showing to a person.
var untypedFields = []string{"action", "approvals", "digest", "key", "members", "org", "plan", "seen"}

// unsent is a form that reached no API, because its session had ended. Only a person sends it again.
type unsent struct {
	form url.Values
	// IsKept is false of one that is too long for a cookie. IsRestored is true once its page has it back.
	IsKept, IsRestored bool
}

type typedField struct{ Name, Text string }

// Outcome says what did not happen.
func (u *unsent) Outcome() string {
	if action := u.form.Get("action"); action == "approve" || action == "reject" {
		return "Your vote was not recorded"
	}
	return "What you asked for was not done"
}

// Typed returns what would be a pity to lose.
func (u *unsent) Typed() (fields []typedField) {
	for _, name := range text.Keys(u.form) {
		if typed := strings.Join(u.form[name], "\n"); typed != "" && !slices.Contains(untypedFields, name) {
			fields = append(fields, typedField{name, typed})
		}
	}
	return fields
}

// keepUnsent remembers the form that this request has brought, if it is one that a page can take back.
func (v *visit) keepUnsent() {
	if v.r.Method != http.MethodPost || strings.HasPrefix(v.r.URL.Path, "/sign-") || v.r.ParseForm() != nil {
		return
	}
	form := maps.Clone(v.r.PostForm)
	form.Del("form_token")
	kept := url.QueryEscape(v.r.URL.Path) + "?" + form.Encode()
	v.Unsent = &unsent{form: form, IsKept: len(kept) <= maxCookie}
	if !v.Unsent.IsKept {
		// The page can still say that nothing happened.
		kept = url.QueryEscape(v.r.URL.Path) + "?" + url.Values{"action": form["action"]}.Encode()
	}
	v.setCookie(unsentCookie, kept, signInTime)
}

// restoreUnsent gives a page its form back, once. The page finds the fields where it does after a refusal.
func (v *visit) restoreUnsent() {
	path, fields, _ := strings.Cut(v.cookie(unsentCookie), "?")
	if path != url.QueryEscape(v.r.URL.Path) || v.r.Method != http.MethodGet || v.isScript() {
		return
	}
	v.setCookie(unsentCookie, "", 0)
	form, err := url.ParseQuery(fields)
	if err != nil || v.r.ParseForm() != nil {
		return
	}
	maps.Copy(v.r.Form, form)
	v.r.PostForm = form
	v.Unsent = &unsent{form: form, IsRestored: true}
}

// IsAnswer reports whether the page answers a form, so that to load it again would not show the same.
func (v *visit) IsAnswer() bool { return v.r.Method == http.MethodPost || v.Unsent != nil }
