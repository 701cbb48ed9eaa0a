package expr

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

// tags lets a test write <x> for ${{ x }}.
var tags = strings.NewReplacer("<", "${{ ", ">", " }}")

func checker() *Checker { return &Checker{Vars: text.Keys(given.Vars), Secrets: given.Secrets} }

func TestBlocks(t *testing.T) {
	for written, want := range map[string]string{
		"a {\n<for h in vars.hosts>\n  s <h>;\n<end>\n}\n":                       "a {\n  s a;\n  s b;\n}\n",
		"a\r\n \t<for h in vars.hosts> \r\n<h>\r\n  <end>\r\nz\r\n":              "a\r\na\r\nb\r\nz\r\n",
		"\ufeff<if true>\nx\n<end>":                                              "\ufeffx\n",
		"<for h in vars.hosts> <if h == 'b'>\n<h>\n\n  <end><end>\nz":            "b\n\nz",
		"<for h in vars.hosts>\n<if false>\n<end>\n<end>\n":                      "",
		"x <if vars.debug>on<else>off<end>\n<if true>y<end>\n<if false>n<end>\n": "x off\ny\n\n",
		"<'a'><if true>\nb<end>\n":                                               "a\nb\n",

		"<if false>1<else if vars.debug>2<else if true>3<else if vars.db.no>4<else>5<end>": "3",
		"<if(true)>a<end><if has(vars.extra)><vars.extra><end>":                            "a",
		"<if secrets.db != '' && has(secrets.key)>set<end>":                                "set",

		"<for k in vars.db><k>=<vars.db[k]>;<end>":                            "name=<shop>;pool=5;",
		"<for k, v in vars.db><k>=<v>;<end>":                                  "name=<shop>;pool=5;",
		"<for i, h in vars.hosts><if i != 0>, <end><h><end>":                  "a, b",
		"<for _, v in {'a': 1}><v><end><for x in []>never<end>":               "1",
		"<for h in vars.hosts><for h in [h + '1', h + '2']><h><end><h>;<end>": "a1a2a;b1b2b;",
		"<for node in vars.hosts><node + '.'><end><node.name>":                "a.b.web-1",
		"<for app in [{'version': 1}]><app.version><end>":                     "1",
		"<for item in vars.hosts><[1].map(item, item)[0]><item><end>":         "1a1b",
		"<for s in [vars.sly]><s><end>":                                       "${{ vars.port }}",
	} {
		template := Template(tags.Replace(written))
		testkit.Must(t, checker().Template(template))
		got, hides, err := template.Render(scope)
		testkit.Must(t, err)
		testkit.Equal(t, written, got, want)
		testkit.Equal(t, written+" hides", len(hides), 0)
	}
}

func TestMistakesInBlocksNameTheirLine(t *testing.T) {
	for written, want := range map[string]string{
		"a\n<for h in vars.hosts>\n<if true>\n<end>": "2: ${{ for h in vars.hosts }} has no ${{ end }}",
		"<if true>\n<end>\n<end>":                    "3: ${{ end }} is in no block",
		"\r\n<else>":                                 "2: ${{ else }} is in no block",
		"<if true>\n<else>\n<else if true>\n<end>":   "3: ${{ else if }} cannot follow ${{ else }}",
		"<if true>\n<for x in []>\n<else>\n<end>":    "3: ${{ else }} cannot follow ${{ for x in [] }}",
		"<if true>\n<elif false>":                    "2: write ${{ else if CONDITION }}",
		"<if true>\n<endif>":                         "2: write ${{ end }}",
		"<if true><else false><end>":                 "1: ${{ else }} takes no condition",
		"<if><end>":                                  "1: ${{ if }} has no condition",
		"<for vars.hosts><end>":                      "1: write a loop as",
		"<for secrets in []><end>":                   "1: secrets is a reserved word",
		"<for package in []><end>":                   "1: package is a reserved word",
		"<for a, a in []><end>":                      "1: the loop has the name a twice",
		"<for host in []><end>\n<host>":              `2: in "host": undeclared reference`,
		"<for host in []>\n<hots><end>":              "did you mean 'host'?",
		"<if false>\n\n<vars.prot><end>":             "3: vars.prot is not defined",
		"<- if true><end>":                           "1: a - does not trim white space",
		"<if true -><end>":                           "1: a - does not trim white space",
		"<vars.hosts | toYAML>":                      "there are no filters",
		"<toJson(vars.hosts)>":                       `did you mean "toJSON"?`,
		"<sort(vars.hosts)>":                         "write LIST.sort()",
		"<if 'yes'><end>":                            "not true or false",
		"\n<if vars.port><end>":                      `2: "vars.port" gives a number, not true or false`,
		"<for x in vars.port><end>":                  "gives a number, not a list or a map",
		"<for h in vars.hosts>\n\n<h + 1>\n<end>":    `3: in "h + 1": the types do not fit: h is text`,

		"<if false>\n<if secrets.db == 'x'><end><end>":   "2: a secret cannot decide",
		"<for x in secrets.db.split(',')><end>":          "1: a secret cannot decide",
		"<for k, v in secrets>\n<if v == 'x'><end><end>": "2: a secret cannot decide",
		strings.Repeat("<if true>", 33):                  "blocks nest more than 32 deep",
	} {
		template := Template(tags.Replace(written))
		err := checker().Template(template)
		if err == nil {
			_, _, err = template.Render(scope)
		}
		mistake, hasLine := errors.AsType[*LineError](err)
		if !hasLine {
			t.Fatalf("%s gives %v", written, err)
		}
		testkit.Contains(t, fmt.Sprintf("%d: %v", mistake.Line, mistake), want)
	}
}

