package task

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/host/inspect"
	"github.com/countersign-deploy/countersign/internal/host/stack"
	"github.com/countersign-deploy/countersign/internal/model/plan"
)

const (
	lockTimeout  = "-lock-timeout=1m"
	planFileName = "countersign.tfplan"
	maxShown     = 256 << 20
)

// initTurn lets one init at a time write to the plugin cache, which Terraform does not lock.
var initTurn = make(chan struct{}, 1)

// workspace is a copy of the release, in which the engine works.
type workspace struct {
	*Tofu
	host *Host
	// root mirrors the repository. The root module is at module in there, which makes dir.
	root, module, dir string
}

func (t *Tofu) workspace(h *Host, root string) workspace {
	module := cmp.Or(t.Dir, &AppFolder{Path: h.App.Path}).Path
	return workspace{t, h, root, module, filepath.Join(root, module)}
}

func (w workspace) planFile() string { return filepath.Join(w.root, planFileName) }

func (w workspace) init(ctx context.Context) error {
	select {
	case initTurn <- struct{}{}:
		defer func() { <-initTurn }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if err := errors.Join(os.MkdirAll(w.host.Setup.TofuPluginCache, 0o755), w.addVarFiles()); err != nil {
		return err
	}
	if err := w.run(ctx, nil, "init", "-input=false"); err != nil {
		return err
	}
	var noted struct{ Backend struct{ Type string } }
	content, _ := readWithin(w.root, filepath.Join(w.dir, ".terraform", "terraform.tfstate"))
	if _ = json.Unmarshal(content, &noted); noted.Backend.Type == "" || noted.Backend.Type == "local" {
		return errors.New("the module has no backend, or a local one, and its state would be lost with the job's folder: give it a backend such as pg, s3 or gcs")
	}
	return nil
}

// plan returns nil if there is nothing to change.
func (w workspace) plan(ctx context.Context) (*plan.SavedPlan, error) {
	const hasChanges = 2
	args := []string{"-input=false", lockTimeout, "-detailed-exitcode", "-out=" + w.planFile(), fmt.Sprint("-destroy=", w.Destroy)}
	// The engine lays values out anew, past any mask, so its words wait until it is known what they must not show.
	secretVars, printed, before := w.secretVars(), &bounded{room: maxShown}, w.maskState(ctx)
	err := w.run(ctx, printed, "plan", args...)
	if err == nil && secretVars == nil {
		_, _ = w.host.Output.Write(printed.data) // it has no changes, and so no values
	}
	if failure, ok := errors.AsType[engineError](err); !ok || failure.code != hasChanges {
		return nil, err
	}
	content, err := readWithin(w.root, w.planFile())
	if err != nil {
		return nil, err
	}
	asText, err := w.show(ctx, w.planFile())
	if err != nil {
		return nil, err
	}
	asJSON, err := w.show(ctx, "-json", w.planFile())
	if err != nil {
		return nil, err
	}
	if err := refuseShownSecrets(asJSON, secretVars); err != nil {
		return nil, err
	}
	if err := before.addPlan(asJSON); err != nil {
		return nil, err
	}
	_, _ = io.WriteString(w.host.Output, before.hide(string(printed.data)))
	return describePlan(digest.Of(content), asJSON, before.hide(string(asText)), w.host.Mask.Hide)
}

// show returns what the engine's show command prints.
func (w workspace) show(ctx context.Context, args ...string) ([]byte, error) {
	out := &bounded{room: maxShown}
	err := w.run(ctx, out, "show", args...)
	if out.err != nil {
		return nil, out.err
	}
	return out.data, err
}

// maskState masks what the state marks as sensitive, which the engine's errors and progress may repeat.
// If the state cannot be shown, the command that follows says why.
func (w workspace) maskState(ctx context.Context) priors {
	quiet, asJSON, before := *w.host, &bounded{room: maxShown}, newPriors(w.host.Mask)
	quiet.Output, w.host = io.Discard, &quiet
	var state shownState
	if w.run(ctx, asJSON, "show", "-json") == nil && decodeShown(asJSON.data, &state) == nil {
		before.addState(state)
	}
	return before
}

// secretVars names the input variables that contains a secret.
func (w workspace) secretVars() (names []string) {
	env := w.environment()
	for _, variable := range text.Keys(env) {
		if name, isInput := strings.CutPrefix(variable, "TF_VAR_"); isInput && w.host.Mask.Finds(env[variable]) {
			names = append(names, name)
		}
	}
	return names
}

// addVarFiles gives each a name that the engine reads by itself, after the module's own. So every command sees the
// same values, which an apply insists on, and older engines take no -var-file there.
func (w workspace) addVarFiles() error {
	root, err := os.OpenRoot(w.root)
	if err != nil {
		return err
	}
	defer root.Close()
	for i, f := range w.VarFiles {
		name, _, _ := strings.Cut(filepath.Base(f.File.Path), ".")
		if name = fmt.Sprintf("zz-%04d-%s.auto.tfvars", i+1, name); filepath.Ext(f.File.Path) == ".json" {
			name += ".json"
		}
		if err := root.Link(f.File.Path, filepath.Join(w.module, name)); err != nil {
			return err
		}
	}
	return nil
}

// engineError is the failure of one of the engine's commands.
type engineError struct {
	command, said string
	code          int
}

func (e engineError) Error() string {
	return e.command + ": " + cmp.Or(e.said, fmt.Sprint("exit status ", e.code))
}

// run runs one of the engine's commands. Its standard output goes to the run's log, unless stdout takes it.
func (w workspace) run(ctx context.Context, stdout io.Writer, command string, args ...string) error {
	engine, err := inspect.FindEngine(w.host.Setup.TofuDir, w.engine())
	if err != nil {
		return err
	}
	p := program{
		Process: stack.Process{Argv: append([]string{engine, command, "-no-color"}, args...), Dir: w.dir, Stdout: stdout},
		env:     w.environment(), Access: w.Access, readable: []string{engine, w.host.Site.Root}, writable: []string{w.root},
	}
	// If a provisioner dies of the same interrupt, OpenTofu at times leaves its resource out of the state.
	p.StopsItsChildren = true
	// Providers run in the other commands, and must not be able to change what other projects run.
	if cache := w.host.Setup.TofuPluginCache; command == "init" {
		p.writable = append(p.writable, cache)
	} else {
		p.readable = append(p.readable, cache)
	}
	listening, said := *w.host, new(tail)
	listening.Output = io.MultiWriter(w.host.Output, said)
	code, err := exitCode(listening.runProgram(ctx, p))
	if code == 0 {
		return err
	}
	return engineError{w.engine() + " " + command, firstError(w.host.Mask.Hide(string(*said))), code}
}

// environment carries vars and backend settings too, which may be secrets, and which ps would show as arguments.
func (w workspace) environment() map[string]string {
	env := map[string]string{}
	maps.Copy(env, w.Env)
	for name, value := range w.Vars {
		env["TF_VAR_"+name] = value
	}
	for _, name := range text.Keys(w.Backend) {
		env["TF_CLI_ARGS_init"] += " '-backend-config=" + name + "=" + strings.ReplaceAll(w.Backend[name], "'", `'"'"'`) + "'"
	}
	env["TF_IN_AUTOMATION"], env["CHECKPOINT_DISABLE"] = "1", "1"
	env["TF_DATA_DIR"], env["TF_PLUGIN_CACHE_DIR"] = ".terraform", w.host.Setup.TofuPluginCache
	return env
}

// firstError picks the line that says why the engine failed. Its last line is mostly advice.
func firstError(output string) (last string) {
	for line := range strings.Lines(output) {
		if said, ok := strings.CutPrefix(line, "Error: "); ok {
			return strings.TrimSpace(said)
		}
		last = cmp.Or(strings.TrimSpace(line), last)
	}
	return last
}

// readWithin follows no link out of a folder that the app's code has had.
func readWithin(root, file string) ([]byte, error) {
	f, err := os.OpenInRoot(root, strings.TrimPrefix(file, root+"/"))
	if err != nil {
		return nil, err
	}
	defer f.Close()
	content := &bounded{room: maxShown}
	_, err = io.Copy(content, f)
	return content.data, err
}
