package manifest

import (
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/base/yamlfile"
	"github.com/countersign-deploy/countersign/internal/host/task"
	"github.com/countersign-deploy/countersign/internal/model/expr"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/secret"
	"github.com/countersign-deploy/countersign/internal/model/warning"
)

const (
	maxScanned      = 256 << 10
	maxScannedFiles = 500
	maxLiterals     = 10
)

type secretSource struct {
	Age     *scalar  `json:"age" doc:"An age file in the repository."`
	File    *scalar  `json:"file" doc:"A file on the node."`
	Command []scalar `json:"command" doc:"A program on the node and its arguments. What it prints is the secret."`
	at      *yamlfile.Node
}

// scalar is text that keeps its place.
type scalar struct{ *yamlfile.Node }

// keepPlaces is a yamlfile.Decoder's Special.
func keepPlaces(n *yamlfile.Node, target any) (bool, error) {
	switch t := target.(type) {
	case *scalar:
		t.Node = n
		return true, n.Want(yamlfile.Scalar)
	case *usesValue:
		t.Node = n
		return true, nil
	case *runbook:
		t.at = n
	case *peerSelector:
		t.at = n
	case *runbookInput:
		t.at = n
	case *secretSource:
		t.at = n
		if n.Shape == yamlfile.Scalar {
			return true, n.Errorf("a secret is never written here: give age, file or command").WithHint("Make an age file with: deployctl secret encrypt FILE")
		}
	}
	return false, nil
}

// secrets resolves each secret's source. It may depend on the vars that all nodes share.
func (f *folder) secrets(sources map[string]secretSource) error {
	scope, err := expr.VarsOnly(f.app.Vars.Merged(nil))
	if err != nil {
		return err
	}
	f.app.Plan.Secrets = map[string]plan.Secret{}
	for _, name := range text.Keys(sources) {
		if f.app.Plan.Secrets[name], err = f.secret(sources[name], scope); err != nil {
			return err
		}
	}
	return nil
}

func (f *folder) secret(from secretSource, scope expr.Scope) (s plan.Secret, failure error) {
	render := func(n scalar) string {
		f.app.SecretSources = append(f.app.SecretSources, expr.Template(n.Text))
		value, hides, err := expr.Template(n.Text).Render(scope)
		if err == nil && hides != nil {
			err = errors.New("where a secret comes from may depend only on vars")
		}
		for _, node := range text.Keys(f.app.NodeVars) {
			own, _ := expr.VarsOnly(f.app.Vars.Merged(f.app.NodeVars[node]))
			if other, _, _ := expr.Template(n.Text).Render(own); err == nil && other != value {
				err = fmt.Errorf("a secret has one source for all nodes, and node %s's own vars would give it another", node)
			}
		}
		if err != nil && failure == nil {
			failure = n.Errorf("%v", err)
		}
		return value
	}
	switch {
	case from.Age != nil && from.File == nil && from.Command == nil:
		name := render(*from.Age)
		if failure != nil {
			return s, failure
		}
		return f.ageFile(*from.Age, name)
	case from.File != nil && from.Age == nil && from.Command == nil:
		if s.File = render(*from.File); !path.IsAbs(s.File) && failure == nil {
			return s, from.File.Errorf("a secret's file is on the node, and needs an absolute path").WithHint("For a file of the repository, encrypt it and use age.")
		}
	case len(from.Command) > 0 && from.Age == nil && from.File == nil:
		for _, arg := range from.Command {
			s.Command = append(s.Command, render(arg))
		}
	default:
		return s, from.at.Errorf("give exactly one of age, file and command")
	}
	return s, failure
}

