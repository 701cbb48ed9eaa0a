package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/countersign-deploy/countersign/internal/api/client"
	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/text"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func (a *app) statusCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "status [PROJECT]",
		Short:   "Show the leader, the projects and the trust files, or one project on each of its nodes",
		Example: "  deployctl status\n  deployctl status shop",
		Args:    cobra.MaximumNArgs(1),
		RunE: a.online(func(ctx context.Context, args []string) error {
			if len(args) == 1 {
				return a.projectStatus(ctx, args[0])
			}
			return a.overview(ctx)
		}),
	}
}

func (a *app) overview(ctx context.Context) error {
	status, err := a.api.Fleet.GetStatus(ctx, new(deployv1.GetStatusRequest))
	if err != nil {
		return err
	}
	projects, unknown, err := a.listProjects(ctx, false)
	if err != nil {
		return err
	}
	trusts, err := a.trustGroups(ctx)
	if err != nil {
		return err
	}
	return a.resultValue(func() any {
		object, _ := present.Plain(status.ProtoReflect()).(map[string]any)
		object["projects"] = plainList(projects)
		object["unknown_apps"] = plainList(unknown)
		object["trust_files"] = plainTrustGroups(trusts)
		return object
	}, func() {
		if status.GetBlocked() != "" {
			a.out.line(bad.f("Changes are blocked: %s.", status.GetBlocked()), normal.of(" Running apps are left alone."))
		} else {
			a.out.linef("Leader %s, term %d, with quorum.", status.GetLeader(), status.GetTerm())
		}
		a.out.line()
		a.out.servers(status)
		a.out.projects(projects)
		for _, app := range unknown {
			a.out.line(caution.of("! " + present.UnknownApp(app)))
		}
		a.out.trustGroups(trusts)
	})
}

func (p *printer) servers(status *deployv1.GetStatusResponse) {
	if len(status.GetServers()) < 2 {
		return
	}
	t := newTable("SERVER", "STATE", "NODES", "VERSION")
	for _, s := range status.GetServers() {
		role, links := normal.of("follower"), fmt.Sprint(s.GetLinks())
		switch {
		case !s.GetUp():
			role, links = bad.of("last seen "+present.Distance(s.GetSeenAt(), p.now())), "-"
		case s.GetName() == status.GetLeader():
			role = good.of("leader")
		case !s.GetQuorum():
			role = bad.of("no quorum")
		case !status.GetQuorum():
			role = normal.of("has quorum") // who leads cannot be seen from here
		}
		t.add(normal.of(s.GetName()), role, normal.of(links), normal.of(s.GetVersion()))
	}
	p.table("", t)
	p.line()
}

// listProjects also returns the apps that nodes report, and that are no project's.
func (a *app) listProjects(ctx context.Context, archived bool) (projects []*deployv1.Project, unknown []*deployv1.UnknownApp, err error) {
	projects, _, err = client.Gather(0, (*deployv1.ListProjectsResponse).GetProjects, func(token string) (*deployv1.ListProjectsResponse, error) {
		res, err := a.api.Projects.ListProjects(ctx, &deployv1.ListProjectsRequest{Org: a.org, IncludeArchived: archived, PageSize: pageSize, PageToken: token})
		unknown = append(unknown, res.GetUnknownApps()...)
		return res, err
	})
	return projects, unknown, err
}

func (p *printer) projects(projects []*deployv1.Project) {
	t := newTable("PROJECT", "STATE", "RUNNING", "NODES", "PROPOSAL", "SINCE")
	for _, project := range projects {
		row := []span{normal.of(project.GetName()), said(present.Project(project))}
		last := project.GetLastDispatched()
		if last != nil || len(project.GetStates()) > 0 {
			row = append(row, normal.of(present.Running(project)), normal.of(present.States(project)))
		}
		if last != nil {
			row = append(row, normal.of(last.GetId()),
				normal.of(present.Distance(last.GetRollout().GetStartedAt(), p.now())))
		}
		t.add(row...)
	}
	t = withTrains(t, "PROPOSAL", projects, func(one *deployv1.Project) string {
		return cmp.Or(one.GetTakenBy().GetId(), one.GetLastDispatched().GetTrainId())
	})
	p.list(t, "No projects. An admin makes one with: deployctl project set NAME --repo URL")
	first := true
	for _, project := range projects {
		for _, flag := range present.Flags(project) {
			if first {
				p.line()
			}
			first = false
			p.line(caution.f("! %s: %s", project.GetName(), flag))
		}
	}
}

func (a *app) projectStatus(ctx context.Context, name string) error {
	res, err := a.api.Projects.GetProject(ctx, &deployv1.GetProjectRequest{Org: a.org, Name: name})
	if err != nil {
		return err
	}
	return a.result(res, func() {
		project := res.GetProject()
		a.out.line(strong.f("Project %s: ", project.GetName()), said(present.Project(project)))
		a.out.formerNames(project.GetName(), project.GetFormerNames())
		a.out.settings(project)
		a.out.imported(res.GetImported())
		if last := project.GetLastDispatched(); last != nil {
			what := last.GetCommit()
			if last.GetVersion() != "" {
				what = present.Versioned(last)
			}
			a.out.field("Last", normal.f("%s, %s of %s, %s", last.GetId(), wire.Word(last.GetKind()), what,
				present.Distance(last.GetRollout().GetStartedAt(), a.proc.Now())))
			a.out.inTrainOf(project, last)
		}
		if last := project.GetLastOneOff(); last != nil {
			a.out.field("Last "+wire.Word(last.GetKind()),
				normal.f("%s, %s, ", last.GetId(), present.Distance(last.GetRollout().GetStartedAt(), a.proc.Now())),
				state(present.Stage(last)))
			a.out.inTrainOf(project, last)
		}
		if len(res.GetInstances()) > 0 {
			a.out.field("Running", normal.of(present.Running(project)))
			a.out.field("Nodes", normal.of(present.States(project)))
		}
		for _, flag := range present.Flags(project) {
			a.out.line(caution.of("! " + flag))
		}
		a.out.schedules(project.GetSchedules())
		if len(res.GetInstances()) == 0 {
			return
		}
		a.out.line()
		a.out.instances("NODE", (*deployv1.Instance).GetNode, res.GetInstances())
	})
}

