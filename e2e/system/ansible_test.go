//go:build system

package system

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/mock"
	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

const ansibleGuide = "../../docs/guides/from-ansible.md"

// The guide's blocks, in order.
const (
	labelTheNodes = iota
	pinRequirements
	checkThePlaybook
	deployThePlaybook
	ansibleBlocks
)

const vaultPassword, inTheVault = "open-sesame-4711", "kept-in-the-vault-0815"

// ansibleSite is a repository as a team has it. OUT stands for the folder that its playbook writes to.
var ansibleSite = testkit.Files{
	"ansible.cfg": "[defaults]\ninventory = inventory/hosts\nroles_path = shared:~/.ansible/roles\nlog_path = OUT/ansible.log\n" +
		"stdout_callback = yaml\ntransport = ssh\ngathering = explicit\n",
	"inventory/hosts": "[webservers]\nweb-9.invalid\n[dbservers]\ndb-1.invalid\n[production:children]\nwebservers\n[production:vars]\nlimit=512\n" +
		"[all:vars]\nansible_ssh_executable=/bin/false\n",
	"inventory/group_vars/webservers.yml": "ansible_connection: ssh\nansible_host: web.invalid\nansible_user: deploy\n" +
		"ansible_python_interpreter: /usr/bin/python3\nbackends: [a, b]\n",
	"site.yml":     "- import_playbook: play/web.yml\n- {hosts: dbservers, tasks: [{fail: {}}]}\n",
	"play/web.yml": "- {hosts: webservers, become: true, roles: [web]}\n",
	"shared/web/templates/web.conf.j2": "{% for backend in backends %}\nserver {{ backend | acme.tools.shout }}:{{ port + 1 }}\n{% endfor %}\n" +
		"password {{ db_password }} on {{ inventory_hostname }} of {{ groups.all | length }}\n",
	"shared/web/meta/main.yml":     "dependencies: [base]",
	"shared/web/handlers/main.yml": "- {name: Reload, shell: echo reloaded >> OUT/reloads}",
	"shared/web/tasks/main.yml": `
- name: Write the config
  template: {src: web.conf.j2, dest: OUT/web.conf}
  register: config
  notify: Reload
- name: Set the limit
  lineinfile: {path: OUT/limits, regexp: ^limit=, line: "limit={{ limit }}", create: true}
- name: Warm up
  command: "true"
  when: config is changed
- name: Tell
  debug: {msg: "the password is {{ db_password }}"}
`,
}

