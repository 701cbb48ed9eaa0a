package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"github.com/countersign-deploy/countersign/internal/enum"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// progress shows a proposal as it goes: redrawn in place on a terminal, and as plain lines elsewhere.
type progress struct {
	*printer
	outage bool
	// printed is the last line for the proposal, and the last state of each run.
	printed map[string]string
	// drawn is how many lines are on the terminal.
	drawn int
}

func (v *progress) show(p *deployv1.Proposal) {
	headline := p.GetId() + " is " + status(p)
	if v.outage {
		headline = "The server does not answer; trying again"
	}
	if ended(p) {
		headline = ""
	}
	if v.isTerminal() {
		v.redraw(headline, runsOf(p.GetRollout()))
		return
	}
	if headline != "" && headline != v.printed[p.GetId()] {
		v.printed[p.GetId()] = headline
		v.linef("%s", headline)
	}
	for _, r := range runsOf(p.GetRollout()) {
		now := enum.Word(r.GetState())
		if r.GetStartedAt() == nil && r.GetEndedAt() == nil || v.printed[r.GetId()] == now {
			continue
		}
		v.printed[r.GetId()] = now
		line := fmt.Sprintf("%s: %s %s", nodeOf(r), r.doing(), now)
		if r.GetEndedAt() != nil {
			line += ": " + r.GetDetail()
		}
		v.linef("%s", line)
	}
}

// redraw keeps within the screen, since the cursor cannot go back over lines that wrapped or scrolled off.
func (v *progress) redraw(headline string, runs []run) {
	width, height, err := term.GetSize(v.fd)
	if err != nil || width == 0 {
		width, height = 80, 24
	}
	shown, rest := pickRuns(runs, max(1, height-4))
	lines := v.layOut("  ", runTable(shown))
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
func pickRuns(runs []run, room int) (shown []run, rest string) {
	if len(runs) <= room {
		return runs, ""
	}
	urgency := []string{"failed", "lost", "running", "canceled", "allocated", "skipped", "queued", "succeeded"}
	rank := func(r run) int { return slices.Index(urgency, enum.Word(r.GetState())) }
	sorted := slices.SortedStableFunc(slices.Values(runs), func(a, b run) int { return cmp.Compare(rank(a), rank(b)) })
	counts := map[string]int{}
	for _, r := range sorted[room:] {
		counts[enum.Word(r.GetState())]++
	}
	var parts []string
	for _, word := range urgency {
		if counts[word] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[word], word))
		}
	}
	return sorted[:room], "and " + strings.Join(parts, ", ")
}
