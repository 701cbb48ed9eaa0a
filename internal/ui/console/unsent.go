package console

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/text"
)

// unsentCookie carries a form through a sign-in, as the tags of its author and its page, and then its fields.
const unsentCookie = "countersign-unsent"

// untypedFields are those that a page fills in, and so not worth showing to a person.
var untypedFields = []string{
	"action", "approvals", "digest", "expected", "key", "members", "org", "plan", "seen", "seen_train",
}

// unsent is a form that reached no API, because its session had ended. Only a person sends it again.
type unsent struct {
	form url.Values
	// NotKept says why its page will not have what was typed, if so.
	NotKept string
	// IsRestored is true once its page has it back.
	IsRestored bool
}

type typedField struct{ Name, Text string }

func (u *unsent) isVote() bool {
	action := u.form.Get("action")
	return action == "approve" || action == "reject"
}

// Outcome says what did not happen.
func (u *unsent) Outcome() string {
	if u.isVote() {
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
	_, author := v.sentFormToken()
	form := maps.Clone(v.r.PostForm)
	form.Del("form_token")
	v.Unsent = &unsent{form: form}
	head, fields := author+"."+v.pageTag()+".", form.Encode()
	switch {
	case v.Me != nil && author != v.userTag():
		v.Unsent.NotKept = "is not kept for another user"
		return
	case strings.TrimSpace(form.Get("vars")) != "":
		// Nothing has checked yet that none is a secret, and a browser writes its cookies to disk.
		v.Unsent.NotKept = "is not kept, as it has vars"
	case len(head+fields) > maxCookie:
		v.Unsent.NotKept = "is too long to be kept"
	}
	if v.Unsent.NotKept != "" {
		// The page can still say that nothing happened. With any other action, it would plan an empty form.
		if fields = ""; v.Unsent.isVote() {
			fields = "action=" + form.Get("action")
		}
	}
	v.setCookie(unsentCookie, head+fields, signInTime)
}

// restoreUnsent gives a page its form back, once. The page finds the fields where it does after a refusal.
func (v *visit) restoreUnsent() {
	kept := v.cookie(unsentCookie)
	if kept == "" || v.r.Method != http.MethodGet || v.isScript() {
		return
	}
	kept, isOwn := strings.CutPrefix(kept, v.userTag()+".")
	fields, isHere := strings.CutPrefix(kept, v.pageTag()+".")
	if isOwn && !isHere {
		return
	}
	v.setCookie(unsentCookie, "", 0)
	form, err := url.ParseQuery(fields)
	if !isOwn || err != nil || v.r.ParseForm() != nil {
		return
	}
	maps.Copy(v.r.Form, form)
	v.r.PostForm = form
	v.Unsent = &unsent{form: form, IsRestored: true}
}

// pageTag tells apart the projects of one name in two orgs.
func (v *visit) pageTag() string {
	return versionOf([]byte(link(v.r.URL.Path, nil, []string{"org", v.Param("org")})))
}

// IsAnswer reports whether the page answers a form, so that to load it again would not show the same.
func (v *visit) IsAnswer() bool { return v.r.Method == http.MethodPost || v.Unsent != nil }
