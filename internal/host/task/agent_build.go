package task

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/disk"
	"github.com/countersign-deploy/countersign/internal/host/stack"
	"github.com/countersign-deploy/countersign/internal/host/upgrade"
	"github.com/countersign-deploy/countersign/internal/model/facts"
)

const (
	agentProgram = "node-agent"
	// helpTimeout is for a new binary to print its help.
	helpTimeout = 30 * time.Second
)

// agentBuild is what the file of an agent task contains. It is kept, so that a check needs no download.
type agentBuild struct {
	Binary digest.Digest `json:"binary"`
	// Package is nil for a bare binary or an archive. Program is where it installs the binary.
	Package *upgrade.Package `json:"package,omitempty"`
	Program string           `json:"program,omitempty"`
}

func (a *Agent) buildFile(h *Host) string { return a.download().cached(h) + ".agent" }

func (a *Agent) knownBuild(h *Host) (b agentBuild, isKnown bool) {
	b, err := disk.ReadNonNull[agentBuild](a.buildFile(h))
	return b, err == nil
}

func (a *Agent) fetchBuild(ctx context.Context, h *Host) (b agentBuild, err error) {
	d := a.download()
	if a.Version == "" {
		err = d.fetch(ctx, h)
	} else if want, _ := d.digest(); !hasDigest(d.cached(h), want) {
		err = h.fetchAgentPackage(ctx, a.Version, want, d.cached(h))
	}
	if err != nil {
		return b, err
	}
	if b, isKnown := a.knownBuild(h); isKnown {
		return b, nil
	}
	if b, err = h.readBuild(ctx, d.cached(h), io.Discard); err != nil {
		return b, err
	}
	return b, disk.WriteJSON(a.buildFile(h), b)
}

// readBuild tells the file's format by its content, and copies the binary that is in it.
func (h *Host) readBuild(ctx context.Context, file string, binary io.Writer) (b agentBuild, err error) {
	f, err := os.Open(file)
	if err != nil {
		return b, err
	}
	defer f.Close()
	start := make([]byte, 8)
	_, _ = f.ReadAt(start, 0) // a file that is too short is no archive either
	if strings.HasPrefix(string(start), "\x7fELF") {
		b.Binary, err = digest.Copy(binary, f)
		return b, err
	}
	for manager, format := range packageFormats {
		if strings.HasPrefix(string(start), format.magic) {
			return h.readPackage(ctx, manager, f, binary)
		}
	}
	b.Binary, _, _, err = findAgent(f, binary)
	return b, err
}

func (h *Host) readPackage(ctx context.Context, manager string, f *os.File, binary io.Writer) (b agentBuild, err error) {
	format := packageFormats[manager]
	if h.Node.Facts[facts.PackageManager] != manager {
		return b, fmt.Errorf("the file is %s, and this node does not use %s", format.noun, manager)
	}
	described, code, err := h.ask(ctx, append(slices.Clip(format.describe), f.Name())...)
	if err != nil {
		return b, err
	}
	name, version, isDescribed := strings.Cut(described, " ")
	if code != 0 || !isDescribed {
		return b, fmt.Errorf("%s cannot read the package", format.describe[0])
	}
	content, err := os.CreateTemp(downloadsDir(h), disk.TempPrefix)
	if err != nil {
		return b, err
	}
	defer os.Remove(content.Name())
	defer content.Close()
	if err := h.run(ctx, stack.Process{Argv: format.toTar, Env: systemEnvironment(), Stdin: f, Stdout: content}); err != nil {
		return b, fmt.Errorf("%s: %w", format.toTar[0], err)
	}
	b.Package = &upgrade.Package{Manager: manager, Name: name, Version: version}
	b.Binary, b.Program, b.Package.Files, err = findAgent(content, binary)
	return b, err
}

// findAgent copies the binary out of an archive. It names that and the other files as if the archive were unpacked in /.
func findAgent(archive *os.File, binary io.Writer) (sum digest.Digest, program string, others []string, err error) {
	info, err := archive.Stat()
	if err != nil {
		return "", "", nil, err
	}
	err = walkArchive(archive, info.Size(), 0, func(e archiveEntry) (err error) {
		switch name := "/" + e.Name; {
		case !e.Mode.IsRegular() || e.Target != "":
		// A file of shell completions has the same name.
		case path.Base(name) != agentProgram || e.Mode&0o100 == 0:
			others = append(others, name)
		case program != "":
			return fmt.Errorf("it has more than one program called %s", agentProgram)
		default:
			program = name
			sum, err = digest.Copy(binary, e.Content)
		}
		return err
	})
	if err == nil && program == "" {
		err = fmt.Errorf("it has no program called %s", agentProgram)
	}
	if err != nil {
		return "", "", nil, fmt.Errorf("the file is no binary, archive or package of the agent: %w", err)
	}
	return sum, program, others, nil
}

// fits returns the service that the build would replace. It refuses what would leave a package manager's list untrue.
func (b agentBuild) fits(ctx context.Context, h *Host) (upgrade.Service, error) {
	s, err := upgrade.OwnService(ctx)
	if err != nil {
		return s, err
	}
	if b.Package != nil {
		if disk.RealPath(b.Program) != s.Program {
			return s, fmt.Errorf("the package installs %s, and %s runs %s: give a binary or an archive", b.Program, s.Unit, s.Program)
		}
		return s, nil
	}
	format, isManaged := packageFormats[h.Node.Facts[facts.PackageManager]]
	if !isManaged {
		return s, nil
	}
	_, code, err := h.ask(ctx, append(slices.Clip(format.owner), s.Program)...)
	if err == nil && code == 0 {
		err = fmt.Errorf("%s is from a package, so give %s or a version", s.Program, format.noun)
	}
	return s, err
}

// unpackAgent puts the new binary beside the old one. It refuses one that knows nothing of trials, and would
// take other runs while its records can still be put back.
func (h *Host) unpackAgent(ctx context.Context, file string, s upgrade.Service) error {
	old, err := os.Stat(s.Program)
	if err != nil {
		return err
	}
	err = disk.Replace(s.NewFile(), old.Mode().Perm(), func(f *os.File) error {
		_, err := h.readBuild(ctx, file, f)
		return err
	})
	if err != nil {
		return err
	}
	limited, cancel := context.WithTimeout(ctx, helpTimeout)
	defer cancel()
	probing := *h
	probing.Kill = limited.Done()
	err = probing.run(limited, stack.Process{Argv: []string{s.NewFile(), upgrade.GuardCommand, "--help"}, Env: systemEnvironment(), Stdout: io.Discard})
	switch {
	case err == nil || ctx.Err() != nil:
		return err
	case limited.Err() != nil:
		err = errors.New("it hangs")
	}
	return fmt.Errorf("the new agent does not run on this node, or is too old for this task: %w", err)
}
