package program

import (
	"encoding/csv"
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/pflag"
)

// DescribeFlagError words an error from parsing flags. For a bad value, pflag's own text would name a function of Go's.
func DescribeFlagError(err error) string {
	invalid, ok := errors.AsType[*pflag.InvalidValueError](err)
	if !ok {
		return err.Error()
	}
	flag, cause := invalid.GetFlag(), invalid.Unwrap()
	refusal := fmt.Sprintf("%.80q is not a valid value for --%s", invalid.GetValue(), flag.Name)
	switch {
	case errors.Is(cause, strconv.ErrRange):
		return refusal + ": the number is out of range"
	case errors.Is(cause, strconv.ErrSyntax), errors.As(cause, new(*csv.ParseError)):
		return refusal + ", which takes " + takes(flag)
	}
	return refusal + ": " + cause.Error() // our own types say why in plain words
}

// takes words the values of a flag's type.
func takes(flag *pflag.Flag) string {
	switch name := flag.Value.Type(); name {
	case "bool":
		return "true or false"
	case "int", "int32", "int64":
		return "a whole number"
	case "uint", "uint32", "uint64":
		return "a whole number, 0 or more"
	case "duration":
		return "a duration such as 30m, 12h or 90d"
	case "stringSlice":
		return "values with commas between them, quoted as in CSV"
	default:
		return name
	}
}
