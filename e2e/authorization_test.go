package e2e

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/signed"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// reach is who gets past a route's guard, of those who are tried here.
type reach int

const (
	// guarded is for those with more rights than a viewer's.
	guarded reach = iota
	viewers
	// members are all who have a token. These routes tell or change only what is the caller's own.
	members
	// anyone needs no token, though the route may ask for a proof of its own.
	anyone
)

// rpcGuards has every RPC, with a request about the org default that an admin of it could make.
var rpcGuards = map[protoreflect.Name]struct {
	reach
	request string
}{
	"WhoAmI": {members, `{}`}, "ExchangeToken": {members, `{}`}, "CreateSignInCode": {members, `{}`}, "SetLink": {members, `{"code": "x"}`}, "GetStatus": {members, `{}`}, "GetHealth": {members, `{}`},
	// Of other orgs' receipts it gives only the hashes.
	"ReadLog":   {members, `{}`},
	"GetSignIn": {anyone, `{}`}, "BeginSSO": {anyone, `{}`}, "FinishSSO": {anyone, `{}`}, "RedeemCode": {anyone, `{}`}, "SignInJob": {anyone, `{}`},

	"CreateSigningLink": {guarded, `{"id": "PROPOSAL"}`},

	"CreateOrg": {guarded, `{"name": "x"}`}, "GetOrg": {viewers, `{}`}, "SetOrg": {guarded, `{}`},
	"SetGroup": {guarded, `{"name": "x", "add": ["author"]}`}, "ListGroups": {viewers, `{}`},
	"CreateUser": {guarded, `{"name": "x"}`}, "SetUser": {guarded, `{"name": "author"}`}, "ListUsers": {guarded, `{}`}, "OfferLink": {guarded, `{"handle": "x"}`},
	"SetNoPerson": {guarded, `{"name": "author"}`},
	"DisableUser": {guarded, `{"name": "author", "message": "x"}`}, "EnableUser": {guarded, `{"name": "author"}`},
	"AddGrant": {guarded, `{"grant": {"user": "author", "role": "ROLE_ADMIN"}}`}, "RemoveGrant": {guarded, `{"grant": {"user": "author", "role": "ROLE_APPROVER"}}`}, "ListGrants": {viewers, `{}`},
	"CreateToken": {guarded, `{"user": "author"}`}, "ListTokens": {guarded, `{"user": "author"}`}, "RevokeToken": {guarded, `{"id": "TOKEN"}`},

	"ListReceipts": {viewers, `{"filter": {"org": "default"}}`}, "Watch": {viewers, `{"filter": {"org": "default"}}`},
	"ImportOutcome": {guarded, `{"outcome": OUTCOME}`}, "Recover": {guarded, `{"message": "x"}`}, "ApplyConfig": {guarded, `{"dry_run": true}`},
	"GetRevision": {viewers, `{"project": "shop", "digest": "DIGEST"}`}, "ReadFiles": {viewers, `{"project": "shop", "digest": "DIGEST"}`},
	"ReadDiff": {viewers, `{"id": "PROPOSAL"}`},

	"ListNodes": {viewers, `{}`}, "GroupNodes": {viewers, `{}`}, "GetNode": {viewers, `{"name": "node-1"}`},
	"LabelNode": {guarded, `{"name": "node-1"}`}, "SetNode": {guarded, `{"name": "node-1"}`}, "RemoveNode": {guarded, `{"name": "node-1"}`},
	"SetMapping": {guarded, `{"mapping": {"sso_group": "x", "role": "ROLE_VIEWER"}}`}, "ListMappings": {viewers, `{}`},
	"AddJobRule": {guarded, `{"rule": {"project": "shop", "system": "CI_SYSTEM_GITHUB", "repository": "a/b"}}`}, "RemoveJobRule": {guarded, `{"id": 1}`}, "ListJobRules": {viewers, `{}`},
	"CreatePool": {guarded, `{"name": "x"}`}, "SetPool": {guarded, `{"name": "default"}`}, "ListPools": {viewers, `{}`}, "DeletePool": {guarded, `{"name": "default"}`},
	"CreatePoolToken": {guarded, `{}`}, "ListPoolTokens": {guarded, `{}`}, "RevokePoolToken": {guarded, `{"id": "x"}`},
	"RenameProject": {guarded, `{"name": "shop", "new_name": "store"}`},
	"SetProject":    {guarded, `{"name": "shop"}`}, "ArchiveProject": {guarded, `{"name": "shop"}`}, "GetProject": {viewers, `{"name": "shop"}`}, "ListProjects": {viewers, `{}`},
	"GetRecipients": {viewers, `{"projects": ["shop"]}`}, "ListPoolSecrets": {viewers, `{}`}, "MoveSecret": {guarded, `{"projects": ["shop"]}`},
	"ImportFiles":   {guarded, `{"project": "shop"}`},
	"SetCredential": {guarded, `{"project": "shop"}`}, "SetWebhook": {guarded, `{"project": "shop"}`},
	"RequestComment": {guarded, `{"project": "shop"}`},
	"AllowAddresses": {guarded, `{"add": ["127.0.0.1"]}`}, "CreateWebhook": {guarded, `{"name": "x", "url": "http://127.0.0.1:1"}`},
	"SeekWebhook": {guarded, `{"name": "x"}`}, "DeleteWebhook": {guarded, `{"name": "x"}`}, "ListWebhooks": {guarded, `{}`},

	"ReadAppLogs": {guarded, `{"project": "shop"}`},

	"Plan": {guarded, `{"intent": {"project": "shop"}}`}, "PlanRollback": {guarded, `{"project": "shop"}`},
	"ListRollbackTargets": {viewers, `{"project": "shop"}`},

	"Prepare": {guarded, `{"intent": {"project": "shop"}}`}, "Rollback": {guarded, `{"project": "shop"}`},
	"RunRunbook": {guarded, `{"project": "shop", "runbook": "x"}`}, "Restart": {guarded, `{"project": "shop"}`}, "GetRunbooks": {viewers, `{"project": "shop"}`},
	"Approve": {guarded, `{"id": "PROPOSAL", "digest": "DIGEST"}`}, "Sign": {guarded, `{"id": "PROPOSAL", "signature": OUTCOME}`}, "Stage": {guarded, `{"id": "PROPOSAL"}`},
	"Reject": {guarded, `{"id": "PROPOSAL", "message": "x"}`}, "Withdraw": {guarded, `{"id": "PROPOSAL"}`}, "ReviewException": {guarded, `{"id": "PROPOSAL", "message": "x"}`},
	"Cancel": {guarded, `{"id": "PROPOSAL"}`}, "Pause": {guarded, `{"id": "PROPOSAL"}`}, "Resume": {guarded, `{"id": "PROPOSAL"}`}, "Retry": {guarded, `{"id": "PROPOSAL"}`},
	"FinishRollback": {guarded, `{"id": "PROPOSAL"}`}, "GetSteering": {viewers, `{"id": "PROPOSAL"}`}, "GetRollout": {viewers, `{"id": "PROPOSAL", "rolloutId": 1}`},
	"GetProposal": {viewers, `{"id": "PROPOSAL"}`}, "StreamLogs": {viewers, `{"id": "PROPOSAL"}`}, "ListProposals": {viewers, `{}`}, "ListRollouts": {viewers, `{}`},

	"PrepareTrain": {guarded, `{"stages": [{"intents": [{"project": "shop"}]}]}`}, "RollbackTrain": {guarded, `{"id": "TRAIN"}`},
	"GetTrainSteering": {viewers, `{"id": "TRAIN"}`}, "PlanTrain": {guarded, `{"rollback": {"id": "TRAIN"}}`},
	"ApproveTrain": {guarded, `{"id": "TRAIN", "digest": "WHOLE"}`}, "RejectTrain": {guarded, `{"id": "TRAIN", "message": "x"}`},
	"WithdrawTrain": {guarded, `{"id": "TRAIN"}`}, "CancelTrain": {guarded, `{"id": "TRAIN"}`}, "RetryTrain": {guarded, `{"id": "TRAIN"}`},
	"DrainNode": {guarded, `{"node": "node-1"}`},
	"GetTrain":  {viewers, `{"id": "TRAIN"}`}, "ListTrains": {viewers, `{}`},
}

