package signing

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/api/review"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func inOrder(t *testing.T, whole string, parts ...string) {
	t.Helper()
	rest := whole
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("%q is missing, or out of order, in:\n%.8000s", part, whole)
		}
	}
}

func htmlOf(t *testing.T, s *server, id string) (Change, string) {
	t.Helper()
	c, err := draw(t, s.signer(), id)
	testkit.Must(t, err)
	html, err := c.HTML()
	testkit.Must(t, err)
	return c, html
}

func TestWhatAnApproverWeighsComesFirstAndInternalsAreFolded(t *testing.T) {
	s := newServer(t)
	p := s.propose("p-1", "shop", "web-1", testkit.Files{"run.sh": "true\n"}, withWord("one"), func(r *revision.Revision) {
		r.Version, r.FreshData, r.Plan.UsesCommit = "1.4.2", []string{"db"}, true
		r.Images = []plan.Image{{Service: "web", Reference: "nginx:1.27", Digest: digest.Of(nil)}}
	})
	p.Requester, p.Exception = "ann", deployv1.Exception_EXCEPTION_BREAK_GLASS
	_, html := htmlOf(t, s, "p-1")
	inSight, folded, _ := strings.Cut(html, `<details class="internals">`)
	inOrder(t, inSight, "Deploy default/shop", "BREAK-GLASS", "db may start on empty storage", "1.4.2", "web-1",
		"Vars", "given with the request", "word", "Services and images", "nginx:1.27", "pinned to", "Files", "run.sh")
	testkit.Equal(t, "an internal is in sight", strings.Contains(inSight, "uses_commit"), false)
	inOrder(t, folded, "plan.uses_commit", "You sign", "BREAK-GLASS", "empty storage", p.GetDigest(), "sign-here")
}

func TestTheTitleAndTheFactsSayWhatEachKindDoes(t *testing.T) {
	for want, rev := range map[string]revision.Revision{
		"Deploy default/shop; Version: 2, in place of 1":                                                     {Kind: revision.Apply, Version: "2"},
		"Deploy default/shop; Version: none, in place of 1; Rerun: tasks run even where nothing has changed": {Kind: revision.Apply, Rerun: true},
		"Stop default/shop":                     {Kind: revision.Stop},
		"Run a job in default/shop; Version: 2": {Kind: revision.Job, Version: "2"},
		"Restart web in default/shop":           {Kind: revision.Restart, Operation: &revision.Operation{Service: "web"}},
		"Run the runbook purge in default/shop; Input: user = cy": {
			Kind: revision.Runbook, Operation: &revision.Operation{Runbook: "purge", Inputs: map[string]string{"user": "cy"}},
		},
	} {
		c := Change{Revision: rev}
		c.Project, c.earlier.Revision.Version = "default/shop", "1"
		got := c.Title()
		for _, f := range c.Facts() {
			got += "; " + f.Label + ": " + f.Text
		}
		testkit.Equal(t, "the words", got, want)
	}
}

func TestOnlyKnownInternalsAreFolded(t *testing.T) {
	for setting, isFolded := range map[review.Setting]bool{
		{Path: "plan.uses_commit", Value: "true"}:                   true,
		{Path: "nonce", Value: `"x"`}:                               true,
		{Path: "plan.stop", Value: "[]"}:                            true,
		{Path: "plan.stop", Value: `["x"]`}:                         false,
		{Path: "plan.added_next_year", Value: "true"}:               false,
		{Path: "plan.added_next_year", Value: "[]"}:                 false,
		{Path: "plan.uses_commit.more", Value: "true"}:              false,
		{Path: "vars.intent.nonce", Value: `"x"`}:                   false,
		{Path: "vars.app.plan.uses_commit", Value: "{}"}:            false,
		{Path: "plan.tasks[a].become", Value: `"root"`}:             false,
		{Path: "plan.stack.services[web].definition", Value: `"x"`}: false,
		{Path: "placement.follow", Value: "true"}:                   false,
		{Path: "plan.rollout.irreversible", Value: "true"}:          false,
	} {
		c := Change{Settings: []review.SettingChange{{Setting: setting}}, First: new(deployv1.Review)}
		c.Proposal, c.signer = new(deployv1.Proposal), newServer(t).signer()
		html, err := c.HTML()
		testkit.Must(t, err)
		inSight, _, _ := strings.Cut(html, `<details class="internals">`)
		testkit.Equal(t, setting.String()+" is folded", len(c.Sections().Internals) == 1, isFolded)
		testkit.Equal(t, setting.String()+" is in sight", strings.Contains(inSight, "<ins>"), !isFolded)
	}
}

