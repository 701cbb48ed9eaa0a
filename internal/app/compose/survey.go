package compose

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/base/yamlfile"
	"github.com/countersign-deploy/countersign/internal/host/stack"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/secret"
)

// Survey has a load read the real files of a working copy in place of imports, and note what an import must store.
// Its findings stand even if the load fails. No error of such a load quotes a value that would be encrypted.
type Survey struct {
	// Find returns a file that git lacks, if it is one to import. The path has git's links followed.
	Find func(path string, role Role) (content []byte, found bool, err error)
	// List returns the paths of the files below a folder, or none if it is no folder.
	List func(folder string) ([]string, error)
	// Getenv, if set, reads the shell in which Compose would be run by hand.
	Getenv func(name string) string
	// Public lets a value that looks like a secret become a var.
	Public bool
	// AllowUnset reads a variable that is not set as nothing, as Compose does.
	AllowUnset bool

	// Vars are the variables of the found files that decide the stack's shape.
	Vars map[string]FoundVar
	// Unset are the variables that the stack reads, with no default, and nothing sets.
	// Required are those without which it says that it must not start.
	Unset, Required []string
	// UnsetInShape are those of Unset that decide the shape.
	UnsetInShape []string
	// FromShell are the variables for which Compose by hand would take another value from the shell.
	FromShell []string
	// NamesItself says that the files name the stack. Otherwise Compose by hand names it after its folder.
	NamesItself bool
	// OnNode are the absolute paths that the services use.
	OnNode map[string]bool
	// Overridden are the variables of a found .env to which a var gives another value.
	Overridden []string
	// Known are the variables that are set where a found env file is read.
	Known map[string]bool
	// Unread has, by env file, the variables that it sets while the Compose files read them as unset.
	Unread map[string][]string
	// UsedFromGit are the env files, secrets and configs that the draft has.
	UsedFromGit []string
	// Lacking is the file for want of which the load failed, if any.
	Lacking string
}

// NewSurvey returns one that has found nothing yet.
func NewSurvey() Survey {
	return Survey{Vars: map[string]FoundVar{}, Known: map[string]bool{}, Unread: map[string][]string{}, OnNode: map[string]bool{}}
}

// FoundVar is a variable that is to become a var.
type FoundVar struct {
	Value, File string
	LooksSecret bool
	// IsRelocated says that it starts with ${PWD}, and the var with a dot.
	IsRelocated bool
}

func (r *reading) findInWorkingCopy(name string, role Role) (*importedFile, error) {
	if r.has(name) {
		if (role.Format().IsEnv() || role == Granted) && !slices.Contains(r.Survey.UsedFromGit, name) {
			r.Survey.UsedFromGit = append(r.Survey.UsedFromGit, name)
		}
		return nil, nil
	}
	content, found, err := r.Survey.Find(name, role)
	if err != nil || !found {
		return nil, err
	}
	if r.imported[name] == nil {
		r.imported[name] = &importedFile{Import: plan.Import{Path: name, Format: role.Format()}, content: content}
	}
	return r.imported[name], nil
}

func (r *reading) noteKnown(variables map[string]string) {
	if r.Survey == nil {
		return
	}
	for name := range variables {
		r.Survey.Known[name] = true
	}
}

// makeVar notes an imported variable that decides the shape, unless it cannot be a var.
func (r *reading) makeVar(at *yamlfile.Node, o origin, s scope) *fault.Error {
	found := FoundVar{Value: o.value, File: o.file}
	// A var is never expanded, and the app's folder is another on each node.
	if rest, fromPWD := strings.CutPrefix(o.value, r.onDisk(r.dir)); fromPWD {
		found.Value, found.IsRelocated = "."+rest, true
	}
	secretName := ""
	for _, name := range r.mentions.sourcesOf(o.name) {
		_, varies := r.Varying[name]
		isVersion := name == stack.VersionVariable && s.origins[name] == nil
		if varies || isVersion || (name == "PWD" && strings.Contains(found.Value, r.scratch)) {
			return refusal(at, "%s in %s decides the stack's shape, and is made from %s, which has no fixed value", o.name, o.file, name).
				WithHint("Write ${%s} in the Compose file itself.", name)
		}
		value := s.variables[name]
		if name == o.name {
			value = found.Value
		}
		if s.origins[name] != nil && secret.VarLooksSecret(name, value) {
			found.LooksSecret, secretName = true, name
		}
	}
	if found.LooksSecret && !r.Survey.Public {
		return refusal(at, "%s in %s looks like a secret, and it decides the stack's shape here, so all who may view the project would see it", secretName, o.file).
			WithHint("A secret can stand in environment, command, labels and other settings, or be a Compose secret, for a build too. If it is no secret, add --public.")
	}
	if other, has := r.Survey.Vars[o.name]; has && other.Value != found.Value && other.File != o.file {
		return refusal(at, "%s decides the stack's shape, so it must become a var, and %s and %s give it different values", o.name, other.File, o.file).
			WithHint("A var has one value for the whole project. Rename the variable in one of them, or deploy each as a project of its own.")
	}
	r.Survey.Vars[o.name] = found
	return nil
}

// constantName is written as a variable's name is. Anything else after a $ is mostly part of a hash or a script.
var constantName = regexp.MustCompile(`^[A-Z][A-Z0-9_]*$`)

// passesUnset notes a variable that a value reads and nothing sets, and reports whether to read it as nothing.
func (r *reading) passesUnset(name, value string) bool {
	isMeant := constantName.MatchString(name) || strings.Contains(value, "${"+name+"}")
	// Nothing is never right for these.
	needsValue := name == homeVariable || name == stack.VersionVariable ||
		slices.Contains(stack.Inherited, name) || stack.ConfiguresCompose(name) || r.comesFromShell(name)
	if r.Survey == nil || !isMeant || needsValue {
		return false
	}
	if !slices.Contains(r.Survey.Unset, name) {
		r.Survey.Unset = append(r.Survey.Unset, name)
	}
	return r.Survey.AllowUnset
}

// withoutValues returns, for a load that failed with real values, an error that quotes none but those of vars.
func (r *reading) withoutValues(ctx context.Context, details types.ConfigDetails) error {
	r.isVeiled = true
	if _, _, err := r.load(ctx, details); err != nil {
		return r.locate(err)
	}
	return fault.New(fault.InvalidApp, "Compose refuses the stack for a value in %s", text.List(text.Keys(r.imported))).
		WithHint("Its own message may quote the value. To read that, run docker compose config in %s.", r.dir)
}

// noteOverrides finds the values of a working copy's env file that a var would replace.
func (r *reading) noteOverrides(from *importedFile) {
	if r.Survey == nil || from == nil {
		return
	}
	own, _ := stack.Variables(from.content, nil, r.onDisk(r.dir))
	var names []string
	for _, name := range text.Keys(own) {
		if value, isVar := r.Vars[name]; isVar && value != own[name] {
			names = append(names, name)
		}
	}
	r.Survey.Overridden = names
}

// isUncommitted reports whether a survey finds a Compose file that git lacks.
func (r *reading) isUncommitted(name string) bool {
	if r.Survey == nil {
		return false
	}
	_, found, _ := r.Survey.Find(name, ComposeFile)
	return found
}
