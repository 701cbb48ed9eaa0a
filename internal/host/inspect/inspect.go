// Package inspect gathers the facts of this host.
package inspect

import (
	"maps"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/countersign-deploy/countersign/internal/model/facts"
)

// Facts looks at this host. It runs no program.
func Facts(s facts.Settings) facts.Facts {
	hostname, _ := os.Hostname()
	release := osRelease()
	_, noSystemd := os.Stat("/run/systemd/system")
	f := facts.Facts{
		"hostname": hostname, "distro": release["ID"], "distro_version": release["VERSION_ID"], facts.DryRun: strconv.FormatBool(s.DryRun),
		facts.Bubblewrap: strconv.FormatBool(have("bwrap")), facts.RequireSandbox: strconv.FormatBool(s.RequireSandbox),
		facts.Docker: strconv.FormatBool(have("docker")), facts.Systemd: strconv.FormatBool(noSystemd == nil && have("systemctl")),
		facts.PackageManager: packageManager(release["ID"] + " " + release["ID_LIKE"]), facts.TrustFile: s.TrustFile,
	}
	for _, engine := range []string{facts.Tofu, facts.Terraform} {
		_, err := FindEngine(s.TofuDir, engine)
		f[engine] = strconv.FormatBool(err == nil)
	}
	maps.Copy(f, ofProcess())
	return facts.Clean(f)
}

// ofProcess are the facts that stay for as long as this process does.
var ofProcess = sync.OnceValue(func() facts.Facts {
	kernel, _ := os.ReadFile("/proc/sys/kernel/osrelease")
	uid := strconv.Itoa(os.Geteuid())
	f := facts.Facts{
		"os": runtime.GOOS, "arch": runtime.GOARCH, "cpus": strconv.Itoa(runtime.NumCPU()), "kernel": string(kernel),
		facts.Root: strconv.FormatBool(os.Geteuid() == 0), facts.User: uid, facts.UID: uid,
	}
	if u, err := user.LookupId(uid); err == nil {
		f[facts.User] = u.Username
	}
	gids, _ := os.Getgroups()
	for _, gid := range slices.Compact(slices.Sorted(slices.Values(append(gids, os.Getegid())))) {
		f[facts.Groups] += " " + strconv.Itoa(gid)
		if g, err := user.LookupGroupId(strconv.Itoa(gid)); err == nil {
			f[facts.Groups] += " " + g.Name
		}
	}
	return f
})

// FindEngine returns the file that is an engine's program, with no link in its path. dir is empty, or a whole path.
func FindEngine(dir, engine string) (string, error) {
	found, err := exec.LookPath(filepath.Join(dir, engine))
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(found)
}

func have(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}

// packageManager prefers the distribution's own, since each can be installed on the other's.
func packageManager(family string) string {
	switch apt := have("apt-get") && have("dpkg-query"); {
	case apt && strings.Contains(family, "debian"):
		return "apt"
	case have("dnf") && have("rpm"):
		return "dnf"
	case apt:
		return "apt"
	}
	return ""
}

func osRelease() map[string]string {
	content, err := os.ReadFile("/etc/os-release")
	if err != nil {
		content, _ = os.ReadFile("/usr/lib/os-release")
	}
	fields := map[string]string{}
	for line := range strings.Lines(string(content)) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		fields[key] = strings.Trim(value, `"'`)
	}
	return fields
}
