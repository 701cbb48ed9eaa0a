package source

import (
	"cmp"
	"io/fs"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/credential"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
)

const maxAddress, maxRef = 1000, 255

// The short form of an SSH address: git@host:path.
var scpLike = regexp.MustCompile(`^(?:([\w.-]+)@)?([\w.-]{2,}):([^:\s]+)$`)

// address is where a repository is.
type address struct {
	// text is the address as it was given, but for the user@ of an https one.
	text string
	// scheme is https, http, ssh or file.
	scheme, user, host, path string
}

// parseAddress refuses every transport but those that we vouch for. Its errors never repeat a password.
func parseAddress(given string) (address, error) {
	a := address{text: given}
	if len(given) > maxAddress || text.Line(given) != given {
		return a, fault.New(fault.InvalidArgument, "the repository's address is longer than %d bytes, or has control characters", maxAddress)
	}
	if folder := strings.TrimPrefix(given, "file://"); filepath.IsAbs(folder) {
		a.scheme, a.path = "file", folder
		return a, nil
	}
	if m := scpLike.FindStringSubmatch(given); m != nil && !strings.Contains(given, "://") && !strings.Contains(m[3], "@") {
		a.scheme, a.user, a.host, a.path = "ssh", m[1], m[2], m[3]
		return a, nil
	}
	u, err := url.Parse(given)
	if err != nil || u.Host == "" || (u.Scheme != "https" && u.Scheme != "http" && u.Scheme != "ssh") {
		return a, fault.New(fault.InvalidArgument, "the repository must be an https or ssh address, such as https://git.example.com/apps.git or git@git.example.com:apps.git")
	}
	if credential.InAddress(u) || u.RawQuery != "" {
		return a, fault.New(fault.InvalidArgument, "the repository's address must contain no credentials, because it goes into revisions and receipts").
			WithHint("Leave them out, and store them with: deployctl credential set PROJECT. Write an @ in the path as %%40.")
	}
	a.text, a.scheme, a.host, a.path = credential.WithoutUser(given), u.Scheme, u.Host, u.Path
	if a.scheme == "ssh" {
		a.user = u.User.Username()
	}
	return a, nil
}

func (a address) credentialKind() credential.Kind {
	if a.scheme == "ssh" {
		return credential.SSH
	}
	return credential.HTTPS
}

// userAdvice ends the hint for a credential that was refused.
func (a address) userAdvice() string {
	if a.scheme == "ssh" {
		return ""
	}
	return ", and --user NAME if the host wants the token's owner"
}

func (a address) hostname() string { return (&url.URL{Host: a.host}).Hostname() }

// at returns another repository on the same server, reached in the same way.
func (a address) at(path string) address {
	switch a.path = path; {
	case a.scheme == "file":
		a.text = path
	case !strings.Contains(a.text, "://"):
		a.text = strings.TrimPrefix(a.user+"@", "@") + a.host + ":" + path
	default:
		u := url.URL{Scheme: a.scheme, Host: a.host, Path: path}
		if a.user != "" {
			u.User = url.User(a.user)
		}
		a.text = u.String()
	}
	return a
}

// submodule resolves a URL from .gitmodules. One on this host is reached as this
// repository is, unless there are credentials for the way that it names.
func (a address) submodule(given string, credentials credential.Set) (address, error) {
	if strings.HasPrefix(given, "./") || strings.HasPrefix(given, "../") {
		return a.at(path.Join(a.path, given)), nil
	}
	sub, err := parseAddress(given)
	switch {
	case err != nil:
		return sub, err
	case sub.scheme == "file" && a.scheme != "file":
		return sub, fault.New(fault.InvalidArgument, "a remote repository may not name a folder on this server")
	case sub.scheme != a.scheme && sub.hostname() == a.hostname() && credentials.For(sub.credentialKind(), sub.host).Kind == "":
		root := ""
		if strings.HasPrefix(a.path, "/") {
			root = "/"
		}
		return a.at(root + strings.TrimPrefix(sub.path, "/")), nil
	}
	return sub, nil
}

// CheckRepository refuses an address that Fetch would not use.
func (g Git) CheckRepository(given string) error {
	a, err := parseAddress(given)
	if err == nil && a.scheme == "file" && !g.AllowLocal {
		return fault.New(fault.InvalidArgument, "this server does not read repositories from its own disk").
			WithHint("Give an https or ssh address, or start deployd with --allow-local-repos.")
	}
	return err
}

// IsLocal reports whether a repository is a folder on this machine.
func IsLocal(repository string) bool {
	a, _ := parseAddress(repository)
	return a.scheme == "file"
}

// HostOf returns the host of a repository that is reached with this kind of credential, or "".
func HostOf(repository string, kind credential.Kind) string {
	if a, err := parseAddress(repository); err == nil && a.credentialKind() == kind {
		return a.host
	}
	return ""
}

// Host returns the host of a repository however it is reached, or "".
func Host(repository string) string {
	a, _ := parseAddress(repository)
	return a.host
}

// WebAddress returns where a browser would most likely find a repository, or nil for one on this machine.
func WebAddress(repository string) *url.URL {
	a, err := parseAddress(repository)
	if err != nil || a.scheme == "file" {
		return nil
	}
	web := &url.URL{Scheme: a.scheme, Host: a.host, Path: "/" + strings.TrimSuffix(strings.Trim(a.path, "/"), ".git")}
	if a.scheme == "ssh" {
		web.Scheme, web.Host = "https", strings.TrimSuffix(a.host, ":"+web.Port())
	}
	return web
}

// CleanDir returns an app's folder in the one form that goes into a revision.
func CleanDir(dir string) (string, error) {
	clean := path.Clean(cmp.Or(dir, "."))
	if !fs.ValidPath(clean) || len(clean) > maxAddress {
		return "", fault.New(fault.InvalidArgument, "the path %.200q must be a folder inside the repository, such as apps/shop, of at most %d bytes", dir, maxAddress)
	}
	return clean, nil
}

// CheckRef refuses text that cannot name a commit.
func CheckRef(ref string) error {
	if len(ref) > maxRef {
		return fault.New(fault.InvalidArgument, "a ref has at most %d bytes", maxRef)
	}
	if text.Line(ref) != ref || strings.Contains(ref, " ") {
		return fault.New(fault.InvalidArgument, "%.80q cannot name a branch, tag or commit", ref)
	}
	return nil
}
