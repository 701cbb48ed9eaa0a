package e2e

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/security"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func signIn(b *rig.Browser, r *rig.Rig, user string) {
	b.Open(scenario.ConsoleLink(r, user))
	b.Press("#redeem")
	b.Await(".me", user)
}

// tapTwice returns how often the form was sent.
func tapTwice(b *rig.Browser, selector string) string {
	b.Await(selector)
	return b.Eval(fmt.Sprintf(`(button => {
		let sent = 0;
		addEventListener("submit", (event) => (sent += !event.defaultPrevented));
		button.click(), button.click();
		return sent;
	})(document.querySelector(%q))`, selector))
}

// tapAgainBeforeTheAnswer takes 200 ms for each request, and taps again once the server has used up the link.
// The first answer never comes, as a browser drops it at the second tap. No script holds that tap back.
func tapAgainBeforeTheAnswer(t *testing.T, r *rig.Rig) {
	t.Helper()
	server, err := url.Parse(r.Server.URL)
	testkit.Must(t, err)
	var taps atomic.Int32
	proxy := httptest.NewServer(&httputil.ReverseProxy{
		ErrorLog: log.New(io.Discard, "", 0), // of the first tap
		Rewrite:  func(req *httputil.ProxyRequest) { req.SetURL(server) },
		ModifyResponse: func(res *http.Response) error {
			if res.Request.Method == http.MethodPost && taps.Add(1) == 1 {
				<-res.Request.Context().Done()
			}
			return res.Request.Context().Err()
		},
	})
	t.Cleanup(proxy.Close)
	b := rig.NewBrowser(t)
	rig.Command(b, network.EmulateNetworkConditionsByRule, network.EmulateNetworkConditionsByRuleParams{
		MatchedNetworkConditions: []*network.Conditions{{Latency: 200, DownloadThroughput: -1, UploadThroughput: -1}},
	})
	rig.Command(b, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
	b.Open(proxy.URL + "/fleet")
	b.Open(strings.Replace(scenario.ConsoleLink(r, "reviewer"), r.Server.URL, proxy.URL, 1))
	b.Type("#redeem", kb.Enter)
	testkit.Eventually(t, "the link is used", func() bool { return taps.Load() == 1 })
	b.Do(chromedp.KeyEvent(kb.Enter))
	b.Await("body", "reviewer", "Sign out")
	testkit.Equal(t, "taps, and where they lead", fmt.Sprint(taps.Load(), " ", b.Eval("location.pathname")), "2 /fleet")
}

// cookiesOf returns the names of those that are secure, with a star on each that a script can read.
func cookiesOf(t *testing.T, b *rig.Browser) string {
	t.Helper()
	var names []string
	for _, cookie := range rig.Command(b, network.GetCookies, network.GetCookiesParams{}).Cookies {
		testkit.Equal(t, cookie.Name+" is secure", cookie.Secure, true)
		names = append(names, cookie.Name+map[bool]string{false: "*"}[cookie.HTTPOnly])
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

func TestOverHTTPSAPageVotesOnlyAsWhomItNamesAndLosesNoComment(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1, AsDeployed: true})
	p, b := r.Prepare("shop"), rig.NewBrowser(t)
	otherTab, comment := b.NewTab(), func() string { return b.Eval(`document.querySelector("#message").value`) }
	for _, tab := range []*rig.Browser{b, otherTab} {
		// The rig's certificate is its own authority.
		rig.Command(tab, security.SetIgnoreCertificateErrors, security.SetIgnoreCertificateErrorsParams{Ignore: true})
	}
	expire := func() { r.Exec("UPDATE tokens SET expires_at = now() WHERE session_of <> ''") }

	b.Open(r.Server.URL + "/proposals/" + p.ID)
	b.Open(scenario.ConsoleLink(r, "reviewer"))
	testkit.Equal(t, "sign-ins for a double tap", tapTwice(b, "#redeem"), "1")
	b.Await("#decision", p.Digest)
	testkit.Equal(t, "cookies", cookiesOf(t, b), "__Host-countersign __Host-countersign-link __Host-countersign-zone*")

	b.Type("#message", "looks right")
	b.Hurry()
	expire()
	b.Await("#offline", "out of date since", "you are signed out", "Sign in")
	signIn(otherTab, r, "reviewer")
	testkit.Eventually(t, "the page takes up the new session", func() bool { return b.Has("#offline[hidden]") })
	testkit.Equal(t, "the comment, after a sign-in in another tab", comment(), "looks right")

	expire()
	b.Press("#approve")
	b.Await("main", "Your vote was not recorded", "looks right")
	signIn(b, r, "reviewer")
	b.Await("#unsent", "Your vote was not recorded")
	testkit.Equal(t, "the comment, after a sign-in", comment(), "looks right")

	b.Hurry()
	signIn(otherTab, r, "reviewer2")
	b.Await("#offline", "reviewer2 has signed in, so it can no longer act as reviewer")
	testkit.Equal(t, "the name on the page", b.Await(".me span"), "reviewer")
	b.Press("#approve")
	b.Await("main", "now signed in as reviewer2", "Your vote was not recorded")
	testkit.Equal(t, "votes", len(r.Show(p).Approvers), 0)

	b.Press("#back")
	testkit.Equal(t, "the comment that another user gets", comment(), "")
	b.Type("#message", "fine by me")
	testkit.Equal(t, "votes for a double tap", tapTwice(b, "#approve"), "1")
	b.Await("#stage", "succeeded")
	r.Ctl("admin", "audit", "list", "--kind", "proposal.voted").OK("reviewer2", "fine by me")
	b.Press(".me button")
	b.Await("h1", "Sign in")
	testkit.Equal(t, "cookies", cookiesOf(t, b), "__Host-countersign-next __Host-countersign-zone*")
}

func TestAnOpenPageSaysWhatKeepsItOrAChangeWaitingAndRecovers(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1, ExternalEtcd: true})
	r.Server = r.AddServer()
	p, b := r.Prepare("shop"), scenario.BrowseAs(t, r, "reviewer")
	keepsWhatTheReaderDid(t, r, b)
	tapAgainBeforeTheAnswer(t, r)

	b.Open(r.Server.URL + "/proposals/" + p.ID)
	b.Hurry()
	r.Server.Pause()
	b.Await("#offline", "out of date since", "the server does not answer")
	r.Etcd.Kill()
	r.Server.Resume()
	b.Await("#blocked", "Changes are blocked: etcd does not answer")
	testkit.Eventually(t, "the page is up to date", func() bool { return b.Has("#offline[hidden]") })

	b.Press("#approve")
	b.Await("#blocked", "Changes are blocked")
	b.Await("main", "approved", "etcd does not answer")
	testkit.Equal(t, "who has voted", fmt.Sprint(r.Show(p).Approvers), "[reviewer]")
	b.Eval("window.sameLoad = true")
	r.Etcd.Start()
	b.Await("#stage", "succeeded")
	testkit.Eventually(t, "nothing is blocked", func() bool { return !b.Has("#blocked .note") })
	testkit.Equal(t, "it recovered without a reload", b.Eval("window.sameLoad"), "true")
}