func TestAPlaybookGoesBehindTheGateAsItsGuideSays(t *testing.T) {
	testkit.Need(t, "ansible-playbook")
	t.Parallel()
	testkit.Equal(t, "the guide's blocks", len(rig.CodeBlocks(ansibleGuide, "sh")), ansibleBlocks)
	r, out := rig.New(t, rig.Options{Nodes: 1}), t.TempDir()
	base, galaxy := testkit.NewRepo(t), mock.NewGalaxy(t)
	base.Commit("Add the role", testkit.Files{"tasks/main.yml": "- {name: Mark, copy: {content: pinned, dest: " + out + "/base}}"})
	galaxy.Publish("acme.tools", "1.2.0", nil, testkit.Files{
		"plugins/filter/text.py": "class FilterModule:\n    def filters(self):\n        return {'shout': str.upper}\n",
	})
	files := testkit.Files{
		"requirements.yml":         "roles: [{name: base, src: '" + base.Dir + "', scm: git}]\ncollections: [{name: acme.tools, source: '" + galaxy.URL + "'}]",
		"inventory/group_vars/all": "db_password: " + inTheVault,
	}
	for name, content := range ansibleSite {
		files[name] = strings.ReplaceAll(content, "OUT", out)
	}
	files.WriteTo(t, r.Repo.Dir)
	testkit.Files{"password": vaultPassword}.WriteTo(t, r.Dir)
	r.Run("", "ansible-vault", "encrypt", "--vault-password-file", r.Dir+"/password", r.Repo.Dir+"/inventory/group_vars/all").OK()
	r.Repo.Commit("Add the playbook", nil)

	// The package task would need this machine's own root.
	manifest := strings.Replace(rig.CodeBlocks(ansibleGuide, "yaml")[0], "  - package: {name: ansible-core}\n", "", 1)
	testkit.Files{"deploy.yaml": manifest}.WriteTo(t, r.Repo.Dir)
	follow := func(user string, block int) string {
		t.Helper()
		return r.Follow(rig.Reader{User: user, Home: r.Dir, Input: vaultPassword}, ansibleGuide, block,
			"web-1", "node-1", "https://git.example.com/site.git", r.Repo.Dir, "deployctl secret", "cd "+r.Repo.Dir+"; deployctl secret",
			"git commit", "git -c user.name=Admin -c user.email=admin@example.com commit").OK()
	}
	propose := func(block int) rig.Proposal {
		t.Helper()
		return r.Show(rig.Proposal{ID: regexp.MustCompile(`\bp-\w+`).FindString(follow("author", block))})
	}
	follow("admin", labelTheNodes)
	testkit.Contains(t, follow("admin", pinRequirements), "acme.tools", "1.2.0", "2 pins", "is valid")

	r.Ctl("author", "prepare", "site").Exits(3, "address_not_allowed")
	r.Ctl("admin", "credential", "set", "site", "https", strings.TrimPrefix(galaxy.URL, "http://"), "--anonymous").OK()
	check := propose(checkThePlaybook)
	results := strings.Join(strings.Fields(r.Approve("reviewer", check, "--wait").OK()), " ")
	testkit.Contains(t, results, "would change ansible:site.yml", "would change web : Write the config", "skipped play dbservers")
	written, _ := os.ReadDir(out)
	testkit.Equal(t, "files after the dry run", len(written), 0)

	first := propose(deployThePlaybook)
	testkit.Contains(t, r.Reads(first), "cannot be undone", "groups: role_webservers webservers", "vars.port: 8080")
	galaxy.Close()
	r.Finish(first)
	const config = "server A:8081\nserver B:8081\npassword " + inTheVault + " on node-1 of 1\n"
	state := func() string {
		return testkit.Read(out, "web.conf") + testkit.Read(out, "limits") + testkit.Read(out, "reloads") + testkit.Read(out, "base") + testkit.Read(out, "ansible.log")
	}
	testkit.Equal(t, "the host", state(), config+"limit=512\nreloaded\npinned")
	testkit.Equal(t, "its tasks", partsOf(t, r, first),
		"changed: changed base : Mark, changed web : Write the config, changed web : Set the limit, changed web : Warm up, "+
			"unchanged web : Tell, changed web : Reload, skipped play dbservers")
	scenario.VisitAs(t, r, "reviewer").Get("/proposals/"+first.ID+"/rollout").Is(t, http.StatusOK, "web : Set the limit", "the password is ***")

	second := r.Deploy("site", "--rerun")
	testkit.Equal(t, "the second run", second.Rollout.Runs[0].Detail, "1 unchanged")
	testkit.Equal(t, "the host after that", state(), config+"limit=512\nreloaded\npinned")

	r.Repo.Commit("Change only deploy.yaml", testkit.Files{"deploy.yaml": manifest + "  - wait: {path: /}\n"})
	testkit.Contains(t, r.Reads(r.Prepare("site")), "UNCHANGED ansible:site.yml")
	r.Repo.Commit("Fail later", testkit.Files{"deploy.yaml": manifest + "  - command: {run: 'false'}\n"})
	r.Wait(r.Launch("site")).Exits(1, "NOT undone (what was done by ansible:site.yml")
	r.Repo.Commit("Change the role", testkit.Files{"shared/web/defaults/main.yml": "limit: 1"})
	testkit.Contains(t, r.Reads(r.Prepare("site")), " CHANGED ansible:site.yml")

	node := r.Nodes[0]
	node.Stop()
	node.Daemon = r.Agent(node.StateDir, "NODE_AGENT_DRIFT_INTERVAL=200ms")
	node.Start()
	testkit.Files{"web.conf": "edited"}.WriteTo(t, out)
	r.AwaitStatus("site", "drifted: ansible:site.yml")
	testkit.Equal(t, "the file after the check", testkit.Read(out, "web.conf"), "edited")
	r.Ctl("admin", "project", "set", "site", "--drift", "repair").OK()
	r.AwaitStatus("site", "in sync")
	testkit.Equal(t, "the host after the repair", state(), config+"limit=512\nreloaded\nreloaded\npinned")

	r.FindsNowhere(vaultPassword, check, first, second)
	r.FindsNowhere(inTheVault, check, first, second)
	node.Stop()
	left, _ := filepath.Glob(node.StateDir + "/plugins/*/*")
	testkit.Equal(t, "what the playbook has left", strings.Join(left, " "), "")
}

