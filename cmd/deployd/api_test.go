package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"connectrpc.com/connect"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/proto/deploy/v1/deployv1connect"
)

func TestAPlainGRPCClientPreparesAndApproves(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	conn, author, reviewer := scenario.DialGRPC(t, r), scenario.WithToken(t, r.Tokens["author"]), scenario.WithToken(t, r.Tokens["reviewer"])
	proposals := deployv1.NewProposalServiceClient(conn)
	prepared, err := proposals.Prepare(author, &deployv1.PrepareRequest{Intent: &deployv1.ReconcileIntent{Project: "shop"}})
	testkit.Must(t, err)
	vote := &deployv1.ApproveRequest{Id: prepared.GetProposal().GetId(), Digest: prepared.GetProposal().GetDigest()}

	_, err = proposals.Approve(author, vote)
	testkit.Equal(t, "code", status.Code(err), codes.FailedPrecondition)
	testkit.Contains(t, fmt.Sprint(status.Convert(err).Details()), "self_approval")
	_, err = proposals.Approve(reviewer, &deployv1.ApproveRequest{Id: vote.GetId()})
	testkit.Equal(t, "code without a digest", status.Code(err), codes.InvalidArgument)
	_, err = proposals.Approve(reviewer, vote)
	testkit.Must(t, err)

	// Each stream is dropped after one receipt, and the next resumes from its number.
	watch, kinds := &deployv1.WatchRequest{Filter: &deployv1.ReceiptFilter{ProposalId: vote.GetId()}}, []string{}
	for !slices.Contains(kinds, "rollout.succeeded") {
		stream, err := deployv1.NewAuditServiceClient(conn).Watch(reviewer, watch)
		testkit.Must(t, err)
		next, err := stream.Recv()
		testkit.Must(t, err)
		watch.After, kinds = next.GetReceipt().GetNumber(), append(kinds, next.GetReceipt().GetKind())
	}
	testkit.Equal(t, "what was watched", strings.Join(kinds, " "), r.Story(rig.Proposal{ID: vote.GetId()}))
	testkit.Equal(t, "what ran", ran(r.Nodes[0]), "v1 one\n")

	health, err := grpc_health_v1.NewHealthClient(conn).Check(t.Context(), new(grpc_health_v1.HealthCheckRequest))
	testkit.Must(t, err)
	testkit.Equal(t, "health", health.GetStatus(), grpc_health_v1.HealthCheckResponse_SERVING)
	reflection, err := grpc_reflection_v1.NewServerReflectionClient(conn).ServerReflectionInfo(author)
	testkit.Must(t, err)
	testkit.Must(t, reflection.Send(&grpc_reflection_v1.ServerReflectionRequest{MessageRequest: new(grpc_reflection_v1.ServerReflectionRequest_ListServices)}))
	services, err := reflection.Recv()
	testkit.Must(t, err)
	testkit.Contains(t, services.String(), "deploy.v1.ProposalService")
}

// The commands are those of docs/reference/api.md.
func TestCurlPreparesAndApproves(t *testing.T) {
	testkit.Need(t, "curl")
	r := shop(t, rig.Options{Nodes: 1})
	commands := rig.CodeBlocks("../../docs/reference/api.md", "sh")
	curl := func(command, user string, env ...string) (reply struct{ Proposal rig.Proposal }) {
		out := rig.Run(t, append(env, "DEPLOY_SERVER="+r.Server.URL, "TOKEN="+r.Tokens[user]), "", "sh", "-c", command).OK()
		testkit.Must(t, json.Unmarshal([]byte(strings.ReplaceAll(out, `"rollout"`, `"ignored"`)), &reply))
		return reply
	}
	p := curl(commands[0], "author").Proposal
	curl(commands[1], "reviewer", "ID="+p.ID, "DIGEST="+p.Digest)
	r.Wait(p).OK()
	testkit.Equal(t, "what ran", ran(r.Nodes[0]), "v1 one\n")

	post := func(body string) string {
		return rig.Run(t, nil, "", "curl", "-s", "-H", "Authorization: Bearer "+r.Tokens["author"], "-H", "Content-Type: application/json",
			"-d", body, r.Server.URL+deployv1connect.ProposalServicePrepareProcedure).OK()
	}
	testkit.Contains(t, post(`{"intent": {"project": "shop", "placment": {"nodes": ["x"]}}}`), "invalid_argument", "placment")
	testkit.Contains(t, post(`{"intent": {"project": "shop", "vars": {"a": "\u0000"}}}`), "invalid_argument", "NUL")
}

