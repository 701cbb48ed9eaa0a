package compose

import (
	"path"
	"slices"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/envfile"
	"github.com/countersign-deploy/countersign/internal/model/plan"
)

// Compose, when it is run by hand, has sources of variables that a deploy lacks. These checks find the ones in use.

// loginVariables are set in every user's shell, though perhaps not in the one that reads the working copy.
var loginVariables = []string{"USER", "LOGNAME"}

// comesFromShell reports whether Compose by hand would have a value for a variable that no file sets.
func (r *reading) comesFromShell(name string) bool {
	return r.Survey != nil && r.Survey.Getenv != nil && (slices.Contains(loginVariables, name) || r.Survey.Getenv(name) != "")
}

// noteShell finds the variables for which the shell's value would take the place of .env's, or of a default.
func (r *reading) noteShell() {
	if r.Survey == nil || r.Survey.Getenv == nil {
		return
	}
	r.Survey.FromShell = slices.DeleteFunc(append(r.mentions.all(), composeSettings...), func(name string) bool {
		_, isVar := r.Vars[name]
		value := r.Survey.Getenv(name)
		return isVar || name == "PWD" || value == "" || value == r.variables[name]
	})
	r.Survey.FromShell = slices.Compact(slices.Sorted(slices.Values(r.Survey.FromShell)))
}

// checkEnvBesideFile is for a first Compose file in another folder than the app's. Compose by hand reads the .env there.
func (r *reading) checkEnvBesideFile() (err error) {
	if r.projectDir == r.dir {
		return nil
	}
	name := path.Join(r.projectDir, ".env")
	var content []byte
	if r.has(name) {
		content, _, err = r.fetch(name)
	} else if r.Survey != nil {
		content, _, err = r.Survey.Find(name, UnreadEnvFile)
	}
	lost := r.readAndUnset(content, func(name string) bool { _, isSet := r.variables[name]; return isSet })
	if len(lost) > 0 {
		r.flaw(fault.New(fault.InvalidApp, "%s sets %s, which Compose by hand would read, and a deploy reads only the .env of the app's folder", name, text.List(lost)).
			WithHint("Move its lines to %s, or make that a link to it.", path.Join(r.dir, ".env")))
	}
	return err
}

// noteUnread finds a stack that seems to be started with --env-file, which no file records.
// It must come before the services' env files are read.
func (r *reading) noteUnread() {
	if r.Survey == nil {
		return
	}
	for name, file := range r.imported {
		if file.Format != plan.EnvFile || path.Base(name) == ".env" {
			continue
		}
		if lost := r.readAndUnset(file.content, func(name string) bool { return r.Survey.Known[name] }); len(lost) > 0 {
			r.Survey.Unread[name] = lost
		}
	}
}

// readAndUnset returns the names in an env file that the Compose files read, and get no value for.
func (r *reading) readAndUnset(content []byte, isSet func(name string) bool) (names []string) {
	for a := range envfile.Assignments(text.FromFile(content)) {
		if _, isRead := r.mentions.decidesImage[a.Key]; isRead && !isSet(a.Key) && !slices.Contains(names, a.Key) {
			names = append(names, a.Key)
		}
	}
	return names
}
