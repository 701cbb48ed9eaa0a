package compose

import (
	"maps"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/base/yamlfile"
	"github.com/countersign-deploy/countersign/internal/model/envfile"
	"github.com/countersign-deploy/countersign/internal/model/warning"
)

var (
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
	envfile.Assignment
	at *yamlfile.Node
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
	for found := range envfile.Assignments(content) {
		a := assignment{found, yamlfile.At(f.name, found.Line)}
		r.mentions.noteAssignment(a.Key, a.Expanded())
		if !r.hasRealValues(f.from) {
			continue
		}
		if setAt[a.Key] > 0 {
			r.warn(warning.AtLine(warning.RepeatedVariable, f.name, a.Line, a.Key, "%s is set again, which replaces its value of line %d.", a.Key, setAt[a.Key]))
		}
		if misread := r.misread(a, known, f.afterHostFile); misread != nil {
			r.flaw(misread)
		} else if strings.Contains(a.Expanded(), "$$") {
			// This is Compose's own escape, and as often meant as not.
			r.warn(warning.AtLine(warning.DoubledDollar, f.name, a.Line, a.Key, "Compose makes one $ of each $$ in %s. "+useSingleQuotes, a.Key, a.Key))
		}
		// Only whether it is set matters from here on.
		setAt[a.Key], known[a.Key] = a.Line, "set"
	}
}

func (r *reading) misread(a assignment, known map[string]string, afterHostFile bool) *fault.Error {
	refuse := func(what string) *fault.Error {
		return a.at.Errorf("the value of %s %s", a.Key, what).WithHint(useSingleQuotes, a.Key)
	}
	value := a.Expanded()
	if !utf8.ValidString(a.Quoted + value) {
		return notUTF8(a.at)
	}
	for _, name := range unsetIn(value, scope{variables: known}) {
		// With no braces, the name is mostly the tail of a password.
		if !strings.Contains(value, "${"+name+"}") && name != homeVariable {
			return refuse("has a $ before a name that is not set, and Compose would drop both").
				WithHint(useSingleQuotes+". If a variable is meant, write it as ${NAME}.", a.Key)
		}
		if !afterHostFile && !r.passesUnset(name, value) {
			return r.refuseUnset(a.at, name)
		}
	}
	switch {
	case a.Quoted != "" && !afterQuotes.MatchString(a.Rest):
		return refuse("goes on after its closing quote, and Compose would drop the rest").
			WithHint("Put all of it in one pair of quotes: %s='VALUE'", a.Key)
	case strings.HasPrefix(a.Quoted, `"`) && hasStrayEscape(a.Quoted):
		return refuse("has a backslash in double quotes, which Compose would turn into a control character")
	case a.Quoted != "":
		return nil
	case keptComment.MatchString(value) || (a.Space != "" && strings.HasPrefix(value, "# ")):
		return refuse("would include the comment after it").WithHint("Move the comment to a line of its own.")
	case a.isCutShort():
		return refuse(`has " #", where Compose would cut it`).
			WithHint(useSingleQuotes+". If a comment is meant, put a space after the #.", a.Key)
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
	m := gluedHash.FindStringSubmatch(a.Rest)
	if m == nil || !strings.HasPrefix(a.Rest[len(a.Expanded()):], " #"+m[1]) {
		return false
	}
	isDigit := '0' <= m[1][0] && m[1][0] <= '9'
	return isDigit || (mayBeSecret.MatchString(a.Key) && strings.TrimSpace(m[2]) == "")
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
