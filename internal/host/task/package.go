package task

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/model/facts"
)

// A name cannot pass for an option, a file or a pattern, nor end in the - with which apt removes.
var packageName = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9._+:-]*[A-Za-z0-9+])?(=[0-9][A-Za-z0-9._+:~^-]*)?$`)

var errNoPackageManager = errors.New("this node has neither apt nor dnf")

// Package installs or removes packages, with apt or dnf. It upgrades nothing that is not given a version.
type Package struct {
	Name   []string `json:"name" required:"true" doc:"One package or a list. NAME=VERSION asks for exactly that version."`
	Absent bool     `json:"absent,omitempty" doc:"Removes the packages instead."`
}

// Validate implements Spec.
func (p *Package) Validate(v *Validator) {
	for _, name := range p.Name {
		v.refuse("name", !packageName.MatchString(name), "%q is not a package's name, or NAME=VERSION", name)
		v.refuse("name", p.Absent && strings.Contains(name, "="), "a package that is absent has no version")
	}
}

// Summary implements Spec.
func (p *Package) Summary() string {
	if p.Absent {
		return "no " + strings.Join(p.Name, ", ")
	}
	return strings.Join(p.Name, ", ")
}

// packageManager is how one family of distributions does it.
type packageManager struct {
	// query prints a line for each match of a name: "installed", and each way to write its version.
	query           []string
	install, remove func(ctx context.Context, h *Host, names []string) error
}

var packageManagers = map[string]packageManager{
	"apt": {
		query:   []string{"dpkg-query", "--show", "--showformat", "${db:Status-Status} ${Version}\n", "--"},
		install: aptInstall,
		remove:  aptRemove,
	},
	"dnf": {
		query: []string{"rpm", "--query", "--whatprovides", "--queryformat", "installed %{VERSION} %{VERSION}-%{RELEASE} %{EPOCHNUM}:%{VERSION}-%{RELEASE}\n", "--"},
		install: func(ctx context.Context, h *Host, names []string) error {
			// Left to itself, dnf believes lists that are two days old.
			args := []string{"--refresh", "install"}
			for _, name := range names {
				args = append(args, strings.Replace(name, "=", "-", 1))
			}
			return dnf(ctx, h, args...)
		},
		remove: func(ctx context.Context, h *Host, names []string) error {
			return dnf(ctx, h, append([]string{"remove"}, names...)...)
		},
	},
}

func dnf(ctx context.Context, h *Host, args ...string) error {
	_, err := h.whenUnlocked(ctx, lockPatience, func() (string, error) {
		return h.doListening(ctx, append([]string{"dnf", "--assumeyes", "--quiet"}, args...)...)
	})
	return err
}

// pending returns the packages that are not as they should be.
func (p *Package) pending(ctx context.Context, h *Host) (m packageManager, names []string, err error) {
	m, ok := packageManagers[h.Node.Facts[facts.PackageManager]]
	if !ok {
		return m, nil, errNoPackageManager
	}
	for _, wanted := range p.Name {
		name, version, _ := strings.Cut(wanted, "=")
		out, code, err := h.ask(ctx, append(slices.Clip(m.query), name)...)
		if err != nil {
			return m, nil, err
		}
		if code > 1 {
			return m, nil, fmt.Errorf("%s cannot read the list of packages", m.query[0])
		}
		installed := slices.ContainsFunc(strings.Split(out, "\n"), func(line string) bool {
			return strings.HasPrefix(line, "installed ") && (version == "" || slices.Contains(strings.Fields(line), version))
		})
		if installed == p.Absent {
			names = append(names, wanted)
		}
	}
	return m, names, nil
}

// Check implements Spec.
func (p *Package) Check(ctx context.Context, h *Host) (string, error) {
	switch _, names, err := p.pending(ctx, h); {
	case len(names) == 0:
		return "", err
	case p.Absent:
		return "remove " + strings.Join(names, ", "), nil
	default:
		return "install " + strings.Join(names, ", "), nil
	}
}

// Apply implements Spec.
func (p *Package) Apply(ctx context.Context, h *Host) error {
	m, names, err := p.pending(ctx, h)
	if err != nil {
		return err
	}
	change := m.install
	if p.Absent {
		change = m.remove
	}
	if err := change(ctx, h, names); err != nil {
		return err
	}
	if _, names, err = p.pending(ctx, h); len(names) > 0 {
		return fmt.Errorf("the package manager is done, and %s is still not as asked: if that is a virtual package, name a real one", strings.Join(names, ", "))
	}
	return err
}
