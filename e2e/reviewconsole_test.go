package e2e

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

// manyFiles are 41, with deploy.yaml. A task there has a long path, and no id.
func manyFiles(port int) testkit.Files {
	files := testkit.Files{"shop/deploy.yaml": fmt.Sprintf(`
vars: {word: one}
tasks:
  - file: {path: %s.conf, content: "port %d"}
  - {id: greet, command: {run: 'echo "${{ vars.word }}"'}}
`, strings.Repeat("a-long-name-", 18), port)}
	for i := range 40 {
		for line := range 14 {
			files[fmt.Sprintf("shop/conf/site-%02d.conf", i)] += fmt.Sprintf("upstream backend-%d.example.com:%d weight=1;\n", line, port)
		}
	}
	return files
}

func TestAChangeOf41FilesIsAFewScreensOnAPhone(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	r.Repo.Commit("Add the sites", manyFiles(8080))
	r.Deploy("shop")
	r.Repo.Commit("Move the sites", manyFiles(8081))
	page := r.Server.URL + "/proposals/" + r.Prepare("shop", "--var", "word=two   spaces").ID
	b := scenario.BrowseAs(t, r, "reviewer")
	holds := func(what, script string) {
		t.Helper()
		testkit.Eventually(t, what, func() bool { return b.Eval(script) == "true" })
	}
	inSight := func(selector string) {
		t.Helper()
		holds(selector+" is in sight", fmt.Sprintf(`(e => e.checkVisibility() && e.getBoundingClientRect().top >= 0 &&
			e.getBoundingClientRect().bottom <= innerHeight)(document.querySelector(%q))`, selector))
	}
	height := func(url string) int {
		b.Open(url)
		b.Await("main", "41 files")
		px, err := strconv.Atoi(b.Eval("document.documentElement.scrollHeight"))
		testkit.Must(t, err)
		return px
	}

	b.Open(page)
	holds("the spaces of a var are kept", `[...document.querySelectorAll(".stack code")].some(e => e.innerText.includes("two   spaces"))`)
	holds("each description has room in its card", `[...document.querySelectorAll("tr:has(.edit) > .lead")].filter(cell =>
		cell.offsetWidth > 200 && cell.getBoundingClientRect().right <= cell.closest(".card").getBoundingClientRect().right).length === 2`)

	const screen = 700
	b.Do(chromedp.EmulateViewport(375, screen), chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Call(ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
		return err
	}))
	unfolded, folded := height(page+"?unfold=all"), height(page)
	t.Logf("the page is %d px long, and %d px unfolded", folded, unfolded)
	testkit.Equal(t, "it is long when unfolded, and a few screens otherwise", unfolded > 50*screen && folded < 6*screen, true)
	holds("every section fits the width", `document.documentElement.scrollWidth <= innerWidth &&
		[...document.querySelectorAll(".top nav a")].every(a => a.getBoundingClientRect().right <= innerWidth)`)
	b.Await("#decision", "40 of 41 files")

	b.Type(".index li:last-child a", kb.Enter)
	inSight(".rest .file:has(> :target) > summary")
	inSight(":target mark")
	b.Await(":target mark", "8080")

	b.Press("#reject")
	b.Await("[role=alert]", "say why")
	inSight("[role=alert]")
	inSight("#reject")
	b.Type("#message", "not this")
	b.Press("#reject")
	b.Await("#ending", "Rejected", "By reviewer", "Reason not this")
	inSight("#ending")
}
