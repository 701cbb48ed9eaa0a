package console

import (
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/environment"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

type projectEdit func(*deployv1.Project)

// deployedProject is healthy on two nodes, at a version, until the edits say otherwise.
func deployedProject(name, version string, edits ...projectEdit) *deployv1.Project {
	place := environment.Of(name, "default", environment.Place{})
	p := &deployv1.Project{
		Name: name, App: place.App, Environment: string(place.Environment), Path: place.App,
		Running: []*deployv1.Running{{Version: version, Nodes: 2}},
		States:  []*deployv1.SyncCount{{Sync: deployv1.Sync_SYNC_IN_SYNC, Nodes: 2}},
	}
	lastAsked(version, deployv1.RolloutState_ROLLOUT_STATE_SUCCEEDED)(p)
	for _, edit := range edits {
		edit(p)
	}
	return p
}

func lastAsked(version string, state deployv1.RolloutState) projectEdit {
	return func(p *deployv1.Project) {
		r := &deployv1.Rollout{State: state}
		if state != deployv1.RolloutState_ROLLOUT_STATE_RUNNING {
			r.EndedAt = timestamppb.Now()
		}
		p.LastDispatched = &deployv1.Proposal{
			Id: "p-last", Kind: deployv1.Kind_KIND_APPLY, State: deployv1.ProposalState_PROPOSAL_STATE_DISPATCHED,
			Version: version, Rollout: r,
		}
	}
}

func withOneNode(sync deployv1.Sync) projectEdit {
	return func(p *deployv1.Project) { p.States = append(p.States, &deployv1.SyncCount{Sync: sync, Nodes: 1}) }
}

func rolledBackFrom(version string) projectEdit {
	return func(p *deployv1.Project) {
		lastAsked(version, deployv1.RolloutState_ROLLOUT_STATE_FAILED)(p)
		p.LastDispatched.Rollout.Rollback = &deployv1.Rollout{
			State: deployv1.RolloutState_ROLLOUT_STATE_SUCCEEDED, EndedAt: timestamppb.Now(),
		}
	}
}

func stopped(p *deployv1.Project) { p.Running, p.LastDispatched.Kind = nil, deployv1.Kind_KIND_STOP }

func pendingIn(project, version string) []*deployv1.Proposal {
	return []*deployv1.Proposal{{
		Id: "p-open", Project: project, Kind: deployv1.Kind_KIND_APPLY, Version: version,
		State: deployv1.ProposalState_PROPOSAL_STATE_PENDING, ApprovalsRequired: 2, Approvers: []string{"ann"},
	}}
}

// sketchOf has the columns, and then each row with the projects of each cell.
func sketchOf(b board) string {
	lines := []string{fmt.Sprintf("%q", b.Columns)}
	for _, row := range b.Rows {
		var cells []string
		for _, cell := range row.Cells {
			var names []string
			for _, t := range cell.Tiles {
				names = append(names, t.GetName())
			}
			cells = append(cells, strings.Join(names, "+"))
		}
		lines = append(lines, row.App+": "+strings.Join(cells, "|"))
	}
	return strings.Join(lines, "\n")
}

func TestTheBoardHasARowForEachAppWithTroubleFirst(t *testing.T) {
	projects := []*deployv1.Project{
		deployedProject("api-prod", "1"), deployedProject("api-dev", "2"),
		deployedProject("blog-prod", "1", withOneNode(deployv1.Sync_SYNC_DRIFTED)),
		deployedProject("dns", "1", lastAsked("2", deployv1.RolloutState_ROLLOUT_STATE_RUNNING)),
		deployedProject("shop-prod", "1"), deployedProject("shop-staging", "1"),
		deployedProject("store-prod", "1", withOneNode(deployv1.Sync_SYNC_UNREACHABLE), func(p *deployv1.Project) { p.App = "shop" }),
	}
	const (
		columns = `["dev" "staging" "prod" ""]`
		shop    = "\nshop: |shop-staging|store-prod+shop-prod|"
		blog    = "\nblog: ||blog-prod|"
		api     = "\napi: api-dev||api-prod|"
		dns     = "\ndns: |||dns"
	)
	for _, c := range []struct {
		show       boardFilter
		find, want string
	}{
		{"", "", shop + blog + dns + api}, {onlyTrouble, "", shop + blog}, {onlyChanging, "", dns}, {onlyWaiting, "", api},
		{"", "API dev", api}, {onlyTrouble, "api", ""},
	} {
		b := newBoard(projects, pendingIn("api-prod", "2"), c.show, c.find)
		testkit.Equal(t, string(c.show)+" "+c.find, sketchOf(b), columns+c.want)
		testkit.Equal(t, "the counts", b.Counts, boardCounts{All: 7, Trouble: 2, Changing: 1, Waiting: 1})
	}
}

func TestAnAppThatIsUnwellNowComesBeforeOtherFailures(t *testing.T) {
	b := newBoard([]*deployv1.Project{
		deployedProject("api", "1", rolledBackFrom("2")),
		deployedProject("blog", "1", withOneNode(deployv1.Sync_SYNC_UNREACHABLE)),
		deployedProject("shop", "1", func(p *deployv1.Project) { p.Unhealthy = 2 }),
	}, nil, onlyTrouble, "")
	testkit.Equal(t, "the first row", b.Rows[0].App, "shop")
}

func TestAProjectIsFoundByAFormerName(t *testing.T) {
	renamed := deployedProject("store", "1", func(p *deployv1.Project) { p.FormerNames = []string{"shop"} })
	testkit.Equal(t, "the rows", len(newBoard([]*deployv1.Project{renamed}, nil, "", "shop").Rows), 1)
}

func TestWhatIsStoppedComesAfterWhatRuns(t *testing.T) {
	found := findInstances([]*deployv1.Instance{
		{Project: "archive", Sync: deployv1.Sync_SYNC_IN_SYNC, Action: deployv1.Action_ACTION_STOP},
		{Project: "shop", Sync: deployv1.Sync_SYNC_IN_SYNC, Action: deployv1.Action_ACTION_APPLY},
	}, "", "")
	testkit.Equal(t, "the first", found[0].GetProject(), "shop")
}

func TestAThousandEnvironmentsOfOneAppStayABoundedRow(t *testing.T) {
	var projects []*deployv1.Project
	for i := range 1000 {
		projects = append(projects, deployedProject(fmt.Sprint("shop-c", i), "1", func(p *deployv1.Project) {
			p.App, p.Environment = "shop", fmt.Sprint("c", i)
		}))
	}
	b := newBoard(projects, nil, "", "c456")
	testkit.Equal(t, "the columns", len(b.Columns), mostColumns+1)
	rest := b.Rows[0].Cells[mostColumns]
	testkit.Equal(t, "the first of the rest", rest.Tiles[0].GetName(), "shop-c456")
	testkit.Equal(t, "those that are only counted", rest.More, 1000-mostColumns-mostTilesInCell)
}

func TestATileSaysHowAProjectIsDoingAndWhatWaits(t *testing.T) {
	rolling := lastAsked("2", deployv1.RolloutState_ROLLOUT_STATE_RUNNING)
	closed := func(p *deployv1.Project) { p.LastDispatched.ClosedBy = "ann" }
	for want, edits := range map[string][]projectEdit{
		"good: healthy on 2 nodes":                          nil,
		"bad: unreachable on 1 node":                        {withOneNode(deployv1.Sync_SYNC_UNREACHABLE)},
		"caution: behind on 1 node":                         {withOneNode(deployv1.Sync_SYNC_BEHIND)},
		"busy: changing on 1 node, 2 is rolling out":        {withOneNode(deployv1.Sync_SYNC_BEHIND), rolling},
		"bad: unhealthy on 1 node, 2 is rolling out":        {rolling, func(p *deployv1.Project) { p.Unhealthy = 1 }},
		"bad: healthy on 2 nodes, 2 failed and rolled back": {rolledBackFrom("2")},
		"bad: healthy on 2 nodes, 2 canceled":               {lastAsked("2", deployv1.RolloutState_ROLLOUT_STATE_CANCELED)},
		"good: healthy on 2 nodes, frozen":                  {rolledBackFrom("2"), closed, func(p *deployv1.Project) { p.Frozen = "on" }},
		"good: healthy on 2 nodes, a deploy is due":         {func(p *deployv1.Project) { p.DeployDue = true }},
		"bad: deployed, but runs on no node":                {func(p *deployv1.Project) { p.Running = nil }},
		"faint: stopped":                                    {stopped, withOneNode(deployv1.Sync_SYNC_UNREACHABLE), func(p *deployv1.Project) { p.StoppedUnreachable = 1 }},
		"bad: unreachable on 1 node, stop canceled": {
			lastAsked("2", deployv1.RolloutState_ROLLOUT_STATE_CANCELED), stopped, withOneNode(deployv1.Sync_SYNC_UNREACHABLE),
		},
		"bad: behind on 1 node, 2 failed": {
			lastAsked("2", deployv1.RolloutState_ROLLOUT_STATE_FAILED), closed, withOneNode(deployv1.Sync_SYNC_BEHIND),
			func(p *deployv1.Project) { p.Behind = 1 },
		},
		"faint: never deployed": {func(p *deployv1.Project) { p.Running, p.States, p.LastDispatched = nil, nil, nil }},
		"good: healthy on 2 nodes, in a train, at stage 2": {func(p *deployv1.Project) {
			p.TakenBy = &deployv1.TakingTrain{State: deployv1.TrainState_TRAIN_STATE_RUNNING, Stage: 2}
		}},
		"caution: healthy on 2 nodes, in a paused train": {func(p *deployv1.Project) {
			p.TakenBy = &deployv1.TakingTrain{State: deployv1.TrainState_TRAIN_STATE_PAUSED}
		}},
	} {
		shown := newTile(deployedProject("shop", "1", edits...), nil)
		words := shown.Health
		for _, note := range shown.Notes {
			words = append(words, note.Said)
		}
		testkit.Equal(t, "the tile", string(shown.Tone)+": "+present.Join(words), want)
	}
	waiting := newTile(deployedProject("shop", "1"), pendingIn("shop", "2")).Notes[0]
	testkit.Equal(t, "what waits", waiting.Text+" "+noteLink(waiting), "2 awaits approval, 1 of 2 /proposals/p-open")
}

func TestPromoteIsOfferedOnlyWhereItWouldBringSomethingElse(t *testing.T) {
	rolling := lastAsked("3", deployv1.RolloutState_ROLLOUT_STATE_RUNNING)
	staging := func(edits ...projectEdit) *deployv1.Project { return deployedProject("shop-staging", "2", edits...) }
	prod := func(edits ...projectEdit) *deployv1.Project { return deployedProject("shop-prod", "1", edits...) }
	fromDev := func(p *deployv1.Project) { p.Policy = &deployv1.Policy{Promote: &deployv1.Promotion{From: "shop-dev"}} }
	for _, c := range []struct {
		name     string
		from, to *deployv1.Project
		open     []*deployv1.Proposal
		isViewer bool
		want     string
	}{
		{name: "the stage before runs another build", from: staging(), to: prod(), want: "2 from shop-staging"},
		{name: "it went back to that build", from: staging(rolledBackFrom("3")), to: prod(), want: "2 from shop-staging"},
		{name: "the policy names a source", from: staging(), to: prod(fromDev), want: "9 from shop-dev"},
		{name: "both run the same", from: staging(), to: deployedProject("shop-prod", "2")},
		{name: "the visitor may not request", from: staging(), to: prod(), isViewer: true},
		{name: "it has been proposed", from: staging(), to: prod(), open: pendingIn("shop-prod", "2")},
		{name: "the source is changing", from: staging(rolling), to: prod()},
		{name: "the target is changing", from: staging(), to: prod(rolling)},
		{name: "the target deploys another folder", from: staging(), to: prod(func(p *deployv1.Project) { p.Path = "x" })},
	} {
		b := newBoard([]*deployv1.Project{deployedProject("shop-dev", "9"), c.from, c.to}, c.open, "", "")
		b.offerPromotions(func(string) bool { return !c.isViewer })
		var got string
		if offer := b.byName["shop-prod"].Promotion; offer != nil {
			got = offer.Build + " from " + offer.From
		}
		testkit.Equal(t, c.name, got, c.want)
	}
}

func TestAPageOfAListIsWithinItWhateverIsAskedFor(t *testing.T) {
	for asked, want := range map[string]string{
		"": "[a b] 1-2 < >/x?n=2", "2": "[c d] 3-4 </x?n=1 >/x?n=3", "99": "[e] 5-5 </x?n=2 >", "-1": "[a b] 1-2 < >/x?n=2",
	} {
		v := &visit{r: httptest.NewRequestWithContext(t.Context(), "GET", "/x?n="+asked, nil)}
		shown, p := cutPage(v, "n", strings.Fields("a b c d e"), 2)
		testkit.Equal(t, "page "+asked, fmt.Sprintf("%v %d-%d <%s >%s", shown, p.First, p.Last, p.Previous, p.Next), want)
	}
}

func TestAProjectOffersOnlyWhatCanWorkForTheVisitor(t *testing.T) {
	shopWith := func(can *deployv1.Abilities) *deployv1.GetProjectResponse {
		return &deployv1.GetProjectResponse{Project: deployedProject("shop", "1"), Instances: []*deployv1.Instance{{}, {Abilities: can}}}
	}
	runs := shopWith(&deployv1.Abilities{Stop: true, Restart: true, Logs: true})
	runs.HasEarlierDeploy, runs.PromotableFrom = true, []string{"staging"}
	undone := shopWith(nil)
	undone.Project.Running = nil
	first := &deployv1.GetProjectResponse{Project: runs.GetProject(), Instances: runs.GetInstances()}
	archived := &deployv1.GetProjectResponse{Project: &deployv1.Project{ArchivedAt: timestamppb.Now()}}
	for _, c := range []struct {
		res  *deployv1.GetProjectResponse
		role policy.Role
		want projectOffers
	}{
		{runs, policy.Approver, projectOffers{Runbooks: true}},
		{runs, policy.Requester, projectOffers{Prepare: true, Promote: true, RollBack: true, Stop: true, Runbooks: true}},
		{first, policy.OnCallRole, projectOffers{Prepare: true, Stop: true, Logs: true, Runbooks: true, Restart: true}},
		{&deployv1.GetProjectResponse{Project: new(deployv1.Project)}, policy.OnCallRole, projectOffers{Prepare: true}},
		{shopWith(new(deployv1.Abilities)), policy.OnCallRole, projectOffers{Prepare: true, Forget: true, Runbooks: true}},
		{undone, policy.OnCallRole, projectOffers{Prepare: true}},
		{archived, policy.OnCallRole, projectOffers{}},
	} {
		testkit.Equal(t, "the offers to "+string(c.role), offersFor(c.res, policy.Grants{{Role: c.role}}), c.want)
	}
}
