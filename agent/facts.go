package agent

import (
	"os"
	"runtime"
	"strconv"
	"strings"
)

// gatherFacts returns a value for each of expr.FactNames. One that cannot be found is empty.
func gatherFacts() map[string]string {
	hostname, _ := os.Hostname()
	kernel, _ := os.ReadFile("/proc/sys/kernel/osrelease")
	release := osRelease()
	facts := map[string]string{
		"os": runtime.GOOS, "arch": runtime.GOARCH, "cpus": strconv.Itoa(runtime.NumCPU()),
		"hostname": hostname, "kernel": string(kernel), "distro": release["ID"], "distro_version": release["VERSION_ID"],
	}
	for name, value := range facts {
		facts[name] = strings.ToValidUTF8(strings.TrimSpace(value), "")
	}
	return facts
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