func TestARemovalAndAnAdditionOfOneSettingMakeOneRow(t *testing.T) {
	change := func(removed bool, path, value string) review.SettingChange {
		return review.SettingChange{Setting: review.Setting{Path: path, Value: value, IsLine: strings.HasSuffix(path, "run")}, Removed: removed}
	}
	s := sectionsOf([]review.SettingChange{
		change(true, "vars.pool.port", "80"), change(false, "vars.pool.port", "81"), change(true, "vars.app.port", "79"),
		change(true, `plan.health["a].b"].params.run`, "x"), change(false, `plan.health["a].b"].params.run`, "y"),
		change(false, "nodes[a, b]", `{"action":"stop","vars":{"x":1}}`),
	})
	testkit.Equal(t, "vars", fmt.Sprint(s.Vars), "[{from the pool port 80 81} {from deploy.yaml port 79 }]")
	testkit.Equal(t, "lines of a text", fmt.Sprint(s.Tasks), `[{(health) "a].b" params.run x } {(health) "a].b" params.run  y}]`)
	testkit.Equal(t, "nodes", fmt.Sprint(s.Nodes), `[{ a, b  stop, with vars {"x":1}}]`)
}

func TestTheServersWordStaysInItsFrameAndNothingHidesOrRuns(t *testing.T) {
	const bait = "</aside><script>x</script>\u202e\nDigest"
	s := newServer(t)
	p := s.propose("p-1", "shop", "a", testkit.Files{"run.sh": "echo " + bait + "\n"})
	p.Requester, p.Message, p.Ticket, p.Version = "claimed-1", "claimed-2 "+bait, "claimed-3", "claimed-4"
	_, html := htmlOf(t, s, "p-1")
	frame := regexp.MustCompile(`(?s)<aside class="claims">.*?</aside>`)
	inOrder(t, frame.FindString(html), "not checked", "claimed-1", "claimed-2", `\u202e\nDigest`, "claimed-3")
	checked := frame.ReplaceAllString(html, "")
	testkit.Equal(t, "a claim is among what was checked", strings.Contains(checked, "claimed"), false)
	testkit.Contains(t, checked, `&lt;/script&gt;\u202e`)
	testkit.Equal(t, "what a strict content policy forbids, or a reader cannot see",
		regexp.MustCompile("<script|<style| style=| on[a-z]+=| href=| src=|\u202e").FindString(html), "")
}

func TestWhatIsNotShownIsNamedBesideTheButtonAndTheRestCanBeRead(t *testing.T) {
	long := strings.Repeat("# a generated line\n", 30_000) + "echo at the end\n"
	s := newServer(t)
	s.propose("p-1", "shop", "a", testkit.Files{"big.sh": long}, func(r *revision.Revision) {
		r.Plan.Stack = &plan.Stack{Name: "shop", Imports: plan.Imports{{Path: "web.env", Format: plan.EnvFile}}}
	})
	c, html := htmlOf(t, s, "p-1")
	inOrder(t, html, `class="read-on" data-id="p-1" data-page="2"`, "You sign",
		"the content of web.env", "Cut", "big.sh", "Folded", "1 of 1 file", "sign-here")

	second, err := c.PageHTML(2)
	testkit.Must(t, err)
	testkit.Contains(t, second, `data-page="3"`)
	third, err := c.PageHTML(3)
	testkit.Must(t, err)
	inOrder(t, third, "echo at the end", "the last page")

	s.files[string(digest.Of([]byte(long)))] = strings.Replace(long, "at the end", "all is well", 1)
	_, err = c.PageHTML(3)
	testkit.Equal(t, "why a later page is refused", fault.From(err).Cause, fault.ForgedContent)
}
