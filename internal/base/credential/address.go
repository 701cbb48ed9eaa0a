package credential

import (
	"net/url"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/memo"
)

// The tokens that git hosts take in a user name's place have 40 characters or more.
var isUserName = memo.Pattern(`^[\w.+@-]{0,39}$`)

// InAddress reports whether a repository's URL contains a password, or a token in the place of a user name.
func InAddress(u *url.URL) bool {
	if _, hasPassword := u.User.Password(); hasPassword {
		return true
	}
	// A / or # in a password ends the host early, and leaves the rest of it in the path or the fragment.
	if strings.Contains(u.EscapedPath()+u.Fragment, "@") {
		return true
	}
	user := u.User.Username()
	// Azure DevOps repeats the organization there, and its name may be longer.
	return u.Scheme != "ssh" && !isUserName(user) && !strings.HasPrefix(u.Path, "/"+user+"/")
}

// WithoutUser drops the user@ of an http or https address. Bitbucket and Azure DevOps put one in the addresses that they
// offer, where it names whoever copied the address and not the project's credential.
func WithoutUser(address string) string {
	u, err := url.Parse(address)
	if err != nil || u.User == nil || (u.Scheme != "https" && u.Scheme != "http") {
		return address
	}
	u.User = nil
	return u.String()
}
