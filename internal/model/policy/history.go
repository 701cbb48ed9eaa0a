package policy

import "github.com/countersign-deploy/countersign/internal/base/fault"

// LostHistory is the evidence that the database lacks some of what has happened. It is zero if there is none.
type LostHistory struct {
	// Witnesses names the nodes and servers with a checkpoint that the log does not extend.
	Witnesses string
	// Restored is set if the database has come from a dump.
	Restored bool
}

// Refusal says why changes are held, or is nil.
func (h LostHistory) Refusal() error {
	switch {
	case h.Witnesses != "":
		return fault.New(fault.LogDiverged,
			"the receipt log was cut, rewritten or restored: it does not extend the checkpoint kept by %s", h.Witnesses).
			WithHint("Find out why. An admin then lets changes go on with: deployctl recover -m WHY")
	case h.Restored:
		return fault.New(fault.LogDiverged, "the database was restored from a dump, and may lack what happened after it").
			WithHint("An admin lets changes go on with: deployctl recover -m WHY")
	}
	return nil
}
