package main

import (
	"html"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

var actionButton = regexp.MustCompile(`name="action" value="(\w+)"|<a id="(\w+)" class="button" href="/trains/plan`)

// offers fails the test unless these are the actions of the page's buttons.
func offers(t *testing.T, page scenario.Page, want string) scenario.Page {
	t.Helper()
	var actions []string
	for _, match := range actionButton.FindAllStringSubmatch(page.Body, -1) {
		actions = append(actions, match[1]+match[2])
	}
	testkit.Equal(t, "the buttons of "+page.URL.Path, strings.Join(actions, " "), want)
	return page
}

// submit sends a form whose fields are written as a query.
func submit(v scenario.Visitor, to, fields string) scenario.Page {
	form, _ := url.ParseQuery(fields + "&form_token=" + v.FormToken())
	return v.Post(to, form)
}

// proposeTrain presses the button under a train's plan.
func proposeTrain(t *testing.T, v scenario.Visitor, plan scenario.Page, typed string) scenario.Page {
	t.Helper()
	return v.Post("/trains", formAround(t, plan, "propose", "action=propose&"+typed))
}

// pressOnTrain confirms a move on a train's page, as that page was.
func pressOnTrain(t *testing.T, v scenario.Visitor, shown scenario.Page, move string) scenario.Page {
	t.Helper()
	return v.Post(shown.URL.Path, formAround(t, shown, "really-"+move, "action="+move))
}

func trainOn(r *rig.Rig, page scenario.Page) (*deployv1.Train, string) {
	return r.ShowTrain(&deployv1.Train{Id: path.Base(page.URL.Path)}), page.URL.Path
}

func TestTheConsoleTakesATrainFromPrepareToPromotionAndBack(t *testing.T) {
	s := scenario.NewProduct(t, rig.Options{Nodes: 1}, "ledger", "web")
	s.Project("ledger-prod", "--path", "ledger", "--all")
	s.Project("web-prod", "--path", "web", "--all")
	s.AddUser("webdev", &deployv1.Grant{Role: deployv1.Role_ROLE_APPROVER, Project: "web"})
	author, reviewer, webdev := scenario.VisitAs(t, s.Rig, "author"), scenario.VisitAs(t, s.Rig, "reviewer"), scenario.VisitAs(t, s.Rig, "webdev")

	submit(author, "/trains", "stages=ledger,+web").Is(t, http.StatusBadRequest, "lacks the name of a project", `value="ledger, web"`)
	testkit.Equal(t, "an approver gets the form", strings.Contains(webdev.Get("/trains").Is(t, http.StatusOK).Body, `id="prepare"`), false)
	const asked = "stages=ledger+web@1.4.2&version=7"
	plan := author.Get("/trains/plan?"+asked).Is(t, http.StatusOK, "ledger-v1", "web-v1", "needs 1 approval", "Propose the train")
	submit(author, "/trains", "action=propose&"+asked).Is(t, http.StatusBadRequest, "which plan it showed")
	proposeTrain(t, author, plan, "stages=ledger+web@2&version=7&message=kept").Is(t, http.StatusConflict, "web: the plan has changed", "deploy 2", ">kept<")
	proposeTrain(t, author, plan, "stages=ledger,web@1.4.2&version=7").Is(t, http.StatusConflict, "other members or stages")
	// A form that comes back after a sign-in is shown, and not sent.
	signedOut, unsent := scenario.NewVisitor(t, s.Server.URL), formAround(t, plan, "propose", "action=propose&"+asked)
	signedOut.Post("/trains/plan", unsent).Is(t, http.StatusUnauthorized, "was not done")
	_, code, _ := strings.Cut(scenario.ConsoleLink(s.Rig, "author"), "code=")
	signedOut.Post("/sign-in", url.Values{"code": {code}}).Is(t, http.StatusOK, "was not done", "Propose the train")
	testkit.Equal(t, "trains before one is proposed", s.Query("SELECT count(*)::text FROM trains"), "0")
	made := proposeTrain(t, author, plan, asked+"&ticket=OPS-7&message=<b>launch").
		Is(t, http.StatusOK, "&lt;b&gt;launch", "OPS-7", "1.4.2", "ledger-v1", "web-v1")
	train, page := trainOn(s.Rig, offers(t, made, "withdraw"))
	testkit.Equal(t, "where a second tap leads", proposeTrain(t, author, plan, asked+"&ticket=OPS-7&message=<b>launch").URL.Path, page)
	ledger, web := rig.Member(train, "ledger"), rig.Member(train, "web")
	testkit.Equal(t, "the version of a project with no @", train.GetStages()[0].GetMembers()[0].GetVersion(), "7")
	offers(t, reviewer.Get("/proposals/"+train.GetId()).Is(t, http.StatusOK, train.GetDigest(), "counts for ledger, web", "Approve and start"), "approve reject")
	offers(t, reviewer.Get("/proposals/"+web.ID).Is(t, http.StatusOK, page), "")
	for _, list := range []string{"/trains", "/proposals", "/audit"} {
		reviewer.Get(list).Is(t, http.StatusOK, `href="`+page+`"`)
	}
	inbox := reviewer.Get("/").Is(t, http.StatusOK, `Waiting for you <span class="count">1<`).Body
	testkit.Equal(t, "the inbox has it", strings.Count(inbox, page), 1)
	testkit.Equal(t, "the inbox has a member", strings.Contains(inbox, web.ID), false)

	part := offers(t, webdev.Get(page).Is(t, http.StatusOK, "you may not see it", ledger.Digest, "web-v1", "counts for web."), "approve reject")
	testkit.Equal(t, "a hidden member is named", strings.Contains(part.Body+webdev.Get("/").Body, "ledger"), false)
	submit(webdev, page, "action=approve&digest="+web.Digest).Is(t, http.StatusConflict, "digest_mismatch")
	_, beside, _ := strings.Cut(submit(webdev, page, "action=reject&digest="+train.GetDigest()).Is(t, http.StatusBadRequest).Body, `id="decision"`)
	testkit.Contains(t, beside, `id="refusal" tabindex="-1" autofocus`, "say why")
	offers(t, submit(webdev, page, "action=approve&digest="+train.GetDigest()).Is(t, http.StatusOK, "You have approved this"), "reject")
	submit(reviewer, page, "action=approve&digest="+train.GetDigest()).Is(t, http.StatusOK)
	s.AwaitTrain(train, "succeeded")
	offers(t, webdev.Get(page), "")
	offers(t, author.Get(page), "promote rollback")
	author.Get("/projects/web").Is(t, http.StatusOK, `href="`+page+`"`)

	submit(author, "/trains", "action=show&to-ledger=ledger-prod&to-web=&from="+train.GetId()).Is(t, http.StatusBadRequest, "name a project for each member")
	plan = author.Get("/trains/plan?from="+train.GetId()).Is(t, http.StatusOK, `value="web-prod" list`, "promote 1.4.2", "Propose the promotion")
	promotion, there := trainOn(s.Rig, proposeTrain(t, author, plan, "to-ledger=ledger-prod&to-web=web-prod").Is(t, http.StatusOK, "as a promotion of", "1.4.2"))
	rejected := offers(t, submit(reviewer, there, "action=reject&message=later&digest="+promotion.GetDigest()), "")
	top, _, _ := strings.Cut(rejected.Body, `id="stages"`)
	testkit.Contains(t, top, "<dt>By</dt><dd>reviewer", `<dt>Reason</dt><dd class="prose">later<`)

	plan = author.Get("/trains/plan?rollback="+train.GetId()).Is(t, http.StatusOK, "stop web on 1 node", "Propose the rollback")
	back, _ := trainOn(s.Rig, proposeTrain(t, author, plan, "").Is(t, http.StatusOK, "to roll back"))
	approveAndAwait(s.Rig, back, "succeeded")
	s.Happened("ledger-v1, web-v1, stop-web-v1, stop-ledger-v1")
	offers(t, author.Get(page).Is(t, http.StatusOK, "It cannot be promoted: ledger no longer runs", "It cannot be rolled back as one: web: a later"), "")
}

func TestTheConsoleOffersOnlyWhatATroubledTrainAllows(t *testing.T) {
	s := scenario.NewProduct(t, rig.Options{Nodes: 1}, "db", "api", "web")
	s.AddUser("webdev", &deployv1.Grant{Role: deployv1.Role_ROLE_APPROVER, Project: "web"})
	author, webdev := scenario.VisitAs(t, s.Rig, "author"), scenario.VisitAs(t, s.Rig, "webdev")
	s.Mark("sick-api-v1")
	failed := s.AwaitTrain(s.LaunchTrain("db api web"), "failed")
	page := "/trains/" + failed.GetId()
	offers(t, author.Get(page).Is(t, http.StatusOK, "failed in stage 2", "Close the train"), "retry close")
	offers(t, webdev.Get(page).Is(t, http.StatusOK, "failed at stage 2 of 3"), "close")
	offers(t, author.Get("/proposals/"+rig.Member(failed, "api").ID+"/rollout").Is(t, http.StatusOK, page), "")
	testkit.Equal(t, "its later stage is under way", strings.Contains(author.Get("/").Is(t, http.StatusOK, page).Body, "Under way"), false)
	submit(author, page, "action=close").Is(t, http.StatusConflict, "moved_on")
	offers(t, pressOnTrain(t, author, author.Get(page), "close").Is(t, http.StatusOK), "")

	s.Release("v2", map[string]string{"db": "rollout: {irreversible: true}"})
	s.Mark("sick-api-v2")
	paused := s.AwaitTrain(s.LaunchTrain("db api web"), "paused")
	page = "/trains/" + paused.GetId()
	s.Wait(rig.Member(paused, "api")).Exits(1) // a retry is refused until that member's own rollback has ended
	offers(t, author.Get(page).Is(t, http.StatusOK, "It keeps its projects"), "retry rollback cancel")
	author.Get("/").Is(t, http.StatusOK, "Under way", "stage 2 of 3")
	author.Get("/trains").Is(t, http.StatusOK, `db <span class="meta">succeeded<`, `aria-current="step"><span class="dot bad"`, `title="not started">web<`)
	offers(t, pressOnTrain(t, author, author.Get(page), "cancel").Is(t, http.StatusOK, "author canceled it"), "rollback")

	testkit.Files{"policy.yaml": "{approvals: 1, signatures: 1}"}.WriteTo(t, s.Dir)
	s.Project("web", "--policy", s.Dir+"/policy.yaml")
	signed := s.PrepareTrain("api web")
	page, command := "/trains/"+signed.GetId(), "deployctl approve "+signed.GetId()+" --key FILE"
	webdev.Get(page).Is(t, http.StatusOK, "0 of 1 signatures", command)
	submit(webdev, page, "action=approve&digest="+signed.GetDigest()).Is(t, http.StatusOK, "deployctl sign "+signed.GetId()+" --key FILE")
	webdev.Get("/").Is(t, http.StatusOK, `Waiting for you <span class="count">1<`)
	submit(author, page, "action=withdraw").Is(t, http.StatusOK, "Withdrawn.", "<dt>By</dt><dd>author")

	overtaken := s.PrepareTrain("web db")
	s.Deploy("db", "--var", "a=rival")
	page = "/trains/" + s.AwaitTrain(overtaken, "stale").GetId()
	offers(t, author.Get(page), "again")
	anew, _ := trainOn(s.Rig, offers(t, proposeTrain(t, author, author.Get("/trains/plan?again="+overtaken.GetId()), "").Is(t, http.StatusOK, "web-v2", "rival"), "withdraw"))
	testkit.Equal(t, "it is the stale one", anew.GetId() == overtaken.GetId(), false)

	s.Ctl("admin", "grant", "add", "author", "break-glass").OK()
	res, err := s.API("author").Trains.PrepareTrain(t.Context(), &deployv1.PrepareTrainRequest{
		Stages: rig.Stages("db"), Exception: deployv1.Exception_EXCEPTION_BREAK_GLASS, Message: "an outage",
	})
	testkit.Must(t, err)
	urgent, reviewer := s.AwaitTrain(res.GetTrain(), "succeeded"), scenario.VisitAs(t, s.Rig, "reviewer")
	page, member := "/trains/"+urgent.GetId(), rig.Member(urgent, "db").ID
	reviewer.Get("/").Is(t, http.StatusOK, "Exceptions to review", page)
	// It had nothing to do, so the server has nothing to roll back.
	reviewer.Get("/trains/plan?rollback="+urgent.GetId()).Is(t, http.StatusConflict, "nothing to roll back")
	offers(t, reviewer.Get(page).Is(t, http.StatusOK, `name="members" value="`+member), "promote review")
	offers(t, submit(reviewer, page, "action=review&message=fair&members="+member).Is(t, http.StatusOK, "reviewer has reviewed it"), "promote")
}

func TestATrainsButtonsDoOnlyWhatThePageSaid(t *testing.T) {
	s := scenario.NewProduct(t, rig.Options{Nodes: 1}, "db", "api")
	s.Deployed("db api")
	s.Release("v2", nil)
	author := scenario.VisitAs(t, s.Rig, "author")
	letFail, letRollBack, heal := s.Mark("hold-api-v2"), s.Mark("hold-api-v1"), s.Mark("sick-api-v1")
	s.Mark("sick-api-v2")
	train := s.AwaitTrain(s.LaunchTrain("db api"), "running")
	page := "/trains/" + train.GetId()
	running := offers(t, author.Get(page).Is(t, http.StatusOK, "Yes, cancel the train<"), "cancel")

	letFail()
	s.AwaitTrain(train, "rolling_back")
	pressOnTrain(t, author, running, "cancel").Is(t, http.StatusConflict, "moved_on", "Yes, cancel the train&#39;s rollback")
	letRollBack()
	s.AwaitTrain(train, "failed")

	api := rig.Member(train, "api")
	broken := offers(t, author.Get(page), "finish_rollback retry rollback close").
		Is(t, http.StatusOK, "THE ROLLBACK FAILED", "Finish the rollback of api", "This is no rollback: it runs api ")
	heal()
	finish := html.UnescapeString(regexp.MustCompile(`formaction="([^"]+)"`).FindStringSubmatch(broken.Body)[1])
	form := formAround(t, broken, "really-finish-"+api.ID, "action=finish_rollback")
	author.Post(finish, form).Is(t, http.StatusOK)
	author.Post(finish, form).Is(t, http.StatusOK)
	s.Wait(api).Exits(1)
	s.Happened("db-v2, api-v2, api-v1, api-v1")
	pressOnTrain(t, author, broken, "retry").Is(t, http.StatusConflict, "moved_on")
	offers(t, author.Get(page), "retry rollback close")

	scenario.Freeze(s.Rig, "api")
	offers(t, author.Get(page).Is(t, http.StatusOK, "It cannot be retried: api: "), "rollback close")
}
