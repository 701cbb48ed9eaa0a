package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/api/wire"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// progress shows a proposal or a train as it goes: redrawn in place on a terminal, and as plain lines elsewhere.
type progress struct {
	*printer
	outage bool
	// printed is the last line for each proposal or train, and the last state of each run.
	printed map[string]string
	// drawn is how many lines are on the terminal.
	drawn int
}

func (a *app) newProgress() *progress {
	view := &progress{printer: a.out, printed: map[string]string{}}
	if a.format == formatJSON {
		view.printer = a.progress
	}
	return view
}

func (v *progress) show(p *deployv1.Proposal) {
	headline := v.headline(p.GetId(), status(p, v.now()), present.Ended(p))
	if v.isTerminal() {
		v.redraw(headline, func(room int) (table, string) {
			shown, rest := pickRuns(present.Runs(p.GetRollout()), room)
			return runTable(shown), rest
		})
		return
	}
	v.logOnce(p.GetId(), headline)
	v.logRuns("", p)
}

// headline is empty at the end, when the verdict takes its place.
func (v *progress) headline(which, standing string, ended bool) string {
	switch {
	case ended:
		return ""
	case v.outage:
		return "The server does not answer; trying again"
	}
	return which + " is " + standing
}

// logOnce prints a line about something, unless that was the last one about it.
func (v *progress) logOnce(about, line string) {
	if line != "" && line != v.printed[about] {
		v.printed[about] = line
		v.linef("%s", line)
	}
}

func (v *progress) logRuns(lead string, p *deployv1.Proposal) {
	for _, r := range present.Runs(p.GetRollout()) {
		now := wire.Word(r.GetState())
		if r.GetStartedAt() == nil && r.GetEndedAt() == nil || v.printed[r.GetId()] == now {
			continue
		}
		v.printed[r.GetId()] = now
		line := fmt.Sprintf("%s%s: %s %s", lead, r.Where(), r.Doing(), now)
		if r.GetEndedAt() != nil {
			line += ": " + r.GetDetail()
		}
		v.linef("%s", line)
	}
}

// redraw keeps within the screen, since the cursor cannot go back over lines that wrapped or scrolled off.
func (v *progress) redraw(headline string, fill func(room int) (rows table, rest string)) {
	width, height, err := term.GetSize(v.fd)
	if err != nil || width == 0 {
		width, height = 80, 24
	}
	rows, rest := fill(max(1, height-4))
	lines := v.layOut("  ", rows)
	if rest != "" {
		lines = append(lines, v.render(faint.of("  "+rest)))
	}
	if final := headline == ""; !final {
		lines = slices.Insert(lines, 0, v.render(strong.of(headline)))
		for i := range lines {
			lines[i] = ansi.Truncate(lines[i], width-1, "…")
		}
	}
	var frame strings.Builder
	if v.drawn > 0 {
		frame.WriteString(ansi.CursorUp(v.drawn) + "\r" + ansi.EraseScreenBelow)
	}
	for _, line := range lines {
		frame.WriteString(line + "\n")
	}
	v.drawn = len(lines)
	fmt.Fprint(v.w, frame.String())
}

// pickRuns returns the runs that most need to be seen, if not all fit, and a count of the rest.
func pickRuns(runs []present.Run, room int) (shown []present.Run, rest string) {
	if len(runs) <= room {
		return runs, ""
	}
	sorted := present.ByUrgency(runs)
	return sorted[:room], "and " + present.Join(present.Tally(sorted[room:]))
}
