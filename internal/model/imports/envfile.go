package imports

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/dotenv"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/envfile"
	"github.com/countersign-deploy/countersign/internal/model/plan"
)

var (
	// reference is an escaped dollar, or a variable with braces or without.
	reference = regexp.MustCompile(`\$\$|\$\{([A-Za-z_]\w*)|\$([A-Za-z_]\w*)`)
	plainName = regexp.MustCompile(`^[\pL\pN_.\[\]-]+$`)
	// base64End is the last line of a value that was wrapped with no quotes. Compose takes it for a name.
	base64End = regexp.MustCompile(`^[A-Za-z0-9]{14,}==?$`)
	lineNamed = regexp.MustCompile(`^line \d+`)
)

// variable is one name of an env file.
type variable struct {
	// value differs whenever the value does. It is only compared, and must never be stored.
	value digest.Digest
	reads []string
}

// variablesOf reads an env file. It evaluates nothing, so its cost is that of the text. isKnown says which
// variables are set somewhere: any other word after a $ may be the rest of a password, and must not be stored.
func variablesOf(f File, isKnown func(name string) bool) (map[string]variable, error) {
	content := text.FromFile(f.Content)
	switch f.Format {
	case plan.EnvFile:
		return readEnvFile(f.Path, content, isKnown)
	case plan.RawEnvFile:
		return readRawFile(f.Path, content, isKnown)
	}
	return nil, nil
}

func readEnvFile(path, content string, isKnown func(string) bool) (map[string]variable, error) {
	const unset = "\x00"
	parsed, err := dotenv.UnmarshalWithLookup(content+"\n", func(string) (string, bool) { return unset, true })
	if err != nil {
		// The parser's message may quote a value.
		where := strings.TrimSpace(path + " " + lineNamed.FindString(err.Error()))
		return nil, fault.New(fault.InvalidArgument, "%s cannot be read as an env file", where).
			WithHint("Check its quotes, and that each line is NAME=VALUE.")
	}
	written := map[string]variable{}
	for a := range envfile.Assignments(content) {
		if err := refuseStrayValue(path, a.Text); err != nil {
			return nil, err
		}
		written[a.Key] = assign(a, written, parsed, isKnown)
	}
	all := map[string]variable{}
	for name, value := range parsed {
		v, isWritten := written[name]
		switch {
		case !plainName.MatchString(name):
		case isWritten:
			all[name] = v.endingAs(value)
		case value != unset:
			// It follows another's closing quote on the same line.
			all[name] = assign(envfile.Assignment{Rest: strings.ReplaceAll(content, "#", "")}, nil, parsed, isKnown).endingAs(value)
		case isKnown(name):
			all[name] = variable{reads: []string{name}} // a bare name passes that variable on
		}
	}
	return all, nil
}

// endingAs adds Compose's own reading of the value. Compose finds assignments where envfile does not, as after a closing quote.
func (v variable) endingAs(parsed string) variable {
	v.value = digest.Of(fmt.Appendf(nil, "%s %q", v.value, parsed))
	return v
}

// assign works out one statement, given those above it, and Compose's reading of the whole file.
func assign(a envfile.Assignment, above map[string]variable, parsed map[string]string, isKnown func(string) bool) (v variable) {
	sum := digest.NewWriter()
	fmt.Fprintf(sum, "%q", a.Written())
	for _, m := range reference.FindAllStringSubmatch(a.Expanded(), -1) {
		name, hasBraces := m[1]+m[2], m[1] != ""
		earlier, isAbove := above[name]
		if hasBraces || isAbove || (name != "" && isKnown(name)) {
			v.reads = append(v.reads, name)
			fmt.Fprintln(sum, earlier.endingAs(parsed[name]).value)
		}
	}
	slices.Sort(v.reads)
	return variable{value: sum.Digest(), reads: slices.Compact(v.reads)}
}

func readRawFile(path, content string, isKnown func(string) bool) (map[string]variable, error) {
	all := map[string]variable{}
	for line := range strings.Lines(content) {
		name, value, isSet := strings.Cut(strings.TrimSuffix(strings.TrimLeft(line, " \t"), "\n"), "=")
		if err := refuseStrayValue(path, line); err != nil {
			return nil, err
		}
		switch {
		case name == "" || name[0] == '#':
		case !plainName.MatchString(name):
			return nil, fault.New(fault.InvalidArgument, "%s has a line that is not NAME=VALUE", path)
		case isSet:
			all[name] = variable{value: digest.Of([]byte(value))}
		case isKnown(name):
			all[name] = variable{reads: []string{name}}
		}
	}
	return all, nil
}

// refuseStrayValue keeps a piece of a secret from being shown as a name.
func refuseStrayValue(path, line string) error {
	line = strings.TrimSpace(line)
	if !base64End.MatchString(line) || len(line)%4 != 0 || line == strings.ToUpper(line) || line == strings.ToLower(line) {
		return nil
	}
	return fault.New(fault.InvalidArgument, "%s has a line that looks like the end of a value in base64, and Compose would take it for a name", path).
		WithHint(`Put the whole value in quotes. If it is a variable that is set to nothing, write NAME="".`)
}