// withRegions serves the inbox with more regions in it, and as a page that follows no receipts.
func withRegions(t *testing.T, r *rig.Rig) (address string, show func(regions string)) {
	t.Helper()
	var shown atomic.Value
	server, err := url.Parse(r.Server.URL)
	testkit.Must(t, err)
	proxy := httptest.NewServer(&httputil.ReverseProxy{
		ErrorLog: log.New(io.Discard, "", 0), // of the calls that the page gives up
		Rewrite: func(req *httputil.ProxyRequest) {
			req.SetURL(server)
			req.Out.AddCookie(&http.Cookie{Name: "countersign", Value: r.Tokens["reviewer"]})
		},
		ModifyResponse: func(res *http.Response) error {
			defer res.Body.Close()
			page, err := io.ReadAll(res.Body)
			page = bytes.Replace(page, []byte("</main>"), fmt.Append(nil, shown.Load(), "</main>"), 1)
			page = bytes.Replace(page, []byte("data-changes="), []byte(`data-pace="100" data-unused=`), 1)
			res.Header.Del("Content-Length")
			res.Body = io.NopCloser(bytes.NewReader(page))
			return err
		},
	})
	t.Cleanup(proxy.Close)
	return proxy.URL, func(regions string) { shown.Store(regions) }
}

func keepsWhatTheReaderDid(t *testing.T, r *rig.Rig, b *rig.Browser) {
	t.Helper()
	const form = `<form id="f"><input type="checkbox" name="box"><select name="size"><option>s<option>l</select>
		<input name="note"><input name="shown" value="%[1]s"><details><summary>More</summary>more</details></form>`
	const first, second = `<div id="first" data-live><p id="words">%[1]s</p>` + form + `</div>`, `<div id="second" data-live>%[1]s</div>`
	const state = `[f.box.checked, f.size.value, f.note.value, f.shown.value, f.querySelector("details").open, document.activeElement.name]`
	address, show := withRegions(t, r)
	show(fmt.Sprintf(first, "one"))
	b.Open(address)
	b.Type("[name=box]", " ")
	b.Type("[name=size]", "l")
	b.Type("#f summary", kb.Enter)
	b.Type("[name=note]", "typed")
	show(fmt.Sprintf(first, "two"))
	b.Await("#words", "two")
	testkit.Equal(t, "the form after a refresh", b.Eval(state), "true,l,typed,two,true,note")
	show(fmt.Sprintf(second+first, "three"))
	b.Await("#second", "three")
	testkit.Equal(t, "the form after a region has come", b.Eval(state), "true,l,typed,three,true,note")

	b.Eval(`getSelection().selectAllChildren(words)`)
	show(fmt.Sprintf(second+first, "four"))
	b.Await("#offline", "out of date since", "while text is selected")
	b.Await("#second", "four")
	testkit.Equal(t, "the selection", b.Eval("getSelection()"), "three")
	b.Eval(`getSelection().removeAllRanges()`)
	b.Await("#words", "four")

	// A page is not told of every release, such as one over a menu of the browser's.
	b.Eval(`dispatchEvent(new PointerEvent("pointerdown"))`)
	show(fmt.Sprintf(second, "five"))
	testkit.Equal(t, "the text of a form that has gone", b.Await("#orphans:not([hidden]) pre"), "typed")
	testkit.Equal(t, "a region that has gone, or a warning, is shown", b.Has("#first, #offline:not([hidden])"), false)
}
