package compose

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/model/warning"
)

// In these lists of a host's paths, a * stands for one name.
var (
	socketNames = []string{"docker.sock", "containerd.sock", "podman.sock", "crio.sock", "cri-dockerd.sock", "balena-engine.sock"}
	socketPaths = strings.Fields(`/run/docker.sock /run/containerd/containerd.sock /run/podman/podman.sock
		/run/user/*/docker.sock /run/user/*/podman/podman.sock`)
	// private is as bad to read as to write, and so is any folder above it. A socket works on a read-only mount.
	private = strings.Fields(`/etc/shadow /etc/ssh /etc/ssl/private /etc/sudoers /etc/sudoers.d /etc/node-agent /etc/deployd
		/var/lib/docker /var/lib/containerd /var/lib/kubelet /var/lib/node-agent /var/lib/deployd
		/var/lib/containers /var/lib/incus /var/lib/lxd /var/lib/rancher /var/snap/docker /var/snap/lxd /etc/kubernetes /etc/rancher
		/run/containerd /run/crio /run/k3s /run/dbus /run/docker /run/systemd/private /run/libvirt /run/user/*/bus
		/home/*/.ssh /home/*/.aws /home/*/.docker /home/*/.gnupg /home/*/.kube`)
	// system is the host's own, with all that is in it.
	system = strings.Fields(`/bin /boot /etc /lib /lib32 /lib64 /proc /run /sbin /sys /usr /var/lib/apt /var/lib/dpkg /var/lib/rpm
		/var/lib/systemd /var/spool/cron /var/log/audit /var/log/journal /var/log/auth.log /var/log/secure /var/log/syslog /var/log/messages
		/home/*/.bashrc /home/*/.bash_profile /home/*/.profile /home/*/.config/systemd`)
	// dataFolders lie among the system's, and hold nothing of it.
	dataFolders = strings.Fields(`/dev/shm/* /run/media /usr/share/nginx/html`)
	// settings tell nothing, and many images ask for them.
	settings = strings.Fields(`/etc/localtime /etc/timezone /etc/TZ /etc/hostname /etc/machine-id /etc/os-release /etc/ssl/certs
		/usr/share/ca-certificates /usr/share/fonts /usr/share/zoneinfo`)

	harmlessDevice = regexp.MustCompile(`^/dev/(null|zero|u?random)$`)
	peripheral     = regexp.MustCompile(`^/dev/(accel|dri|dvb|fuse|kfd|kvm|log|serial|shm|snd|vchiq|net/tun|` +
		`(apex_|cec|gpio|i2c-|nvidia|spidev|ttyACM|ttyAMA|ttyS|ttyUSB|video)[\w.-]*)(/|$)`)
)

// usualName has one spelling for the paths that hosts link, and takes root's home for any other.
func usualName(name string) string {
	for _, alias := range [][2]string{{"/var/run", "/run"}, {"/root", "/home/root"}} {
		if rest, ok := strings.CutPrefix(name+"/", alias[0]+"/"); ok {
			return path.Join(alias[1], rest)
		}
	}
	return name
}

// relation says whether a path is within one of the listed, and whether one of those is within it.
func relation(name string, listed []string) (within, above bool) {
	own := strings.FieldsFunc(name, func(r rune) bool { return r == '/' })
	for _, other := range listed {
		theirs := strings.Split(other[1:], "/")
		shared := min(len(own), len(theirs))
		if slices.EqualFunc(own[:shared], theirs[:shared], func(a, b string) bool { return a == b || b == "*" }) {
			within, above = within || len(own) >= len(theirs), above || len(own) <= len(theirs)
		}
	}
	return within, above
}

// kindOfMount judges a clean path of the host. An ordinary folder, such as /srv/db, has no kind.
func kindOfMount(source string, writable bool) (kind warning.Kind, matters bool) {
	name := usualName(source)
	_, hasSocket := relation(name, socketPaths)
	inPrivate, hasPrivate := relation(name, private)
	inSystem, hasSystem := relation(name, system)
	isSetting, _ := relation(name, settings)
	isData, _ := relation(name, dataFolders)
	switch {
	case slices.Contains(socketNames, path.Base(name)):
		return warning.DockerSocket, true
	case hasSocket:
		return warning.SocketFolder, true
	case isData:
		return "", false
	case name == "/dev" || strings.HasPrefix(name, "/dev/"):
		return kindOfDevice(name)
	case isSetting:
		return warning.SettingWrite, writable
	case writable:
		return warning.SystemWrite, inPrivate || hasPrivate || inSystem || hasSystem
	case inPrivate || hasPrivate:
		return warning.PrivateRead, true
	}
	return warning.SystemRead, inSystem || hasSystem
}

func kindOfDevice(name string) (kind warning.Kind, matters bool) {
	if peripheral.MatchString(name) {
		return warning.Peripheral, true
	}
	return warning.Device, !harmlessDevice.MatchString(name)
}
