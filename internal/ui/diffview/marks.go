package diffview

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff/lcs"
	"github.com/rivo/uniseg"
)

const (
	// maxCompared bounds the bytes of one diff that are compared word by word. The lines after that get no marks.
	maxCompared = 128 << 10
	// A removed line is looked for among so many of the added ones.
	candidates = 4
)

// Part is a stretch of a line. It is marked if the line's other version lacks it.
type Part struct {
	Text   string
	Marked bool
}

// markChanges marks what differs between each removed line and the added line that took its place.
func markChanges(lines []Line) {
	var removed, added []*Line
	budget := maxCompared
	pairUp := func() {
		for _, was := range removed {
			for i, is := range added[:min(len(added), candidates)] {
				if budget -= len(was.Text) + len(is.Text); budget < 0 {
					return
				}
				if was.Parts, is.Parts = compareWords(was.Text, is.Text); was.Parts != nil {
					added = added[i+1:]
					break
				}
			}
		}
	}
	for i := range lines {
		switch l := &lines[i]; {
		case l.Mark == "+":
			added = append(added, l)
		case l.Mark == "-" && added == nil:
			removed = append(removed, l)
		case l.Mark == "-":
			pairUp()
			removed, added = []*Line{l}, nil
		case !strings.HasPrefix(l.Text, `\`) || l.Mark != "": // a remark belongs to the line before it
			pairUp()
			removed, added = nil, nil
		}
	}
	pairUp()
}

// compareWords returns nothing for lines that have too little in common for marks to help.
func compareWords(before, after string) (was, is []Part) {
	a, b := splitWords(before), splitWords(after)
	var doneA, doneB, shared int
	for _, edit := range append(lcs.DiffLines(a, b), lcs.Diff{Start: len(a), End: len(a), ReplStart: len(b), ReplEnd: len(b)}) {
		shared += countVisible(a[doneA:edit.Start])
		was = appendPart(appendPart(was, a[doneA:edit.Start], false), a[edit.Start:edit.End], true)
		is = appendPart(appendPart(is, b[doneB:edit.ReplStart], false), b[edit.ReplStart:edit.ReplEnd], true)
		doneA, doneB = edit.End, edit.ReplEnd
	}
	if was == nil || 5*shared < 2*max(countVisible(a), countVisible(b)) {
		return nil, nil
	}
	return was, is
}

func appendPart(parts []Part, words []string, marked bool) []Part {
	if len(words) == 0 {
		return parts
	}
	return append(parts, Part{strings.Join(words, ""), marked})
}

func countVisible(words []string) (n int) {
	for _, w := range words {
		if strings.TrimSpace(w) != "" {
			n++
		}
	}
	return n
}

// splitWords cuts a line into runs of letters and digits, and single characters. It never parts an accent from its
// letter, nor an emoji.
func splitWords(line string) (words []string) {
	var end int
	var inWord bool
	for rest, state := line, -1; rest != ""; {
		var character string
		var width int
		character, rest, width, state = uniseg.FirstGraphemeClusterInString(rest, state)
		first, _ := utf8.DecodeRuneInString(character)
		// The scripts with wide letters put no spaces between words.
		isLetter := width == 1 && (unicode.IsLetter(first) || unicode.IsDigit(first))
		if end += len(character); isLetter && inWord {
			last := &words[len(words)-1]
			*last = line[end-len(character)-len(*last) : end]
		} else {
			words = append(words, character)
		}
		inWord = isLetter
	}
	return words
}
