package imports

import (
	"io/fs"
	"strings"
	"testing"

	"github.com/compose-spec/compose-go/v2/dotenv"

	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/plan"
)

// FuzzEnvFile checks, against Compose's own parser, that an edit which changes a value is never taken for none.
// A review would not show it, and no service would be recreated for it.
func FuzzEnvFile(f *testing.F) {
	for _, seed := range []string{
		"A=1\nB=$A\nexport C = 'x\n#1\ny' # why\n", "A=\"1\" B=2\nVAR\n", "\ufeffA: ${VAR:-x}#1\r\nA=\"\\\"$A\"\r\n", "A=\nB= #1\nC='\\''",
	} {
		for at := 0; at < len(seed); at += 5 {
			f.Add(seed, uint(at), "2")
		}
	}
	// Compose also takes an assignment after a closing quote, or after any white space.
	f.Add(`A="1" B=xy`, uint(9), "#")
	f.Add("A=1\nB=\"2\" A=3", uint(13), "4")
	f.Add("A=1\n\fA=3\nB=$A", uint(8), "4")
	isKnown := func(string) bool { return true }
	read := func(content string) (found map[string]variable, values map[string]string, ok bool) {
		found, err := variablesOf(File{Path: ".env", Format: plan.EnvFile, Content: []byte(content)}, isKnown)
		if err != nil {
			return nil, nil, false
		}
		values, err = dotenv.UnmarshalWithLookup(text.FromFile([]byte(content))+"\n", func(string) (string, bool) { return "", false })
		return found, values, err == nil
	}
	f.Fuzz(func(t *testing.T, content string, at uint, added string) {
		at %= uint(len(content) + 1)
		edited := content[:at] + added + content[at:]
		if strings.Count(edited, "$") > 12 {
			t.Skip("a value may double with each reference")
		}
		before, valuesBefore, readBefore := read(content)
		after, valuesAfter, readAfter := read(edited)
		if !readBefore || !readAfter {
			return
		}
		for name, value := range valuesAfter {
			if was, had := valuesBefore[name]; plainName.MatchString(name) && (!had || was != value) && before[name].value == after[name].value {
				t.Errorf("%s has gone from %q to %q unnoticed, between %q and %q", name, was, value, content, edited)
			}
		}
	})
}

// FuzzImport checks that files which are accepted, when they are imported again, change nothing.
func FuzzImport(f *testing.F) {
	f.Add("shop/.env", "A=1\nB=${A}$VAR\n", "shop/raw.env", "A=x #1\nVAR\n")
	f.Add("../.env", "", "a/./b", "=")
	f.Fuzz(func(t *testing.T, envPath, env, rawPath, raw string) {
		files := []File{{Path: envPath, Format: plan.EnvFile, Content: []byte(env)}, {Path: rawPath, Format: plan.RawEnvFile, Content: []byte(raw)}}
		if Check(files) != nil {
			return
		}
		given, contents := []Given{{files[0], []byte("one")}, {files[1], []byte("two")}}, map[string]string{envPath: env, rawPath: raw}
		first, err := Next("1", given, nil, []string{"VAR"})
		if err != nil {
			return
		}
		var stored []Stored
		for _, i := range first {
			testkit.Equal(t, i.Path+" is within the repository", fs.ValidPath(i.Path), true)
			stored = append(stored, Stored{Import: i, Content: []byte(contents[i.Path])})
		}
		second, err := Next("2", given, stored, []string{"VAR"})
		testkit.Must(t, err)
		for i := range first {
			testkit.Equal(t, "the names of "+first[i].Path, spell(second[i]), spell(first[i]))
		}
	})
}
