package imports

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"filippo.io/age"
	"github.com/compose-spec/compose-go/v2/dotenv"

	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/expr"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/secret"
)

// twice imports one content of a file, and then another.
func twice(t *testing.T, format plan.ImportFormat, first, second string) (before, after plan.Import) {
	t.Helper()
	given := func(content, ciphertext string) []Given {
		return []Given{{File{Path: ".env", Format: format, Content: []byte(content)}, []byte(ciphertext)}}
	}
	one, err := Next("1", given(first, "one"), nil, []string{"VAR"})
	testkit.Must(t, err)
	two, err := Next("2", given(second, "two"), []Stored{{Import: one[0], Content: []byte(first)}}, []string{"VAR"})
	testkit.Must(t, err)
	return one[0], two[0]
}

func spell(i plan.Import) string {
	var words []string
	for _, name := range text.Keys(i.Variables) {
		v := i.Variables[name]
		words = append(words, strings.Join(append([]string{name + "@" + string(v.Since)}, v.Reads...), "<"))
	}
	return strings.Join(words, " ")
}

func TestOnlyANameWhoseValueMayDifferGetsTheNewImport(t *testing.T) {
	for _, c := range []struct{ first, second, want string }{
		{"A=1\nB=2", "A=1\nB=3\nC=", "A@1 B@2 C@2"},
		{"A=1\nB=2\n", "\ufeff# note\r\nexport B = 2 # why\r\nA=1\r\n", "A@1 B@1"},
		{"A='x\n#1\ny'", "A='x\n#2\ny'", "A@2"},
		{"A=x#1", "A=x#2", "A@2"},
		{"A=${VAR:-x}", "A=${VAR:-y}", "A@2<VAR"},
		{"A='$VAR'", "A=$VAR", "A@2<VAR"},
		{"A=1\nB=$A\nC=$B", "A=2\nB=$A\nC=$B", "A@2 B@2<A C@2<B"},
		{"A=1\nB=$A\nA=3", "A=2\nB=$A\nA=3", "A@1 B@2<A"},
		{"A=1\nB=$A", "B=$A\nA=1", "A@1 B@2<A"},
		{"P=a\nP=$P:b", "P=c\nP=$P:b", "P@2<P"},
		{`A="1" B=2`, `A="1" B=3`, "A@1 B@2"},
		{"VAR\n", "VAR", "VAR@1<VAR"},
	} {
		_, after := twice(t, plan.EnvFile, c.first, c.second)
		testkit.Equal(t, fmt.Sprintf("%q after %q", c.second, c.first), spell(after), c.want)
	}
	_, after := twice(t, plan.RawEnvFile, "A=x #1\nB=${tail}", "A=x #2\nB=${tail}")
	testkit.Equal(t, "a raw file", spell(after), "A@2 B@1")
}

func TestAnUnchangedFileKeepsItsCiphertextUntilTheKeyChanges(t *testing.T) {
	before, after := twice(t, plan.Opaque, "key", "key")
	testkit.Equal(t, "the digest", after.Digest, before.Digest)
	given := []Given{{File{Path: ".env", Format: plan.Opaque, Content: []byte("key")}, []byte("anew")}}
	rotated, err := Next("3", given, []Stored{{Import: after, Content: []byte("key"), HasOldKey: true}}, nil)
	testkit.Must(t, err)
	testkit.Equal(t, "kept under an old key", rotated[0].Digest == before.Digest, false)
}

func TestNoPieceOfAValueIsStoredOrQuoted(t *testing.T) {
	const piece = "Zq81x"
	for _, content := range []string{
		"A=pass$Zq81x", "A='${Zq81x}'", `A="\${Zq81x}"`, "A=$${Zq81x}", "Zq81x\nA=1", "A=1\nZq81x", "# Zq81x=1",
		"A='one\nZq81x=two'", "A=\"Zq81x", "Zq81x/b=1", "A=${Zq81x", "A=AAAA\nZq81xKLmnopqrstuvw==\n", `A="1" B=p$Zq81x`,
	} {
		stored, err := Describe([]File{{Path: ".env", Format: plan.EnvFile, Content: []byte(content)}}, nil)
		encoded, _ := json.Marshal(stored)
		if told := fmt.Sprint(string(encoded), err); strings.Contains(told, piece) {
			t.Errorf("%q gives %s", content, told)
		}
	}
}

