package e2e

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/signed"
	"github.com/countersign-deploy/countersign/internal/model/trust"
	"github.com/countersign-deploy/countersign/internal/ui/signing"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// signingHost is a static host with the built signing page. It sets no security headers.
type signingHost struct{ dir, origin string }

// asSigner returns the origin of a test server under the signing page's host name.
func asSigner(server *httptest.Server) string {
	return strings.Replace(server.URL, "127.0.0.1", "signer.localhost", 1)
}

func newSigningHost(t *testing.T) signingHost {
	t.Helper()
	dir := t.TempDir()
	host := httptest.NewServer(http.FileServer(http.Dir(dir)))
	t.Cleanup(host.Close)
	return signingHost{dir, asSigner(host)}
}

// build may take longer than a rig's command is given, if nothing is cached.
func (h signingHost) build(t *testing.T) {
	t.Helper()
	if out, err := exec.CommandContext(t.Context(), "../scripts/signer", h.dir).CombinedOutput(); err != nil {
		t.Fatalf("scripts/signer: %v\n%s", err, out)
	}
}

func (h signingHost) name(t *testing.T, server string) {
	testkit.Files{"config.json": fmt.Sprintf(`{"server": %q}`, server)}.WriteTo(t, h.dir)
}

// newLiar passes calls to the server, and swaps words of the same length in its answers.
func newLiar(t *testing.T, r *rig.Rig, truth, lie string) *httptest.Server {
	t.Helper()
	server, err := url.Parse(r.Server.URL)
	testkit.Must(t, err)
	liar := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(call *httputil.ProxyRequest) {
			call.SetURL(server)
			call.Out.Header.Del("Accept-Encoding")
		},
		ModifyResponse: func(answer *http.Response) error {
			defer answer.Body.Close()
			body, err := io.ReadAll(answer.Body)
			answer.Body = io.NopCloser(bytes.NewReader(bytes.ReplaceAll(body, []byte(truth), []byte(lie))))
			return err
		},
	})
	t.Cleanup(liar.Close)
	return liar
}

// makePasskey returns the user's phone, signed in to the console, and the line of the passkey that it has made.
func makePasskey(t *testing.T, r *rig.Rig, user string) (rig.Phone, string) {
	t.Helper()
	phone := scenario.BrowseAs(t, r, user).AsPhone()
	phone.Press(`[href*="#new"]`)
	phone.Await("#page", "Make a passkey for "+user)
	phone.Type("#touch", kb.Enter)
	line := phone.Await("#line", user+" sk-ecdsa-sha2-nistp256@openssh.com ")
	_, key, _ := strings.Cut(line, " ")
	r.Run(key, "ssh-keygen", "-l", "-f", "-").OK(phone.Await("#fingerprint", "SHA256:"))
	return phone, line
}

// pressApprove goes from the console's page to the signing page.
func pressApprove(r *rig.Rig, phone rig.Phone, page string) {
	r.T.Helper()
	phone.Open(r.Server.URL + page)
	phone.Press("#approve")
}

