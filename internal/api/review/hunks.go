package review

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"
	"unicode/utf8"
)

const (
	contextLines = 3
	// A hunk ends once it has maxHunk bytes, and the next goes on from there. So a page can start with a header.
	maxHunk = 16 << 10
)

// hunks yields a unified diff, with no lines of file names. An error comes last.
func hunks(before, after io.Reader) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		was, is := newLineReader(before), newLineReader(after)
		var w hunkWriter
		for m, line := range compare(was, is) {
			// A side that cannot be read must not pass for one that has ended.
			if was.scanner.Err() != nil || is.scanner.Err() != nil {
				break
			}
			if hunk := w.add(m, line); hunk != "" && !yield(hunk, nil) {
				return
			}
		}
		if err := errors.Join(was.scanner.Err(), is.scanner.Err()); err != nil {
			yield("", err)
		} else if hunk := w.end(); hunk != "" {
			yield(hunk, nil)
		}
	}
}

// textDiff is hunks for text that is in memory.
func textDiff(before, after string) string {
	var diff strings.Builder
	for hunk := range hunks(strings.NewReader(before), strings.NewReader(after)) {
		diff.WriteString(hunk)
	}
	return diff.String()
}

// wholeDiff leaves no line out, and so needs no headers.
func wholeDiff(before, after string) string {
	var diff strings.Builder
	for m, line := range compare(newLineReader(strings.NewReader(before)), newLineReader(strings.NewReader(after))) {
		writeLine(&diff, m, line)
	}
	return diff.String()
}

// writeLine escapes only what a message cannot carry. Whatever shows a diff escapes control characters.
func writeLine(to *strings.Builder, m mark, line string) {
	to.WriteByte(byte(m))
	for len(line) > 0 {
		r, size := utf8.DecodeRuneInString(line)
		if r == 0 || (r == utf8.RuneError && size == 1) {
			fmt.Fprintf(to, `\x%02x`, line[0])
		} else {
			to.WriteString(line[:size])
		}
		line = line[size:]
	}
}

// lineRange is one side of a hunk: the lines that have ended before it, and those that end in it.
type lineRange struct{ passed, count int }

func (r lineRange) String() string {
	switch r.count {
	case 0:
		return fmt.Sprintf("%d,0", r.passed)
	case 1:
		return fmt.Sprint(r.passed + 1)
	}
	return fmt.Sprintf("%d,%d", r.passed+1, r.count)
}

type hunkWriter struct {
	body          strings.Builder
	before, after lineRange
	// quiet has the latest kept lines, which may yet be context. inChange is set until enough of them follow a change.
	quiet    []string
	inChange bool
	// midLine is set while the last line that was written goes on.
	midLine bool
}

// add returns a hunk, if the line completes one.
func (w *hunkWriter) add(m mark, line string) (hunk string) {
	if m != kept {
		w.writeQuiet(len(w.quiet))
		w.write(m, line)
		if w.inChange = true; w.body.Len() >= maxHunk {
			return w.flush()
		}
		return ""
	}
	if w.quiet = append(w.quiet, line); w.inChange && len(w.quiet) > 2*contextLines {
		hunk = w.end()
	}
	for !w.inChange && len(w.quiet) > contextLines {
		if !strings.HasSuffix(w.quiet[0], "\n"+LineGoesOn) {
			w.before.passed++
			w.after.passed++
		}
		w.quiet = w.quiet[1:]
	}
	return hunk
}

func (w *hunkWriter) end() string {
	if w.inChange {
		w.writeQuiet(min(len(w.quiet), contextLines))
	}
	w.inChange = false
	return w.flush()
}

func (w *hunkWriter) writeQuiet(n int) {
	for _, line := range w.quiet[:n] {
		w.write(kept, line)
	}
	w.quiet = w.quiet[n:]
}

func (w *hunkWriter) write(m mark, line string) {
	writeLine(&w.body, m, line)
	if w.midLine = strings.HasSuffix(line, "\n"+LineGoesOn); w.midLine {
		return
	}
	if m != added {
		w.before.count++
	}
	if m != removed {
		w.after.count++
	}
}

func (w *hunkWriter) flush() string {
	if w.body.Len() == 0 {
		return ""
	}
	before, after := w.before, w.after
	w.before, w.after = lineRange{passed: before.passed + before.count}, lineRange{passed: after.passed + after.count}
	if w.midLine {
		before.count++
		after.count++
	}
	hunk := fmt.Sprintf("@@ -%s +%s @@\n%s", before, after, &w.body)
	w.body.Reset()
	return hunk
}

// cutLines splits a diff after the last line that fits in limit. A remark stays with its line.
func cutLines(diff string, limit int) (head, rest string) {
	if len(diff) <= limit {
		return diff, ""
	}
	end := strings.LastIndexByte(diff[:limit], '\n') + 1
	if end > 0 && diff[end] == '\\' {
		end = strings.LastIndexByte(diff[:end-1], '\n') + 1
	}
	return diff[:end], diff[end:]
}
