package compose

import "strings"

// keyKind is what becomes of a key on a node.
type keyKind int

const (
	// works takes effect.
	works keyKind = iota
	// takesText takes effect, and all at or below it is text, even if YAML reads a number.
	takesText
	// asksNothing has no effect, and promises none. That goes for all below it too.
	asksNothing
	// void would not take effect, and is refused with all below it.
	void
	// unpinnable runs what an approval cannot cover. Even a release that has run before may not have it.
	unpinnable
)

func (k keyKind) takesEffect() bool { return k == works || k == takesText }

// keyRule says what becomes of a key.
type keyRule struct {
	kind keyKind
	// check, if there is one, finds a value that would not take effect.
	check func(setting) *voidValue
}

// voidValue is why a key would not take effect, and what to write instead.
type voidValue struct{ why, instead string }

var (
	working = keyRule{kind: works}
	asText  = keyRule{kind: takesText}
	idle    = keyRule{kind: asksNothing}
)

func checked(check func(setting) *voidValue) keyRule { return keyRule{kind: works, check: check} }

func refused(why, instead string) keyRule {
	return keyRule{kind: void, check: func(setting) *voidValue { return &voidValue{why, instead} }}
}

const (
	swarmOnly    = "only Swarm reads it"
	windowsOnly  = "it is for Windows containers"
	newerCompose = "Docker Compose 5.5 does not know it"
	useRollout   = "Remove it, and pace the change with rollout in deploy.yaml."
	inService    = "services.*"
)

