package status

// Unresolved is a change that some node has taken, and that has ended with neither a success nor a rollback.
type Unresolved struct {
	Split
	// Adopted is set if a recovery took it from reports, so that it could have no success on record.
	// Only then do Nodes and Runs count the nodes that it was for, and those that it was found on.
	Adopted     bool
	Nodes, Runs int
}

// LastSplit returns the first of a project's changes that stopped half way. They are given newest first.
// standing says that the project's last success is still what it should run.
func LastSplit(changes []Unresolved, standing bool) Split {
	for _, c := range changes {
		if (c.Adopted && c.Runs < c.Nodes) || (!c.Adopted && !standing) {
			return c.Split
		}
	}
	return Split{}
}
