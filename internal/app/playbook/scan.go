package playbook

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/yamlfile"
)

// certainty is how sure it is that Ansible comes to a file. Only what is sure enough is refused here, and the rest on the node.
type certainty int

const (
	// possible is for a file that a computed name may lead to, included for one that a task names,
	// and imported for one that Ansible reads before it runs anything.
	possible certainty = iota
	included
	imported
)

type use int

const (
	asPlaybook use = iota
	asTasks
	asRole
	asRequirements
	asTemplate
)

// visit is a file, or a list of tasks that aliases may repeat, as it was scanned.
type visit struct {
	file  string
	tasks *yamlfile.Node
	as    use
	sure  certainty
}

// scope is where a task stands.
type scope struct {
	// base is its playbook's folder, dir its own file's, and role its role's.
	base, dir, role string
	// collections are those in which a role's short name is looked for.
	collections []string
	sure        certainty
	// hasCondition is set at or under a when.
	hasCondition bool
}

func (in scope) under(n *yamlfile.Node) scope {
	in.hasCondition = in.hasCondition || n.Get("when") != nil
	return in
}

func (r *reader) isNew(v visit) bool {
	was := r.seen[v]
	r.seen[v] = true
	return !was
}

func (r *reader) playbook(at *yamlfile.Node, name string) error {
	if !r.isNew(visit{file: name, as: asPlaybook}) {
		return nil
	}
	if err := r.take(path.Dir(name)); err != nil {
		return err
	}
	top, err := r.parse(name)
	if err != nil {
		return err
	}
	if top.Shape != yamlfile.List && top.Shape != yamlfile.Null {
		return at.Errorf("%s is not a playbook, which is a list of plays", name)
	}
	for _, play := range top.Items {
		if err := r.play(play, scope{base: path.Dir(name), dir: path.Dir(name), sure: imported}); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) play(play *yamlfile.Node, in scope) error {
	if action, args := actionOf(play, "import_playbook", "include"); action != "" {
		return r.importPlaybook(args, in)
	}
	if play.Get("hosts") == nil {
		return play.Errorf("the play has no hosts").WithHint("To run a role or a file of tasks, write a playbook with hosts: all that names it.")
	}
	if prompts := play.Get("vars_prompt"); prompts != nil {
		r.warn(prompts, "nobody can answer vars_prompt on a node. Pass each answer in the task's vars.")
	}
	if err := r.judgeKeywords(play, in); err != nil {
		return err
	}
	for _, file := range itemsOf(play.Get("vars_files")) {
		for _, choice := range itemsOf(file) {
			r.mention(choice.Text, in)
		}
	}
	for _, name := range itemsOf(play.Get("collections")) {
		in.collections = append(in.collections, name.Text)
	}
	if err := r.roles(play.Get("roles"), in); err != nil {
		return err
	}
	for _, key := range []string{"pre_tasks", "tasks", "post_tasks", "handlers"} {
		if err := r.tasks(play.Get(key), in); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) importPlaybook(at *yamlfile.Node, in scope) error {
	name := strings.TrimPrefix(strings.TrimSpace(at.Text), "{{ playbook_dir }}/")
	if isTemplate(name) {
		return nil
	}
	if collection, short := splitName(name); collection != "" && !slices.Contains([]string{".yml", ".yaml"}, path.Ext(name)) {
		dir, err := r.needCollection(at, collection, in)
		if file := r.mainOf(dir, "playbooks", strings.ReplaceAll(short, ".", "/")); err == nil && file != "" {
			return r.playbook(at, file)
		}
		return err
	}
	file, err := r.firstFile(at, name, in.dir)
	if err != nil {
		return err
	}
	return r.playbook(at, file)
}

func (r *reader) roles(list *yamlfile.Node, in scope) error {
	for _, n := range itemsOf(list) {
		if err := r.judgeKeywords(n, in.under(n)); err != nil {
			return err
		}
		name := cmp.Or(textOf(n, "role", "name"), n.Text)
		if name == "" || strings.Contains(name, ",") || isAddress(name) {
			name = r.roleRequirement(n).name
		}
		if err := r.role(n, name, "main", in.under(n)); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) role(at *yamlfile.Node, name, entry string, in scope) error {
	name = strings.TrimPrefix(name, "{{ playbook_dir }}/")
	if isTemplate(name) {
		return nil
	}
	dir, err := r.locateRole(at, name, in)
	if dir == "" || err != nil {
		return err
	}
	if err := r.take(dir); err != nil || !r.isNew(visit{file: dir + "\x00" + entry, as: asRole, sure: in.sure}) {
		return err
	}
	meta, err := r.parse(r.mainOf(dir, "meta", "main"))
	if err != nil {
		return err
	}
	in.role, in.collections = dir, slices.Clip(in.collections)
	for _, name := range itemsOf(meta.Get("collections")) {
		in.collections = append(in.collections, name.Text)
	}
	if err := r.roles(meta.Get("dependencies"), in); err != nil {
		return err
	}
	if err := r.taskFile(r.mainOf(dir, "handlers", "main"), in); err != nil {
		return err
	}
	if isTemplate(entry) {
		return r.anyTaskFile(in)
	}
	return r.taskFile(r.mainOf(dir, "tasks", entry), in)
}

// locateRole returns "" for a role that is missing and may never be asked for.
func (r *reader) locateRole(at *yamlfile.Node, name string, in scope) (string, error) {
	beside := ""
	if in.role != "" {
		beside = path.Dir(in.role)
	}
	collections, short := in.collections, name
	if collection, rest := splitName(name); collection != "" {
		collections, short = []string{collection}, strings.ReplaceAll(rest, ".", "/")
	}
	for _, collection := range collections {
		if dir := r.findCollection(collection, in.base); dir != "" && r.isFolder(path.Join(dir, "roles", short)) {
			return path.Join(dir, "roles", short), nil
		}
	}
	if r.findRole(name, in.base, beside) == "" {
		if err := r.look(r.placesOfRole(name, in.base, beside)...); err != nil {
			return "", err
		}
	}
	if dir := r.findRole(name, in.base, beside); dir != "" || in.sure < imported {
		return dir, nil
	}
	return "", notThere(at, "role", name)
}

func (r *reader) needCollection(at *yamlfile.Node, name string, in scope) (string, error) {
	dir := r.findCollection(name, in.base)
	if dir == "" && in.sure == imported && name != "ansible.builtin" && name != "ansible.legacy" {
		return "", notThere(at, "collection", name)
	}
	return dir, nil
}

func notThere(at *yamlfile.Node, what, name string) *fault.Error {
	return at.Errorf("the %s %s is neither in the repository nor in its requirements", what, name).
		WithHint("List it in requirements.yml, and run deployctl lock. A node's own roles and collections are never used.")
}

// splitName parts a full name, such as community.general.ufw. The collection is empty for any other.
func splitName(name string) (collection, short string) {
	parts := strings.SplitN(name, ".", 3)
	if len(parts) < 3 || !collectionName.MatchString(parts[0]+"."+parts[1]) || strings.ContainsAny(name, "/ ") {
		return "", name
	}
	return parts[0] + "." + parts[1], parts[2]
}

func (r *reader) taskFile(name string, in scope) error {
	if name == "" || !r.isNew(visit{file: name, as: asTasks, sure: in.sure}) {
		return nil
	}
	top, err := r.parse(name)
	if fault.Is(err, fault.InvalidApp) && in.sure == possible {
		return nil
	}
	if err != nil {
		return err
	}
	in.dir = path.Dir(name)
	return r.tasks(top, in)
}

// anyTaskFile stands for a name that is computed. It looks at all of the role's tasks, for the files that they need.
func (r *reader) anyTaskFile(in scope) error {
	if in.sure = possible; in.role == "" || !r.isNew(visit{file: path.Join(in.role, "tasks"), as: asTasks}) {
		return nil
	}
	for _, f := range r.Draft.Under(path.Join(in.role, "tasks")) {
		if err := r.taskFile(f.Path, in); err != nil {
			return err
		}
	}
	return nil
}