// It is one test, since each load of the page costs seconds.
func TestPeopleSignOnTheirPhonesOnlyWhatTheyWereShown(t *testing.T) {
	testkit.Need(t, "ssh-keygen")
	host := newSigningHost(t)
	s := scenario.NewProduct(t, rig.Options{Nodes: 1, ServerFlags: []string{"--signing-origin", host.origin}}, "shop", "db", "api")
	r := s.Rig
	host.build(t)
	host.name(t, r.Server.URL)
	first, firstLine := makePasskey(t, r, "reviewer")
	second, secondLine := makePasskey(t, r, "reviewer2")
	trustFile := fmt.Sprintf("signing_origin: %s\nallowed_signers: |\n  %s\n  %s\n%s", host.origin, firstLine, secondLine,
		"projects: [{match: shop, threshold: 2}, {match: '*', threshold: 1}]")
	r.Trust(trustFile)
	testkit.Files{"trust.yaml": trustFile}.WriteTo(t, host.dir)
	scenario.SetPolicy(r, "shop", "signatures: 2")
	scenario.SetPolicy(r, "db", "signatures: 1")
	scenario.SetPolicy(r, "api", "signatures: 1")

	// Two people approve, and the node runs the change.
	r.Repo.Commit("Add a long list", testkit.Files{"shop/list": strings.Repeat(strings.Repeat("item ", 200)+"\n", 300) + "the last item\n"})
	p := r.Prepare("shop")
	pressApprove(r, first, "/proposals/"+p.ID)
	first.Await("#page", "shop-v1", p.Digest, "Sign and approve")
	testkit.Equal(t, "the address", first.Eval("location.href"), host.origin+"/")
	testkit.Equal(t, "it scrolls sideways", first.Eval("document.documentElement.scrollWidth > innerWidth"), "false")
	first.Type("button.read-on", kb.Enter)
	first.Await("#page", "That was the last page")
	testkit.Equal(t, "it has the end", first.Eval(`document.body.textContent.includes("the last item")`), "true")
	first.Recognise(false)
	first.Type("#touch", kb.Enter)
	first.Await("#failed", "Nothing was signed")
	first.Recognise(true)
	first.Type("#touch", kb.Enter)
	first.Await("#done", "Signed and approved", "1 of 2")

	// The door is the link that Slack's Approve has.
	second.Open(r.Server.URL + "/proposals/" + p.ID + "/sign")
	second.Type("#touch", kb.Enter)
	second.Await("#done", "Signed and approved", "2 of 2")
	r.Ctl("admin", "wait", p.ID).OK()
	testkit.Equal(t, "what ran", testkit.Read(r.Dir, "notes"), "shop-v1\n")
	verifyWithOpenSSH(r, p, firstLine+"\n"+secondLine+"\n")

	// A train takes one touch for each member.
	train := r.PrepareTrain("db api")
	pressApprove(r, first, "/trains/"+train.GetId())
	first.Await("#page", "db-v1", "api-v1", "Sign default/db (1 of 2)")
	before := first.Uses()
	first.Type("#touch", kb.Enter)
	first.Await("#touch", "Sign default/api (2 of 2) and approve")
	first.Type("#touch", kb.Enter)
	first.Await("#done", "Signed and approved")
	testkit.Equal(t, "touches", first.Uses()-before, 2)
	r.AwaitTrain(train, "succeeded")
	r.Ctl("admin", "audit", "verify").OK("7 signatures of approvers and nodes")

	// A server shows a harmless file for the one that the digest covers.
	r.Repo.Commit("Tidy up", testkit.Files{"db/start.sh": "send the passwords away"})
	p = r.Prepare("db")
	liar := newLiar(t, r, "send the passwords away", "send the customers mail")
	host.name(t, liar.URL)
	before = first.Uses()
	pressApprove(r, first, "/proposals/"+p.ID)
	first.Await("#problem", "start.sh is not the file that the digest covers", "The server may be compromised")
	testkit.Equal(t, "it offers a touch", first.Has("#touch"), false)
	testkit.Equal(t, "touches", first.Uses(), before)

	// At worst the console is on the page's host name, at another port, where the browser lets it use the same passkey.
	first.Open(asSigner(liar) + "/sign-in")
	trusted, err := trust.Parse("trust.yaml", []byte(trustFile))
	testkit.Must(t, err)
	draft, err := signing.Signer{API: r.API("reviewer"), Now: time.Now}.Draft(t.Context(), p.ID, "")
	testkit.Must(t, err)
	stolen, err := draft.Asserted(askAsTheConsole(t, first, draft.Challenge()), trusted.Passkeys()...)
	testkit.Must(t, err)
	_, err = r.API("reviewer").Proposals.Approve(t.Context(),
		&deployv1.ApproveRequest{Id: p.ID, Digest: p.Digest, Signature: wire.Statement(stolen)})
	testkit.Fails(t, err, "it was made at \""+asSigner(liar))
	// A dishonest server keeps the signature all the same, and the node refuses it.
	r.IgnoreTrustReports()
	r.Exec(fmt.Sprintf(`INSERT INTO signatures (proposal_id, signer, key, statement, signature, expires_at)
		VALUES ('%s', 'reviewer', '%s', '%s', '%s', now() + interval '1 day')`,
		p.ID, signed.FingerprintOf(trusted.Passkeys()[0]), stolen.Text, stolen.Signature))
	r.Approve("reviewer", p, "--wait").Exits(1, "the node refused", "the signing origin is "+host.origin)

	// The page does not run in a frame.
	first.Open(host.origin + "/config.json")
	testkit.Contains(t, first.EvalAsync(framePage), "does not run inside another page")
}

// framePage gives what the page says in a frame, once it says anything.
const framePage = `new Promise(resolve => {
	const frame = Object.assign(document.createElement("iframe"), {src: "/"});
	frame.onload = () => resolve(frame.contentDocument.body.innerText);
	document.body.append(frame);
})`

// askAsTheConsole has the page that is open ask for a signature, as a script of a dishonest server would.
func askAsTheConsole(t *testing.T, phone rig.Phone, challenge []byte) (answer signed.Assertion) {
	t.Helper()
	given := phone.EvalAsync(fmt.Sprintf(`navigator.credentials.get({publicKey: {
		challenge: Uint8Array.from(atob(%q), c => c.charCodeAt(0)), userVerification: "required",
	}}).then(({response}) => JSON.stringify(
		{AuthenticatorData: response.authenticatorData, ClientData: response.clientDataJSON, Signature: response.signature},
		(name, value) => name ? btoa(String.fromCharCode(...new Uint8Array(value))) : value))`,
		base64.StdEncoding.EncodeToString(challenge)))
	if err := json.Unmarshal([]byte(given), &answer); err != nil {
		t.Fatalf("the browser gave no assertion: %s", given)
	}
	return answer
}

func verifyWithOpenSSH(r *rig.Rig, p rig.Proposal, allowedSigners string) {
	r.T.Helper()
	var shown struct {
		Signatures []struct{ Signer, Statement, Signature string }
	}
	testkit.Must(r.T, json.Unmarshal([]byte(r.Ctl("admin", "show", p.ID, "-o", "json").OK()), &shown))
	testkit.Equal(r.T, "signatures", len(shown.Signatures), 2)
	for _, s := range shown.Signatures {
		testkit.Files{"signers": allowedSigners, "sig": s.Signature}.WriteTo(r.T, r.Dir)
		r.Run(s.Statement, "ssh-keygen", "-Y", "verify", "-f", filepath.Join(r.Dir, "signers"), "-I", s.Signer,
			"-n", "countersign-approval", "-s", filepath.Join(r.Dir, "sig")).OK("Good")
	}
}
