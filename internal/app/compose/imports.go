package compose

import (
	"slices"

	"github.com/compose-spec/compose-go/v2/types"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/release"
)

// Role is what a stack uses a file for.
type Role int

// The roles. A file in one of the last three is never imported.
const (
	// EnvFile is .env, an env_file or a label_file.
	EnvFile Role = iota
	RawEnvFile
	// Granted is the file of a secret or a config.
	Granted
	ReadOnlyMount
	WritableMount
	// An approver must read these two.
	ComposeFile
	SeccompProfile
	// UnreadEnvFile is one that only Compose by hand would read.
	UnreadEnvFile
)

// Format returns how a file in this role is imported.
func (role Role) Format() plan.ImportFormat {
	switch role {
	case EnvFile:
		return plan.EnvFile
	case RawEnvFile:
		return plan.RawEnvFile
	}
	return plan.Opaque
}

func (u use) role() Role {
	switch {
	case u.raw:
		return RawEnvFile
	case u.isSettings():
		return EnvFile
	case u.key == "security_opt":
		return SeccompProfile
	case u.key != "volumes":
		return Granted
	case u.writable:
		return WritableMount
	}
	return ReadOnlyMount
}

const (
	importCommand = "deployctl project import PROJECT DIR"
	importAgain   = "Import again, from a working copy of this commit: " + importCommand
)

// importedFile is a file that the stack uses and git lacks.
type importedFile struct {
	plan.Import
	// content has stand-ins for the values, except in a survey.
	content []byte
}

// takeImport returns the import for a path that the draft covers, or nil if there is none.
func (r *reading) takeImport(name string, role Role) (*importedFile, error) {
	if r.Survey == nil && len(r.Imports) == 0 {
		return nil, nil
	}
	resolved, err := r.Draft.Resolve(name)
	if err != nil {
		return nil, err
	}
	if r.Survey != nil {
		return r.findInWorkingCopy(resolved, role)
	}
	stored, isImported := r.Imports.At(resolved)
	if _, isNowLink := r.Imports.At(name); isNowLink && name != resolved {
		return nil, inGitToo(name)
	}
	switch {
	case !isImported:
		return nil, nil
	case r.has(resolved):
		return nil, inGitToo(resolved)
	case role == SeccompProfile:
		return nil, nil
	case role.Format().IsEnv() && stored.Format != plan.EnvFile && stored.Format != role.Format():
		return nil, fault.New(fault.InvalidApp, "%s was imported for another use, and its variables are not known", resolved).
			WithHint(importAgain)
	}
	if r.imported[resolved] == nil {
		r.imported[resolved] = &importedFile{Import: stored, content: stored.StandIn()}
	}
	return r.imported[resolved], nil
}

func inGitToo(name string) error {
	return fault.New(fault.InvalidApp, "%s is both in git and imported, and only one of them can be used", name).
		WithHint("To use git's, import again, which drops the other: %s\n"+
			"If it was committed by mistake, take it out with git rm --cached, and change the secrets in it.", importCommand)
}

// fetchEnv returns an env file of git's or an imported one. from is nil for git's.
func (r *reading) fetchEnv(name string, role Role) (content []byte, from *importedFile, found bool, err error) {
	if content, found, err = r.fetch(name); err != nil {
		return nil, nil, false, err
	}
	if from, err = r.takeImport(name, role); from != nil {
		return from.content, from, true, nil
	}
	return content, nil, found, err
}

// hasRealValues says whether there is anything to check in an env file.
func (r *reading) hasRealValues(from *importedFile) bool { return from == nil || r.Survey != nil }

// takeImports comes before any service is described, since a folder that one mounts may contain another's import.
func (r *reading) takeImports(project *types.Project) error {
	for _, name := range project.ServiceNames() {
		for _, u := range usesOf(project, project.Services[name]) {
			if err := r.takeImportsOf(project, name, u); err != nil {
				return err
			}
		}
	}
	if r.Survey == nil {
		for _, name := range text.Keys(r.imported) {
			r.Result.Stack.Imports = append(r.Result.Stack.Imports, r.imported[name].Import)
		}
	}
	return nil
}

func (r *reading) takeImportsOf(project *types.Project, service string, u use) error {
	source, inside, _ := r.place(service, u)
	if !inside && r.Survey != nil {
		r.Survey.OnNode[u.path] = true
	}
	if !inside || u.key == "build" {
		return nil
	}
	file, err := r.takeImport(source, u.role())
	if err != nil || file != nil || (r.Survey == nil && len(r.Imports) == 0) || !mayBeSecretsFolder(project, u) {
		return err
	}
	return r.takeFolder(source, u.role())
}

// isThere reports whether a node will have something at a path, from git or imported.
func (r *reading) isThere(name string) bool {
	resolved, _ := r.Draft.Resolve(name)
	return r.imported[resolved] != nil || r.importedFolders[resolved] || r.has(name)
}

// addMountedImports makes the imports at or below the paths that a service mounts part of its files.
func (r *reading) addMountedImports(s *plan.Service, mounted []string) (err error) {
	if len(r.imported) == 0 {
		return nil
	}
	roots := make([]string, len(mounted))
	for i, name := range mounted {
		roots[i], _ = r.Draft.Resolve(name)
	}
	s.Imports = slices.DeleteFunc(text.Keys(r.imported), func(name string) bool { return !release.Within(name, roots) })
	if len(s.Imports) == 0 {
		s.Imports = nil
		return nil
	}
	parts := []any{s.Files}
	for _, name := range s.Imports {
		parts = append(parts, name, r.imported[name].Fingerprint())
	}
	s.Files, err = r.hash(parts)
	return err
}

// lacking words the refusal of a file that is neither in git nor imported.
func (r *reading) lacking(refused *fault.Error, name string) error {
	if r.Survey != nil {
		r.Survey.Lacking = name
	}
	return refused.WithHint("If git ignores it, import it from a working copy that has it: %s", importCommand)
}