// partsOf words the first task of a proposal, and its playbook's, from the JSON.
func partsOf(t *testing.T, r *rig.Rig, p rig.Proposal) string {
	t.Helper()
	var shown struct {
		Rollout struct {
			Reports []struct {
				Tasks []struct {
					Status string
					Parts  []struct{ Name, Status string }
				}
			}
		}
	}
	testkit.Must(t, json.Unmarshal([]byte(r.Ctl("admin", "show", p.ID, "-o", "json").OK()), &shown))
	task := shown.Rollout.Reports[0].Tasks[0]
	var parts []string
	for _, part := range task.Parts {
		parts = append(parts, part.Status+" "+part.Name)
	}
	return task.Status + ": " + strings.Join(parts, ", ")
}

// playbookApp is a folder for node-agent apply. In its files, OUT stands for a folder of the test's own.
type playbookApp struct {
	t               *testing.T
	dir, out, state string
	env             []string
}

func newPlaybookApp(t *testing.T, files testkit.Files) playbookApp {
	testkit.Need(t, "ansible-playbook")
	t.Parallel()
	a := playbookApp{t: t, dir: t.TempDir(), out: t.TempDir(), state: t.TempDir()}
	a.write(testkit.Files{"deploy.yaml": "tasks: [{ansible: {playbook: site.yml}}]", "ansible.cfg": "[defaults]\ngathering = explicit\ninterpreter_python = /usr/bin/python3"})
	a.write(files)
	return a
}

func (a playbookApp) write(files testkit.Files) {
	for name, content := range files {
		testkit.Files{name: strings.ReplaceAll(content, "OUT", a.out)}.WriteTo(a.t, a.dir)
	}
}

func (a playbookApp) apply(flags ...string) rig.Result {
	return rig.Run(a.t, a.env, "", append([]string{rig.Bin(a.t, "node-agent"), "apply", a.dir, "--state-dir", a.state}, flags...)...)
}