func TestAStandInFollowsTheVariablesThatAValueReads(t *testing.T) {
	i, _ := twice(t, plan.EnvFile, "Z=${VAR}\nA=db://$Z\nB=1", "")
	with := func(value string) map[string]string {
		values, err := dotenv.UnmarshalBytesWithLookup(i.StandIn(), func(name string) (string, bool) { return value, name == "VAR" })
		testkit.Must(t, err)
		return values
	}
	x, y := with("x"), with("y")
	testkit.Equal(t, "which differ", fmt.Sprint(x["Z"] != y["Z"], x["A"] != y["A"], x["B"] != y["B"]), "true true false")
}

func TestAValueThatDoublesOnEachLineIsNotExpanded(t *testing.T) {
	content := "A=xx\n" + strings.Repeat("A=$A$A\n", 200)
	_, after := twice(t, plan.EnvFile, content, content)
	testkit.Equal(t, "the names", spell(after), "A@1<A")
}

func TestWhatNoProjectMayImportIsRefused(t *testing.T) {
	file := func(path string, size int) File {
		return File{Path: path, Format: plan.Opaque, Content: make([]byte, size)}
	}
	var names strings.Builder
	for i := range MaxVariables + 1 {
		fmt.Fprintf(&names, "N%d=1\n", i)
	}
	for want, files := range map[string][]File{
		"at most 200 files":      make([]File, MaxFiles+1),
		"a is larger than 1 MiB": {file("a", MaxFileSize+1)},
		"at most 2 MiB in all":   {file("a", MaxFileSize), file("b", MaxFileSize), file("c", 1)},
		"a and a cannot both":    {file("a", 1), file("a", 1)},
		"a/b and a cannot both":  {file("a/b", 1), file("a", 1)},
		`"../a" is not`:          {file("../a", 1)},
		`"/a" is not`:            {file("/a", 1)},
		`"a\nb" is not`:          {file("a\nb", 1)},
		"needs a format":         {{Path: "a"}},
		"at most 5000 variables": {{Path: "a", Format: plan.EnvFile, Content: []byte(names.String())}},
	} {
		_, err := Describe(files, nil)
		testkit.Fails(t, err, want)
	}
}

func TestACiphertextOpensOnlyAsWhatItWasMadeFor(t *testing.T) {
	key, err := age.GenerateX25519Identity()
	testkit.Must(t, err)
	keys := []age.Identity{key}
	largest := File{Path: "key", Format: plan.Opaque, Content: make([]byte, MaxFileSize)}
	ciphertext, err := largest.Encrypt(key.Recipient())
	testkit.Must(t, err)
	testkit.Equal(t, "a node would read it", len(ciphertext) <= secret.MaxFileSize, true)
	content, err := Decrypt(ciphertext, "key", plan.Opaque, keys)
	testkit.Must(t, err)
	testkit.Equal(t, "the size", len(content), MaxFileSize)

	_, err = Decrypt(ciphertext, "key", plan.EnvFile, keys)
	testkit.Fails(t, err, "not encrypted as an import")
	_, err = Decrypt(ciphertext, "other", plan.Opaque, keys)
	testkit.Fails(t, err, "not encrypted as an import")
	fromGit, err := secret.Encrypt([]byte("c2VjcmV0="), []age.Recipient{key.Recipient()})
	testkit.Must(t, err)
	_, err = Decrypt(fromGit, ".env", plan.EnvFile, keys)
	testkit.Fails(t, err, "not encrypted as an import")
}

func TestImportedVarsComeAndGoAroundTheProjectsOwn(t *testing.T) {
	type vars = map[string]string
	project := vars{"own": "1", "kept": "2", "dropped": "2", "set_since": "admin", "taken_over": "2"}
	imported := vars{"kept": "2", "dropped": "2", "set_since": "2", "taken_over": "2"}
	testkit.Equal(t, "after another import", text.Pairs(ReplaceVars(project, imported, vars{"kept": "3"})),
		text.Pairs(vars{"own": "1", "kept": "3", "set_since": "admin"}))

	then := expr.Vars{}
	for _, name := range []string{"own", "kept", "set_since", "taken_over", "gone"} {
		then[name] = json.RawMessage(`"0"`)
	}
	back, names := VarsOfRollback(project, imported, revision.Vars{Project: then, Imported: []string{"gone", "kept", "set_since"}})
	testkit.Equal(t, "in a rollback", text.Pairs(back),
		text.Pairs(vars{"own": "1", "kept": "0", "set_since": "admin", "taken_over": "0", "gone": "0"}))
	testkit.Equal(t, "imported in a rollback", strings.Join(names, " "), "gone kept")
}
