package manifest

import (
	"maps"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/app/worktree"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

const playbookTask = "tasks: [{ansible: {playbook: site.yml}}]"

func TestWhatAPlaybookCannotDoOnOneNodeIsRefusedWithItsLine(t *testing.T) {
	inRole := func(task string) testkit.Files {
		return testkit.Files{"roles/web/tasks/main.yml": "- ping:\n- " + task}
	}
	inTask := func(keys string) testkit.Files {
		return testkit.Files{"deploy.yaml": "tasks: [{ansible: {" + keys + "}}]"}
	}
	for _, c := range []struct {
		files testkit.Files
		want  string
	}{
		{inRole("{ping: , delegate_to: lb, when: a}"), "roles/web/tasks/main.yml:2: delegate_to: lb would reach another host"},
		{inRole("block:\n  - ansible.builtin.add_host: {name: x}"), "main.yml:3: add_host would reach"},
		{inRole("{ping: , connection: winrm}"), "main.yml:2: connection: winrm would reach"},
		{inRole("{ping: , vars: {ansible_host: db}}"), "ansible_host: db would reach"},
		{inRole("synchronize: src=a dest=backup@nas:/b"), "synchronize with backup@nas:/b would reach"},
		{inRole("{ping: , <<: {delegate_to: lb}}"), "delegate_to: lb would reach"},
		{inRole("community.general.ufw: {}"), "main.yml:2: the collection community.general is neither in the repository nor"},
		{inRole("import_role: {name: db}"), "main.yml:2: the role db is neither"},
		{inRole("import_tasks: nope.yml"), "main.yml:2: the repository has no file roles/web/tasks/nope.yml"},
		{inRole("[a"), "roles/web/tasks/main.yml is not valid YAML"},
		{testkit.Files{"roles/web/tasks/main.yml": "- include_tasks: b.yml", "roles/web/tasks/b.yml": "- add_host:"}, "b.yml:1: add_host"},
		{testkit.Files{"roles/web/handlers/main.yml": "- {ping: , delegate_to: lb}"}, "handlers/main.yml:1: delegate_to"},
		{testkit.Files{"site.yml": "- import_playbook: /etc/ansible/site.yml"}, "site.yml:1: /etc/ansible/site.yml is not in the repository"},
		{testkit.Files{"site.yml": "- ping:"}, "site.yml:1: the play has no hosts"},
		{testkit.Files{"ansible.cfg": "roles_path = x"}, "ansible.cfg:1: expected a [section]"},
		{testkit.Files{"requirements.yml": "- acme.db"}, "requirements.yml:1: acme.db is not pinned in deploy.lock"},
		{testkit.Files{"requirements.yml": "- {src: 'https://a:b@git.example.com/r.git'}"}, "must contain no credentials"},
		{testkit.Files{"requirements.yml": "- {src: acme.db, name: ../up}"}, `"../up" cannot be the name of a role`},
		{testkit.Files{"inventories/a/hosts": "a", "inventories/b/hosts": "b"}, "several inventories, whose vars may differ: inventories/a, inventories/b"},
		{testkit.Files{"production": "a", "staging": "b"}, "several inventories, whose vars may differ: production, staging"},
		{testkit.Files{"ansible.cfg": "[defaults]\ninventory = hosts.ini"}, "ansible.cfg:2: git has no inventory hosts.ini"},
		{inTask("playbook: sites.yml"), `no file sites.yml; did you mean "site.yml"?`},
		{inTask("playbook: '${{ node.name }}.yml'"), "cannot contain an expression"},
		{inTask("playbook: site.yml, vault_password: hunter2"), "vault_password must come from a secret"},
		{inTask("playbook: site.yml, env: {ANSIBLE_LOG_PATH: x}"), "env cannot set ANSIBLE_LOG_PATH"},
		{inTask("playbook: site.yml, vars: [a]"), "vars must be a map"},

		{inRole("{ping: , delegate_to: '{{ lb }}', connection: ssh}"), ""},
		{inRole("debug: {msg: !vault x, msg: !unsafe '{{'}"), ""},
		{testkit.Files{
			"site.yml": "- {hosts: all, roles: [a.b.c.d]}",
			"collections/ansible_collections/a/b/roles/c/d/tasks/main.yml": "- {when: use_api, block: [{ping: , connection: httpapi}]}",
		}, ""},
		{testkit.Files{"ansible.cfg": "[defaults]\ninventory = /etc/ansible/hosts", "production/a": "", "staging/a": ""}, ""},
		{inRole("&loop {block: [*loop]}"), ""},
		{testkit.Files{"site.yml": "\ufeff- hosts: all\r\n  roles: [web]\r\n", "ansible.cfg": "\ufeff[defaults]\r\nroles_path: roles ; ours\r\n"}, ""},
		{testkit.Files{"requirements.yml": "- acme.db", "roles/acme.db/tasks/main.yml": ""}, ""},
		{testkit.Files{"roles/web/tasks/main.yml": "- include_tasks: '{{ os }}.yml'", "roles/web/tasks/win.yml": "- {a.b.c: , connection: winrm}"}, ""},
	} {
		files := testkit.Files{"deploy.yaml": playbookTask, "site.yml": "- {hosts: all, roles: [web]}", "roles/web/tasks/main.yml": ""}
		maps.Copy(files, c.files)
		if _, err := load(t, files, Input{}); c.want == "" {
			testkit.Must(t, err)
		} else {
			testkit.Fails(t, err, c.want)
		}
	}
}

func TestAPlaybookTakesWhatItUsesFromOutsideItsAppsFolder(t *testing.T) {
	repo := testkit.NewRepo(t)
	repo.Commit("Add all", testkit.Files{
		"ansible.cfg":          "[defaults]\nroles_path=roles:/etc/ansible/roles\ninventory=env/hosts\nlog_path=/tmp/log\nforce_handlers=yes",
		"apps/web/deploy.yaml": playbookTask,
		"apps/web/site.yml": `
- import_playbook: ../../common/base.yml
- hosts: all
  vars_files: [../../vars/web.yml]
  roles: [web, ../../extra/one]
  tasks: [{copy: {src: "{{ playbook_dir }}/../../files/{{ name }}", dest: /x}, run_once: true}, {ufw: {}, when: inventory_hostname in groups.db}]`,
		"common/base.yml": "- hosts: all", "roles/web/tasks/main.yml": "", "extra/one/meta/main.yml": "dependencies: [two]",
		"extra/two/tasks/main.yml": "", "extra/unused/tasks/main.yml": "", "vars/web.yml": "", "vars/db.yml": "", "files/a": "",
		"env/hosts": "[web]", "env/group_vars/web.yml": "", "apps/db/deploy.yaml": "",
	})
	draft, err := worktree.Read(t.Context(), repo.Dir+"/apps/web")
	testkit.Must(t, err)
	app, err := Load(t.Context(), Input{Draft: draft})
	testkit.Must(t, err)
	found := app.Plan.Tasks[0].Playbook
	testkit.Equal(t, "the roots", strings.Join(found.Roots, " "), "apps/web common env/group_vars env/hosts extra/one extra/two files roles vars/web.yml")
	testkit.Equal(t, "the settings", asJSON(t, found.Settings)+asJSON(t, found.Paths), `{"defaults":{"force_handlers":"yes"}}{"roles_path":["roles"]}`)
	testkit.Contains(t, app.Warnings.String(), "cannot be undone", "apps/web/site.yml:6: run_once runs on every node",
		"site.yml:6: the module ufw is not in ansible-core")
	testkit.Equal(t, "a test of membership is warned of", strings.Contains(app.Warnings.String(), "groups has only"), false)
}