func (f *folder) ageFile(at scalar, name string) (plan.Secret, error) {
	root, err := task.Reach(f.dir, expr.Template(at.Text))
	if err != nil {
		return plan.Secret{}, at.Errorf("%v", err)
	}
	if err := f.Draft.Need(root); err != nil {
		return plan.Secret{}, err
	}
	file, err := task.FindFile(f.Draft.Tree, f.dir, name)
	if err != nil {
		return plan.Secret{}, at.Errorf("%v", err).WithHint("Make it with: deployctl secret encrypt %s", path.Join(f.dir, name))
	}
	content, err := f.Draft.Read(file, secret.MaxFileSize)
	if err == nil && secret.Header(content) == nil {
		err = at.Errorf("%s is not an age file", file.Path).WithHint("If it contains the secret in the clear, git has it now: change it, then use deployctl secret encrypt.")
	}
	return plan.Secret{Age: file.Path, Digest: file.Digest}, err
}

// warnOfLiterals looks through the files that drive the deploy, and the vars from outside the app.
func (l *loader) warnOfLiterals() {
	const exposed = "%s looks like a secret, and all who may view the project can read it. Move it to secrets."
	var found []string
	if s := l.app.Plan.Stack; s != nil {
		l.read = append(l.read, s.Inputs...)
	}
	names := slices.Compact(slices.Sorted(slices.Values(l.read)))
	for _, name := range slices.Clone(names) {
		for _, f := range l.Draft.Under(name) {
			names = append(names, f.Path)
		}
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names[:min(len(names), maxScannedFiles)]))) {
		file, isFile := l.Draft.Stat(name)
		if !isFile || file.Size > maxScanned {
			continue
		}
		raw, _ := l.Draft.Read(file, maxScanned)
		content := text.FromFile(raw)
		if !text.IsText(content) {
			continue
		}
		for _, literal := range secret.FindLiterals(content) {
			found = append(found, fmt.Sprintf("%s:%d: %s", name, literal.Line, literal.What))
			l.app.Warnings = append(l.app.Warnings, warning.AtLine(warning.Literal, name, literal.Line, literal.What, exposed, literal.What))
		}
	}
	layers := []map[string]string{l.PoolVars, l.ProjectVars, l.IntentVars}
	for _, n := range l.Nodes {
		layers = append(layers, n.Vars)
	}
	flagged := map[string]bool{}
	for _, layer := range layers {
		for name, value := range layer {
			if secret.VarLooksSecret(name, value) {
				flagged[name] = true
			}
		}
	}
	for _, name := range text.Keys(flagged) {
		l.app.Literals = append(l.app.Literals, "The var "+name)
		l.warn(warning.Literal, "the var "+name, exposed, "The var "+name)
	}
	found = append(l.app.Literals, found...)
	l.app.Literals = found[:min(len(found), maxLiterals)]
}

// warnOfExposedSecrets names the tasks that show a secret to a node's other users. One node stands for all,
// since a task that it skips has its parameters too.
func (l *loader) warnOfExposedSecrets() {
	p := l.app.Plan
	if len(p.Secrets) == 0 {
		return
	}
	app, node := l.soFar(), l.nodes()[0]
	lists := [][]plan.Task{p.Tasks, p.Stop, p.Phases()}
	for _, name := range text.Keys(p.Runbooks) {
		lists = append(lists, p.Runbooks[name].Tasks)
	}
	for _, tasks := range lists {
		steps, _ := app.Expand(tasks, node) // whoever loads an app expands it too, and reports the mistakes
		for _, step := range steps {
			if step.PutsSecretInArguments() {
				l.app.Warnings = append(l.app.Warnings, warning.Warning{Kind: warning.SecretArgument, Subject: "the task " + step.Key})
			}
			if step.PutsSecretInUnit() {
				l.app.Warnings = append(l.app.Warnings, warning.Warning{Kind: warning.SecretInUnit, Subject: "the task " + step.Key})
			}
		}
	}
}

func (l *loader) warn(kind warning.Kind, subject, format string, args ...any) {
	l.app.Warnings = append(l.app.Warnings, warning.New(kind, subject, format, args...))
}
