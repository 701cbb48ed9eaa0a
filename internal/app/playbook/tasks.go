package playbook

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/yamlfile"
	"github.com/countersign-deploy/countersign/internal/model/release"
)

var (
	// plugins/inventory/countersign.py, in package ansible, has the same rules for what only a run can tell.
	thisHost         = []string{"localhost", "127.0.0.1", "::1"}
	localConnections = []string{"local", "ssh", "smart", "paramiko", "paramiko_ssh"}
	remotePath       = regexp.MustCompile(`^[^/{]*:`)

	ownPrefix    = regexp.MustCompile(`^ansible\.(builtin|legacy|posix)\.`)
	readsGroups  = regexp.MustCompile(`\bgroups(\[|\.\w)`)
	asksIfMember = regexp.MustCompile(`\binventory_hostname (not )?in groups\b`)
	fromFolder   = regexp.MustCompile(`^\{\{\s*(playbook_dir|role_path|inventory_dir)\s*\}\}/`)
)

// actionOf returns the first of the modules that a task has, and its arguments.
func actionOf(task *yamlfile.Node, modules ...string) (string, *yamlfile.Node) {
	for _, p := range task.Pairs {
		if name := ownPrefix.ReplaceAllString(p.Key.Text, ""); slices.Contains(modules, name) {
			return name, p.Value
		}
	}
	return "", nil
}

// argument reads one from a mapping, or from text such as "src=a dest=b". Without a key, text is the first of them.
func argument(args *yamlfile.Node, keys ...string) string {
	for word := range strings.FieldsSeq(args.Text) {
		if key, value, _ := strings.Cut(word, "="); slices.Contains(keys, key) {
			return strings.Trim(value, `"'`)
		}
	}
	return textOf(args, keys...)
}

func (r *reader) tasks(list *yamlfile.Node, in scope) error {
	if list == nil || !r.isNew(visit{tasks: list, as: asTasks, sure: in.sure}) {
		return nil
	}
	for _, task := range list.Items {
		for _, look := range []func(*yamlfile.Node, scope) error{r.judgeKeywords, r.judgeModule, r.follow} {
			if err := look(task, in.under(task)); err != nil {
				return err
			}
		}
		for _, key := range []string{"block", "rescue", "always"} {
			if err := r.tasks(task.Get(key), in.under(task)); err != nil {
				return err
			}
		}
	}
	return nil
}

// reachesOut lets pass an option of someone else's role, which the team cannot edit and may have turned off.
func (r *reader) reachesOut(at *yamlfile.Node, what string, in scope) error {
	if in.hasCondition && (release.RootOf(in.dir) != r.top || strings.Contains(in.dir, "ansible_collections/")) {
		r.warn(at, what+" would reach another host. The node refuses that, unless its condition is false.")
		return nil
	}
	return at.Errorf("%s would reach another host, and a playbook runs on each node by itself", what).
		WithHint("Give that host a project or a label of its own. To take a node out of a balancer, use drain and undrain.")
}

// judgeKeywords is for a play, a role's entry, a block or a task.
func (r *reader) judgeKeywords(n *yamlfile.Node, in scope) error {
	if in.sure == possible {
		return nil
	}
	for _, rule := range []struct {
		in      *yamlfile.Node
		key     string
		allowed []string
	}{
		{n, "delegate_to", thisHost}, {n.Get("vars"), "ansible_host", thisHost}, {n.Get("vars"), "ansible_ssh_host", thisHost},
		{n, "connection", localConnections}, {n.Get("vars"), "ansible_connection", localConnections},
	} {
		value := textOf(rule.in, rule.key)
		if value != "" && !isTemplate(value) && !slices.Contains(rule.allowed, ownPrefix.ReplaceAllString(value, "")) {
			return r.reachesOut(rule.in.Get(rule.key), rule.key+": "+value, in)
		}
	}
	if slices.Contains([]string{"true", "yes"}, strings.ToLower(textOf(n, "run_once"))) {
		r.warn(n.Get("run_once"), "run_once runs on every node. Put what must run only once under before.")
	}
	if slices.Contains(thisHost, textOf(n, "delegate_to")) || n.Get("local_action") != nil {
		r.warn(cmp.Or(n.Get("delegate_to"), n.Get("local_action")), "localhost is now each node, and not the machine that ran Ansible.")
	}
	for _, p := range n.Pairs {
		if lineThatListsGroup(p.Value.Text) > 0 {
			r.warn(p.Value, groupsWarning)
		}
	}
	return nil
}

