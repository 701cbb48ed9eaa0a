package plan

import (
	"fmt"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/expr"
)

func TestAnInputTakesOnlyWhatItDeclares(t *testing.T) {
	pattern := func(p string) RunbookInput { return RunbookInput{Type: expr.String, Pattern: p} }
	number, truth := RunbookInput{Type: expr.Number}, RunbookInput{Type: expr.Bool}
	tables := RunbookInput{Type: expr.String, Choices: []string{"all", "orders"}}
	for _, c := range []struct {
		in            RunbookInput
		written, want string
	}{
		{tables, "orders", "string orders"},
		{tables, "orders ", "is not one of all, orders"},
		{pattern(`[a-z]+`), "abc", "string abc"},
		{pattern(`a|ab`), "ab", "string ab"},
		{pattern(`[a-z]+?`), "abc", "string abc"},
		{pattern(`[a-z]*`), "", "string "},
		{pattern(`[a-z]+`), "", "does not match"},
		{pattern(`[a-z]+`), "abc; reboot", "does not match"},
		{pattern(`[a-z]+`), "abc\n", "does not match"},
		{pattern(`a|b`), "ab", "does not match"},
		{pattern(`(?m)^[a-z]+$`), "abc\nreboot", "does not match"},
		{pattern(`.*`), "a\nb", "does not match"},
		{pattern(`.*`), "a\x00", "NUL"},
		{pattern(`.*`), "\xff", "not UTF-8"},
		{pattern(`.*`), strings.Repeat("a", MaxInputSize+1), "larger than 4 KiB"},
		{pattern(`a)|(b`), "a", "no regular expression"},
		{RunbookInput{Type: expr.String}, "a", "text must have choices or a pattern"},
		{RunbookInput{Type: expr.List}, "a", "string, number or bool"},
		{number, "-7", "int64 -7"},
		{number, "0.5", "float64 0.5"},
		{RunbookInput{Type: expr.Number, Default: new("0.5")}, "2", "float64 2"},
		{number, "010", "is not a number"},
		{number, "1,5", "is not a number"},
		{number, "NaN", "is not a number"},
		{number, "7\n", "is not a number"},
		{number, "99999999999999999999", "too large"},
		{RunbookInput{Type: expr.Number, Choices: []string{"1", "7"}}, "2", "is not one of 1, 7"},
		{truth, "false", "bool false"},
		{truth, "1", "is not true or false"},
	} {
		value, err := c.in.Value(c.written)
		got := fmt.Sprintf("%T %v", value, value)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%+v takes %.20q as %q, want %q", c.in, c.written, got, c.want)
		}
	}
}

func TestARunbooksValuesHaveDefaultsAndNameWhatIsWrong(t *testing.T) {
	book := Runbook{Inputs: map[string]RunbookInput{
		"days":  {Type: expr.Number, Default: new("7")},
		"table": {Type: expr.String, Choices: []string{"all", "orders"}},
	}}
	values, err := book.Values(map[string]string{"table": "all"})
	testkit.Must(t, err)
	testkit.Equal(t, "the values", fmt.Sprint(values), "map[days:7 table:all]")
	for want, given := range map[string]map[string]string{
		"needs a value for table (one of all, orders)": nil,
		`no input "tabel"; did you mean "table"?`:      {"tabel": "all"},
		`input days: "" is not a number`:               {"table": "all", "days": ""},
	} {
		if _, err := book.Values(given); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %s", given, err, want)
		}
	}
}
