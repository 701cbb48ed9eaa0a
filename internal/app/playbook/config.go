package playbook

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/base/yamlfile"
	"github.com/countersign-deploy/countersign/internal/host/ansible"
)

const configName = "ansible.cfg"

// keptSettings say what a playbook means. The others are about connections, inventories, output, logs and caches, which are ours.
var keptSettings = map[string][]string{
	"defaults": {
		"action_warnings", "allow_broken_conditionals", "allow_embedded_templates", "allow_world_readable_tmpfiles", "ansible_managed",
		"any_errors_fatal", "collections_on_ansible_version_mismatch", "common_remote_group", "deprecation_warnings",
		"duplicate_dict_key", "error_on_missing_handler", "error_on_undefined_vars", "executable", "fact_path", "facts_modules",
		"force_handlers", "gather_subset", "gather_timeout", "gathering", "hash_behaviour", "inject_facts_as_vars",
		"interpreter_python", "invalid_task_attribute_failed", "jinja2_extensions", "jinja2_native", "no_log",
		"null_representation", "playbook_vars_root", "precedence", "private_role_vars", "run_vars_plugins",
		"string_conversion_action", "system_warnings", "task_timeout", "vars_plugins_enabled", "yaml_valid_extensions",
	},
	"privilege_escalation": {"become", "become_allow_same_user", "become_exe", "become_flags", "become_method", "become_user"},
	"sudo_become_plugin":   {"executable", "flags", "user"},
	"su_become_plugin":     {"executable", "flags", "user"},
	"jinja2":               {"dont_type_filters"},
	"selinux":              {"special_context_filesystems"},
	"tags":                 {"run", "skip"},
}

// config is an ansible.cfg, by section and key. Each value has its place.
type config map[string]map[string]*yamlfile.Node

func (c config) value(section, key string) string {
	if n := c[section][key]; n != nil {
		return n.Text
	}
	return ""
}

var (
	sectionLine   = regexp.MustCompile(`^\[([^\]]+)\]`)
	settingLine   = regexp.MustCompile(`^([^=:]+?)\s*[=:]\s*(.*)$`)
	inlineComment = regexp.MustCompile(`(^|\s);.*`)
)

// parseConfig follows Python's configparser, as Ansible sets it up: only a semicolon starts a comment within a line.
func parseConfig(name, content string) (config, error) {
	parsed, section, indent := config{}, "", 0
	var last *yamlfile.Node
	for i, raw := range strings.Split(content, "\n") {
		line, at := strings.TrimSpace(inlineComment.ReplaceAllString(raw, "")), yamlfile.At(name, i+1)
		depth := len(raw) - len(strings.TrimLeft(raw, " \t"))
		header, setting := sectionLine.FindStringSubmatch(line), settingLine.FindStringSubmatch(line)
		switch {
		case line == "" || line[0] == '#':
		case last != nil && depth > indent:
			last.Text += "\n" + line
		case header != nil:
			if section, last = header[1], nil; parsed[section] == nil {
				parsed[section] = map[string]*yamlfile.Node{}
			}
		case setting != nil && section != "":
			last, indent = at.WithValue(setting[2]), depth
			parsed[section][strings.ToLower(setting[1])] = last
		default:
			return nil, at.Errorf("expected a [section], or key = value under one")
		}
	}
	return parsed, nil
}

// readConfig takes the ansible.cfg that is nearest above the playbook, or else the app's.
func (r *reader) readConfig() error {
	var candidates []string
	for dir := path.Dir(r.File); ; dir = path.Dir(dir) {
		if candidates = append(candidates, path.Join(dir, configName)); dir == r.top || dir == "." {
			break
		}
	}
	candidates = append(candidates, path.Join(r.Dir, configName))
	if err := r.look(candidates...); err != nil {
		return err
	}
	r.found.Dir = path.Dir(r.File)
	if i := slices.IndexFunc(candidates, r.isFile); i >= 0 {
		content, err := r.read(candidates[i])
		if err != nil {
			return err
		}
		if r.config, err = parseConfig(candidates[i], content); err != nil {
			return err
		}
		r.found.Dir = path.Dir(candidates[i])
	}
	r.keepSettings()
	return r.keepPaths()
}

func (r *reader) keepSettings() {
	r.found.Settings = map[string]map[string]string{}
	for section, keys := range keptSettings {
		for key, value := range r.config[section] {
			if !slices.Contains(keys, key) {
				continue
			}
			if r.found.Settings[section] == nil {
				r.found.Settings[section] = map[string]string{}
			}
			r.found.Settings[section][key] = value.Text
		}
	}
}

func (r *reader) keepPaths() error {
	listed, all := map[string][]string{}, []string(nil)
	for _, key := range ansible.PathSettings {
		written := r.config.value("defaults", key)
		if key == "collections_path" {
			written = cmp.Or(written, r.config.value("defaults", "collections_paths"))
		}
		listed[key] = r.pathsIn(written, ":")
		all = append(all, listed[key]...)
	}
	if err := r.take(all...); err != nil {
		return err
	}
	r.found.Paths = map[string][]string{}
	for _, key := range text.Keys(listed) {
		if folders := slices.DeleteFunc(listed[key], func(dir string) bool { return !r.isFolder(dir) }); len(folders) > 0 {
			r.found.Paths[key] = folders
		}
	}
	return nil
}

// pathsIn leaves out the paths of a setting that are on the machine, and not in the repository.
func (r *reader) pathsIn(setting, separator string) (paths []string) {
	for name := range strings.SplitSeq(setting, separator) {
		name = strings.Trim(name, " \t\n\"'")
		for _, start := range []string{"$PWD/", "${PWD}/", "{{CWD}}/"} {
			name = strings.TrimPrefix(name, start)
		}
		if full := path.Join(r.found.Dir, name); name != "" && !strings.ContainsAny(name[:1], "/~$") && r.inside(full) {
			paths = append(paths, full)
		}
	}
	return paths
}
