package manifest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func TestOnlyWhatEndangersTheHostIsWarnedOf(t *testing.T) {
	mounts := func(sources string) string {
		var volumes []string
		for i, source := range strings.Fields(sources) {
			source, mode, _ := strings.Cut(source, ":")
			volumes = append(volumes, fmt.Sprintf("{type: bind, source: %s, target: /m%d, read_only: %t}", source, i, mode == "ro"))
		}
		return "volumes: [" + strings.Join(volumes, ", ") + "]"
	}
	// Each of a case's settings must give the same, by itself.
	for want, settings := range map[string][]string{
		"": {
			mounts("/srv/db /mnt/a /opt/a /data /tmp /home/ann/photos /root/app /var/lib/postgresql /var/log/nginx /var/www /etcd /runner"),
			mounts("/dev/shm/transcode /run/media/ann/disk /usr/share/nginx/html"),
			mounts("/etc/localtime:ro /etc/ssl/certs/a.pem:ro /dev/urandom"), "cap_add: [CHOWN, cap_net_raw, IPC_LOCK]",
			"security_opt: ['no-new-privileges:true']",
		},
		"docker_socket": {mounts("/var/run/docker.sock:ro"), mounts("/opt/x/docker.sock"), "use_api_socket: true", "volumes_from: [lender]"},
		"socket_folder": {
			mounts("/:ro"), mounts("/var/run/"), mounts("/run:ro"), mounts("/srv/../run"), mounts("/run/user/1000"),
			"volumes: ['root:/x']",
		},
		"privileged":     {"privileged: true", "post_start: [{command: x, privileged: true}]"},
		"host_namespace": {"pid: host", "ipc: host", "userns_mode: host"},
		"capability":     {"cap_add: [CHOWN, cap_sys_admin]", "cap_add: [ALL]"},
		"unconfined":     {"security_opt: ['apparmor:unconfined']"},
		"device":         {"devices: [/dev/sda]", mounts("/dev:ro"), "device_cgroup_rules: ['b 8:* rmw']", "volumes: ['disk:/x']"},
		"system_write":   {mounts("/var"), mounts("/var/snap/lxd/common/lxd/unix.socket"), mounts("/etc/cron.d"), mounts("/var/lib"), mounts("/root"), mounts("/home/ann"), mounts("/var/log"), mounts("/var/lib/docker/x")},
		"private_read":   {mounts("/run/k3s/containerd:ro"), mounts("/etc:ro"), mounts("/root/.ssh/id:ro"), mounts("/var/lib/node-agent:ro"), "env_file: /etc/shadow"},
		"host_network":   {"network_mode: host"},
		"network_admin":  {"cap_add: [NET_ADMIN, NET_RAW]"},
		"peripheral":     {"devices: [/dev/dri/renderD128, /dev/net/tun, /dev/kfd, /dev/fuse]", mounts("/dev/shm /dev/log")},
		"system_read":    {mounts("/proc:ro /sys:ro /var/log:ro")},
		"setting_write":  {mounts("/etc/localtime")},
		"host_file":      {"env_file: /etc/shop.env"},
	} {
		var services strings.Builder
		for i, setting := range settings {
			fmt.Fprintf(&services, "  s%d: {image: a, %s}\n", i, setting)
		}
		app, err := load(t, testkit.Files{"compose.yaml": `
volumes: {root: {driver_opts: {o: bind, type: none, device: /}}, disk: {driver_opts: {type: ext4, device: /dev/sda1}}}
services:
  lender: {image: a, volumes: ["/run/docker.sock:/s"]}
` + services.String()}, Input{})
		testkit.Must(t, err)
		kinds := map[string]string{}
		for _, w := range app.Warnings {
			if !strings.Contains(kinds[w.Subject], string(w.Kind)) {
				kinds[w.Subject] += string(w.Kind)
			}
		}
		for i, setting := range settings {
			testkit.Equal(t, setting, kinds[fmt.Sprint("s", i)], want)
		}
	}
}

func TestAServiceThatIsPrivilegedOnOneNodeIsWarnedOf(t *testing.T) {
	app, err := load(t, testkit.Files{"compose.yaml": "services: {a: {image: a, privileged: $ROOT}}"}, Input{
		ProjectVars: map[string]string{"ROOT": "false"}, Nodes: []Node{{Name: "a"}, {Name: "b", Vars: map[string]string{"ROOT": "true"}}},
	})
	testkit.Must(t, err)
	testkit.Contains(t, app.Warnings.String(), "Service a is privileged")
}

func TestASecretThatLocalUsersCouldReadIsWarnedOf(t *testing.T) {
	const inArguments, inUnit = "secret_argument", "secret_in_unit"
	for _, c := range []struct{ manifest, service, want string }{
		{manifest: `tasks: [{command: {run: [login, "-pSECRET"]}}]`, want: inArguments},
		{manifest: `tasks: [{command: {run: "login -p SECRET"}}]`, want: inArguments},
		{manifest: `tasks: [{command: {run: "echo $(exec login \"-pSECRET\")"}}]`, want: inArguments},
		{manifest: `tasks: [{command: {run: login, unless: [known, "${{ secrets.db.trim() }}"]}}]`, want: inArguments},
		{manifest: "tasks: [{command: {run: a}}]\nhealth: [{command: [ping, 'SECRET']}]", want: inArguments},
		{manifest: "tasks: [{command: {run: a}}]\nrunbooks: {dump: {tasks: [{command: {run: 'dump SECRET'}}]}}", want: inArguments},
		{manifest: `tasks: [{command: {run: "printf %s SECRET | login ${{ facts.hostname }}"}}]`},
		{manifest: `tasks: [{command: {run: "PASSWORD=SECRET login $(echo SECRET >f)"}}]`},
		{manifest: `tasks: [{command: {run: [login, "${{ facts.hostname }}"], env: {P: "SECRET"}, stdin: "SECRET"}}]`},
		{manifest: `tasks: [{service: {name: a, unit: "[Service]\nEnvironment=P=SECRET"}}]`, want: inUnit},
		{manifest: `tasks: [{service: {name: a, template: a.service}}]`, want: inUnit},
		{manifest: `tasks: [{file: {path: /etc/systemd/system/a.service.d/b.conf, template: a.service}}]`, want: inUnit},
		{manifest: `tasks: [{file: {path: /etc/systemd/system/a.env, content: "P=SECRET"}}]`},
		{manifest: `tasks: [{file: {path: /etc/a.conf, content: "P=SECRET"}}]`},
		{service: `command: "redis --requirepass ${P}"`, want: inArguments},
		{service: `healthcheck: {test: [CMD, ping, "-p${P}"]}`, want: inArguments},
		{service: `pre_stop: [{command: [flush, "${P}"]}]`, want: inArguments},
		{service: `environment: {P: "${P}"}, command: [serve, "${HOST}"]`},
	} {
		files := testkit.Files{"a.service": "[Service]\nExecStart=/bin/a ${{ secrets.db }}\n"}
		if c.service != "" {
			c.manifest = `tasks: [{compose: {env: {P: "SECRET", HOST: "${{ facts.hostname }}"}}}]`
			files["compose.yaml"] = "services: {a: {image: a, " + c.service + "}}"
		}
		files["deploy.yaml"] = "secrets: {db: {file: /etc/db}}\n" + strings.ReplaceAll(c.manifest, "SECRET", "${{ secrets.db }}")
		app, err := load(t, files, Input{})
		testkit.Must(t, err)
		got := ""
		for _, line := range app.Warnings.Lines(nil) {
			got += string(line.Kind)
		}
		testkit.Equal(t, c.manifest+c.service, got, c.want)
	}
}
