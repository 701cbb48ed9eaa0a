package playbook

import (
	"path"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/yamlfile"
)

// knownKeys are a task's keywords, and the modules of ansible-core 2.14 to 2.20.
var knownKeys = strings.Fields(`
	action always any_errors_fatal args async become become_exe become_flags become_method become_user block changed_when
	check_mode collections connection debugger delay delegate_facts delegate_to diff environment failed_when ignore_errors
	ignore_unreachable listen local_action loop loop_control module_defaults name no_log notify poll port register remote_user
	rescue retries run_once tags throttle timeout until vars when

	add_host apt apt_key apt_repository assemble assert async_status blockinfile command copy cron deb822_repository debconf
	debug dnf dnf5 dpkg_selections expect fail fetch file find gather_facts get_url getent git group group_by hostname
	import_role import_tasks include include_role include_tasks include_vars iptables known_hosts lineinfile meta mount_facts
	package package_facts pause ping pip raw reboot replace rpm_key script service service_facts set_fact set_stats setup shell
	slurp stat subversion systemd systemd_service sysvinit tempfile template unarchive uri user validate_argument_spec wait_for
	wait_for_connection yum yum_repository`)

// noteShortName keeps a module that is not ansible-core's, such as ufw. Most teams have those from the ansible package, unawares.
func (r *reader) noteShortName(key *yamlfile.Node, in scope) {
	isKnown := slices.Contains(knownKeys, key.Text) || strings.HasPrefix(key.Text, "with_") || strings.Contains(key.Text, ".")
	if !isKnown && in.sure == imported {
		r.shortNames = append(r.shortNames, key)
	}
}

// warnOfShortNames is only a warning, since the node's ansible-core decides what a short name stands for.
func (r *reader) warnOfShortNames() {
	has := map[string]bool{}
	for _, f := range r.Draft.Files {
		name, _, _ := strings.Cut(path.Base(f.Path), ".")
		if path.Ext(f.Path) != ".yml" && path.Ext(f.Path) != ".j2" {
			has[name] = true
		}
	}
	if i := slices.IndexFunc(r.shortNames, func(key *yamlfile.Node) bool { return !has[key.Text] }); i >= 0 {
		r.warn(r.shortNames[i], "the module "+r.shortNames[i].Text+" is not in ansible-core or in the release, so the playbook may fail. "+
			"List its collection in requirements.yml, such as community.general or ansible.posix.")
	}
}
