package manifest

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/app/compose"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/base/yamlfile"
	"github.com/countersign-deploy/countersign/internal/host/task"
	"github.com/countersign-deploy/countersign/internal/model/expr"
	"github.com/countersign-deploy/countersign/internal/model/plan"
)

// compose reads the app's stack into the plan. An app with no tasks gets a compose task if it
// has a Compose file, and stopping an app that has a stack takes the stack down.
func (l *loader) compose(ctx context.Context, tasks, stop []entry) (allTasks, allStop []entry, err error) {
	implied := len(tasks) == 0
	if implied {
		tasks = []entry{composeEntry("compose", map[string]any{})}
	}
	var up *entry
	for i, e := range slices.Concat(tasks, stop) {
		if e.Kind != "compose" {
			continue
		}
		l.app.Plan.Stack = &plan.Stack{Name: l.StackName}
		stopped := false
		if n := e.Params.Get("stopped"); n != nil {
			err = yamlfile.Decoder{}.Decode(n, &stopped)
		}
		switch {
		case err != nil:
			return nil, nil, err
		case e.ForEach != nil || (up != nil && !stopped && i < len(tasks)):
			return nil, nil, e.At.Errorf("an app has one Compose stack: list all its files in one compose task")
		case stopped:
		case i >= len(tasks):
			return nil, nil, e.At.Errorf("a compose task under stop needs stopped: true")
		default:
			up = &e
		}
	}
	if up == nil {
		return tasks, stop, nil
	}

	in, err := l.composeInput(up.Task)
	if err != nil {
		return nil, nil, err
	}
	in.NoRollback = l.app.Plan.Rollout.For(1).OnFailure != plan.RollBack
	loaded, err := compose.Load(ctx, in)
	switch {
	case err != nil:
		return nil, nil, err
	case loaded == nil && implied:
		return nil, nil, l.nothingToDeploy()
	case loaded == nil:
		return nil, nil, fault.New(fault.InvalidApp, "%s has a compose task, and %s has no Compose file", l.manifest, l.folderName())
	}
	l.app.Plan.Stack, l.app.Images = &loaded.Stack, loaded.Images
	l.app.StatefulServices, l.app.Stateful = loaded.StatefulServices, len(loaded.StatefulServices) > 0
	l.app.OnlyMountsRepository = l.app.Stateful && !loaded.HasOwnStorage
	l.app.Warnings, l.app.ComposeWarnings = slices.Concat(l.app.Warnings, loaded.HostAccess, loaded.Warnings), loaded.ForPolicy
	l.flaws, l.deliveries = append(l.flaws, loaded.Flaws...), loaded.Deliveries
	l.app.ReadsVersion = l.stackReadsVersion(up.Task, loaded.Reads)
	l.imageReads = imageReads(up.Task, loaded.ImageReads)

	if !slices.ContainsFunc(stop, func(e entry) bool { return e.Kind == "compose" }) {
		down := composeEntry("compose#stop", map[string]any{"stopped": true})
		down.When = up.When
		stop = append(stop, down)
	}
	return tasks, stop, nil
}

func composeEntry(id string, params map[string]any) entry {
	return entry{Task: plan.Task{ID: id, Kind: "compose", Params: new(yamlfile.Node).WithValue(params)}}
}

