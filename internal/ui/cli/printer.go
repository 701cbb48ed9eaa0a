package cli

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/charmbracelet/lipgloss"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/base/program"
	"github.com/countersign-deploy/countersign/internal/base/text"
)

// tone is how a piece of text is shown on a terminal.
type tone int

const (
	normal tone = iota
	strong
	faint
	good
	bad
	caution
	accent
)

// span is a piece of a line.
type span struct {
	tone tone
	text string
}

func (t tone) of(s string) span { return span{t, s} }

func (t tone) f(format string, args ...any) span { return span{t, fmt.Sprintf(format, args...)} }

// printer is the only way to a terminal. It escapes everything that it is
// given, so that no command can forget to: text comes from git and from nodes.
type printer struct {
	w *sink
	// fd is the terminal, or -1 if w is not one.
	fd     int
	styles map[tone]lipgloss.Style
	now    func() time.Time
	// unpaged is set for a review that no pages follow.
	unpaged bool
}

// sink keeps the first failure to write, so that no command ends well with its output lost.
type sink struct {
	to    io.Writer
	err   error
	abort func()
}

func (s *sink) Write(data []byte) (n int, err error) {
	if n, err = s.to.Write(data); err != nil && s.err == nil {
		s.err = fmt.Errorf("cannot write the output: %w", err)
		s.abort()
	}
	return n, err
}

func newPrinter(w io.Writer, proc program.Process) *printer {
	p := &printer{w: &sink{to: w, abort: func() {}}, fd: -1, now: proc.Now}
	if fd, ok := program.Terminal(w); ok && proc.Getenv("TERM") != "dumb" {
		p.fd = fd
	}
	if p.fd >= 0 && proc.Getenv("NO_COLOR") == "" {
		base := lipgloss.NewRenderer(w).NewStyle().TabWidth(lipgloss.NoTabConversion)
		color := func(c lipgloss.Color) lipgloss.Style { return base.Foreground(c) }
		p.styles = map[tone]lipgloss.Style{
			strong: base.Bold(true), faint: base.Faint(true), good: color("2"), bad: color("1"), caution: color("3"), accent: color("6"),
		}
	}
	return p
}

func (p *printer) isTerminal() bool { return p.fd >= 0 }

func (p *printer) render(spans ...span) string {
	var out strings.Builder
	for _, s := range spans {
		safe := text.Tabbed(s.text)
		if style, ok := p.styles[s.tone]; ok && safe != "" {
			safe = style.Render(safe)
		}
		out.WriteString(safe)
	}
	return out.String()
}

func (p *printer) line(spans ...span) { fmt.Fprintln(p.w, p.render(spans...)) }

func (p *printer) linef(format string, args ...any) { p.line(normal.f(format, args...)) }

// heading starts a section.
func (p *printer) heading(format string, args ...any) {
	p.line()
	p.line(strong.f(format, args...))
}

// field prints a labelled value.
func (p *printer) field(label string, value ...span) {
	p.line(append([]span{faint.f("%-11s", label)}, value...)...)
}

// fields prints a line for each value, under one label.
func (p *printer) fields(label string, values []string) {
	for _, value := range values {
		p.field(label, normal.of(value))
		label = ""
	}
}

// table is rows of cells.
type table [][]span

func newTable(headings ...string) table {
	var row []span
	for _, heading := range headings {
		row = append(row, faint.of(heading))
	}
	return table{row}
}

func (t *table) add(cells ...span) { *t = append(*t, cells) }

// layOut returns the table's lines, with its columns aligned.
func (p *printer) layOut(indent string, t table) []string {
	width := func(s span) int { return lipgloss.Width(text.Line(s.text)) }
	widths := map[int]int{}
	for _, row := range t {
		for i, cell := range row {
			widths[i] = max(widths[i], width(cell))
		}
	}
	var lines []string
	for _, row := range t {
		line := indent
		for i, cell := range row {
			line += p.render(cell.tone.of(text.Line(cell.text))) + strings.Repeat(" ", widths[i]-width(cell)+2)
		}
		lines = append(lines, strings.TrimRight(line, " "))
	}
	return lines
}

func (p *printer) table(indent string, t table) {
	for _, line := range p.layOut(indent, t) {
		fmt.Fprintln(p.w, line)
	}
}

// list prints a table that has headings, or a sentence if it has no rows.
func (p *printer) list(t table, ifEmpty string) {
	if len(t) == 1 {
		p.linef("%s", ifEmpty)
		return
	}
	p.table("", t)
}

func (p *printer) timestamp(t *timestamppb.Timestamp) string { return timestamp(t, p.now()) }

// timestamp shows a time in the zone of now, which is the reader's, and names the zone.
func timestamp(t *timestamppb.Timestamp, now time.Time) string {
	return t.AsTime().In(now.Location()).Format("2006-01-02 15:04:05 MST")
}

var tones = map[present.Tone]tone{present.Good: good, present.Bad: bad, present.Caution: caution, present.Busy: accent, present.Faint: faint}

func said(s present.Said) span { return tones[s.Tone].of(s.Text) }

// state shows the word for a state, in that state's tone.
func state(word string) span { return said(present.State(word)) }
