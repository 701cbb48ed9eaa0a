// Package ansible sets a playbook up to run on the node alone, and reads how its tasks went.
package ansible

import (
	"crypto/rand"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/expr"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/release"
)

//go:embed plugins/*/*.py
var plugins embed.FS

// PathSettings are the keys of ansible.cfg that list folders with roles, collections or plugins.
var PathSettings = []string{
	"roles_path", "collections_path", "library", "module_utils", "action_plugins", "become_plugins",
	"filter_plugins", "lookup_plugins", "strategy_plugins", "test_plugins", "vars_plugins",
}

// Job is one run of a playbook.
type Job struct {
	Playbook    plan.Playbook
	Files       release.Tree
	Inventories []Inventory
	Node        string
	Groups      []string
	Vars        map[string]expr.Value
	// VaultPasswords are each tried on each vault.
	VaultPasswords []string
	Tags, SkipTags []string
	Check          bool
}

// Workspace is a folder with all that one run of Ansible reads, and its temporary files. Whoever makes one deletes it.
type Workspace struct {
	// Args, Env and Dir are those of ansible-playbook. None of them has a var or a secret.
	Args, Env []string
	Dir       string

	// private is closed to other users. root is the copy of the release in it, and shared is for the users that tasks become.
	private, root, shared string
	marker                string
}

// NewWorkspace fills an empty folder. The playbook runs from a fresh copy, since a dry run installs nothing
// and the app's own folder may have been edited.
func NewWorkspace(dir string, job Job) (*Workspace, error) {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, err
	}
	w := &Workspace{private: filepath.Join(dir, "private"), shared: filepath.Join(dir, "tmp"), marker: rand.Text()}
	w.root = filepath.Join(w.private, "release")
	w.Dir = w.inCopy(job.Playbook.Dir)
	for _, step := range []func(Job) error{w.makeFolders, w.copyRelease, w.linkPinned, w.configure, w.addInventories, w.addVars, w.settleTimes} {
		if err := step(job); err != nil {
			return nil, err
		}
	}
	if job.Check {
		w.Args = append(w.Args, "--check")
	}
	for _, tag := range job.Tags {
		w.Args = append(w.Args, "--tags="+tag)
	}
	for _, tag := range job.SkipTags {
		w.Args = append(w.Args, "--skip-tags="+tag)
	}
	w.Args = append(w.Args, "--connection=local", w.inCopy(job.Playbook.File))
	return w, nil
}

func (w *Workspace) inCopy(name string) string { return filepath.Join(w.root, name) }

func (w *Workspace) own(name ...string) string {
	return filepath.Join(w.private, filepath.Join(name...))
}

func (w *Workspace) makeFolders(Job) error {
	for _, shared := range []string{w.shared, filepath.Join(w.shared, "async")} {
		if err := errors.Join(os.Mkdir(shared, 0o700), os.Chmod(shared, fs.ModeSticky|0o733)); err != nil {
			return err
		}
	}
	if err := os.Mkdir(w.private, 0o700); err != nil {
		return err
	}
	if err := os.MkdirAll(w.Dir, 0o755); err != nil {
		return err
	}
	return os.CopyFS(w.private, plugins)
}

func (w *Workspace) copyRelease(job Job) error {
	given, err := job.Files.Narrow(job.Playbook.Roots...)
	if err != nil {
		return err
	}
	for _, f := range given.Files {
		if err := copyFile(job.Files, f, w.inCopy(f.Path)); err != nil {
			return err
		}
	}
	return nil
}

// copyFile can meet no link on its way, since a release has no file below a link.
func copyFile(files release.Tree, f release.File, to string) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	if f.Mode == release.Symlink {
		return os.Symlink(f.Target, to)
	}
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(files.Copy(out, f), out.Chmod(f.Mode.Perm()), out.Close())
}

// settleTimes gives each file of the copy a time that follows from its content. With the time of copying, synchronize and
// a date in ansible_managed would find a change in every run. With one time for all, rsync would miss an edit that keeps the size.
func (w *Workspace) settleTimes(job Job) error {
	return fs.WalkDir(os.DirFS(w.root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() == fs.ModeSymlink {
			return err
		}
		f, _ := job.Files.Lookup(name)
		const year2000, seventeenYears = 946_684_800, 1 << 29
		at := time.Unix(year2000+int64(crc32.ChecksumIEEE([]byte(f.Digest))%seventeenYears), 0)
		return os.Chtimes(w.inCopy(name), at, at) //nolint:gosec // nobody else can reach the folder yet
	})
}

func (w *Workspace) linkPinned(job Job) error {
	links := map[string]string{}
	for name, dir := range job.Playbook.Roles {
		links[path.Join("roles_path", name)] = dir
	}
	for name, dir := range job.Playbook.Collections {
		links[path.Join("collections_path", "ansible_collections", strings.Replace(name, ".", "/", 1))] = dir
	}
	for name, dir := range links {
		if err := errors.Join(os.MkdirAll(filepath.Dir(w.own(name)), 0o755), os.Symlink(w.inCopy(dir), w.own(name))); err != nil {
			return err
		}
	}
	return nil
}