func TestGRPCWebIsServed(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	ctx, call := connect.NewClientContext(t.Context())
	call.RequestHeader().Set("Authorization", "Bearer "+r.Tokens["author"])
	me, err := deployv1connect.NewAccessServiceClient(http.DefaultClient, r.Server.URL, connect.WithGRPCWeb()).WhoAmI(ctx, new(deployv1.WhoAmIRequest))
	testkit.Must(t, err)
	testkit.Equal(t, "user", me.GetUser(), "author")
}

// signsIn reports whether a call is how one gets a token, and so can need none.
func signsIn(m protoreflect.MethodDescriptor) bool { return m.Parent().Name() == "SignInService" }

func TestEveryCallNeedsALiveToken(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	conn := scenario.DialGRPC(t, r)
	open, err := deployv1.NewAuditServiceClient(conn).Watch(scenario.WithToken(t, r.Tokens["reviewer"]), new(deployv1.WatchRequest))
	testkit.Must(t, err)
	_, err = open.Recv()
	testkit.Must(t, err)

	r.Exec("UPDATE tokens SET expires_at = now() WHERE user_name = 'author'")
	r.Ctl("admin", "token", "revoke", r.Query("SELECT id FROM tokens WHERE user_name = 'reviewer'")).OK()
	paths := []string{grpc_reflection_v1.ServerReflection_ServerReflectionInfo_FullMethodName}
	for _, m := range scenario.Methods(false) {
		if !signsIn(m) {
			paths = append(paths, scenario.PathOf(m))
		}
	}
	for who, ctx := range map[string]context.Context{
		"no one": t.Context(), "a guess": scenario.WithToken(t, "cstoken_guess"),
		"an expired token": scenario.WithToken(t, r.Tokens["author"]), "a revoked token": scenario.WithToken(t, r.Tokens["reviewer"]),
	} {
		for _, path := range paths {
			testkit.Equal(t, path+" for "+who, scenario.CallEmpty(ctx, conn, path), codes.Unauthenticated)
		}
	}

	for err == nil {
		_, err = open.Recv()
	}
	testkit.Equal(t, "a stream that was open at the time", status.Code(err), codes.Unauthenticated)
}

func TestEveryMutationTakesAKeyAndEveryListPages(t *testing.T) {
	t.Parallel()
	for _, m := range scenario.Methods(false) {
		options, _ := m.Options().(*descriptorpb.MethodOptions)
		mutates := options.GetIdempotencyLevel() != descriptorpb.MethodOptions_NO_SIDE_EFFECTS
		// A reading of logs changes nothing but the log of receipts, which must have every repeat too.
		isAlwaysRecorded := m.Name() == "ReadAppLogs"
		takesKey := m.Input().Fields().ByName("idempotency_key") != nil
		testkit.Equal(t, scenario.PathOf(m)+" takes a key", takesKey, mutates && !signsIn(m) && !isAlwaysRecorded)
		testkit.Equal(t, scenario.PathOf(m)+" pages", m.Input().Fields().ByName("page_token") != nil, strings.HasPrefix(string(m.Name()), "List"))
	}
}