func TestAPlaybookIsKeptOnItsNodeWhateverItIgnores(t *testing.T) {
	a := newPlaybookApp(t, testkit.Files{"site.yml": `
- hosts: all
  ignore_errors: true
  vars: {other: db.invalid, how: acme.none.remote, ansible_ssh_executable: /bin/false}
  tasks:
    - {name: here, command: touch OUT/here, delegate_to: "{{ item }}", loop: [localhost, "{{ inventory_hostname }}"]}
    - {name: there, command: touch OUT/there, delegate_to: "{{ other }}", connection: local}
    - {name: not asked, command: touch OUT/there, delegate_to: "{{ other }}", when: false}
    - {name: connection, command: touch OUT/there, vars: {ansible_connection: "{{ how }}"}}
    - {name: address, command: touch OUT/there, vars: {ansible_host: "{{ other }}"}}
    - {name: added, action: add_host name=db.invalid}
    - {name: password, copy: {dest: OUT/there, content: "{{ lookup('password', 'kept/db') }}"}}
`})
	result := a.apply().Exits(1, "site.yml:7: delegate_to db.invalid would reach another host")
	testkit.Contains(t, result.Stdout, "changed: here", "skipped: not asked", "the connection acme.none.remote would reach", "own ansible_host would reach",
		"add_host would reach", "would make a new password on each run")
	written, _ := filepath.Glob(a.out + "/*")
	testkit.Equal(t, "what was written", strings.Join(written, " "), a.out+"/here")

	a.write(testkit.Files{"site.yml": "- {hosts: webservers, tasks: [{ping: {}}]}"})
	a.apply("--label", "tier=web").Exits(1, "no play is for this node", "webservers", "tier_web, web")

	home := t.TempDir()
	testkit.Files{".ansible/roles/stray/tasks/main.yml": "- ping:"}.WriteTo(t, home)
	a.write(testkit.Files{"site.yml": "- {hosts: localhost, tasks: [{include_role: {name: stray}}]}"})
	a.env = []string{"HOME=" + home}
	a.apply().Exits(1, "'stray' was not found")

	a.env = []string{"PATH=" + t.TempDir()}
	a.apply().Exits(1, "the node has no ansible-playbook")
}

func TestAPlaybooksVarsStayTextAndItsDryRunChangesNothing(t *testing.T) {
	const token = "{{ lookup('env', 'PATH') }} s3cr3t-t0ken"
	a := newPlaybookApp(t, testkit.Files{"token": token, "site.yml": `
- hosts: all
  tasks:
    - {name: reads, command: echo read, check_mode: false, changed_when: false, register: read}
    - {name: sure, assert: {that: ["read.stdout == 'read'", "typed == [1, '2', true, {'a': '{' ~ '{ b }}'}]"]}}
    - {name: writes, command: touch OUT/made, check_mode: false}
    - {name: needs that, file: {path: OUT/made, mode: "0600"}}
    - {name: copies, copy: {dest: OUT/copy, content: "{{ token }}"}}
    - {name: looks, shell: "cat /proc/[0-9]*/cmdline > OUT/commands; true", async: 300, poll: 1}
    - {name: tells, debug: {var: token}}
`})
	a.write(testkit.Files{"deploy.yaml": `
secrets: {token: {file: ` + a.dir + `/token}}
tasks:
  - {id: play, ansible: {playbook: site.yml, vars: {token: "${{ secrets.token }}", typed: [1, "2", true, {a: "{{ b }}"}]}}}`})
	testkit.Contains(t, a.apply("--check").OK(), "unchanged: sure", "would change: writes", "would change: needs that\n  cannot tell", "would change: copies",
		"would change: looks\n  check mode does not run it")
	written, _ := os.ReadDir(a.out)
	testkit.Equal(t, "files after the dry run", len(written), 0)

	log := a.apply().OK("1 changed", "unchanged: tells\n  ***")
	testkit.Equal(t, "the copy", testkit.Read(a.out, "copy"), token)
	testkit.Contains(t, testkit.Read(a.out, "commands"), "ansible-playbook")
	testkit.Equal(t, "the secret is shown", strings.Contains(log+testkit.Read(a.out, "commands"), "s3cr3t"), false)
}

