package task

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/secret"
)

func withValue(script, value string) Run {
	return Run{Script: strings.Replace(script, "@", placeholder(0), 1), Values: []string{value}}
}

func TestAScriptAsShownDoesWhatTheScriptDoes(t *testing.T) {
	printed := func(env []string, argv ...string) string {
		sh := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
		sh.Dir, sh.Env = t.TempDir(), append([]string{"PATH=/usr/bin:/bin", "x=X"}, env...)
		out, err := sh.Output()
		testkit.Must(t, err)
		return string(out)
	}
	for _, script := range []string{
		`printf '[%s]' @ end`, `printf '[%s]' 'a @ b'`, `printf '[%s]' "a @ b"`, `printf '[%s]' $x@ "$x"`, `printf '[%s]' "$x@"`,
		`printf '[%s]' "$(printf %s @)"`, "printf '[%s]' \"`printf %s @`\"", `printf '[%s]' "${none:-@}"`, `printf '[%s]' @>f; cat f`,
		"cat <<END\n@\nmore\nEND", "cat <<-END\n\t@\n\tEND", "echo a # @",
	} {
		for _, value := range []string{"plain", "", "2", "a b # ; echo c", `it's "$x" \`, "`echo`$(echo)", "END", "a\nEND\n\techo b"} {
			run := withValue(script, value)
			argv, env, err := run.process(new(secret.Mask))
			testkit.Must(t, err)
			testkit.Equal(t, run.shown(), printed(nil, "/bin/sh", "-ec", run.shown()), printed(env, argv...))
		}
	}
}

func TestAValueIsShownBareWhereThatMeansTheSame(t *testing.T) {
	for _, c := range [][3]string{
		{"echo @", "web-1", "echo web-1"},
		{"echo @", "a b # ; echo c", "echo 'a b # ; echo c'"},
		{`echo "@"`, "${{ secrets.db }}", `echo "${{ secrets.db }}"`},
		{"@\necho all", "${{ if inputs.full }}", "${{ if inputs.full }}\necho all"},
		{"@ run", "A=b", "'A=b' run"},
		{"cat <<'E'\n@\nE", "$a b", "cat <<'E'\n$a b\nE"},
	} {
		testkit.Equal(t, c[0], spell(withValue(c[0], c[1])), c[2])
	}
}
