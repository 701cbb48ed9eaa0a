package compose

import (
	"path"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"

	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/warning"
)

// containedCapabilities are those that Docker gives anyway, and those that only lift a container's own limits.
var containedCapabilities = strings.Fields(`AUDIT_WRITE CHOWN DAC_OVERRIDE FOWNER FSETID KILL MKNOD NET_BIND_SERVICE NET_RAW
	SETFCAP SETGID SETPCAP SETUID SYS_CHROOT IPC_LOCK NET_BROADCAST SYS_NICE SYS_RESOURCE`)

// hostAccess is where one service is not contained.
type hostAccess struct {
	service string
	// warnings have what is worth an approver's time. reaches has everything, in the words that policy rules match.
	warnings warning.List
	reaches  []string
}

func (h *hostAccess) warn(is bool, kind warning.Kind, detail string) {
	if is {
		h.warnings = append(h.warnings, warning.Warning{Kind: kind, Subject: h.service, Detail: detail})
	}
}

func (h *hostAccess) reach(is bool, what string) {
	if is {
		h.reaches = append(h.reaches, what)
	}
}

// warnOfHostAccess tells the approver and the policy where a container is not contained.
func (r *reading) warnOfHostAccess(project *types.Project, s types.ServiceConfig) {
	h := &hostAccess{service: s.Name}
	h.namespaces(project, s)
	h.powers(s)
	for _, u := range usesOf(project, s) {
		if _, inside, _ := r.place(s.Name, u); !inside {
			h.file(u)
			h.reach(true, reachOf(u))
		}
	}
	for _, lender := range lendersOf(project, s) {
		for _, u := range usesOf(project, lender) {
			if _, inside, _ := r.place(lender.Name, u); !inside && u.key == "volumes" {
				h.file(u)
			}
		}
	}
	for _, v := range s.Volumes {
		if options := project.Volumes[v.Source].DriverOpts; strings.HasPrefix(options["device"], "/dev/") {
			h.device(options["device"])
		}
	}
	r.Result.HostAccess = append(r.Result.HostAccess, h.warnings...)
	if len(h.reaches) > 0 {
		r.tellPolicy("Service " + s.Name + " reaches into the host: it " + strings.Join(h.reaches, "; ") + ".")
	}
}

func (h *hostAccess) namespaces(project *types.Project, s types.ServiceConfig) {
	privileged := s.Privileged || slices.ContainsFunc(slices.Concat(s.PostStart, s.PreStop), func(h types.ServiceHook) bool { return h.Privileged })
	h.warn(privileged, warning.Privileged, "")
	h.reach(privileged, "is privileged")

	onHostNetwork := s.NetworkMode == "host" || slices.ContainsFunc(text.Keys(s.Networks), func(key string) bool { return project.Networks[key].Name == "host" })
	h.warn(onHostNetwork, warning.HostNetwork, "")
	h.reach(onHostNetwork, "uses the host's network")

	h.warn(s.Pid == "host", warning.HostNamespace, "processes")
	h.warn(s.Ipc == "host", warning.HostNamespace, "IPC")
	h.warn(s.Uts == "host", warning.HostNamespace, "its name")
	h.warn(s.UserNSMode == "host", warning.HostNamespace, "users")
	h.warn(s.Cgroup == "host", warning.HostNamespace, "cgroups")
	h.reach(s.Pid == "host", "sees the host's processes")
	h.reach(s.Ipc == "host" || s.Uts == "host" || s.UserNSMode == "host" || s.Cgroup == "host", "shares a namespace with the host")
}

func (h *hostAccess) powers(s types.ServiceConfig) {
	h.warn(s.UseAPISocket, warning.DockerSocket, "")
	h.reach(s.UseAPISocket, "gets the Docker socket")

	for _, written := range s.CapAdd {
		name := strings.TrimPrefix(strings.ToUpper(written), "CAP_")
		h.warn(name == "NET_ADMIN", warning.NetworkAdmin, "")
		h.warn(name != "NET_ADMIN" && !slices.Contains(containedCapabilities, name), warning.Capability, name)
	}
	h.reach(len(s.CapAdd) > 0, "adds the capabilities "+text.List(s.CapAdd))

	for _, device := range s.Devices {
		h.device(device.Source)
	}
	for _, rule := range s.DeviceCgroupRules {
		h.warn(true, warning.Device, rule)
	}
	h.reach(len(s.Devices)+len(s.DeviceCgroupRules) > 0, "uses the host's devices")

	unconfines := func(option string) bool {
		return strings.Contains(option, "unconfined") || strings.Contains(option, "disable")
	}
	for _, option := range s.SecurityOpt {
		h.warn(unconfines(option), warning.Unconfined, strings.Replace(option, ":", "=", 1))
	}
	h.reach(slices.ContainsFunc(s.SecurityOpt, unconfines), "turns confinement off")

	isOutside := func(from string) bool { return strings.HasPrefix(from, "container:") }
	for _, from := range s.VolumesFrom {
		h.warn(isOutside(from), warning.ContainerVolumes, strings.TrimPrefix(from, "container:"))
	}
	h.reach(slices.ContainsFunc(s.VolumesFrom, isOutside), "takes another container's volumes")
}

func (h *hostAccess) device(source string) {
	kind, matters := kindOfDevice(path.Clean(source))
	h.warn(matters, kind, path.Clean(source))
}

// file judges a path of the host that the service mounts, or that Compose reads for it.
func (h *hostAccess) file(u use) {
	source := path.Clean(u.path)
	switch kind, matters := kindOfMount(source, u.writable); {
	case kind == warning.DockerSocket:
		h.warn(true, kind, "")
	case kind == warning.SocketFolder && !u.writable:
		h.warn(true, kind, source+" read-only")
	case u.key != "volumes" && (!matters || kind == warning.SystemRead):
		h.warn(true, warning.HostFile, source)
	default:
		h.warn(matters, kind, source)
	}
}

func reachOf(u use) string {
	switch {
	case path.Base(u.path) == "docker.sock":
		return "mounts the Docker socket, which is root on the host"
	case u.key != "volumes":
		return "reads the host's " + u.path
	case u.writable:
		return "mounts the host's " + u.path
	}
	return "mounts the host's " + u.path + " read-only"
}

// lendersOf returns the services whose mounts one gets through volumes_from, at any remove.
func lendersOf(project *types.Project, s types.ServiceConfig) []types.ServiceConfig {
	found, seen := []types.ServiceConfig{s}, map[string]bool{s.Name: true}
	for i := 0; i < len(found); i++ {
		for _, from := range found[i].VolumesFrom {
			name, _, _ := strings.Cut(from, ":")
			if lender, isOurs := project.Services[name]; isOurs && !seen[name] {
				seen[name], found = true, append(found, lender)
			}
		}
	}
	return found[1:]
}
