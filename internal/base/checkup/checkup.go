// Package checkup contains what the two doctors find, and the checks that they share.
package checkup

import (
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/disk"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
)

const (
	maxSkew = time.Minute
	lowDisk = 1 << 30
)

// State is how a check came out.
type State string

// The states.
const (
	OK      State = "ok"
	Warning State = "warning"
	Failed  State = "failed"
)

// Finding is the result of one check.
type Finding struct {
	Check  string `json:"check"`
	State  State  `json:"state"`
	Detail string `json:"detail"`
	Fix    string `json:"fix"`
}

// Findings are in the order of their checks.
type Findings []Finding

// Add notes a finding. The fix is dropped if all is well.
func (f *Findings) Add(check string, state State, detail, fix string) {
	if state == OK {
		fix = ""
	}
	*f = append(*f, Finding{check, state, detail, fix})
}

// Fail notes an error, with its hint as the fix.
func (f *Findings) Fail(check string, err error) {
	f.Add(check, Failed, fault.From(err).Message, fault.From(err).Hint)
}

// If returns the state if there is trouble, and OK otherwise.
func If(trouble bool, state State) State {
	if trouble {
		return state
	}
	return OK
}

// Clock judges how far one clock is ahead of the server's.
func (f *Findings) Clock(whose string, ahead time.Duration) {
	detail := whose + " clock agrees with the server's"
	if ahead.Abs() > maxSkew {
		detail = whose + " clock is " + text.Skew(ahead) + " the server's"
	}
	f.Add("clock", If(ahead.Abs() > maxSkew, Failed), detail, "Turn on time synchronisation on both: timedatectl set-ntp true")
}

// Disk judges the room in a folder.
func (f *Findings) Disk(where string, free, size int64, fix string) {
	state := If(free < lowDisk || free < size/50, Warning)
	if free < disk.Full {
		state = Failed
	}
	f.Add("disk", state, fmt.Sprintf("%.1f of %.0f GiB free in %s", float64(free)/(1<<30), float64(size)/(1<<30), where), fix)
}

// Print writes a line for each finding, and one for its fix.
func (f Findings) Print(w io.Writer) {
	for _, found := range f {
		fmt.Fprintf(w, "%-8s %-13s %s\n", found.State, found.Check, text.Line(found.Detail))
		if found.Fix != "" {
			fmt.Fprintf(w, "%23s%s\n", "", text.Line(found.Fix))
		}
	}
}

// Err names the checks that failed. A warning is no failure.
func (f Findings) Err() error {
	var failed []string
	for _, found := range f {
		if found.State == Failed {
			failed = append(failed, found.Check)
		}
	}
	if failed == nil {
		return nil
	}
	return fault.New(fault.Unwell, "failed: %s", text.List(slices.Compact(failed)))
}
