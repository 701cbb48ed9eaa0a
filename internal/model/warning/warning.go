// Package warning ranks what an approver should know, says each thing once, and tells what is new from what was approved before.
package warning

import (
	"fmt"
	"strings"
)

// Rank is how much a warning matters.
type Rank string

// The ranks.
const (
	// Danger is control of the host, or a loss that cannot be made good.
	Danger  Rank = "danger"
	Caution Rank = "caution"
	// Note is true of many apps, and rarely a mistake.
	Note Rank = "note"
)

var ranks = []Rank{Danger, Caution, Note}

// Warning is one fact, about one service or other subject. Two are the same if their kind, subject and detail are.
type Warning struct {
	Kind Kind
	// Subject is what it is about, such as a service, and Detail is what that does, such as the path that it mounts.
	Subject, Detail string `json:",omitempty"`
	// Shown stands for the subject in a list of them, if it has more to it, such as a line's number.
	Shown string `json:",omitempty"`
	// Text is the sentence for this warning by itself. It may be empty if the kind has a wording.
	Text string `json:",omitempty"`
}

// New returns a warning with a sentence of its own.
func New(kind Kind, subject, format string, args ...any) Warning {
	return Warning{Kind: kind, Subject: subject, Text: fmt.Sprintf(format, args...)}
}

// Of returns the warning with a detail.
func (w Warning) Of(detail string) Warning {
	w.Detail = detail
	return w
}

// AtLine returns a warning about something in a file. It stays the same warning if its line moves.
func AtLine(kind Kind, file string, line int, what, format string, args ...any) Warning {
	place := fmt.Sprintf("%s:%d", file, line)
	return Warning{Kind: kind, Subject: file + " " + what, Shown: what + " (" + place + ")", Text: place + ": " + fmt.Sprintf(format, args...)}
}

// Others returns a warning of the kind Other for each sentence.
func Others(sentences ...string) (all List) {
	for _, sentence := range sentences {
		all = append(all, Warning{Kind: Other, Text: sentence})
	}
	return all
}

// String words the warning by itself.
func (w Warning) String() string {
	if w.Text != "" {
		return w.Text
	}
	return kinds[w.Kind].word([]string{w.Subject}, []string{w.Detail})
}

// identity is what makes two warnings the same.
type identity struct {
	kind            Kind
	subject, detail string
}

func (w Warning) identity() identity {
	if kinds[w.Kind].passing && kinds[w.Kind].wording == "" {
		return identity{kind: w.Kind, detail: w.Text}
	}
	return identity{w.Kind, w.Subject, w.Detail}
}

// List is warnings in the order that they were found, perhaps with repeats.
type List []Warning

// Texts returns the ranked lines' sentences.
func (l List) Texts() []string {
	texts := []string{}
	for _, line := range l.Lines(nil) {
		texts = append(texts, line.Text)
	}
	return texts
}

// String has a line for each of Texts.
func (l List) String() string { return strings.Join(l.Texts(), "\n") }

// MayBeOld reports whether any warning is of a kind that an earlier revision can have had.
func (l List) MayBeOld() bool {
	for _, w := range l {
		if !kinds[w.Kind].passing {
			return true
		}
	}
	return false
}
