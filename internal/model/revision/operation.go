package revision

// Operation is what a revision of the kind Runbook or Restart asks of the revision that each target has installed.
// A node takes the tasks, the vars and the files from that one, so an operation can bring it nothing new.
type Operation struct {
	Runbook string `json:"runbook,omitempty"`
	// Inputs are text, as they were given. Each node checks them against its own copy of the runbook.
	Inputs map[string]string `json:"inputs,omitempty"`
	// Service limits a restart to one Compose service, or one unit.
	Service string `json:"service,omitempty"`
}

// IsOperation reports whether the kind acts on what is installed, and needs no source.
func (k Kind) IsOperation() bool { return k == Runbook || k == Restart }

// IsOperation reports whether the action is that of such a kind.
func (a Action) IsOperation() bool { return Kind(a).IsOperation() }
