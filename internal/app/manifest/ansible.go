package manifest

import (
	"encoding/json"
	"slices"

	"github.com/countersign-deploy/countersign/internal/app/playbook"
	"github.com/countersign-deploy/countersign/internal/base/yamlfile"
	"github.com/countersign-deploy/countersign/internal/host/task"
	"github.com/countersign-deploy/countersign/internal/model/expr"
	"github.com/countersign-deploy/countersign/internal/model/warning"
)

// ansible reads a task's playbook. Its vars move to With, where they keep their types.
func (f *folder) ansible(e *entry) error {
	req, err := f.playbookRequest(e.Params)
	if err != nil {
		return err
	}
	e.With = json.RawMessage("{}")
	if vars := e.Params.Get("vars"); vars != nil && vars.Shape != yamlfile.Null {
		if e.With, err = f.value(vars); err != nil {
			return err
		}
	}
	params := *e.Params
	params.Pairs = slices.DeleteFunc(slices.Clone(params.Pairs), func(p yamlfile.Pair) bool { return p.Key.Text == "vars" })
	e.Params = &params

	found, err := playbook.Read(req)
	if err != nil {
		return err
	}
	e.Playbook, f.read = &found.Playbook, slices.Concat(f.read, found.VarFiles, []string{found.File})
	f.app.Warnings = slices.Concat(f.app.Warnings, warning.List{{Kind: warning.NoUndo, Subject: found.File}}, found.Warnings)
	return nil
}

func (f *folder) playbookRequest(params *yamlfile.Node) (req playbook.Request, err error) {
	req = playbook.Request{Draft: f.Draft, At: params.Get("playbook"), Dir: f.dir, Pin: f.pinned}
	if req.At == nil {
		return req, params.Errorf("playbook is required")
	}
	if err := req.At.Want(yamlfile.Scalar); err != nil {
		return req, err
	}
	if req.File, err = f.plainPath(req.At); err != nil {
		return req, err
	}
	if req.Requirements, err = f.plainPaths(params.Get("requirements")); err != nil {
		return req, err
	}
	if req.Include, err = f.plainPaths(params.Get("include")); err != nil {
		return req, err
	}
	inventory := params.Get("inventory")
	if inventory == nil {
		return req, nil
	}
	if req.Inventory = new(""); inventory.Text == "" {
		return req, nil
	}
	if *req.Inventory, err = task.Reach(f.dir, expr.Template(inventory.Text)); err != nil {
		return req, inventory.Errorf("%v", err)
	}
	return req, nil
}

// plainPaths returns nil only if there is no list at all.
func (f *folder) plainPaths(list *yamlfile.Node) ([]string, error) {
	if list == nil {
		return nil, nil
	}
	paths := []string{}
	for n := range list.Scalars {
		name, err := f.plainPath(n)
		if err != nil {
			return nil, err
		}
		paths = append(paths, name)
	}
	return paths, nil
}

func (f *folder) plainPath(n *yamlfile.Node) (string, error) {
	if !expr.Template(n.Text).Literal() {
		return "", n.Errorf("this path cannot contain an expression, since Prepare reads the file: choose between tasks with when")
	}
	name, err := task.Reach(f.dir, expr.Template(n.Text))
	if err != nil {
		return "", n.Errorf("%v", err)
	}
	return name, nil
}

// pinPlaybook is for Lock.
func (f *folder) pinPlaybook(params *yamlfile.Node) error {
	req, err := f.playbookRequest(params)
	if err != nil {
		return err
	}
	return playbook.Pin(req)
}
