package agent

import (
	"context"
	"io"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/host/engine"
	"github.com/countersign-deploy/countersign/internal/host/logs"
	"github.com/countersign-deploy/countersign/internal/host/ownership"
	"github.com/countersign-deploy/countersign/internal/host/stack"
	"github.com/countersign-deploy/countersign/internal/host/task"
	"github.com/countersign-deploy/countersign/internal/model/secret"
	"github.com/countersign-deploy/countersign/internal/model/trust"
)

// loggedApp is a project whose logs are being read. All that it reads comes from the node's own records: the server's
// word only picks among them.
type loggedApp struct {
	*agent
	project    projectKey
	host       task.Host
	containers *stack.ContainerLogs
	// installed is the revision that was last masked, and masked is how the files with its secrets then stood.
	installed order
	masked    string
}

// newLoggedApp returns one whose processes end with ctx. Close its containers after use.
func (a *agent) newLoggedApp(ctx context.Context, project projectKey) *loggedApp {
	app := &loggedApp{agent: a, project: project, host: a.hostIn(project, project, order{})}
	app.host.Output, app.host.Mark, app.host.Kill = io.Discard, "logs/"+string(a.self.id)+"/"+string(project), ctx.Done()
	app.containers = app.host.StackNode().ContainerLogs()
	return app
}

// Permit implements logs.App.
func (app *loggedApp) Permit(ctx context.Context, mask *secret.Mask) error {
	if err := app.trustsWithLogs(); err != nil {
		return err
	}
	// A new revision may name other files, so this looks again until nothing has changed meanwhile.
	for stamp := app.stampOfSecrets(); app.installed.digest == "" || stamp != app.masked; stamp = app.stampOfSecrets() {
		if err := app.maskInstalled(ctx, mask); err != nil {
			return err
		}
		app.masked = stamp
	}
	return nil
}

func (app *loggedApp) trustsWithLogs() error {
	file, _, err := loadTrust(app.cfg)
	if file == nil {
		return err
	}
	return file.Allows(string(app.project), trust.Logs)
}

func (app *loggedApp) stampOfSecrets() string {
	own := []string{app.dir.installedFile(app.project), app.dir.secretHistory(app.project).File}
	var stamp strings.Builder
	for _, path := range append(own, engine.SecretFiles(app.installed.revision.Plan)...) {
		stamp.WriteString(stampOfFiles(path))
	}
	return stamp.String()
}

func (app *loggedApp) maskInstalled(ctx context.Context, mask *secret.Mask) error {
	o, err := loadOrder(app.dir.installedFile(app.project))
	switch {
	case err != nil:
		return err
	case o.digest != "":
		app.installed = o
	case app.installed.digest == "":
		return fault.New(fault.NotFound, "the project is not installed there").
			WithHint("A deploy that was undone has the end of its logs in its output: deployctl logs ID")
	}
	o = app.installed // also while a first deploy is being undone
	work := engine.Run{Host: app.hostIn(app.project, app.project, o), Fetch: o.kept, Identities: app.identitiesFor(app.project)}
	work.Host.Mask = mask
	if err := work.MaskInstalled(ctx); err != nil {
		return fault.New(fault.LogsUnreadable, "it shows no logs that it cannot mask: %s", mask.Hide(err.Error())).
			WithHint("Run node-agent doctor there, or deploy again with --rerun.")
	}
	return nil
}

// Sources implements logs.App.
func (app *loggedApp) Sources(ctx context.Context) ([]logs.Source, error) {
	record, err := ownership.Load(app.dir.work(app.project))
	// A deploy that failed may have left the record behind the revision, or ahead of it.
	var stacks []string
	if s := app.installed.revision.Plan.Runs(); s != nil {
		stacks = append(stacks, app.host.Site.NameOf(*s))
	}
	if name := record.Stack.Name; name != "" && !slices.Contains(stacks, name) {
		stacks = append(stacks, name)
	}
	sources, dockerErr := app.containers.Sources(ctx, stacks)
	for _, unit := range task.LoggedUnits(record) {
		sources = append(sources, app.host.UnitLog(unit))
	}
	if err != nil {
		return sources, err
	}
	return sources, dockerErr
}

// Services implements logs.App.
func (app *loggedApp) Services() (names []string) {
	if s := app.installed.revision.Plan.Runs(); s != nil {
		for _, service := range s.Services {
			names = append(names, service.Name)
		}
	}
	record, _ := ownership.Load(app.dir.work(app.project)) // Sources tells of a damaged one
	return append(names, task.LoggedUnits(record)...)
}
