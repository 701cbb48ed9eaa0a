package task

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/host/ansible"
	"github.com/countersign-deploy/countersign/internal/host/stack"
	"github.com/countersign-deploy/countersign/internal/model/expr"
	"github.com/countersign-deploy/countersign/internal/model/plan"
)

// WorkspaceSuffix follows Host.PluginFile in the name of the folder in which a playbook runs.
const WorkspaceSuffix = ".ansible"

// Ansible runs a playbook of the release on the node itself.
type Ansible struct {
	Playbook      string            `json:"playbook" required:"true" doc:"The playbook's file in the repository."`
	Vars          PlaybookVars      `json:"vars,omitempty" doc:"Extra vars. They keep their types, and Ansible evaluates no text in them."`
	Inventory     *string           `json:"inventory,omitempty" doc:"The file or folder of an inventory, for its vars alone. Empty text means none."`
	Requirements  []string          `json:"requirements,omitempty" doc:"The files that list roles and collections, if they are not in the usual places."`
	Include       []string          `json:"include,omitempty" doc:"Other files and folders of the repository that the playbook reads."`
	Tags          []string          `json:"tags,omitempty" doc:"Runs only the playbook's tasks that have one of these tags."`
	SkipTags      []string          `json:"skip_tags,omitempty" doc:"Leaves out the playbook's tasks that have one of these tags."`
	VaultPassword []string          `json:"vault_password,omitempty" doc:"The password of Ansible Vault, from a secret, or a list of them."`
	Env           map[string]string `json:"env,omitempty" doc:"Environment variables."`
	Timeout       plan.Duration     `json:"timeout,omitempty" doc:"How long the playbook may take."`

	// Groups and Inventories are what the node and the repository come to. Files is the digest of all that Ansible is given.
	Groups, Inventories []string
	Files               string

	found  plan.Playbook
	report *ansible.Report
}

// PlaybookVars are the extra vars of a playbook.
type PlaybookVars map[string]expr.Value

// attach gives the spec what Prepare has found. Its vars are in the task's With, which keeps their types.
func (a *Ansible) attach(b *binder, t plan.Task) error {
	if t.Playbook == nil {
		return t.At.Errorf("the playbook of task %s was not read", t.ID)
	}
	vars, err := expr.EvalJSON(t.With, b.scope)
	if err != nil {
		return t.At.Errorf("vars: %v", err)
	}
	b.hides = append(b.hides, expr.Hides(vars)...)
	var isMap bool
	if a.Vars, isMap = vars.(map[string]expr.Value); !isMap && !expr.IsHidden(vars) {
		return t.At.Errorf("vars must be a map, and is %s", expr.TypeOf(vars).Noun())
	}
	if len(a.Vars) == 0 {
		a.Vars = nil
	}
	a.found, a.Files, a.Groups = *t.Playbook, t.Playbook.Digest.Short(), ansible.Groups(b.node.Name, b.node.Labels)
	if a.Inventories = t.Playbook.Inventories; a.Inventory == nil || *a.Inventory == "" {
		return nil
	}
	at := t.Params.Get("inventory")
	if hides := b.hiding[at]; expr.SecretsAmong(hides) != nil {
		return at.Errorf("a secret cannot name a file of the app")
	} else if hides != nil || b.inspector != nil {
		return nil
	}
	name := path.Join(b.dir, *a.Inventory)
	resolved, _ := b.app.Files.Resolve(name)
	if f, _ := b.app.Files.Lstat(resolved); f.Mode == "" {
		return at.Errorf("the app has no file or folder %s", *a.Inventory)
	}
	a.Inventory, a.Inventories = nil, []string{name}
	return nil
}

// Validate implements Spec.
func (a *Ansible) Validate(v *Validator) {
	v.env(a.Env)
	for _, name := range text.Keys(a.Env) {
		v.refuse("", strings.HasPrefix(name, "ANSIBLE_"), "env cannot set %s: Ansible's settings come from ansible.cfg", name)
	}
	for _, name := range text.Keys(a.Vars) {
		v.refuse("", id.VarName.Check(name) != nil, "%q is not a valid name for a var", name)
	}
	v.refuse("tags", slices.Contains(a.Tags, ""), "a tag is empty")
	v.refuse("vault_password", a.VaultPassword != nil && !slices.Contains(v.hidden, "vault_password") && !v.reveals,
		"vault_password must come from a secret, as in ${{ secrets.vault }}")
}

// Summary implements Spec.
func (a *Ansible) Summary() string {
	if a.Tags != nil {
		return a.Playbook + ", tags " + strings.Join(a.Tags, ", ") + " (cannot be undone)"
	}
	return a.Playbook + " (cannot be undone)"
}

// Check implements Spec. Check mode passes over commands, so it cannot tell a deploy that there is nothing to do.
// It does tell a repair, which is only for what has drifted.
func (a *Ansible) Check(ctx context.Context, h *Host) (string, error) {
	switch {
	case h.runsNoCode():
		return "run, unless the playbook finds nothing to change", nil
	case !h.DryRun && (!h.Upkeep || h.step.Phase() != ""):
		_, err := a.program(h)
		return "run", err
	}
	if err := a.run(ctx, h, true); err != nil {
		return "", err
	}
	return a.report.Change(), nil
}

