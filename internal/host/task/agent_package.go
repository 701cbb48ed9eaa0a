package task

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/host/stack"
	"github.com/countersign-deploy/countersign/internal/host/upgrade"
	"github.com/countersign-deploy/countersign/internal/model/facts"
)

// packageFormat is how one package manager deals with the file of a package.
type packageFormat struct {
	noun, magic string
	// describe prints a file's name and version, and toTar turns it into an archive, from standard input.
	describe, toTar []string
	// listed prints the version that is installed under a name, and owner succeeds for a path that is from a package.
	listed, owner []string
	// download puts a version of the agent's package in a folder.
	download func(ctx context.Context, h *Host, version, dir string) error
	// install takes a lower version too, and the same again.
	install func(ctx context.Context, h *Host, file string) (string, error)
}

var packageFormats = map[string]packageFormat{
	"apt": {
		noun: "a .deb", magic: "!<arch>\n",
		describe: []string{"dpkg-deb", "--show", "--showformat", "${Package} ${Version}", "--"},
		toTar:    []string{"dpkg-deb", "--fsys-tarfile", "-"},
		listed:   []string{"dpkg-query", "--show", "--showformat", "${db:Status-Status} ${Version}", "--"},
		owner:    []string{"dpkg-query", "--search", "--"},
		download: aptDownload,
		install: func(ctx context.Context, h *Host, file string) (string, error) {
			return apt(ctx, h, "install", "--reinstall", "--allow-downgrades", "--no-install-recommends", "--no-remove", "--", file)
		},
	},
	"dnf": {
		noun: "an .rpm", magic: "\xed\xab\xee\xdb",
		describe: []string{"rpm", "--query", "--package", "--nosignature", "--queryformat", "%{NAME} %{VERSION}-%{RELEASE}", "--"},
		toTar:    []string{"rpm2archive", "-"},
		listed:   []string{"rpm", "--query", "--queryformat", "installed %{VERSION}-%{RELEASE}", "--"},
		owner:    []string{"rpm", "--query", "--file", "--"},
		download: dnfDownload,
		install: func(ctx context.Context, h *Host, file string) (string, error) {
			return h.whenUnlocked(ctx, lockPatience, func() (string, error) {
				return h.doListening(ctx, "rpm", "--upgrade", "--oldpackage", "--replacepkgs", "--replacefiles", "--", file)
			})
		},
	},
}

func aptDownload(ctx context.Context, h *Host, version, dir string) error {
	// The package may be in another repository than one that is down, and its checksum is known.
	if _, err := apt(ctx, h, "update"); ctx.Err() != nil {
		return err
	}
	argv := slices.Concat(aptGet, []string{"-o", "APT::Sandbox::User=root", "download", "--", agentPackage + "=" + version})
	if err := h.run(ctx, stack.Process{Argv: argv, Env: systemEnvironment(), Dir: dir}); err != nil {
		return fmt.Errorf("apt-get: %w", err)
	}
	return nil
}

// dnfDownload has three ways: before dnf 5, download is a plugin, and install passes over a version that is installed.
func dnfDownload(ctx context.Context, h *Host, version, dir string) (err error) {
	for _, verb := range [][]string{{"download"}, {"install", "--downloadonly"}, {"reinstall", "--downloadonly"}} {
		err = dnf(ctx, h, slices.Concat([]string{"--refresh"}, verb, []string{"--destdir", dir, agentPackage + "-" + version})...)
		if got, _ := os.ReadDir(dir); len(got) > 0 || ctx.Err() != nil {
			break
		}
	}
	return err
}

func (h *Host) fetchAgentPackage(ctx context.Context, version string, want digest.Digest, to string) error {
	dir := to + ".d"
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	format, isManaged := packageFormats[h.Node.Facts[facts.PackageManager]]
	if !isManaged {
		return errNoPackageManager
	}
	if err := format.download(ctx, h, version, dir); err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	// What the package depends on may have come with it, and a repository names its files as it likes.
	var others []string
	for _, e := range entries {
		file := filepath.Join(dir, e.Name())
		have, err := digest.CopyFile(io.Discard, file)
		if err != nil {
			return err
		}
		if have == want {
			return os.Rename(file, to)
		}
		others = append(others, e.Name()+" has the SHA-256 "+have.Hex())
	}
	if others == nil {
		return fmt.Errorf("the repositories have no %s %s", agentPackage, version)
	}
	return fmt.Errorf("%s, not %s", text.List(others), want.Hex())
}

// listedVersion is empty unless a package of that name is installed in full.
func (h *Host) listedVersion(ctx context.Context, p upgrade.Package) string {
	format, isKnown := packageFormats[p.Manager]
	if !isKnown {
		return ""
	}
	said, _, _ := h.ask(ctx, append(slices.Clip(format.listed), p.Name)...)
	if version, isInstalled := strings.CutPrefix(said, "installed "); isInstalled {
		return version
	}
	return ""
}

// guardsPackages lends the guard of an upgrade the package managers.
type guardsPackages struct{}

func (guardsPackages) host(ctx context.Context) *Host {
	return &Host{Output: os.Stderr, Mark: upgrade.GuardCommand, Kill: ctx.Done()}
}

func (g guardsPackages) Install(ctx context.Context, p upgrade.Package, file string) (string, error) {
	return packageFormats[p.Manager].install(ctx, g.host(ctx), file)
}

func (g guardsPackages) Listed(ctx context.Context, p upgrade.Package) string {
	return g.host(ctx).listedVersion(ctx, p)
}

// GuardUpgrade is what upgrade.GuardCommand does.
func GuardUpgrade(ctx context.Context, dir string, log *slog.Logger) error {
	return upgrade.Guard(ctx, upgrade.Dir(dir), guardsPackages{}, log)
}