// keyTable has every key of the Compose specification. A * is a name that the user chooses, and the items of a list
// have the list's own path. docs/reference/compose-keys.md tells users the same.
var keyTable = []struct {
	under, names string
	rule         keyRule
}{
	{"", "services networks volumes secrets configs include", working},
	{"", "version name", idle},
	{"", "jobs models", keyRule{kind: unpinnable}},
	{"include", "path env_file project_directory", working},
	{"services", "*", working},

	{inService, "blkio_config build cap_add cap_drop cgroup cgroup_parent configs container_name cpu_period cpu_quota " +
		"cpu_rt_period cpu_rt_runtime cpu_shares cpus cpuset depends_on deploy device_cgroup_rules devices dns " +
		"dns_opt dns_search domainname env_file extends external_links extra_hosts gpus healthcheck hostname image " +
		"init ipc label_file links logging mac_address network_mode networks oom_kill_disable oom_score_adj pid " +
		"pids_limit platform ports post_start pre_stop privileged profiles read_only runtime scale secrets " +
		"security_opt stdin_open stop_grace_period stop_signal tmpfs tty ulimits use_api_socket user userns_mode " +
		"uts volumes volumes_from working_dir", working},
	{inService, "annotations environment expose group_add labels storage_opt sysctls", asText},
	{inService, "attach develop pull_refresh_after", idle},
	{inService, "models pre_start provider", keyRule{kind: unpinnable}},
	{inService, "command entrypoint", checked(wholeCommand)},
	{inService, "mem_limit mem_reservation memswap_limit shm_size", checked(wholeBytes)},
	{inService, "mem_swappiness", checked(nonZeroSwappiness)},
	{inService, "isolation", checked(only("default", windowsOnly, "Remove it."))},
	{inService, "pull_policy", checked(keptPullPolicy)},
	{inService, "restart", checked(notOverruledRestart)},
	{inService, "cpu_count cpu_percent", refused(windowsOnly, "Limit the processor with cpus.")},
	{inService, "credential_spec", refused(windowsOnly, "Remove it.")},
	{inService, "umask", refused(newerCompose, "Set the umask in the entrypoint.")},

	{inService + ".blkio_config", "device_read_bps device_read_iops device_write_bps device_write_iops " +
		"weight weight_device", working},
	{inService + ".blkio_config", "device_read_bps.path device_read_iops.path device_write_bps.path " +
		"device_write_iops.path weight_device.path weight_device.weight", working},
	{inService + ".blkio_config", "device_read_bps.rate device_read_iops.rate device_write_bps.rate " +
		"device_write_iops.rate", checked(wholeBytes)},
	{inService + ".depends_on", "* *.condition *.required *.restart", working},
	{inService + ".devices", "source target permissions", working},
	{inService + ".env_file", "path required", working},
	{inService + ".env_file", "format", checked(only("raw", "Compose knows no such format", "Write raw, or remove it."))},
	{inService + ".extends", "file service", working},
	{inService + ".gpus", "capabilities count device_ids driver", working},
	{inService + ".healthcheck", "disable interval retries start_interval start_period test timeout", working},
	{inService + ".logging", "driver", working},
	{inService, "gpus.options logging.options post_start.environment pre_stop.environment", asText},
	{inService + ".post_start", "privileged user working_dir", working},
	{inService + ".pre_stop", "privileged user working_dir", working},
	{inService, "post_start.command pre_stop.command", checked(wholeCommand)},
	{inService + ".ulimits", "* *.hard *.soft", working},

	{inService + ".networks", "*", working},
	{inService + ".networks.*", "aliases gw_priority interface_name ipv4_address ipv6_address link_local_ips " +
		"mac_address priority", working},
	{inService + ".networks.*", "driver_opts", asText},
	{inService + ".networks.*", "use_service_name_alias", refused(newerCompose, "Remove it.")},
	{inService + ".ports", "host_ip mode protocol published", working},
	{inService + ".ports", "target", checked(publishablePort)},
	{inService + ".ports", "app_protocol name", idle},

	{inService + ".volumes", "bind bind.create_host_path read_only source target tmpfs volume", working},
	{inService + ".volumes", "consistency", idle},
	{inService + ".volumes", "image", keyRule{kind: unpinnable}},
	{inService + ".volumes", "type", checked(linuxMountType)},
	{inService + ".volumes", "bind.propagation bind.recursive tmpfs.mode volume.nocopy volume.subpath",
		checked(fitsMountType)},
	{inService + ".volumes", "bind.selinux", checked(keptRelabel)},
	{inService + ".volumes", "tmpfs.size", checked(tmpfsSize)},
	{inService + ".volumes", "volume.labels", keyRule{kind: takesText, check: anonymousVolumeLabels}},

	{inService, "configs.target secrets.target", working},
	{inService, "configs.source secrets.source", checked(deliverableSource)},
	{inService, "configs.uid configs.gid configs.mode secrets.uid secrets.gid secrets.mode", checked(copiedIn)},

	{inService + ".build", "additional_contexts cache_from cache_to context dockerfile dockerfile_inline entitlements " +
		"extra_hosts network no_cache no_cache_filter platforms privileged provenance pull sbom secrets " +
		"secrets.source secrets.target tags target ulimits ulimits.* ulimits.*.hard ulimits.*.soft", working},
	{inService + ".build", "args labels", asText},
	{inService + ".build", "isolation", checked(only("default", windowsOnly, "Remove it."))},
	{inService + ".build", "shm_size", checked(wholeBytes)},
	{inService + ".build", "ssh", checked(sshKeyFiles)},
	{inService + ".build.secrets", "uid gid mode",
		refused("Compose does not pass it to the build", "Give it in the Dockerfile, with RUN --mount=type=secret.")},

	{inService + ".deploy", "replicas resources resources.limits resources.reservations rollback_config " +
		"update_config restart_policy.condition", working},
	{inService + ".deploy", "mode", checked(plainMode)},
	{inService + ".deploy", "endpoint_mode",
		checked(only("dnsrr", swarmOnly, "Remove it: a name resolves to each replica."))},
	{inService + ".deploy", "labels", refused(swarmOnly, "Move them to the service's own labels.")},
	{inService + ".deploy", "placement", refused(swarmOnly, "Choose the nodes with: deployctl project set PROJECT")},
	{inService + ".deploy", "restart_policy", checked(hasCondition)},
	{inService + ".deploy.restart_policy", "max_attempts", checked(countedAttempts)},
	{inService + ".deploy.restart_policy", "delay window", refused(swarmOnly, "Remove it: Docker backs off by itself.")},
	{inService + ".deploy.update_config", "order", working},
	{inService + ".deploy.update_config", "delay monitor parallelism", checked(pacesStartFirst)},
	{inService + ".deploy.update_config", "failure_action", checked(rollsBack)},
	{inService + ".deploy.rollback_config", "delay monitor order parallelism", checked(sameAsUpdate)},
	{inService + ".deploy.rollback_config", "failure_action", refused(swarmOnly, "Remove it: a rollback that fails stops there.")},
	{inService + ".deploy", "update_config.max_failure_ratio rollback_config.max_failure_ratio",
		checked(only("0", "one container that fails ends the node's run", useRollout))},
	{inService + ".deploy.resources", "limits.cpus limits.memory limits.pids reservations.devices " +
		"reservations.memory", working},
	{inService + ".deploy.resources.reservations", "cpus", refused(swarmOnly, "Weigh services with cpu_shares.")},
	{inService + ".deploy.resources.reservations", "generic_resources", refused(swarmOnly, "Use devices or gpus.")},
	{inService + ".deploy.resources.reservations.devices", "capabilities count device_ids driver", working},
	{inService + ".deploy.resources.reservations.devices", "options", asText},

	{"networks", "*", working},
	{"networks.*", "attachable driver enable_ipv4 enable_ipv6 external external.name internal ipam name", working},
	{"networks.*", "driver_opts labels ipam.options ipam.config.aux_addresses", asText},
	{"networks.*.ipam", "driver config config.gateway config.ip_range config.subnet", working},
	{"volumes", "*", working},
	{"volumes.*", "driver external external.name name", working},
	{"volumes.*", "driver_opts labels", asText},

	{"", "configs.* configs.*.content configs.*.file secrets.* secrets.*.file", working},
	{"", "configs.*.environment secrets.*.environment", checked(setVariable)},
	{"", "configs.*.labels configs.*.name secrets.*.labels secrets.*.name", idle},
	{"", "configs.*.external secrets.*.external", checked(only("false", "only Swarm stores configs and secrets",
		"Write file with a path on the node, or environment with a variable that contains it."))},
	{"", "configs.*.external.name secrets.*.external.name", idle},
	{"", "configs.*.template_driver secrets.*.template_driver secrets.*.driver secrets.*.driver_opts",
		refused(swarmOnly, "Remove it, and give the final content with file or environment.")},
}

// keyRules is keyTable by path, such as services.*.deploy.mode.
var keyRules = func() map[string]keyRule {
	rules := map[string]keyRule{}
	for _, row := range keyTable {
		for name := range strings.FieldsSeq(row.names) {
			rules[strings.TrimPrefix(row.under+"."+name, ".")] = row.rule
		}
	}
	return rules
}()

// ruleBelow finds the rule for a key of the mapping at a path. There is none for an extension or for a key of free text.
func ruleBelow(path, key string) (below string, rule keyRule, found bool) {
	for _, name := range []string{key, "*"} {
		if rule, found := keyRules[path+"."+name]; found {
			return path + "." + name, rule, true
		}
	}
	return "", keyRule{}, false
}
