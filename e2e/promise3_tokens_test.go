package e2e

import (
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/grpc/metadata"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// tokenAsContext has one context make a token, for itself or for a user, and saves that as another context.
func tokenAsContext(r *rig.Rig, context, by string, user ...string) string {
	r.T.Helper()
	r.Tokens[context] = strings.TrimSpace(r.Ctl(by, append([]string{"token", "create"}, user...)...).OK())
	r.SaveConfig()
	return r.Tokens[context]
}

func TestPromise3ATokenFromTheRequesterCannotVote(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	r.Project("shop", "--approvals", "3")
	deployctl := rig.Bin(t, "deployctl")
	login := func(context, token string) rig.Result {
		return r.Run(token, deployctl, "login", "--server", r.Server.URL, "--context", context)
	}
	p := r.Proposal("admin", "prepare", "shop")

	// Nor does it help to pass it through another token, or through another admin.
	tokenAsContext(r, "made", "admin", "reviewer")
	tokenAsContext(r, "laundered", "made")
	r.Ctl("admin", "grant", "add", "author", "admin").OK()
	tokenAsContext(r, "made-admin", "admin", "author")
	tokenAsContext(r, "chained", "made-admin", "reviewer")
	for _, context := range []string{"made", "laundered", "chained"} {
		r.Approve(context, p).Exits(3, "[self_approval]", "admin made this token", "deployctl login")
	}
	session := scenario.VisitAs(t, r, "made")
	form := url.Values{"action": {"approve"}, "digest": {p.Digest}, "form_token": {session.FormToken()}}
	session.Post("/proposals/"+p.ID, form).Is(t, http.StatusConflict, "admin made this token")

	// Nor does a bot's token, though the person linked to the bot by themselves.
	r.Ctl("admin", "user", "create", "chat", "--bot").OK()
	bot := tokenAsContext(r, "chat", "admin", "chat")
	offer, err := r.API("chat").Access.OfferLink(t.Context(), &deployv1.OfferLinkRequest{Handle: "U1"})
	testkit.Must(t, err)
	r.Ctl("reviewer2", "link", offer.GetCode()).OK()
	proposals := deployv1.NewProposalServiceClient(scenario.DialGRPC(t, r))
	byBot := func(p rig.Proposal) error {
		ctx := metadata.AppendToOutgoingContext(scenario.WithToken(t, bot), "countersign-on-behalf-of", "U1")
		_, err := proposals.Approve(ctx, &deployv1.ApproveRequest{Id: p.ID, Digest: p.Digest})
		return err
	}
	testkit.Fails(t, byBot(p), "admin made this token")
	testkit.Equal(t, "votes", r.Query("SELECT count(*) FROM votes"), "0")
	r.Approve("made", r.Prepare("shop", "--var", "by=author")).OK()
	bot = strings.TrimSpace(r.Run(bot, deployctl, "token", "exchange").OK())

	// A login that cannot save its config uses nothing up, and a first one is no exception.
	r.Ctl("admin", "user", "create", "newcomer").OK()
	r.Ctl("admin", "grant", "add", "newcomer", "approver").OK()
	given := tokenAsContext(r, "given", "admin", "newcomer")
	dangling := filepath.Join(r.Dir, "dangling")
	testkit.Must(t, os.Symlink("nowhere", dangling))
	unwritable := []string{"DEPLOY_SERVER=" + r.Server.URL, "DEPLOY_CONFIG=" + filepath.Join(dangling, "config.yaml")}
	rig.Run(t, unwritable, given, deployctl, "login").Exits(2, "cannot save the config", "not used up")
	login("newcomer", given).OK("as newcomer")
	r.Ctl("given", "whoami").Exits(4, "exchanged")
	r.Approve("newcomer", p).Exits(3, "[self_approval]", "only after the request")
	later := r.Proposal("admin", "prepare", "shop", "--var", "round=2")
	r.Approve("newcomer", later).OK()
	testkit.Must(t, byBot(later))

	login("again", r.Tokens["reviewer"]).OK()
	r.Ctl("reviewer", "whoami").OK()
	r.Ctl("made", "whoami").OK("admin made it")
	login("taken", r.Tokens["made"]).OK()
	for _, context := range []string{"reviewer", "laundered", "chained"} {
		r.Ctl(context, "whoami").Exits(4, "revoked")
	}
	r.Approve("taken", later).Exits(3, "only after the request")
	for _, format := range []string{"text", "json", "csv"} {
		report := r.Ctl("admin", "audit", "report", "--project", "shop", "-o", format).OK("reviewer had signed in before")
		testkit.Equal(t, "a first login is in the report", strings.Contains(report, "newcomer had"), false)
	}

	// A second admin is under the same rule, whichever of the two tokens the first made.
	r.Ctl("admin", "org", "set", "--second-admin").OK()
	r.Ctl("admin", "project", "set", "shop", "--approvals", "1").Exits(3, "[needs_second_admin]")
	r.Ctl("made-admin", "project", "set", "shop", "--approvals", "1").Exits(3, "[self_approval]")
	r.Ctl("made-admin", "project", "set", "shop", "--approvals", "0").Exits(3, "[needs_second_admin]")
	r.Ctl("admin", "project", "set", "shop", "--approvals", "0").Exits(3, "[self_approval]")
	r.Ctl("author", "project", "set", "shop", "--approvals", "1").OK()
}
