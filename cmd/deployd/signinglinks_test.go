package main

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/countersign-deploy/countersign/internal/api/client"
	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/dev/passkey"
	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/signed"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// pageOrigin is never reached: the tests stop at the redirect that leads there.
const pageOrigin signed.Origin = "http://signer.localhost:1"

func TestTheSigningOriginMustBeApartFromTheConsole(t *testing.T) {
	console := &url.URL{Scheme: "https", Host: "Deploy.example.com:7400"}
	for address, isTaken := range map[string]bool{
		"https://sign.example.com": true, "https://sign.deploy.example.com/": true, "https://ploy.example.com": true,
		"https://deploy.example.com": false, "https://deploy.example.com:8443": false, "https://example.com": false,
		"http://sign.example.com": false, "https://sign.example.com/page": false,
	} {
		_, err := readSigningOrigin(address, console)
		testkit.Equal(t, address, err == nil, isTaken)
	}
}

// linkHolder is the signing page, with the token of one link.
type linkHolder struct {
	*client.Client
	url.Values
}

// followToSigning takes the console's answer to a press or a link.
func followToSigning(t *testing.T, r *rig.Rig, answer scenario.Page) linkHolder {
	t.Helper()
	page, fragment, _ := strings.Cut(answer.Is(t, http.StatusSeeOther).Header.Get("Location"), "#")
	testkit.Equal(t, "where it leads", page, string(pageOrigin)+"/")
	values, err := url.ParseQuery(fragment)
	testkit.Must(t, err)
	api, err := client.New(client.Context{Server: r.Server.URL, Token: values.Get("token")}, "")
	testkit.Must(t, err)
	t.Cleanup(api.Close)
	return linkHolder{api, values}
}

func visitWithoutRedirects(t *testing.T, r *rig.Rig, user string) scenario.Visitor {
	t.Helper()
	v := scenario.VisitAs(t, r, user)
	v.Client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return v
}

func signWith(r *rig.Rig, key passkey.Passkey, project string, p rig.Proposal) *deployv1.SignedStatement {
	return wire.Statement(key.Sign(signed.Approval{
		Subject: signed.Subject{
			Installation: r.Query("SELECT id FROM installation"), Project: "default/" + project, Digest: digest.Digest(p.Digest),
		},
		Purpose: signed.ForApproval, Expires: time.Now().Add(time.Hour),
	}))
}

func refusedAs(t *testing.T, err error, reason fault.Reason, words string) {
	t.Helper()
	if !fault.Is(err, reason) {
		t.Fatalf("got %v, and want a refusal as %s", err, reason)
	}
	testkit.Contains(t, err.Error(), words)
}

