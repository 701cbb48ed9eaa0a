package compose

import (
	"iter"
	"maps"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/base/yamlfile"
	"github.com/countersign-deploy/countersign/internal/model/warning"
)

var (
	// statement is a comment or an assignment, as compose-go splits an env file. A quoted value may span lines.
	statement = regexp.MustCompile(`(?m)^[ \t]*(?:#.*|(?:export[ \t]+)?([\pL\pN_.\[\]-]+)[ \t]*[=:]([ \t]*)` +
		`("(?:\\(?s:.)|[^"\\])*"|'(?:\\(?s:.)|[^'\\])*')?(.*))`)
	afterQuotes = regexp.MustCompile(`^(\s*(#.*)?|\s+\w+=.*)$`)
	// gluedHash cuts a bare value, and does not look like the start of a comment.
	gluedHash   = regexp.MustCompile(`[^\s#] #([^\s#]\S*)(.*)`)
	keptComment = regexp.MustCompile(`\t#\s`)
	escape      = regexp.MustCompile(`\\.`)
	drivePath   = regexp.MustCompile(`^"[A-Za-z]:\\[^\\]`)
	// quotedByParser is where an error of compose-go starts to quote the file, and so perhaps a secret.
	quotedByParser = regexp.MustCompile(`(?s)(unterminated quoted value|in variable name|Invalid template|is missing a value).*`)
	namedLine      = regexp.MustCompile(`^line (\d+): `)
)

const useSingleQuotes = "To keep the value as it is written, put it in single quotes: %s='VALUE'"

// envFile is a file of assignments: .env, an env_file or a label_file.
type envFile struct {
	name, content string
	// from is nil for a file of git's.
	from *importedFile
	// variables are what its values can read, besides its own earlier lines.
	variables map[string]string
	// afterHostFile says that it can also read a file on the node, whose names are not known here.
	afterHostFile bool
}

// assignment is one statement of an env file. Messages name its key and never its value, which may be a secret.
type assignment struct {
	at *yamlfile.Node
	// space follows the =. quoted has its quotes, and rest is all else on the line.
	key, space, quoted, rest string
}

// checkEnvFile notes the values that Compose would silently turn into others.
func (r *reading) checkEnvFile(f envFile) {
	known := map[string]string{}
	maps.Copy(known, f.variables)
	if f.from != nil {
		r.noteKnown(known)
	}
	// Compose ends no line at a CR alone. text.FromFile does, and would hide the values that Compose runs together.
	content := strings.ReplaceAll(string(text.Decode([]byte(f.content))), "\r\n", "\n")
	if trimmed := strings.TrimSpace(content); strings.Contains(trimmed, "\r") && !strings.Contains(trimmed, "\n") {
		r.flaw(yamlfile.At(f.name, 1).Errorf("the lines end in CR alone, so Compose would read them as one").
			WithHint("Save the file with LF or CRLF line ends."))
		return
	}
	r.mentions.notePassedOn(content)
	setAt := map[string]int{}
	for a := range assignmentsIn(f.name, content) {
		r.mentions.noteAssignment(a.key, a.expanded())
		if !r.hasRealValues(f.from) {
			continue
		}
		line := a.at.Place().Line
		if setAt[a.key] > 0 {
			r.warn(warning.AtLine(warning.RepeatedVariable, f.name, line, a.key, "%s is set again, which replaces its value of line %d.", a.key, setAt[a.key]))
		}
		if misread := r.misread(a, known, f.afterHostFile); misread != nil {
			r.flaw(misread)
		} else if strings.Contains(a.expanded(), "$$") {
			// This is Compose's own escape, and as often meant as not.
			r.warn(warning.AtLine(warning.DoubledDollar, f.name, line, a.key, "Compose makes one $ of each $$ in %s. "+useSingleQuotes, a.key, a.key))
		}
		// Only whether it is set matters from here on.
		setAt[a.key], known[a.key] = line, "set"
	}
}

