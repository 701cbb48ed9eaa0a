package expr

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// maxDepth bounds how deep blocks may nest.
const maxDepth = 32

// keyword starts a block's tag. An expression has none.
type keyword string

// CEL reserves for, if and else, and has no name end. So no tag is also an expression.
const (
	forTag    keyword = "for"
	ifTag     keyword = "if"
	elseIfTag keyword = "else if"
	elseTag   keyword = "else"
	endTag    keyword = "end"
)

// A part is literal text, then the expression or the tag that follows it, if any.
type part struct {
	literal string
	// written is all that stands within ${{ }}, and source is the CEL in it.
	written, source string
	line            int

	keyword keyword
	// names are those that a for binds.
	names []string
	// next is the index of the block's next tag: an else if, an else or the end.
	next int
	// newline ended the tag's line, if that had only tags and is left out.
	newline string
	// locals are the names that the loops around it bind.
	locals []string
}

// parts returns the template's parts. The last has only its literal.
func (t Template) parts() ([]part, error) {
	var parts []part
	for rest, line := string(t), 1; ; {
		literal, after, found := strings.Cut(rest, "${{")
		if line += strings.Count(literal, "\n"); !found {
			parts = append(parts, part{literal: literal})
			if err := linkBlocks(parts); err != nil {
				return nil, err
			}
			dropTagLines(parts)
			return parts, nil
		}
		end := closing(after)
		if end < 0 {
			return nil, &LineError{fmt.Errorf("%.40q has no closing }}", "${{"+after), line}
		}
		p := part{literal: literal, written: strings.TrimSpace(after[:end]), line: line}
		if err := p.read(); err != nil {
			return nil, &LineError{err, line}
		}
		parts = append(parts, p)
		rest, line = after[end+len("}}"):], line+strings.Count(after[:end], "\n")
	}
}

// closing finds the }} that ends an expression, passing over its strings and maps.
func closing(s string) int {
	var quote byte
	depth := 0
	for i := 0; i < len(s); i++ {
		switch c := s[i]; {
		case quote != 0 && c == '\\':
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '"' || c == '\'':
			quote = c
		case c == '{':
			depth++
		case depth == 0 && strings.HasPrefix(s[i:], "}}"):
			return i
		case c == '}' && depth > 0:
			depth--
		}
	}
	return -1
}

var (
	firstWord = regexp.MustCompile(`^(else\s+if|for|if|else|elif|elsif|elseif)\b|^(end|endfor|endif|end\s+(?:for|if))$`)
	// trimMark is a habit from Jinja and Go, and no valid CEL.
	trimMark = regexp.MustCompile(`^-\s*(for|if|else|end)\b|-$`)
	loopHead = regexp.MustCompile(`(?s)^([A-Za-z]\w*|_)(?:\s*,\s*([A-Za-z]\w*))?\s+in\b(.+)$`)
)

// read tells a tag from an expression.
func (p *part) read() error {
	if trimMark.MatchString(p.written) {
		return errors.New("a - does not trim white space here: take it out, since a line that has only tags is left out anyway")
	}
	word := firstWord.FindString(p.written)
	p.keyword, p.source = keyword(strings.Join(strings.Fields(word), " ")), strings.TrimSpace(p.written[len(word):])
	switch p.keyword {
	case "":
		if p.source == "" {
			return errors.New("${{ }} is empty")
		}
	case forTag:
		return p.readLoop()
	case ifTag, elseIfTag:
		if p.source == "" {
			return fmt.Errorf("${{ %s }} has no condition", p.keyword)
		}
	case elseTag, endTag:
		if p.source != "" {
			return errors.New("${{ else }} takes no condition: write ${{ else if CONDITION }}")
		}
	case "elif", "elsif", "elseif":
		return fmt.Errorf("write ${{ else if CONDITION }}, and not %s", p.keyword)
	default:
		return fmt.Errorf("write ${{ end }}, and not %s", p.keyword)
	}
	return nil
}

// reservedNames cannot be bound by a loop. All but the first three are CEL's own words.
var reservedNames = strings.Fields(`vars secrets end
	as break const continue else false for function if import in let loop namespace null package return true var void while
	bool bytes double int list map null_type optional_type string type uint`)

func (p *part) readLoop() error {
	head := loopHead.FindStringSubmatch(p.source)
	if head == nil {
		return errors.New("write a loop as ${{ for NAME in LIST }}, or as ${{ for KEY, VALUE in MAP }}")
	}
	p.names, p.source = slices.DeleteFunc(head[1:3], func(name string) bool { return name == "" }), strings.TrimSpace(head[3])
	for i, name := range p.names {
		if slices.Contains(reservedNames, name) {
			return fmt.Errorf("%s is a reserved word: give the loop another name", name)
		}
		if slices.Contains(p.names[:i], name) {
			return fmt.Errorf("the loop has the name %s twice", name)
		}
	}
	return nil
}

// linkBlocks points each tag to the next of its block, and gives each part its locals.
func linkBlocks(parts []part) error {
	type block struct{ first, latest int }
	var open []block
	var locals []string
	for i := range parts {
		p := &parts[i]
		p.locals = locals
		switch p.keyword {
		case forTag, ifTag:
			if open = append(open, block{i, i}); len(open) > maxDepth {
				return &LineError{fmt.Errorf("blocks nest more than %d deep", maxDepth), p.line}
			}
			locals = slices.Concat(locals, p.names)
		case elseIfTag, elseTag, endTag:
			if len(open) == 0 {
				return &LineError{fmt.Errorf("${{ %s }} is in no block", p.keyword), p.line}
			}
			inner := &open[len(open)-1]
			latest := &parts[inner.latest]
			if p.keyword != endTag && (latest.keyword == forTag || latest.keyword == elseTag) {
				return &LineError{fmt.Errorf("${{ %s }} cannot follow ${{ %.80s }}, which needs its ${{ end }} first", p.keyword, latest.written), p.line}
			}
			if latest.next, inner.latest = i, i; p.keyword == endTag {
				locals, open = parts[inner.first].locals, open[:len(open)-1]
			}
		}
	}
	if len(open) > 0 {
		first := parts[open[len(open)-1].first]
		return &LineError{fmt.Errorf("${{ %.80s }} has no ${{ end }}", first.written), first.line}
	}
	return nil
}

const blanks = " \t"

// dropTagLines takes out each line that has tags and nothing else. It goes backwards, so that the text before a tag is
// still as it was written.
func dropTagLines(parts []part) {
	last := len(parts) - 1
	for to := last - 1; to >= 0; to-- {
		if parts[to].keyword == "" {
			continue
		}
		from := to
		for from > 0 && parts[from-1].keyword != "" && strings.Trim(parts[from].literal, blanks) == "" {
			from--
		}
		before := strings.TrimRight(parts[from].literal, blanks)
		startsLine := strings.HasSuffix(before, "\n") || (from == 0 && strings.TrimPrefix(before, "\ufeff") == "")
		after := strings.TrimLeft(parts[to+1].literal, blanks)
		newline := newlineAtStart(after)
		if startsLine && (newline != "" || (to+1 == last && after == "")) {
			for i := from; i <= to; i++ {
				parts[i].literal, parts[i].newline = "", newline
			}
			parts[from].literal, parts[to+1].literal = before, after[len(newline):]
		}
		to = from
	}
}

func newlineAtStart(text string) string {
	for _, newline := range []string{"\n", "\r\n"} {
		if strings.HasPrefix(text, newline) {
			return newline
		}
	}
	return ""
}
