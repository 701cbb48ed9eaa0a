package manifest

import (
	"io"
	"path/filepath"
	"testing"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/host/task"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/release"
)

// FuzzManifest checks that a manifest is refused as the user's mistake, or gives a plan that survives its encoding.
func FuzzManifest(f *testing.F) {
	examples, _ := filepath.Glob("../../../examples/*/deploy.yaml")
	for _, file := range examples {
		f.Add(testkit.Read(file))
	}
	f.Add("x-a: &a {run: [a, b]}\nvars: {l: [1, {b: 2}]}\nhealth: [{tcp: 80}]\ntasks: [{for_each: vars.l, when: 'item != 1', command: {<<: *a}}, {uses: .}]")
	f.Add("tasks: [{id: a, plugin: {source: deploy.yaml}, with: {a: '${{ node.name }}'}}, {restart_on: a, command: {run: \"cat <<E\\n${{ 1 }}\\nE\"}}]")
	f.Add("tasks: []\nrunbooks: {a: {schedule: {cron: '@daily', zone: UTC}, inputs: {n: {default: 1}}, tasks: [{command: {run: 'a ${{ inputs.n }}'}}]}}")
	f.Fuzz(func(t *testing.T, manifest string) {
		tree := treeOf(testkit.Files{"deploy.yaml": manifest})
		draft := &release.Draft{Gather: func([]string) (release.Tree, error) { return tree, nil }}
		testkit.Must(t, draft.Need("."))
		app, err := Load(t.Context(), Input{Draft: draft})
		if err != nil {
			testkit.Equal(t, "the reason for "+err.Error(), fault.From(err).Cause, fault.InvalidApp)
			return
		}
		var read plan.Plan
		testkit.Must(t, digest.ParseStrictJSON([]byte(asJSON(t, app.Plan)), &read))
		testkit.Equal(t, "the plan, read back", asJSON(t, read), asJSON(t, app.Plan))
		_, _ = (&task.App{Plan: read, Files: draft.Tree, Path: "."}).Expand(read.Tasks, task.Node{Name: "n", Vars: app.Vars.Merged(nil)})
	})
}

// FuzzPlaybook checks that Ansible's files are taken, or refused as the user's mistake.
func FuzzPlaybook(f *testing.F) {
	f.Add("- {hosts: all, roles: [web], tasks: [{import_role: {name: web}}]}", "- block: [{copy: src=a dest=b}]\n- include_tasks: '{{ os }}.yml'",
		"[defaults]\nroles_path = roles", "roles: [{src: web}]")
	f.Fuzz(func(t *testing.T, site, role, config, requirements string) {
		tree := treeOf(testkit.Files{
			"deploy.yaml": playbookTask, "site.yml": site, "roles/web/tasks/main.yml": role, "ansible.cfg": config, "requirements.yml": requirements,
		})
		draft := &release.Draft{Gather: func([]string) (release.Tree, error) { return tree, nil }}
		testkit.Must(t, draft.Need("."))
		if _, err := Load(t.Context(), Input{Draft: draft}); err != nil {
			testkit.Equal(t, "the reason for "+err.Error(), fault.From(err).Cause, fault.InvalidApp)
		}
	})
}

func treeOf(files testkit.Files) release.Tree {
	tree := release.Tree{Copy: func(w io.Writer, f release.File) error {
		_, err := io.WriteString(w, files[f.Path])
		return err
	}}
	for _, name := range text.Keys(files) {
		content := []byte(files[name])
		tree.Files = append(tree.Files, release.File{Path: name, Mode: release.Regular, Size: int64(len(content)), Digest: digest.Of(content)})
	}
	return tree
}