// assignmentsIn takes the content of an env file, with LF for its line ends.
func assignmentsIn(name, content string) iter.Seq[assignment] {
	return func(yield func(assignment) bool) {
		line, counted := 1, 0
		for _, m := range statement.FindAllStringSubmatchIndex(content, -1) {
			group := func(i int) string { return content[max(m[2*i], 0):max(m[2*i+1], 0)] }
			line, counted = line+strings.Count(content[counted:m[0]], "\n"), m[0]
			a := assignment{at: yamlfile.At(name, line), key: group(1), space: group(2), quoted: group(3), rest: group(4)}
			if a.key != "" && !yield(a) {
				return
			}
		}
	}
}

// expanded returns the part of the value in which Compose looks for variables.
func (a assignment) expanded() string {
	switch {
	case a.quoted == "":
		value, _, _ := strings.Cut(a.rest, " #")
		return value
	case a.quoted[0] == '"':
		return escape.ReplaceAllString(a.quoted, " ")
	}
	return ""
}

func (r *reading) misread(a assignment, known map[string]string, afterHostFile bool) *fault.Error {
	refuse := func(what string) *fault.Error {
		return a.at.Errorf("the value of %s %s", a.key, what).WithHint(useSingleQuotes, a.key)
	}
	value := a.expanded()
	if !utf8.ValidString(a.quoted + value) {
		return notUTF8(a.at)
	}
	for _, name := range unsetIn(value, scope{variables: known}) {
		// With no braces, the name is mostly the tail of a password.
		if !strings.Contains(value, "${"+name+"}") && name != homeVariable {
			return refuse("has a $ before a name that is not set, and Compose would drop both").
				WithHint(useSingleQuotes+". If a variable is meant, write it as ${NAME}.", a.key)
		}
		if !afterHostFile && !r.passesUnset(name, value) {
			return r.refuseUnset(a.at, name)
		}
	}
	switch {
	case a.quoted != "" && !afterQuotes.MatchString(a.rest):
		return refuse("goes on after its closing quote, and Compose would drop the rest").
			WithHint("Put all of it in one pair of quotes: %s='VALUE'", a.key)
	case strings.HasPrefix(a.quoted, `"`) && hasStrayEscape(a.quoted):
		return refuse("has a backslash in double quotes, which Compose would turn into a control character")
	case a.quoted != "":
		return nil
	case keptComment.MatchString(value) || (a.space != "" && strings.HasPrefix(value, "# ")):
		return refuse("would include the comment after it").WithHint("Move the comment to a line of its own.")
	case a.isCutShort():
		return refuse(`has " #", where Compose would cut it`).
			WithHint(useSingleQuotes+". If a comment is meant, put a space after the #.", a.key)
	}
	return nil
}

// hasStrayEscape tells a Windows path or a password from text with deliberate line breaks and tabs.
func hasStrayEscape(quoted string) bool {
	var letters string
	for _, found := range escape.FindAllString(quoted, -1) {
		letters += found[1:]
	}
	hasPlainBackslash := strings.Trim(letters, `nrt$"\`) != "" || drivePath.MatchString(quoted)
	return strings.ContainsAny(letters, "abfv") || (strings.ContainsAny(letters, "nrt") && hasPlainBackslash)
}

// isCutShort is true of "Order #12", and of a password that ends in " #word".
func (a assignment) isCutShort() bool {
	m := gluedHash.FindStringSubmatch(a.rest)
	if m == nil || !strings.HasPrefix(a.rest[len(a.expanded()):], " #"+m[1]) {
		return false
	}
	isDigit := '0' <= m[1][0] && m[1][0] <= '9'
	return isDigit || (mayBeSecret.MatchString(a.key) && strings.TrimSpace(m[2]) == "")
}

func notUTF8(at *yamlfile.Node) *fault.Error {
	return at.Errorf("this line is not UTF-8, so its value would reach a container garbled").
		WithHint("Save the file as UTF-8.")
}

// envFileError words an error of compose-go's parser, without the values that it quotes.
func envFileError(name string, err error) *fault.Error {
	message := quotedByParser.ReplaceAllString(err.Error(), "$1")
	if namedLine.MatchString(message) {
		return fault.New(fault.InvalidApp, "%s:%s", name, namedLine.ReplaceAllString(message, "$1: "))
	}
	return fault.New(fault.InvalidApp, "%s: %s", name, message)
}
