package manifest

import (
	"fmt"
	"strings"

	"github.com/countersign-deploy/countersign/internal/model/warning"
)

// maxListedFlaws keeps a refusal readable.
const maxListedFlaws = 10

// judgeFlaws refuses an app that would run otherwise than it is written, unless it already has.
func (l *loader) judgeFlaws() error {
	if len(l.flaws) == 0 {
		return nil
	}
	var lines []string
	for _, flaw := range l.flaws[:min(len(l.flaws), maxListedFlaws)] {
		// A warning is one line, so it does without a hint that shows a file.
		if l.HasRun && strings.Contains(flaw.Hint, "\n") {
			lines = append(lines, flaw.Message+".")
			continue
		}
		lines = append(lines, flaw.Message+". "+flaw.Hint)
	}
	if more := len(l.flaws) - len(lines); more > 0 {
		lines = append(lines, fmt.Sprintf("There are %d more.", more))
	}
	if l.HasRun {
		l.app.Warnings = append(l.app.Warnings, warning.Others("This release has run before. A new one would be refused for what follows.")...)
		l.app.Warnings = append(l.app.Warnings, warning.Others(lines...)...)
		l.app.ComposeWarnings = append(l.app.ComposeWarnings, lines...)
		return nil
	}
	first := l.flaws[0]
	if len(lines) == 1 {
		return first
	}
	return first.WithHint("%s\nAlso refused:\n  %s", first.Hint, strings.Join(lines[1:], "\n  "))
}
