package rig

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

// Browser is a headless Chromium, which is worked by the keyboard alone. A script's error, or a breach of a page's content policy, fails the test.
type Browser struct {
	t   testing.TB
	ctx context.Context
}

// chromium is one process for all the tests of a package, since to start it costs more than most of them do.
var chromium struct {
	once sync.Once
	ctx  context.Context
	stop context.CancelFunc
	err  error
}

// resolverRules keep the browser on loopback. A passkey needs a host name, and cannot belong to an address.
const resolverRules = "MAP *.localhost 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.*"

func startChromium(program string) {
	options := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]), chromedp.ExecPath(program), chromedp.DisableGPU, chromedp.WindowSize(1280, 900),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", resolverRules), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(allocator)
	chromium.ctx, chromium.err = ctx, chromedp.Do(ctx)
	chromium.stop = func() {
		closeTab()
		stop()
	}
}

func stopChromium() {
	if chromium.stop != nil {
		chromium.stop()
	}
}

// NewBrowser opens one with no cookies, which shares nothing with another, and ends with the test.
func NewBrowser(t testing.TB) *Browser {
	t.Helper()
	var program string
	for _, name := range []string{"google-chrome", "chromium-browser", "chromium"} {
		if path, err := exec.LookPath(name); err == nil {
			program = path
		}
	}
	if program == "" {
		testkit.Missing(t, "Chromium")
	}
	chromium.once.Do(func() { startChromium(program) })
	testkit.Must(t, chromium.err)
	return openTab(chromium.ctx, t, chromedp.WithNewBrowserContext())
}

// NewTab opens another page with the same cookies.
func (b *Browser) NewTab() *Browser {
	b.t.Helper()
	return openTab(b.ctx, b.t)
}

func openTab(parent context.Context, t testing.TB, options ...chromedp.ContextOption) *Browser {
	t.Helper()
	ctx, closeTab := chromedp.NewContext(parent, append(options, chromedp.WithListener(func(event any) {
		switch e := event.(type) {
		case *runtime.EventExceptionThrown:
			t.Errorf("a script failed: %v", e.ExceptionDetails)
		case *log.EventEntryAdded:
			if strings.Contains(e.Entry.Text, "Content Security Policy") {
				t.Errorf("%s", e.Entry.Text)
			}
		}
	}))...)
	t.Cleanup(closeTab)
	testkit.Must(t, chromedp.Do(ctx))
	return &Browser{t, ctx}
}

// Command sends a command of the DevTools protocol to a browser's page.
func Command[Params, Result any](b *Browser, command cdp.Command[Params, Result], params Params) Result {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, testkit.Patience)
	defer cancel()
	result, err := chromedp.Call(ctx, command, params)
	testkit.Must(b.t, err)
	return result
}

// Hurry keeps returning to the window, so that the live page in it refreshes without waiting for its pace.
func (b *Browser) Hurry() {
	b.Eval(`window.hurry ??= setInterval(() => dispatchEvent(new Event("focus")), 200)`)
}

// Do runs actions.
func (b *Browser) Do(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, testkit.Patience)
	defer cancel()
	testkit.Must(b.t, chromedp.Do(ctx, actions...))
}

// Open loads a page.
func (b *Browser) Open(url string) {
	b.t.Helper()
	b.Do(chromedp.Navigate(url))
}

// Eval returns the value of a script as text, or nothing if it fails, as it does while a page loads.
func (b *Browser) Eval(script string) string {
	ctx, cancel := context.WithTimeout(b.ctx, testkit.Patience)
	defer cancel()
	value, _ := chromedp.Run(ctx, chromedp.Evaluate[string](`document.readyState === "complete" ? String(`+script+`) : ""`))
	return value
}

// Await waits until an element shows all the parts, and returns its text with each run of white space as one space.
func (b *Browser) Await(selector string, parts ...string) (text string) {
	b.t.Helper()
	reached := false
	defer func() {
		if !reached {
			b.t.Logf("the page %s shows:\n%s", b.Eval("location.href"), b.Eval("document.body.innerText"))
		}
	}()
	testkit.Eventually(b.t, fmt.Sprintf("%s shows %q", selector, parts), func() bool {
		text = strings.Join(strings.Fields(b.Eval(fmt.Sprintf(`document.querySelector(%q).innerText`, selector))), " ")
		return text != "" && !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) })
	})
	reached = true
	return text
}

// Has reports whether the page now has such an element.
func (b *Browser) Has(selector string) bool {
	return b.Eval(fmt.Sprintf(`document.querySelector(%q) !== null`, selector)) == "true"
}

// Type waits for an element that the Tab key can reach, and presses keys on it.
func (b *Browser) Type(selector, keys string) {
	b.t.Helper()
	testkit.Eventually(b.t, selector+" takes the focus", func() bool {
		return b.Eval(fmt.Sprintf(`(e => (e.focus(), e.tabIndex >= 0 && e === document.activeElement))(document.querySelector(%q))`, selector)) == "true"
	})
	b.Do(chromedp.KeyEvent(keys))
}

// Press follows a link, or presses a button, and waits for the next page.
func (b *Browser) Press(selector string) {
	b.t.Helper()
	b.Await(selector)
	b.Eval("window.left = true")
	b.Type(selector, kb.Enter)
	testkit.Eventually(b.t, selector+" leads to a page", func() bool { return b.Eval("window.left") == "undefined" })
}

// Download presses a button, and returns the file of that name that it has fetched.
func (b *Browser) Download(selector, name string) string {
	b.t.Helper()
	dir := b.t.TempDir()
	_, err := chromedp.CallBrowser(b.ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{
		Behavior: browser.SetDownloadBehaviorBehaviorAllow, DownloadPath: dir,
		BrowserContextID: chromedp.FromContext(b.ctx).BrowserContextID,
	})
	testkit.Must(b.t, err)
	b.Type(selector, kb.Enter)
	// It has another name until it is whole.
	testkit.Eventually(b.t, name+" is downloaded", func() bool { return testkit.Read(dir, name) != "" })
	return testkit.Read(dir, name)
}