const groupsWarning = "groups has only the node itself. For a list of other nodes, pass peers in the task's vars."

// lineThatListsGroup returns the first that reads a group's hosts, or 0. To ask whether the node is among them gives the right answer.
func lineThatListsGroup(content string) int {
	content = asksIfMember.ReplaceAllString(content, "")
	at := readsGroups.FindStringIndex(content)
	if at == nil {
		return 0
	}
	return 1 + strings.Count(content[:at[0]], "\n")
}

func (r *reader) judgeModule(task *yamlfile.Node, in scope) error {
	for _, p := range task.Pairs {
		if collection, _ := splitName(p.Key.Text); collection != "" {
			if _, err := r.needCollection(p.Key, collection, in); err != nil {
				return err
			}
		}
		r.noteShortName(p.Key, in)
		for _, key := range []string{"src", "file", "dir"} {
			r.mention(argument(p.Value, key), in)
		}
	}
	module, args := actionOf(task, "add_host", "synchronize", "reboot", "template", "include_vars", "script")
	switch {
	case module == "include_vars" || module == "script":
		name, _, _ := strings.Cut(fromFolder.ReplaceAllString(cmp.Or(args.Text, textOf(args, "cmd")), ""), " ")
		r.mention(name, in)
	case in.sure == possible:
	case module == "add_host":
		return r.reachesOut(task, module, in)
	case module == "synchronize":
		for _, name := range []string{argument(args, "src"), argument(args, "dest")} {
			if remotePath.MatchString(name) {
				return r.reachesOut(task, "synchronize with "+name, in)
			}
		}
	case module == "reboot":
		r.warn(task, "Ansible's reboot fails on the host that runs Ansible. Follow the playbook with a reboot task.")
	case module == "template":
		return r.judgeTemplate(argument(args, "src"), in)
	}
	return nil
}

func (r *reader) judgeTemplate(name string, in scope) error {
	home := cmp.Or(in.role, in.base)
	file := r.first(r.isFile, path.Join(home, "templates", name), path.Join(home, name))
	if f, _ := r.Draft.Stat(file); file == "" || f.Size > maxFileSize || !r.isNew(visit{file: file, as: asTemplate}) {
		return nil
	}
	content, err := r.read(file)
	if line := lineThatListsGroup(content); line > 0 {
		r.warn(yamlfile.At(file, line), groupsWarning)
	}
	return err
}

// mention notes each place that a path which starts with ../ may lead to. Others stay within what Ansible is given.
func (r *reader) mention(name string, in scope) {
	name = fromFolder.ReplaceAllString(name, "")
	if literal, _, computed := strings.Cut(name, "{"); computed {
		name = path.Dir(literal) + "/"
	}
	if !strings.HasPrefix(name, "../") {
		return
	}
	home := cmp.Or(in.role, in.base)
	for _, dir := range []string{in.base, in.dir, home, path.Join(home, "files")} {
		r.mentioned = append(r.mentioned, path.Join(dir, name))
	}
}

// follow goes into the role or the file that a task names.
func (r *reader) follow(task *yamlfile.Node, in scope) error {
	module, args := actionOf(task, "import_role", "include_role", "import_tasks", "include_tasks", "include")
	if strings.HasPrefix(module, "include") {
		in.sure = min(in.sure, included)
	}
	switch module {
	case "":
		return nil
	case "import_role", "include_role":
		if isTemplate(args.Text) {
			return nil
		}
		return r.role(task, argument(args, "name", "role"), cmp.Or(argument(args, "tasks_from"), "main"), in)
	}
	name := fromFolder.ReplaceAllString(cmp.Or(argument(args, "file"), strings.TrimSpace(args.Text)), "")
	if isTemplate(name) {
		r.mention(name, in)
		return r.anyTaskFile(in)
	}
	name, _, _ = strings.Cut(name, " ")
	home := cmp.Or(in.role, in.base)
	file, err := r.firstFile(task, name, in.dir, path.Join(home, "tasks"), home, in.base)
	if fault.Is(err, fault.InvalidApp) && in.sure < imported {
		return nil
	}
	if err != nil {
		return err
	}
	return r.taskFile(file, in)
}
