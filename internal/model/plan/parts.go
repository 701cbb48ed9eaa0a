package plan

import "slices"

// MaxParts is how many parts the records of one run keep in all. The run's log has every one.
const MaxParts = 500

// Part is one task of a step's playbook.
type Part struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	Detail string `json:"detail,omitempty"`
}

// KeepParts gives the record as many of the parts as there is room for, in their order, and counts the rest.
// Failures are kept first, and then changes.
func (r *Record) KeepParts(parts []Part, room int) {
	kept := make([]bool, len(parts))
	for _, wanted := range [][]Status{{Failed}, {Changed, WouldChange, Ignored}, {Unchanged}, {Skipped}} {
		for i, part := range parts {
			if room > 0 && slices.Contains(wanted, part.Status) {
				kept[i], room = true, room-1
			}
		}
	}
	r.Parts = nil
	for i, part := range parts {
		if kept[i] {
			r.Parts = append(r.Parts, part)
		}
	}
	r.MoreParts = len(parts) - len(r.Parts)
}