// httpGuards has every other route of the API's port, with a body if it takes one.
var httpGuards = map[string]struct {
	reach
	body string
}{
	// The inbox is the visitor's own.
	"GET /{$}": {reach: members}, "GET /proposals": {reach: viewers}, "GET /proposals/{id}": {reach: viewers}, "GET /proposals/{id}/rollout": {reach: viewers},
	"GET /proposals/{id}/diff": {reach: viewers},
	"POST /proposals/{id}":     {guarded, "action=approve&digest=DIGEST"}, "POST /proposals/{id}/rollout": {guarded, "action=cancel"},
	"GET /trains": {reach: viewers}, "GET /trains/{id}": {reach: viewers},
	"GET /trains/plan": {reach: guarded}, "POST /trains": {guarded, "stages=shop"}, "POST /trains/{id}": {guarded, "action=approve&digest=WHOLE"},
	"GET /overview": {reach: viewers}, "GET /nodes/{name}": {reach: viewers},
	"GET /projects": {reach: viewers}, "GET /projects/{name}": {reach: viewers}, "GET /fleet": {reach: viewers},
	"GET /projects/{name}/plan": {reach: guarded},

	"GET /proposals/{id}/sign": {reach: guarded}, "GET /trains/{id}/sign": {reach: guarded},

	"GET /projects/{name}/prepare": {reach: guarded}, "POST /projects/{name}/prepare": {guarded, "action=plan"},
	"GET /projects/{name}/promote": {reach: guarded}, "POST /projects/{name}/promote": {guarded, "action=plan"},
	"GET /projects/{name}/rollback": {reach: guarded}, "POST /projects/{name}/rollback": {guarded, "action=plan"},
	"GET /projects/{name}/stop": {reach: guarded}, "POST /projects/{name}/stop": {guarded, "action=plan"},
	"GET /projects/{name}/again": {reach: guarded}, "POST /projects/{name}/again": {guarded, "action=plan"},

	"GET /projects/{name}/logs": {reach: viewers}, "POST /projects/{name}/logs": {guarded, "lines=1"},
	"GET /projects/{name}/runbooks": {reach: viewers}, "POST /projects/{name}/runbooks": {guarded, "runbook=x&plan=DIGEST"},
	"GET /projects/{name}/restart": {reach: viewers}, "POST /projects/{name}/restart": {guarded, "plan=DIGEST"},

	"GET /audit": {reach: viewers}, "GET /audit/export": {reach: viewers}, "GET /changes": {reach: members},
	"GET /charts": {reach: viewers},
	"GET /cli":    {reach: members}, "POST /cli": {reach: members}, "POST /sign-out": {reach: members},
	"GET /sign-in": {reach: anyone}, "POST /sign-in": {reach: anyone}, "GET /sign-in/sso": {reach: anyone}, "GET /sign-in/callback": {reach: anyone}, "GET /static/{name}": {reach: anyone},
	// It is served only on a port of its own.
	"GET /metrics": {reach: anyone},
	// So is the signing page of deployd dev, which is static and public.
	"GET /": {reach: anyone}, "GET /config.json": {reach: anyone}, "GET /trust.yaml": {reach: anyone},
	// Only the project's own secret opens it.
	"POST /hooks/{org}/{project}": {guarded, "{}"},

	"GET /.well-known/openid-configuration": {reach: anyone}, "GET /.well-known/jwks.json": {reach: anyone}, "GET /.well-known/terraform.json": {reach: anyone}, "GET /api/v2/ping": {reach: anyone},
	"GET /api/v2/organizations/{org}/agent-pools":         {reach: viewers},
	"POST /api/v2/organizations/{org}/agent-pools":        {guarded, `{"data": {"type": "agent-pools", "attributes": {"name": "x"}}}`},
	"GET /api/v2/agent-pools/{id}":                        {reach: viewers},
	"PATCH /api/v2/agent-pools/{id}":                      {guarded, `{"data": {"type": "agent-pools"}}`},
	"DELETE /api/v2/agent-pools/{id}":                     {reach: guarded},
	"GET /api/v2/agent-pools/{id}/agents":                 {reach: viewers},
	"GET /api/v2/agents/{id}":                             {reach: viewers},
	"GET /api/v2/agent-pools/{id}/authentication-tokens":  {reach: guarded},
	"POST /api/v2/agent-pools/{id}/authentication-tokens": {guarded, `{"data": {"type": "authentication-tokens"}}`},
	"GET /api/v2/authentication-tokens/{id}":              {reach: guarded},
	"DELETE /api/v2/authentication-tokens/{id}":           {reach: guarded},
	"GET /api/v2/organizations/{org}/workspaces":          {reach: viewers},
	"GET /api/v2/organizations/{org}/workspaces/{name}":   {reach: viewers},
	"PATCH /api/v2/organizations/{org}/workspaces/{name}": {guarded, moveWorkspace},
	"GET /api/v2/workspaces/{id}":                         {reach: viewers},
	"PATCH /api/v2/workspaces/{id}":                       {guarded, moveWorkspace},
}

