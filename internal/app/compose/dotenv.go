package compose

import (
	"maps"
	"path"
	"slices"

	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/base/yamlfile"
	"github.com/countersign-deploy/countersign/internal/host/stack"
)

// composeSettings are those of Compose's own that say which stack it is.
var composeSettings = []string{"COMPOSE_FILE", "COMPOSE_PATH_SEPARATOR", "COMPOSE_PROFILES", "COMPOSE_PROJECT_NAME"}

func (r *reading) readVariables() error {
	name := path.Join(r.dir, ".env")
	content, from, _, err := r.fetchEnv(name, EnvFile)
	if err != nil {
		return err
	}
	isPlain := r.checkNotEncrypted(name, content)
	if r.variables, err = stack.Variables(content, r.Vars, r.onDisk(r.dir)); err != nil {
		return envFileError(name, err)
	}
	if isPlain {
		given := map[string]string{"PWD": r.variables["PWD"]}
		maps.Copy(given, r.Vars)
		r.checkEnvFile(envFile{name: name, content: text.FromFile(content), from: from, variables: given})
	}
	maps.DeleteFunc(r.variables, func(name, _ string) bool { return slices.Contains(stack.Inherited, name) })
	r.origins = r.topScope().traced(content, from, r.Vars)
	r.noteOverrides(from)
	r.noteKnown(r.variables)
	if refused := r.decideShape(nil, r.topScope(), composeSettings...); refused != nil {
		return refused
	}
	return nil
}

// includedVariables adds to an include's scope its own env files, under the variables of the file that includes it.
func (r *reading) includedVariables(envFiles []*yamlfile.Node, inner, outer scope) (_ scope, err error) {
	if len(envFiles) == 0 {
		envFiles = []*yamlfile.Node{nil}
	}
	inner.variables, inner.origins = outer.variables, outer.origins
	// Compose reads them as if they were one file.
	var together []byte
	for _, at := range envFiles {
		name := path.Join(inner.dir, ".env")
		if at != nil {
			if name, err = r.pathAt(at, outer); err != nil {
				return inner, err
			}
		}
		content, from, found, err := r.fetchEnv(name, EnvFile)
		switch {
		case err != nil:
			return inner, err
		case !found && at != nil:
			return inner, r.lacking(at.Errorf("the repository has no file %s", name), name)
		case !found:
			continue
		}
		if err := r.copyOut(name, content); err != nil {
			return inner, err
		}
		if r.checkNotEncrypted(name, content) {
			r.checkEnvFile(envFile{name: name, content: string(content), from: from, variables: inner.variables})
		}
		// Alone first, so that a mistake gets its own line's number.
		if _, err := stack.Variables(content, inner.variables, outer.variables["PWD"]); err != nil {
			return inner, envFileError(name, err)
		}
		together = append(together, text.FromFile(content)+"\n"...)
		if inner.variables, err = stack.Variables(together, outer.variables, outer.variables["PWD"]); err != nil {
			return inner, envFileError(name, err)
		}
		inner.origins = inner.traced(content, from, outer.variables)
		r.noteKnown(inner.variables)
	}
	return inner, nil
}
