package action

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"
)

// Head is the ref of a repository's default branch.
const Head = "HEAD"

// Wanted is what an app asks for from elsewhere. Exactly one of Git, URL, Role and Collection is set.
type Wanted struct {
	// Git is a repository, and URL a tar archive.
	Git, URL string
	// Role and Collection are names on a Galaxy server. Server is empty for the public one.
	Role, Collection, Server string
	// Version is a ref, a role's version, or a range of a collection's versions. If it is empty, any will do.
	Version string
}

func (w Wanted) String() string {
	return strings.TrimSuffix(cmp.Or(w.Role, w.Collection, w.Git, w.URL)+" at "+w.Version, " at ")
}

// IsMetBy reports whether the pin is one of what is wanted. A dependency may come from any server.
func (w Wanted) IsMetBy(p Pin) bool {
	switch {
	case w.Role != p.Role || w.Collection != p.Collection:
		return false
	case w.Collection != "":
		return cmp.Or(w.Server, p.Server) == p.Server && InRange(p.Ref, w.Version)
	case w.Role != "":
		return w.Server == p.Server && cmp.Or(w.Version, p.Ref) == p.Ref
	}
	return w.Git == p.Git && w.URL == p.URL && w.Version == p.Ref
}

// Find returns the pin of what is wanted.
func (l Lock) Find(wanted Wanted) (Pin, bool) {
	if i := slices.IndexFunc(l, wanted.IsMetBy); i >= 0 {
		return l[i], true
	}
	return Pin{}, false
}

// InRange reports whether a version is within one of Galaxy's ranges, such as ">=1.2.0,!=1.3.0".
func InRange(name, written string) bool {
	v, err := version.NewVersion(name)
	for part := range strings.SplitSeq(written, ",") {
		if part = strings.TrimSpace(part); part == "" || part == "*" {
			continue
		}
		limit, invalid := version.NewConstraint(strings.Replace(part, "==", "=", 1))
		if err != nil || invalid != nil || !limit.Check(v) {
			return false
		}
	}
	return true
}
