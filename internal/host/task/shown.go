package task

import (
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/countersign-deploy/countersign/internal/base/text"
)

var (
	// unknownValue is how a value is spelt that only the node will know, or the tag of a block that such a value decides.
	unknownValue = regexp.MustCompile(`\$\{\{ (if |else if |for \w+ in )?[\w.-]+ \}\}`)
	openName     = regexp.MustCompile(`\$([A-Za-z_]\w*)$`)
	assignment   = regexp.MustCompile(`^\w*\+?=`)

	inSingleQuotes = strings.NewReplacer(`'`, `'\''`)
	inDoubleQuotes = strings.NewReplacer(`\`, `\\`, `$`, `\$`, "`", "\\`", `"`, `\"`)
	// Backquotes take the same escapes as a here-document.
	inHereDocument = strings.NewReplacer(`\`, `\\`, `$`, `\$`, "`", "\\`")
)

// shown returns the script with its values in place, each quoted so that the text, read as shell, means what runs.
func (r Run) shown() string {
	if len(r.Values) == 0 {
		return r.Script
	}
	parsed, err := syntax.NewParser().Parse(strings.NewReader(r.Script), "run")
	if err != nil {
		return r.replace(func(i int) string { return shellWords(r.Values[i : i+1]) }) // it will not run
	}
	done, rest := "", r.Script
	for i, value := range r.Values {
		before, after, _ := strings.Cut(rest, placeholder(i))
		done, rest = showValue(done+before, value, after, enclosing(placeholder(i), parsed), placeholder(i)), after
	}
	return done + rest
}

// showValue adds a value to the script before it. It follows the cases of refer.
func showValue(before, value, after string, around []syntax.Node, name string) string {
	if len(around) == 0 {
		return before + strings.ReplaceAll(value, "\n", " ") // it is in a comment
	}
	closed := openName.ReplaceAllString(before, "$${$1}")
	if end := len(before) - 1; unfinished.MatchString(before) {
		closed = before[:end] + `\` + before[end:]
	}
	before, spelt := spellWithin(before, closed, value, after, around, name)
	for _, n := range around {
		if sub, ok := n.(*syntax.CmdSubst); ok && sub.Backquotes {
			spelt = escape(inHereDocument, spelt)
		}
	}
	return before + spelt
}

func spellWithin(before, closed, value, after string, around []syntax.Node, name string) (lead, spelt string) {
	for i, node := range slices.Backward(around) {
		switch n := node.(type) {
		case *syntax.SglQuoted:
			return before, inSingleQuotes.Replace(value)
		case *syntax.DblQuoted:
			return closed, escape(inDoubleQuotes, value)
		case *syntax.CmdSubst:
			return closed, asWord(before, value, after)
		case *syntax.ParamExp:
			if n.Param == nil || !strings.Contains(n.Param.Value, name) {
				return closed, `"` + escape(inDoubleQuotes, value) + `"`
			}
		case *syntax.ArithmExp, *syntax.ArithmCmd:
			return before, shellWords([]string{value})
		case *syntax.Redirect:
			delimiter := n.Word.Lit()
			switch {
			case n.Hdoc == nil || around[i+1] != syntax.Node(n.Hdoc):
			case delimiter != "" && !strings.Contains(delimiter, `\`):
				return closed, asDocumentText(before, value, after, delimiter)
			default:
				return before, value
			}
		}
	}
	return closed, asWord(before, value, after)
}

// escape leaves alone the names of values that are not known.
func escape(special *strings.Replacer, value string) string {
	var out strings.Builder
	at := 0
	for _, span := range unknownValue.FindAllStringIndex(value, -1) {
		out.WriteString(special.Replace(value[at:span[0]]) + value[span[0]:span[1]])
		at = span[1]
	}
	return out.String() + special.Replace(value[at:])
}

// asWord also quotes plain text that would pass for a keyword, an assignment, a home folder or a file descriptor.
func asWord(before, value, after string) string {
	isSyntax := syntax.IsKeyword(value) || assignment.MatchString(value) || strings.HasSuffix(before, "~") ||
		strings.IndexAny(after, "<>=") == 0
	if !isSyntax && text.IsPlainWord(unknownValue.ReplaceAllString(value, "x")) {
		return value
	}
	return "'" + inSingleQuotes.Replace(value) + "'"
}

// asDocumentText puts $(), which gives nothing, in a line that would end the here-document or lose its tabs.
func asDocumentText(before, value, after, delimiter string) string {
	lines := strings.Split(escape(inHereDocument, value), "\n")
	for i, line := range lines {
		whole := line
		if i == 0 {
			whole = before[strings.LastIndexByte(before, '\n')+1:] + whole
		}
		if i == len(lines)-1 {
			tail, _, _ := strings.Cut(after, "\n")
			whole += tail
		}
		if strings.TrimLeft(whole, "\t") == delimiter || strings.HasPrefix(line, "\t") {
			lines[i] = "$()" + line
		}
	}
	return strings.Join(lines, "\n")
}
