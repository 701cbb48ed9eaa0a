package program

import (
	"io"
	"testing"

	"github.com/spf13/cobra"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func TestABadValueOfAFlagIsRefusedInPlainWords(t *testing.T) {
	for arg, want := range map[string]string{
		"--count=x":          `"x" is not a valid value for --count, which takes a whole number`,
		"-c1.5":              `"1.5" is not a valid value for --count, which takes a whole number`,
		"--count=":           `"" is not a valid value for --count, which takes a whole number`,
		"--count=9999999999": `"9999999999" is not a valid value for --count: the number is out of range`,
		"--jobs=-1":          `"-1" is not a valid value for --jobs, which takes a whole number, 0 or more`,
		"--wait=maybe":       `"maybe" is not a valid value for --wait, which takes true or false`,
		"--var=port":         `"port" is not a valid value for --var: write it as KEY=VALUE`,
		`--unset=a"b`: `"a\"b" is not a valid value for --unset, which takes values with commas between them, ` +
			"quoted as in CSV",
	} {
		root := &cobra.Command{Use: "tool", RunE: func(*cobra.Command, []string) error { return nil }}
		flags := root.Flags()
		flags.Int32P("count", "c", 0, "")
		flags.Uint32("jobs", 0, "")
		flags.Bool("wait", false, "")
		flags.StringSlice("unset", nil, "")
		flags.Var(new(Pairs), "var", "")

		var message string
		process := Process{Args: []string{arg}, Stdout: io.Discard, Stderr: io.Discard}
		code := process.Run(t.Context(), root, func(f *fault.Error) { message = f.Message })
		testkit.Equal(t, arg, message, want)
		testkit.Equal(t, "the exit code of "+arg, code, 2)
	}
}