const moveWorkspace = `{"data": {"type": "workspaces", "attributes": {"agent-pool-id": "apool-default.default"}}}`

// stranger is one who is tried at every route, and passes only those of at least this reach.
type stranger struct {
	name, token string
	passes      reach
}

func TestEveryRouteIsGuarded(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	p := r.Deploy("shop")
	r.Repo.Commit("Release v2", testkit.Files{"shop/version": "v2"})
	train := r.AwaitTrain(r.LaunchTrain("shop"), "succeeded")
	r.Ctl("admin", "ci", "allow", "shop", "--github", "a/b").OK()
	r.Ctl("admin", "project", "webhook", "shop").OK()
	r.Ctl("admin", "org", "create", "other").OK()
	// Otherwise the first to ask for the public keys would have one made.
	r.Deployd("rotate", "id-token-key").OK()
	r.AddUser("viewer", &deployv1.Grant{Role: deployv1.Role_ROLE_VIEWER})
	r.AddUser("outsider", &deployv1.Grant{Role: deployv1.Role_ROLE_ADMIN, Org: "other"})
	strangers := []stranger{
		{"no one", "", anyone}, {"a viewer", r.Tokens["viewer"], viewers}, {"another org's admin", r.Tokens["outsider"], members},
		{"a node, with its pool token", strings.TrimSpace(r.Ctl("admin", "pool", "token", "create").OK()), anyone},
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	testkit.Must(t, err)
	statement, err := signed.Outcome{
		Installation: r.Query("SELECT id FROM installation"), Node: "n-x", Run: id.NewRun(), Proposal: id.Proposal(p.ID), Digest: digest.Digest(p.Digest), Action: "apply", State: "failed", Time: time.Now(),
	}.Sign(key)
	testkit.Must(t, err)
	outcome, err := protojson.Marshal(wire.Statement(statement))
	testkit.Must(t, err)
	fill := strings.NewReplacer("TRAIN", train.GetId(), "WHOLE", train.GetDigest(), "PROPOSAL", p.ID, "DIGEST", p.Digest, "TOKEN", r.Query("SELECT id FROM tokens WHERE user_name = 'author'"), "OUTCOME", string(outcome),
		"{$}", "", "{org}", "default", "nodes/{name}", "nodes/node-1", "{name}", "shop", "{project}", "shop", "proposals/{id}", "proposals/"+p.ID, "trains/{id}", "trains/"+train.GetId(), "agent-pools/{id}", "agent-pools/apool-default.default",
		"agents/{id}", "agents/agent-default.x", "authentication-tokens/{id}", "authentication-tokens/at-default.x", "workspaces/{id}", "workspaces/ws-default.shop").Replace
	judge := func(route string, guard reach, who stranger, refused bool, answer string) {
		if refused != (guard < who.passes) && guard != anyone {
			t.Errorf("%s answers %s with: %.200s", route, who.name, answer)
		}
	}
	before := len(r.Receipts(nil))

	api, asNode, nodePort := scenario.DialGRPC(t, r), dialAs(t, r, r.Nodes[0]), dialAs(t, r, nil)
	for _, m := range scenario.Methods(false) {
		guard, listed := rpcGuards[m.Name()]
		testkit.Equal(t, scenario.PathOf(m)+" is in the table", listed, true)
		for _, who := range strangers {
			err := callWith(scenario.WithToken(t, who.token), t, api, m, fill(guard.request))
			judge(scenario.PathOf(m), guard.reach, who, status.Code(err) == codes.Unauthenticated || status.Code(err) == codes.PermissionDenied, fmt.Sprint(err))
		}
		testkit.Equal(t, scenario.PathOf(m)+" with a node's certificate", scenario.CallEmpty(t.Context(), asNode, scenario.PathOf(m)), codes.Unimplemented)
	}
	for _, m := range scenario.Methods(true) {
		for _, who := range strangers {
			testkit.Equal(t, scenario.PathOf(m)+" for "+who.name, scenario.CallEmpty(scenario.WithToken(t, who.token), nodePort, scenario.PathOf(m)), codes.Unauthenticated)
		}
	}

	// Signing out is last, since it ends the token.
	all := slices.DeleteFunc(httpRoutes(t), func(route string) bool { return route == "POST /sign-out" })
	for _, route := range append(all, "POST /sign-out") {
		guard, listed := httpGuards[route]
		testkit.Equal(t, route+" is in the table", listed, true)
		for _, who := range strangers {
			refused, answer := visit(t, r, fill(route), who.token, fill(guard.body))
			judge(route, guard.reach, who, refused, answer)
		}
	}
	testkit.Equal(t, "routes in the tables", len(rpcGuards)+len(httpGuards), len(scenario.Methods(false))+len(all)+1)
	for _, receipt := range r.Receipts(nil)[before:] {
		if kind := receipt.GetKind(); kind != "gate.refused" && kind != "token.revoked" {
			t.Errorf("a stranger has caused %s: %s", kind, receipt.GetSummary())
		}
	}
}

// callWith makes any call, and returns once it has its first answer.
func callWith(ctx context.Context, t *testing.T, conn *grpc.ClientConn, m protoreflect.MethodDescriptor, request string) error {
	t.Helper()
	ctx, cancel := context.WithTimeout(ctx, testkit.Patience)
	defer cancel()
	req := dynamicpb.NewMessage(m.Input())
	testkit.Must(t, protojson.Unmarshal([]byte(request), req))
	stream, err := conn.NewStream(ctx, &grpc.StreamDesc{ServerStreams: true}, scenario.PathOf(m))
	testkit.Must(t, err)
	_, _ = stream.SendMsg(req), stream.CloseSend()
	return stream.RecvMsg(dynamicpb.NewMessage(m.Output()))
}

// visit gives the token in every way that a route might take one.
func visit(t *testing.T, r *rig.Rig, route, token, body string) (refused bool, answer string) {
	t.Helper()
	method, path, _ := strings.Cut(route, " ")
	form := !strings.HasPrefix(body, "{")
	if form && method == http.MethodPost {
		body += "&form_token=" + url.QueryEscape(digest.Of([]byte("form\x00"+token)).Hex())
	}
	req, err := http.NewRequestWithContext(t.Context(), method, r.Server.URL+path+"?org=default", strings.NewReader(body))
	testkit.Must(t, err)
	req.Header = http.Header{"Authorization": {"Bearer " + token}, "X-Gitlab-Token": {token}, "Content-Type": {map[bool]string{true: "application/x-www-form-urlencoded", false: "application/json"}[form]}}
	req.AddCookie(&http.Cookie{Name: "countersign", Value: token})
	res, err := http.DefaultTransport.RoundTrip(req)
	testkit.Must(t, err)
	defer res.Body.Close()
	refused = res.StatusCode == http.StatusUnauthorized || res.StatusCode == http.StatusForbidden || strings.HasPrefix(res.Header.Get("Location"), "/sign-in?")
	if res.Header.Get("Content-Type") == "text/event-stream" {
		return refused, "a stream"
	}
	content, _ := io.ReadAll(res.Body)
	return refused, res.Status + " " + string(content)
}