// configure writes the only ansible.cfg that counts. Every path is set, since the defaults lead to ~/.ansible and /usr/share/ansible.
func (w *Workspace) configure(job Job) error {
	defaults := map[string]string{"interpreter_python": "auto_silent"}
	maps.Copy(defaults, job.Playbook.Settings["defaults"])
	for _, key := range PathSettings {
		folders := []string{w.own(key)}
		for _, dir := range job.Playbook.Paths[key] {
			folders = append(folders, w.inCopy(dir))
		}
		defaults[key] = strings.Join(folders, ":")
	}
	maps.Copy(defaults, map[string]string{
		"home": w.own("home"), "local_tmp": w.own("tmp"), "remote_tmp": w.shared, "system_tmpdirs": w.shared,
		"async_dir": filepath.Join(w.shared, "async"), "collections_scan_sys_path": "false",
		"inventory_plugins": w.own("plugins", "inventory"), "callback_plugins": w.own("plugins", "callback"),
		"connection_plugins": w.own("none"), "cache_plugins": w.own("none"), "stdout_callback": "countersign",
		"force_valid_group_names": "ignore", "nocolor": "true", "retry_files_enabled": "false",
		// Otherwise a module's arguments go to a file, and to the system's log.
		"pipelining": "true", "no_target_syslog": "true",
	})
	sections := map[string]map[string]string{}
	maps.Copy(sections, job.Playbook.Settings)
	sections["defaults"] = defaults
	sections["inventory"] = map[string]string{
		"enable_plugins": "countersign,yaml,ini", "any_unparsed_is_failed": "true", "host_pattern_mismatch": "ignore",
	}
	var config strings.Builder
	for _, section := range text.Keys(sections) {
		fmt.Fprintf(&config, "[%s]\n", section)
		for _, key := range text.Keys(sections[section]) {
			fmt.Fprintf(&config, "%s = %s\n", key, strings.ReplaceAll(sections[section][key], "\n", "\n  "))
		}
	}
	// Ansible refuses to start in a locale that is not UTF-8, or is not installed.
	w.Env = append(w.Env, "ANSIBLE_CONFIG="+w.own("ansible.cfg"), "LANG=C.UTF-8", "PYTHONUNBUFFERED=1")
	return os.WriteFile(w.own("ansible.cfg"), []byte(config.String()), 0o600)
}

// addInventories follows the team's files with one for our plugin. Ansible looks for group_vars beside each.
func (w *Workspace) addInventories(job Job) error {
	var ours []string
	for _, inventory := range job.Inventories {
		for _, name := range inventory.Files {
			w.Args = append(w.Args, "--inventory="+w.inCopy(name))
		}
		ours = append(ours, filepath.Join(w.inCopy(inventory.Dir), w.marker+".countersign"))
	}
	if ours == nil {
		ours = []string{w.own("node.countersign")}
	}
	for _, name := range ours {
		// If our plugin fails, Ansible tries the others. Were one to accept the file, the playbook would run all the same.
		if err := os.WriteFile(name, []byte("[for no other plugin]\n"), 0o600); err != nil {
			return err
		}
		w.Args = append(w.Args, "--inventory="+name)
	}
	node, err := json.Marshal(struct {
		Name        string   `json:"name"`
		Groups      []string `json:"groups"`
		Root        string   `json:"root"`
		PlaybookDir string   `json:"playbook_dir"`
		Marker      string   `json:"marker"`
		Check       bool     `json:"check"`
	}{job.Node, append([]string{}, job.Groups...), w.root, w.inCopy(path.Dir(job.Playbook.File)), w.marker, job.Check})
	if err != nil {
		return err
	}
	w.Env = append(w.Env, "COUNTERSIGN_ANSIBLE="+w.own("node.json"))
	return os.WriteFile(w.own("node.json"), node, 0o600)
}

func (w *Workspace) addVars(job Job) error {
	for i, password := range job.VaultPasswords {
		file := w.own(fmt.Sprint("vault-", i))
		if err := os.WriteFile(file, []byte(password), 0o600); err != nil {
			return err
		}
		w.Args = append(w.Args, "--vault-password-file="+file)
	}
	vars, err := encodeVars(job.Vars)
	if err != nil {
		return err
	}
	w.Args = append(w.Args, "--extra-vars=@"+w.own("vars.json"))
	return os.WriteFile(w.own("vars.json"), vars, 0o600)
}

// Written names the files that the playbook has added to its copy of the release, which are lost with that.
func (w *Workspace) Written(files release.Release) (names []string) {
	_ = fs.WalkDir(os.DirFS(w.root), ".", func(name string, entry fs.DirEntry, err error) error {
		if _, given := files.Lookup(name); err == nil && !given && !entry.IsDir() && !isScratch(name) {
			names = append(names, name)
		}
		return nil
	})
	return names
}

func isScratch(name string) bool { return path.Ext(name) == ".pyc" || path.Ext(name) == ".countersign" }

// GiveTo hands the workspace to the user who is to run Ansible. The folder that keeps others out comes last.
func (w *Workspace) GiveTo(uid, gid int) error {
	err := filepath.WalkDir(w.private, func(name string, _ fs.DirEntry, err error) error {
		if err != nil || name == w.private {
			return err
		}
		return os.Lchown(name, uid, gid) //nolint:gosec // nobody else can reach the folder yet
	})
	if err != nil {
		return err
	}
	return errors.Join(os.Chown(w.shared, uid, gid), os.Chown(w.private, uid, gid))
}