func TestASigningLinkSignsOneChangeAndDoesNothingElse(t *testing.T) {
	s := scenario.NewProduct(t, rig.Options{Nodes: 1, ServerFlags: []string{"--signing-origin", string(pageOrigin)}}, "db", "api")
	r, ctx, key := s.Rig, t.Context(), passkey.New(t, "reviewer", pageOrigin)
	earlier := r.Deploy("db")
	r.Trust("signing_origin: " + string(pageOrigin) + "\nallowed_signers: |\n  " + key.Line() + "\nprojects: [{match: '*', threshold: 1}]\n")
	rival, p := r.Prepare("db", "--var", "round=rival"), r.Prepare("db", "--var", "round=two")
	v, page := visitWithoutRedirects(t, r, "reviewer"), "/proposals/"+p.ID
	press := func(page string) linkHolder {
		return followToSigning(t, r, v.Post(page, url.Values{"action": {"sign"}, "message": {"a & b"}, "form_token": {v.FormToken()}}))
	}

	shown := v.Get(page).Is(t, http.StatusOK, "Approve with a passkey", string(pageOrigin)+"/#new&amp;user=reviewer")
	testkit.Contains(t, shown.Header.Get("Content-Security-Policy"), "form-action 'self' "+string(pageOrigin))
	testkit.Equal(t, "it has a plain Approve", strings.Contains(shown.Body, `value="approve"`), false)
	r.AddUser("viewer", &deployv1.Grant{Role: deployv1.Role_ROLE_VIEWER})
	visitWithoutRedirects(t, r, "viewer").Get(page+"/sign").Is(t, http.StatusForbidden, "lacks the approver role")
	link := press(page)
	testkit.Equal(t, "the link", link.Get("id")+" "+link.Get("message"), p.ID+" a & b")
	testkit.Equal(t, "its minutes, and that it has its session's makers", r.Query(`
		SELECT round(extract(epoch FROM t.expires_at - t.created_at) / 60) || ' ' || (t.makers = s.makers AND t.created_by = s.created_by)
		FROM tokens t JOIN tokens s ON s.id = t.session_of WHERE t.signs_for <> ''`), "10 true")

	forSigning := []string{"WhoAmI", "GetProposal", "Approve", "Sign", "GetTrain", "ApproveTrain", "GetRevision", "ReadFiles"}
	conn := scenario.DialGRPC(t, r)
	for _, m := range scenario.Methods(false) {
		if m.Parent().Name() != "SignInService" && !slices.Contains(forSigning, string(m.Name())) {
			code := scenario.CallEmpty(scenario.WithToken(t, link.Get("token")), conn, scenario.PathOf(m))
			testkit.Equal(t, scenario.PathOf(m), code, codes.PermissionDenied)
		}
	}
	const beyond = "good only for reading and signing"
	readRevision := func(of rig.Proposal) error {
		_, err := link.Content.GetRevision(ctx, &deployv1.GetRevisionRequest{Project: "db", Digest: of.Digest})
		return err
	}
	approve := func(of rig.Proposal, signature *deployv1.SignedStatement) error {
		_, err := link.Proposals.Approve(ctx, &deployv1.ApproveRequest{Id: of.ID, Digest: of.Digest, Signature: signature})
		return err
	}
	testkit.Must(t, readRevision(p))
	testkit.Must(t, readRevision(earlier))
	refusedAs(t, readRevision(rival), fault.PermissionDenied, beyond)
	_, err := link.Proposals.GetProposal(ctx, &deployv1.GetProposalRequest{Id: rival.ID})
	refusedAs(t, err, fault.PermissionDenied, beyond)
	refusedAs(t, approve(rival, signWith(r, key, "db", rival)), fault.PermissionDenied, beyond)
	refusedAs(t, approve(p, nil), fault.PermissionDenied, "only with a signature")

	unverified := key
	unverified.Flags = passkey.UserPresent
	refusedAs(t, approve(p, signWith(r, unverified, "db", p)), fault.BadSignature, "did not verify its user")
	refusedAs(t, approve(p, signWith(r, key.At(signed.Origin(r.Server.URL)), "db", p)), fault.BadSignature, "the signing origin is")
	refusedAs(t, approve(p, signWith(r, passkey.New(t, "stranger", pageOrigin), "db", p)), fault.Untrusted, "is not in the trust file")
	r.Approve("reviewer", p).OK()
	v.Get(page).Is(t, http.StatusOK, "Sign with a passkey")
	testkit.Must(t, approve(p, signWith(r, key, "db", p)))
	r.Wait(p).OK()
	r.Exec("UPDATE signatures SET expires_at = now(); UPDATE proposals SET reason = 'needs_signatures' WHERE id = '" + p.ID + "'")
	v.Get(page).Is(t, http.StatusOK, "Sign again with a passkey")
	_, err = press(page).Proposals.Sign(ctx, &deployv1.SignRequest{Id: p.ID, Signature: signWith(r, key, "db", p)})
	testkit.Must(t, err)

	// Slack's button leads through this door.
	train := r.PrepareTrain("db api")
	v.Get("/trains/"+train.GetId()).Is(t, http.StatusOK, "Approve with a passkey")
	testkit.Equal(t, "the train's button", press("/trains/"+train.GetId()).Get("id"), train.GetId())
	_, err = link.Trains.GetTrain(ctx, &deployv1.GetTrainRequest{Id: train.GetId()})
	refusedAs(t, err, fault.PermissionDenied, beyond)
	link = followToSigning(t, r, v.Get("/trains/"+train.GetId()+"/sign"))
	vote := &deployv1.ApproveTrainRequest{Id: train.GetId(), Digest: train.GetDigest()}
	_, err = link.Trains.ApproveTrain(ctx, vote)
	refusedAs(t, err, fault.PermissionDenied, "only with a signature")
	vote.Signatures = map[string]*deployv1.SignedStatement{}
	for _, project := range []string{"db", "api"} {
		member := rig.Member(train, project)
		vote.Signatures[member.ID] = signWith(r, key, project, member)
	}
	testkit.Must(t, readRevision(rig.Member(train, "db")))
	_, err = link.Trains.ApproveTrain(ctx, vote)
	testkit.Must(t, err)
	r.AwaitTrain(train, "succeeded")
	r.Ctl("admin", "audit", "verify").OK("Passkeys signed at " + string(pageOrigin))

	// The session is revoked with the token that opened it, and the link ends with the session.
	r.Ctl("admin", "token", "revoke", r.Query("SELECT id FROM tokens WHERE user_name = 'reviewer' AND session_of = '' AND revoked_at IS NULL")).OK()
	_, err = link.Access.WhoAmI(ctx, new(deployv1.WhoAmIRequest))
	refusedAs(t, err, fault.Unauthenticated, "the session that made this signing link has ended")

	for _, c := range []struct{ origin, path, want string }{
		{string(pageOrigin), "/deploy.v1.ProposalService/Approve", string(pageOrigin)},
		{string(pageOrigin), "/deploy.v1.AccessService/CreateToken", ""},
		{string(pageOrigin), page, ""},
		{"http://signer.localhost:2", "/deploy.v1.ProposalService/Approve", ""},
	} {
		for _, method := range []string{http.MethodOptions, http.MethodPost} {
			header := v.Do(method, c.path, nil, "Origin", c.origin).Header
			testkit.Equal(t, method+" "+c.path+" from "+c.origin, header.Get("Access-Control-Allow-Origin"), c.want)
			testkit.Equal(t, "cookies", header.Get("Access-Control-Allow-Credentials"), "")
		}
	}
}
