// Package facts is what a node says of itself. Nobody approves facts.
package facts

import (
	"slices"
	"strconv"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/text"
)

// Facts has a value for each of Names. One that cannot be found is empty.
type Facts map[string]string

// The facts that decide what a node can do.
const (
	Bubblewrap     = "bubblewrap"
	Docker         = "docker"
	RequireSandbox = "require_sandbox"
	// Tofu and Terraform are also the names of their programs.
	Tofu           = "tofu"
	Terraform      = "terraform"
	DryRun         = "dry_run"
	PackageManager = "package_manager"
	Root           = "root"
	Systemd        = "systemd"
	User           = "user"
	UID            = "uid"
	// Groups has the number and the name of each of the user's groups.
	Groups = "groups"
	// TrustFile is the whole path at which the agent looks for its trust file. An older agent does not report it.
	TrustFile = "trust_file"
)

// Names are the facts that every node reports.
var Names = []string{
	"arch", Bubblewrap, "cpus", "distro", "distro_version", Docker, DryRun, Groups, "hostname", "kernel", "os",
	PackageManager, RequireSandbox, Root, Systemd, Terraform, Tofu, TrustFile, UID, User,
}

// Settings are those of an agent's that show in its facts.
type Settings struct {
	DryRun, RequireSandbox bool
	// TofuDir contains the engines of tofu tasks. Without it they are looked for in PATH.
	TofuDir string
	// TrustFile is a whole path, which need not exist.
	TrustFile string
}

// Clean keeps the facts that are known, in a form that can be stored.
func Clean(reported map[string]string) Facts {
	f := Facts{}
	for name, value := range reported {
		if slices.Contains(Names, name) {
			f[name] = text.Storable(strings.TrimSpace(value), 1000)
		}
	}
	return f
}

// Has reports whether a fact is true.
func (f Facts) Has(name string) bool { return f[name] == "true" }

// Typed returns the facts as expressions see them.
func (f Facts) Typed() map[string]any {
	typed := map[string]any{}
	for _, name := range Names {
		switch name {
		case Bubblewrap, Docker, DryRun, RequireSandbox, Root, Systemd, Terraform, Tofu:
			typed[name] = f.Has(name)
		case "cpus", UID:
			typed[name], _ = strconv.ParseInt(f[name], 10, 64)
		default:
			typed[name] = f[name]
		}
	}
	return typed
}