func TestARepeatedCallTakesEffectOnce(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	prepare := func() string { return r.Prepare("shop", "--idempotency-key", "ci-17").ID }
	ids := testkit.Together(prepare, prepare, prepare)
	r.Repo.Commit("Break it meanwhile", testkit.Files{"shop/deploy.yaml": "["})
	testkit.Equal(t, "distinct proposals", len(slices.Compact(append(ids, prepare()))), 1)
	testkit.Equal(t, "proposals", r.Query("SELECT count(*) FROM proposals"), "1")
	r.Ctl("author", "prepare", "shop", "--pin", "--idempotency-key", "ci-17").Exits(2, "[idempotency_key_reused]")
	r.Ctl("author", "token", "create", "--idempotency-key", "ci-17").Exits(2, "[idempotency_key_reused]")

	// A key is its user's own, and a secret in a stored reply is not readable in the database.
	token := r.Ctl("admin", "token", "create", "--idempotency-key", "ci-17").OK()
	testkit.Equal(t, "the repeat", r.Ctl("admin", "token", "create", "--idempotency-key", "ci-17").OK(), token)
	testkit.Equal(t, "replies with the token", r.Query("SELECT count(*) FROM idempotency_keys WHERE position('cstoken_'::bytea IN response) > 0"), "0")
}

func TestListsPageWithoutGapOrRepeat(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 2})
	r.Project("second", "--path", "shop", "--all")
	r.Ctl("admin", "pool", "create", "second").OK()
	r.Encrypt("secrets/db.age", "of the pool")
	r.Repo.Commit("Use a secret", testkit.Files{"shop/deploy.yaml": scenario.UsesSecret})
	r.Deploy("shop")
	r.Deploy("shop", "--var", "word=two")
	r.Deploy("second")
	r.PrepareTrain("shop second")
	r.PrepareTrain("second shop")
	r.Ctl("admin", "group", "add", "first", "reviewer").OK()
	r.Ctl("admin", "group", "add", "second", "reviewer").OK()
	r.Ctl("admin", "token", "create").OK()
	r.Ctl("admin", "webhook", "allow", "127.0.0.1").OK()
	for _, name := range []string{"first", "second"} {
		r.Ctl("admin", "sso", "map", name, "--role", "viewer").OK()
		r.Ctl("admin", "ci", "allow", "shop", "--github", "acme/"+name).OK()
		scenario.CreateWebhook(t, r, "http://127.0.0.1:1", name, "--kind", "log.diverged").OK()
	}
	page := func(path, request string) (items []json.RawMessage, next string) {
		req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, r.Server.URL+path, strings.NewReader(request))
		testkit.Must(t, err)
		req.Header = http.Header{"Authorization": {"Bearer " + r.Tokens["admin"]}, "Content-Type": {"application/json"}}
		res, err := http.DefaultClient.Do(req)
		testkit.Must(t, err)
		defer res.Body.Close()
		body, _ := io.ReadAll(res.Body)
		var fields map[string]json.RawMessage
		testkit.Must(t, json.Unmarshal(body, &fields))
		for name, value := range fields {
			if name == "nextPageToken" {
				testkit.Must(t, json.Unmarshal(value, &next))
			} else if name != "allowed" && name != "defaultId" {
				// A webhook's place in the log moves by itself.
				testkit.Must(t, json.Unmarshal(regexp.MustCompile(`"after": ?"\d+"`).ReplaceAll(value, []byte(`"after":""`)), &items))
			}
		}
		return items, next
	}
	for _, m := range scenario.Methods(false) {
		if !strings.HasPrefix(string(m.Name()), "List") {
			continue
		}
		var project string
		if m.Name() == "ListRollbackTargets" {
			project = `, "project": "shop"`
		}
		whole, _ := page(scenario.PathOf(m), `{"page_size": 0`+project+`}`)
		paged, next := page(scenario.PathOf(m), `{"page_size": 1`+project+`}`)
		testkit.Equal(t, scenario.PathOf(m)+" has a second page", len(paged) == 1 && next != "", true)
		for next != "" {
			var more []json.RawMessage
			more, next = page(scenario.PathOf(m), fmt.Sprintf(`{"page_size": 1, "page_token": %q%s}`, next, project))
			paged = append(paged, more...)
		}
		testkit.Equal(t, scenario.PathOf(m), fmt.Sprintf("%s", paged), fmt.Sprintf("%s", whole))
	}
}
