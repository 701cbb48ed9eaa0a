package ledger

import "slices"

// Rename is a project that has had other names. No other project of its org ever gets one of them.
type Rename struct {
	Org  string `json:"org"`
	Name string `json:"name"`
	// FormerNames are oldest first.
	FormerNames []string `json:"former_names"`
}

// Renames has some of the projects that were renamed.
type Renames []Rename

// Of returns the project that has or had a name. One that is not among them has no former names.
func (renames Renames) Of(org, name string) Rename {
	for _, r := range renames {
		if r.Org == org && (r.Name == name || slices.Contains(r.FormerNames, name)) {
			return r
		}
	}
	return Rename{Org: org, Name: name}
}

// OriginalName returns the name that a project was created with. That is the one in its revisions and their
// signatures, and so the one by which nodes know it.
func OriginalName(name string, formerNames []string) string {
	if len(formerNames) == 0 {
		return name
	}
	return formerNames[0]
}