func TestCheckModeTakesNoGuessForAChangeAndActsOnNone(t *testing.T) {
	a := newPlaybookApp(t, testkit.Files{"version.j2": "{{ derived }}", "site.yml": `
- hosts: all
  vars: {derived: "v{{ version }}"}
  tasks:
    - {name: asks, command: echo 2, register: result, changed_when: false, no_log: true}
    - {name: deleted, lineinfile: {path: OUT/gone, line: x}}
    - {name: parses, debug: {msg: "{{ result.stdout_lines[0] }}"}}
    - {name: keeps, set_fact: {version: "{{ result.stdout }}"}}
    - {name: renders, template: {src: version.j2, dest: OUT/version}}
    - {name: upgrades, include_tasks: upgrade.yml, when: result.stdout != '2'}
    - {name: passes, copy: {content: x, dest: OUT/two}, when: result.stdout == '2'}
    - {name: cleans, command: "touch OUT/cleaned{{ result.stdout }}", check_mode: false, changed_when: false}
    - {name: quiet, copy: {content: x, dest: OUT/quiet}, check_mode: false, changed_when: false}
    - {name: optional, fail: {}, ignore_errors: true}
    - {name: reuses, stat: {path: OUT}, register: result, failed_when: not result.stat.exists}
    - {name: certain, copy: {content: "{{ result.stat.isdir }}", dest: OUT/certain}}
`, "upgrade.yml": "- {name: included, copy: {content: x, dest: OUT/upgraded}}"})
	const doubt = "\n  cannot tell before the tasks above have run: "
	a.apply("--check").OK("renders"+doubt+"it reads version", "included"+doubt+"its include", "passes"+doubt+"it reads result",
		"skipped: cleans", "ignored: optional", "deleted\n  fails in check mode", "parses"+doubt, "would change: certain\n[")
	written, _ := os.ReadDir(a.out)
	testkit.Equal(t, "files after the dry run", len(written), 0)
}

func TestAPlaybookKeepsItsGroupsAndItsFilesTimes(t *testing.T) {
	name, err := os.Hostname()
	testkit.Must(t, err)
	name = strings.ToLower(name)
	a := newPlaybookApp(t, testkit.Files{
		"ansible.cfg":         "[defaults]\ngathering = explicit\ninventory = inventory\nansible_managed = {file} of %Y-%m-%d %H:%M:%S",
		"inventory/hosts.all": "[web]\n" + name + "\n[eu-west]\n" + name + "\n[db]\ndb-1.invalid\n[web:vars]\nport=80",
		"conf.j2":             "{{ ansible_managed }}: {{ port }} {{ inventory_hostname in groups['db'] }} {{ inventory_hostname in groups.web }}",
		"site.yml":            "- {hosts: all, tasks: [{template: {src: conf.j2, dest: OUT/conf}}]}",
	})
	node := []string{"--label", "role=web"}
	a.apply(node...).Exits(1, "in eu-west, and no label", "eu-west=false")
	testkit.Equal(t, "the file after the refusal", testkit.Read(a.out, "conf"), "")

	node = append(node, "--label", "eu-west=false")
	a.apply(node...).OK("1 changed")
	testkit.Contains(t, testkit.Read(a.out, "conf"), ": 80 False True")
	a.apply(node...).OK("1 unchanged")

	a.write(testkit.Files{"inventory/hosts.all": "[web]\nold-name.invalid", "host_vars/old-name.invalid.yml": "port: 81"})
	a.apply(node...).Exits(1, "gives old-name.invalid vars of its own, and has no host "+name)
}

func TestACancelEndsAllOfAPlaybooksProcesses(t *testing.T) {
	a := newPlaybookApp(t, testkit.Files{"site.yml": `
- hosts: all
  tasks:
    - shell: setsid flock OUT/lock sh -c 'echo began > OUT/began; exec sleep 600'`})
	apply := rig.NewDaemon(t, "apply", nil, rig.Bin(t, "node-agent"), "apply", a.dir, "--state-dir", a.state)
	apply.Launch()
	apply.Await("the command has begun", func() bool { return testkit.Read(a.out, "began") != "" })
	testkit.Contains(t, apply.Stop(), "exit status")
	rig.Run(t, nil, "", "flock", "--nonblock", a.out+"/lock", "true").OK()
	left, _ := filepath.Glob(a.state + "/plugins/*/*")
	testkit.Equal(t, "what the playbook has left", strings.Join(left, " "), "")
}