// inTrainOf leaves out an earlier train, which would be taken for the one that has the project now.
func (p *printer) inTrainOf(project *deployv1.Project, last *deployv1.Proposal) {
	if taker := project.GetTakenBy(); taker == nil || taker.GetId() == last.GetTrainId() {
		p.inTrain(last)
	}
}

// instances prints what is desired beside what is installed, with a first column that tells the rows apart.
func (p *printer) instances(heading string, name func(*deployv1.Instance) string, instances []*deployv1.Instance) {
	t := newTable(heading, "DESIRED", "COMMIT", "INSTALLED", "PROPOSAL", "RUN", "STATE")
	for _, i := range instances {
		t.add(normal.of(name(i)), normal.of(cmp.Or(wire.Word(i.GetAction()), "-")), normal.of(cmp.Or(present.Versioned(i), "-")),
			said(present.Installed(i)), normal.of(cmp.Or(i.GetProposalId(), "-")), said(present.LastRun(i)),
			said(present.Sync(i, p.now())))
	}
	p.table("", t)
}

// policy prints a policy's keys, but for the count of approvals.
func (p *printer) policy(label string, m *deployv1.Policy) {
	read, _ := wire.ReadPolicy(m)
	var lines []string
	for fields, i := read.Fields(), 0; i < len(fields); i++ {
		if key := text.Keys(fields)[i]; key != "approvals" {
			lines = append(lines, key+": "+fields[key])
		}
	}
	p.fields(label, lines)
}

func (p *printer) settings(project *deployv1.Project) {
	if place := present.Place(project); place != "" {
		p.field("App", normal.of(place))
	}
	p.field("Source", normal.of(project.GetRepository()), faint.of(folderNote(project.GetPath())))
	ref := cmp.Or(project.GetRef(), "the default branch")
	if project.GetPin() {
		ref += ", pinned at each prepare"
	}
	p.field("Ref", normal.of(ref))
	placement, _ := wire.ReadPlacement(project.GetPlacement())
	p.field("Placement", normal.of(cmp.Or(placement.String(), "not set")), faint.f(" (pool %s; stateful: %s)", project.GetPool(), wire.Word(project.GetStateful())))
	gate := normal.of(fmt.Sprintf("%d, within %s", project.GetApprovals(), text.Duration(project.GetProposalTtl().AsDuration())))
	if project.GetApprovals() == 0 {
		gate = caution.of("none: prepare deploys at once")
	}
	p.field("Approvals", gate)
	p.policy("Policy", project.GetPolicy())
	p.policy("From pool", project.GetPoolPolicy())
	if project.GetDrift() == deployv1.Drift_DRIFT_REPAIR {
		p.field("Drift", normal.of("repaired"))
	}
	var triggers []string
	if project.GetPoll() != nil {
		triggers = append(triggers, "every "+text.Duration(project.GetPoll().AsDuration()))
	}
	if project.GetWebhook() {
		triggers = append(triggers, "on a webhook")
	}
	if triggers != nil {
		p.field("Proposes", normal.of("what has changed in git, "+strings.Join(triggers, " and ")))
	}
	if forge := project.GetForge(); forge != nil {
		p.field("Forge", normal.f("%s on %s", forge.GetRepository(), wire.Word(forge.GetKind())), faint.f(" (%s)", forge.GetApi()))
	}
	var vars, credentials []string
	for _, name := range text.Keys(project.GetVars()) {
		vars = append(vars, name+"="+project.GetVars()[name])
	}
	for _, c := range project.GetCredentials() {
		credentials = append(credentials, fmt.Sprintf("%s %s (%s)", wire.Word(c.GetKind()), c.GetHost(), c.GetDescription()))
	}
	p.fields("Vars", vars)
	p.fields("Refs", project.GetAllowedRefs())
	p.fields("Signers", project.GetCommitSigners())
	p.fields("Stack", strings.Fields(project.GetComposeName()))
	p.fields("Unpinned", project.GetLocalImages())
	p.fields("Access", credentials)
	p.overrides(project)
}

// overrides says where earlier proposals overrule the project's own settings.
func (p *printer) overrides(project *deployv1.Project) {
	if placement, _ := wire.ReadPlacement(project.GetCarriedPlacement()); !placement.IsZero() {
		p.field("Override", caution.f("placement is %s", placement), faint.of(" (until prepare --unset-placement)"))
	}
	for _, name := range text.Keys(project.GetCarriedVars()) {
		p.field("Override", caution.f("%s=%s", name, project.GetCarriedVars()[name]), faint.f(" (until prepare --unset %s)", name))
	}
}
