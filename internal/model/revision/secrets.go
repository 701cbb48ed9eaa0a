package revision

import "slices"

// AgeFiles returns the paths in the release of the age files that the revision names as secrets.
func (r Revision) AgeFiles() (paths []string) {
	for _, source := range r.Plan.Secrets {
		if source.Age != "" {
			paths = append(paths, source.Age)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// NeedsFileKeys reports whether a node must decrypt anything to run the revision.
func (r Revision) NeedsFileKeys() bool { return len(r.AgeFiles())+len(r.Plan.Imports()) > 0 }
