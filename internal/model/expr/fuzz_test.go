package expr

import (
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

// FuzzTemplate checks that text with no expression stays as it is, and that what passes the checker shows no secret that it does not name.
func FuzzTemplate(f *testing.F) {
	for _, seed := range []string{"plain }} $ {{", `a ${{ vars.l[0] + 1 }} ${{ "}}" }}`, "${{ {'a': {'b': secrets.key}} }}", "${{ has(vars.x) ? 1.5 : r'''}}''' }}\n${{", "${{ vars.l.map(x, [x, node.name]) }}"} {
		f.Add(seed)
	}
	for _, seed := range []string{
		"<for i, x in vars.l.sortBy(n, -n)>\r\n <if i == 0><toYAML({'a': [x]}).indent(2)><else if facts.root><secrets.key><else>\n<end><end>",
		"<for k, v in secrets><toJSON([k, v].sort())><v><end>", "<if secrets.key != ''><toBase64(node.name)><end><end>", "{% if a %}{{ b | c }}",
	} {
		f.Add(tags.Replace(seed))
	}
	const value = "\x01the value\x02"
	given := Given{Vars: Vars{"l": []byte("[1,2]")}, NodeName: "n", Secrets: []string{"key"}}
	hiding, err := NewScope(given)
	testkit.Must(f, err)
	given.Revealed = map[string]string{"key": value}
	revealing, err := NewScope(given)
	testkit.Must(f, err)
	f.Fuzz(func(t *testing.T, source string) {
		template := Template(source)
		checkErr := (&Checker{Vars: []string{"l"}, Secrets: []string{"key"}}).Template(template)
		shown, hides, err := template.Render(hiding)
		if found, ok := template.FindJinja("a.j2", nil); ok && found.Line > 1+strings.Count(source, "\n") {
			t.Errorf("Jinja is at line %d", found.Line)
		}
		if template.Literal() {
			testkit.Must(t, err)
			testkit.Equal(t, "plain text", shown, source)
		}
		if revealed, _, _ := template.Render(revealing.Following(hiding)); checkErr == nil && err == nil && !strings.Contains(shown, value) && strings.Contains(revealed, value) {
			testkit.Equal(t, "the secrets that it names", strings.Join(SecretsAmong(hides), ","), "key")
		}
	})
}
