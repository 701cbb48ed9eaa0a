package expr

import "errors"

// AppVersion is the name under which expressions read the revision's version.
const AppVersion = "app.version"

var errNoVersion = errors.New("app.version is not set: give it with --version")

// MayBeVersion reports whether what is read under a name includes the version.
func MayBeVersion(name string) bool { return name == "app" || name == AppVersion }

// lacksVersion reports whether an expression needs a version, and the scope has none. It is asked ahead of CEL, which
// is not given an expression that also reads a secret until the run is on its node.
func (s Scope) lacksVersion(e *expression) (lacks bool) {
	app, isKnown := s.names["app"].(map[string]Value)
	if !isKnown || app["version"] != nil {
		return false
	}
	for _, r := range e.reads {
		if r.local || r.name() != AppVersion {
			continue
		}
		if r.tested || r.optional {
			return false
		}
		lacks = true
	}
	return lacks
}