// composeInput finds what the Compose files are read with: one value for each variable, and another for each that varies.
func (l *loader) composeInput(t plan.Task) (compose.Input, error) {
	in := compose.Input{
		Draft: l.Draft, Name: l.StackName, IsLocalImage: l.IsLocalImage, UnpinnedBuilds: l.UnpinnedBuilds,
		Imports: l.Imports, Survey: l.Survey,
		Vars: map[string]string{}, Varying: map[string]string{},
	}
	if err := l.refuseUnknownChoiceOfFiles(t); err != nil {
		return in, err
	}
	var perNode []map[string]string
	var first *task.Compose
	shared := l.soFar().ComposeVars(l.app.Vars.Merged(nil))
	for _, n := range l.nodes() {
		steps, err := l.soFar().Expand([]plan.Task{t}, n)
		if err != nil {
			return in, OnNode(n.Name, err)
		}
		spec, _ := steps[0].Spec().(*task.Compose)
		if spec == nil {
			continue // skipped there, and with nothing to go by
		}
		if first == nil {
			first, in.Files, in.Profiles, in.OneShot = spec, spec.Files, spec.Profiles, spec.OneShot
		} else if !reflect.DeepEqual([]any{spec.Files, spec.Profiles, spec.OneShot}, []any{first.Files, first.Profiles, first.OneShot}) {
			return in, t.At.Errorf("files, profiles and one_shot must be the same on every node")
		}
		if spec == first || spec.HandoverTime() < in.Handover {
			in.Handover = spec.HandoverTime()
		}
		if err := l.refuseOtherVersion(t, spec.Env); err != nil {
			return in, err
		}
		values := l.soFar().ComposeVars(n.Vars)
		for name, value := range spec.Env {
			delete(shared, name)
			if values[name] = value; steps[0].Hides != nil && strings.Contains(value, "${{") {
				values[name], in.Varying[name] = l.standIn(value, steps[0].Hides), "2"
			}
		}
		perNode = append(perNode, values)
	}
	if perNode == nil {
		perNode = append(perNode, shared)
	}
	for _, name := range text.Keys(perNode...) {
		sample(in, name, shared, perNode)
	}
	for _, name := range in.Files {
		if _, err := task.Reach(l.dir, expr.Template(name)); err != nil {
			return in, t.Params.Get("files").Errorf("%v", err)
		}
	}
	return in, nil
}

// sample picks a variable's value. Of one that differs it takes the shared one if there is any, which changes
// least often. If some node lacks it, it is left unset, so that the files must have a default.
func sample(in compose.Input, name string, shared map[string]string, perNode []map[string]string) {
	distinct, lacking := map[string]bool{}, false
	for _, values := range perNode {
		value, has := values[name]
		if lacking = lacking || !has; has {
			distinct[value] = true
		}
	}
	value, isShared := shared[name]
	if !isShared || len(distinct) == 1 {
		value = perNode[0][name]
	}
	if !lacking {
		in.Vars[name] = value
		delete(distinct, value)
	}
	if len(distinct) > 0 {
		in.Varying[name] = slices.Max(slices.Collect(maps.Keys(distinct)))
	}
}

// standIn takes the place of a value that only the node has. It changes when a secret in it does, so the review shows that.
func (l *loader) standIn(shown string, hides []string) string {
	named := slices.DeleteFunc(expr.SecretsAmong(hides), func(name string) bool { return !strings.Contains(shown, name) })
	if !strings.Contains(shown, "secrets") {
		return "1" // a fact, which may stand where Compose wants a number
	}
	shown += strings.Join(slices.Sorted(slices.Values(hides)), " ")
	for _, name := range named {
		shown += string(l.app.Plan.Secrets[name].Fingerprint())
	}
	return compose.SecretStandIn + digest.Of([]byte(shown)).Hex()
}

func (l *loader) refuseUnknownChoiceOfFiles(t plan.Task) error {
	scope, err := expr.VarsOnly(l.nodes()[0].Vars)
	for _, key := range []string{"files", "profiles", "one_shot"} {
		if n := t.Params.Get(key); n != nil && err == nil {
			for value := range n.Scalars {
				if _, hides, _ := expr.Template(value.Text).Render(scope); hides != nil {
					return value.Errorf("%s may depend only on vars", key)
				}
			}
		}
	}
	return err
}

// OnNode says on which node a mistake in the app shows.
func OnNode(name string, err error) error {
	if f := fault.From(err); name != "" && f.Cause == fault.InvalidApp {
		return &fault.Error{Cause: f.Cause, Message: f.Message + " (on node " + name + ")", Hint: f.Hint}
	}
	return err
}