// Apply implements Spec.
func (a *Ansible) Apply(ctx context.Context, h *Host) error { return a.run(ctx, h, false) }

// program is looked for in the task's turn, since an earlier task may install it.
func (a *Ansible) program(h *Host) (string, error) {
	found, err := exec.LookPath(h.lookPath("ansible-playbook", a.Env["PATH"]))
	if err != nil {
		return "", missing{errors.New("the node has no ansible-playbook: install ansible-core, as with an earlier task `package: {name: ansible-core}`")}
	}
	return found, nil
}

func (a *Ansible) job(h *Host, check bool) (ansible.Job, error) {
	job := ansible.Job{
		Playbook: a.found, Files: h.App.Files, Node: h.Node.Name, Groups: a.Groups, Vars: a.Vars,
		VaultPasswords: a.VaultPassword, Tags: a.Tags, SkipTags: a.SkipTags, Check: check,
	}
	for _, name := range a.Inventories {
		inventory, err := ansible.FindInventory(h.App.Files, name)
		if err != nil {
			return job, err
		}
		job.Inventories = append(job.Inventories, inventory)
	}
	return job, nil
}

func (a *Ansible) run(ctx context.Context, h *Host, check bool) (err error) {
	a.report = nil
	executable, err := a.program(h)
	if err != nil {
		return untouched{err}
	}
	dir := h.PluginFile + WorkspaceSuffix
	defer func() {
		if left := h.asAgent(func() error { return os.RemoveAll(dir) }); left != nil {
			err = errors.Join(err, fmt.Errorf("cannot delete the playbook's vars: %w", left))
		}
	}()
	var job ansible.Job
	var w *ansible.Workspace
	if err := h.asAgent(func() (err error) {
		if job, err = a.job(h, check); err != nil {
			return err
		}
		w, err = newWorkspace(dir, job, h.account)
		return err
	}); err != nil {
		return untouched{err}
	}

	listener, listening := w.Listen(job, h.Output, h.Mask), *h
	listener.Drift, listening.Output, a.report = h.Upkeep, listener, &listener.Report
	code, err := exitCode(listening.runProgram(ctx, program{
		Process: stack.Process{Argv: append([]string{executable}, w.Args...), Dir: w.Dir, Env: w.Env},
		env:     a.Env, timeout: time.Duration(a.Timeout),
	}))
	listener.Flush()
	// Workers and async tasks have sessions of their own.
	if err != nil || check {
		err = errors.Join(err, h.killAll(ctx))
	}
	if written := w.Written(h.App.Files.Release); written != nil && !check {
		h.Site.Note("the playbook wrote " + text.List(written) + " in its copy of the repository, which is not kept")
	}
	if err != nil {
		return err
	}
	if err = a.verdict(code, check); err != nil && !a.report.Began() {
		return untouched{err}
	}
	return err
}

func (a *Ansible) verdict(code int, check bool) error {
	switch {
	case a.report.Refusal() != nil:
		return a.report.Refusal()
	case code != 0 && check && a.report.FailedInTask():
		return missing{a.report.Failure(code)} // it may need what an earlier step would make
	case code != 0:
		return a.report.Failure(code)
	}
	a.report.Succeeded()
	if err := a.report.Idle(); err != nil {
		return untouched{err}
	}
	return nil
}

// newWorkspace makes one that belongs to the user whom the task becomes, if any.
func newWorkspace(dir string, job ansible.Job, owner *account) (*ansible.Workspace, error) {
	if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o755)); err != nil {
		return nil, err
	}
	w, err := ansible.NewWorkspace(dir, job)
	if err != nil || owner == nil {
		return w, err
	}
	return w, w.GiveTo(owner.uid, owner.gid)
}

// killAll ends every process of the step in hand.
func (h *Host) killAll(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), gracePeriod)
	defer cancel()
	return h.asAgent(func() error { return KillMarked(ctx, h.Mark) })
}

// DeleteWorkspaces deletes what playbooks have left in the folder of all projects' plugin files, if a crash cut them short.
func DeleteWorkspaces(pluginDir string) error {
	left, err := filepath.Glob(filepath.Join(pluginDir, "*", "*"+WorkspaceSuffix))
	for _, dir := range left {
		err = errors.Join(err, os.RemoveAll(dir))
	}
	return err
}

// Parts returns how the tasks of the step's playbook went, if it has one that ran. Their texts are not masked.
func (s *Step) Parts() []plan.Part {
	if a, ok := s.spec.(*Ansible); ok && a.report != nil {
		return a.report.Parts
	}
	return nil
}

// Changed words what a successful Apply has changed, given what Check expected. It is empty if a playbook found nothing to change.
func (s *Step) Changed(expected string) string {
	if a, ok := s.spec.(*Ansible); ok && a.report != nil {
		return a.report.Change()
	}
	return expected
}