func TestWhatABlockReadsIsKnownWithoutItsOwnNames(t *testing.T) {
	template := Template(tags.Replace("<for app in vars.hosts><app.commit><if facts.root><secrets.db><end><end><toJSON(vars.db)>"))
	c := checker()
	testkit.Must(t, c.Template(template))
	const want = "[vars.hosts facts.root secrets.db vars.db]"
	testkit.Equal(t, "the checker", fmt.Sprint(c.Read, c.UsesCommit), want+" false")
	testkit.Equal(t, "Reads", fmt.Sprint(template.Reads()), want)
	testkit.Equal(t, "features", fmt.Sprint(template.Features()), "[blocks toJSON]")
}

func TestABlockThatIsInDoubtShowsAllThatItMayWrite(t *testing.T) {
	unknown := given
	unknown.Facts, unknown.Revealed = nil, nil
	s, err := NewScope(unknown)
	testkit.Must(t, err)
	for written, want := range map[string]string{
		"<if facts.root>\n<secrets.db>\n<else if false>\nno\n<else>\n<vars.port> <vars.db.no>\n<end>\n": "<if facts.root>\n<secrets.db>\n<else>\n8080 <vars.db.no>\n<end>\n [db]",
		"<for g in facts.groups.split(' ')><g>:<g + secrets.key><end>":                                  "<for g in facts.groups.split(' ')><g>:<g + secrets.key><end> [key]",
		"<if true>a<else if facts.root><secrets.db><end>":                                               "a []",
	} {
		got, hides, err := Template(tags.Replace(written)).Render(s)
		testkit.Must(t, err)
		testkit.Equal(t, written, fmt.Sprint(got, " ", SecretsAmong(hides)), tags.Replace(want))
	}
	_, _, err = Template(tags.Replace("<for x in vars.l><if secrets.db != ''><x><end><end>")).Render(Scope{})
	testkit.Must(t, err)
}

func TestWhatALoopHidesDiffersWithItsOrder(t *testing.T) {
	hides := func(list string) string {
		_, hides, err := Template(tags.Replace("<for h in " + list + "><h + secrets.db><end>")).Render(scope)
		testkit.Must(t, err)
		return fmt.Sprint(slices.Sorted(slices.Values(hides)))
	}
	testkit.Equal(t, "the same order", hides("['a', 'b']"), hides("vars.hosts"))
	testkit.Equal(t, "another is the same", hides("['a', 'b']") == hides("['b', 'a']"), false)
}

// A step's hash covers these names, and nodes have hashes from the first release.
func TestATemplateWithoutBlocksHidesWhatItAlwaysHas(t *testing.T) {
	got, hides, err := Template("\n ${{ secrets.db }} \n${{ secrets.db }}${{ secrets.key + 'x' }}\n").Render(scope)
	testkit.Must(t, err)
	testkit.Equal(t, "text", got, "\n ${{ secrets.db }} \n${{ secrets.db }}${{ secrets.key + 'x' }}\n")
	trace := digest.Of([]byte(`secrets.key="${{ secrets.key }}"`))
	testkit.Equal(t, "names", strings.Join(hides, " "), "secrets.db secrets.db secrets.key "+string(trace))
}

func TestBlocksOnANodeComeOutAsTheyWereShown(t *testing.T) {
	onNode := given
	onNode.Root, onNode.Revealed = "/srv", map[string]string{"db": "hunter2"}
	s, err := NewScope(onNode)
	testkit.Must(t, err)
	render := func(written string) (string, error) {
		got, _, err := Template(tags.Replace(written)).Render(s.Following(scope))
		return got, err
	}
	got, err := render("<for d in [app.dir]><if d != ''><d> <secrets.db><end><end>")
	testkit.Must(t, err)
	testkit.Equal(t, "text", got, "/srv/app hunter2")
	_, err = render("<for d in [app.dir]><if d.startsWith('/srv')><secrets.db><end><end>")
	testkit.Fails(t, err, "must not depend on where app.dir is")
	_, err = render("<if secrets.db == 'hunter2'><end>")
	testkit.Fails(t, err, "a secret cannot decide")
}

func TestLoopsHaveLimits(t *testing.T) {
	s := largeScope(t)
	for written, want := range map[string]string{
		"<for a in vars.list><for b in vars.list><if false>" + strings.Repeat("<1>", 1000) + "<end><end><end>": "past their cost limit",
		"<for a in vars.list><size(vars.s + 'a')><end>":                                                        "past their cost limit",
		"<for a in vars.list><if facts.root><int(vars.s + 'a')><end><end>":                                     "past their cost limit",
		"<for a in vars.list><vars.s + facts.os><end>":                                                         "past their cost limit",
		"<for a in vars.list>" + strings.Repeat("x", 2000) + "<end>":                                           "grows past 16 MiB",
	} {
		_, _, err := Template(tags.Replace(written)).Render(s)
		testkit.Fails(t, err, want)
	}
	got, _, err := Template(tags.Replace("<for i, x in vars.list><vars.list[i]><end>")).Render(s)
	testkit.Must(t, err)
	testkit.Equal(t, "a long loop", got, strings.Repeat("1", 10_000))
}
