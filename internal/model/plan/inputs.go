package plan

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/memo"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/expr"
)

// MaxInputSize bounds one value of a runbook's input, in bytes.
const MaxInputSize = 4 << 10

// isDecimal leaves out the spellings that a person and a program could read differently, such as 010 and 1e3.
var isDecimal = memo.Pattern(`^-?(0|[1-9][0-9]*)(\.[0-9]+)?$`)

// Values checks the inputs that someone has given, and returns all of the runbook's, as expressions see them.
// The server and each node both call it.
func (b Runbook) Values(given map[string]string) (map[string]expr.Value, error) {
	names := text.Keys(b.Inputs)
	for _, name := range text.Keys(given) {
		if _, known := b.Inputs[name]; !known {
			return nil, fault.New(fault.InvalidArgument, "the runbook has no input %.80q%s", name, text.SuggestKey(name, names))
		}
	}
	values := map[string]expr.Value{}
	var missing, flags []string
	for _, name := range names {
		in := b.Inputs[name]
		written, isGiven := given[name]
		if !isGiven && in.Default == nil {
			missing, flags = append(missing, name+" ("+in.Takes()+")"), append(flags, "--input "+name+"=VALUE")
			continue
		}
		if !isGiven {
			written = *in.Default
		}
		var err error
		if values[name], err = in.Value(written); err != nil {
			return nil, fault.New(fault.InvalidArgument, "input %s: %v", name, err)
		}
	}
	if missing != nil {
		return nil, fault.New(fault.InvalidArgument, "the runbook needs a value for %s", strings.Join(missing, " and ")).
			WithHint("Add %s", strings.Join(flags, " "))
	}
	return values, nil
}

// Check finds what is wrong with the declaration itself, apart from its default.
func (in RunbookInput) Check() error {
	limited := len(in.Choices) > 0 || in.Pattern != ""
	switch {
	case !slices.Contains([]expr.Type{expr.String, expr.Number, expr.Bool}, in.Type):
		return fmt.Errorf("its type is string, number or bool, and not %s", in.Type)
	case in.Type == expr.String && !limited:
		return errors.New("text must have choices or a pattern, since nobody approves the value")
	case in.Type == expr.Bool && limited:
		return errors.New("a bool has neither choices nor a pattern")
	case len(in.Choices) > 0 && in.Pattern != "":
		return errors.New("give one of choices and pattern")
	}
	for _, choice := range in.Choices {
		if _, err := in.typed(choice); err != nil {
			return err
		}
	}
	if _, err := regexp.Compile(in.Pattern); err != nil {
		return fmt.Errorf("the pattern is no regular expression: %s", strings.TrimPrefix(err.Error(), "error parsing regexp: "))
	}
	return nil
}

// Value checks one value as a person wrote it, and gives it its type.
func (in RunbookInput) Value(written string) (expr.Value, error) {
	if err := in.Check(); err != nil {
		return nil, err
	}
	value, err := in.typed(written)
	if err != nil {
		return nil, err
	}
	if len(in.Choices) > 0 && !slices.Contains(in.Choices, written) {
		return nil, fmt.Errorf("%.80q is not %s", written, in.Takes())
	}
	if in.Pattern != "" && !matchesWhole(in.Pattern, written) {
		return nil, fmt.Errorf("%.80q does not match the pattern %s as a whole", written, in.Pattern)
	}
	return value, nil
}

// matchesWhole adds no anchors to the pattern's text, whose flags or quoting could change what they mean.
func matchesWhole(pattern, value string) bool {
	re, err := regexp.Compile(pattern)
	if err != nil {
		return false
	}
	re.Longest()
	return slices.Equal(re.FindStringIndex(value), []int{0, len(value)})
}

func (in RunbookInput) typed(written string) (expr.Value, error) {
	switch {
	case len(written) > MaxInputSize:
		return nil, fmt.Errorf("the value is larger than %d KiB", MaxInputSize>>10)
	case !utf8.ValidString(written) || strings.ContainsRune(written, 0):
		return nil, errors.New("the value is not UTF-8 text, or has a NUL byte")
	case in.Type == expr.Bool && written != "true" && written != "false":
		return nil, fmt.Errorf("%.80q is not true or false", written)
	case in.Type == expr.Bool:
		return written == "true", nil
	case in.Type == expr.Number:
		// CEL multiplies no whole number by a fraction, and the tasks were checked with the default.
		return numberOf(written, in.Default != nil && strings.Contains(*in.Default, "."))
	}
	return written, nil
}

func numberOf(written string, asFraction bool) (number expr.Value, err error) {
	switch {
	case !isDecimal(written):
		return nil, fmt.Errorf("%.80q is not a number such as 7 or 0.5", written)
	case asFraction || strings.Contains(written, "."):
		number, err = strconv.ParseFloat(written, 64)
	default:
		number, err = strconv.ParseInt(written, 10, 64)
	}
	if err != nil {
		return nil, fmt.Errorf("the number %.80s is too large", written)
	}
	return number, nil
}

// Takes words which values pass.
func (in RunbookInput) Takes() string {
	switch {
	case len(in.Choices) > 0:
		return "one of " + strings.Join(in.Choices, ", ")
	case in.Pattern != "":
		return in.Type.Noun() + " that matches " + in.Pattern
	}
	return in.Type.Noun()
}
