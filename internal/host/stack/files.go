package stack

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/plan"
)

// The files that we write for Compose.
const (
	envFileName      = "compose.env"
	overrideFileName = "compose.override.yaml"
)

// project is a way to run Compose on a set of files.
type project struct {
	node      Node
	version   string
	argv, env []string
}

func (p project) run(ctx context.Context, args ...string) error {
	return p.node.Run(ctx, Process{Argv: slices.Concat(p.argv, args), Env: p.env})
}

// withOverride writes a Compose file, and lays it over the others.
func (p project) withOverride(path string, content []byte) (project, error) {
	p.argv = slices.Concat(p.argv, []string{"--file", path})
	return p, os.WriteFile(path, content, 0o600)
}

// projectIn returns the app as it stands under root. Our own files for Compose go to scratch.
func (d Deployment) projectIn(ctx context.Context, root, scratch string) (project, error) {
	p, err := d.compose(ctx)
	if err != nil {
		return project{}, err
	}
	appDir := filepath.Join(root, d.AppPath)
	envFile, private, err := d.variables(appDir)
	if err != nil {
		return project{}, err
	}
	envPath := filepath.Join(scratch, envFileName)
	if err := os.WriteFile(envPath, envFile, 0o600); err != nil {
		return project{}, err
	}
	p.argv = append(p.argv, "--project-name", d.name(), "--project-directory", d.projectDir(root), "--env-file", envPath)
	for _, name := range d.Stack.Files {
		p.argv = append(p.argv, "--file", filepath.Join(appDir, name))
	}
	for _, profile := range d.Stack.Profiles {
		p.argv = append(p.argv, "--profile", profile)
	}
	p.env = slices.Concat(private, environment())
	if d.Stack.Home != "" {
		if p.env, err = withHome(p.env, d.Stack.Home); err != nil {
			return project{}, err
		}
	}
	return p.withOverride(filepath.Join(scratch, overrideFileName), d.override())
}

// projectDir is where relative paths start: beside the first file, as Compose has it.
func (d Deployment) projectDir(root string) string {
	return filepath.Dir(filepath.Join(root, d.AppPath, d.Stack.Files[0]))
}

var quoteEnv = strings.NewReplacer(`\`, `\\`, `"`, `\"`, `$`, `\$`, "\n", `\n`, "\r", `\r`)

// variables returns the values that Prepare saw, less those with which a repository could configure Compose itself.
// Env, and what .env makes of it, is for the environment. The rest is for a file, where it cannot affect the program.
func (d Deployment) variables(appDir string) (file []byte, private []string, err error) {
	given, err := d.envFile(appDir)
	if err != nil {
		return nil, nil, err
	}
	withEnv, withStandIns := map[string]string{}, map[string]string{}
	maps.Copy(withEnv, d.Vars)
	maps.Copy(withStandIns, d.Vars)
	for name, value := range d.Env {
		withEnv[name], withStandIns[name] = value, value+"?"
	}
	variables, err := Variables(given, withEnv, appDir)
	unaffected, _ := Variables(given, withStandIns, appDir)
	for _, name := range text.Keys(variables) {
		switch value := variables[name]; {
		case ConfiguresCompose(name):
		case value == unaffected[name]:
			file = fmt.Appendf(file, "%s=\"%s\"\n", name, quoteEnv.Replace(value))
		case !slices.Contains(Inherited, name):
			private = append(private, name+"="+value)
		}
	}
	return file, private, err
}

// envFile returns the app's .env. One that was put on the node by hand was never approved.
func (d Deployment) envFile(appDir string) ([]byte, error) {
	name := filepath.Join(d.AppPath, ".env")
	if content, isImported := d.Imported(name); isImported {
		return content, nil
	}
	if d.InRelease(name) == "" {
		return nil, nil
	}
	return os.ReadFile(filepath.Join(appDir, ".env"))
}

// quote writes a value for a Compose file.
func quote(s string) string {
	quoted, _ := json.Marshal(s)
	return strings.ReplaceAll(string(quoted), "$", "$$")
}

// override is laid over the app's Compose files. It pins the images and labels the services.
func (d Deployment) override() []byte {
	out := []byte("services:\n")
	for _, s := range d.Stack.Services {
		out = fmt.Appendf(out, "  %s:\n    image: %s\n    labels: {%s: %s, %s: %s}\n",
			quote(s.Name), quote(d.imageOf(s.Name)), ownerLabel, quote(d.Project), versionLabel, quote(d.version(s)))
		if d.Shared != "" && s.ContainerName != "" {
			out = fmt.Appendf(out, "    container_name: %s\n", quote(d.own(s.ContainerName)))
		}
		// One host has each port once, so a node that shares it takes free ones.
		if d.Shared != "" && len(s.Ports) > 0 {
			out = append(out, "    ports: !override\n"...)
			for _, port := range s.Ports {
				out = fmt.Appendf(out, "      - %s\n", quote("127.0.0.1::"+port))
			}
		}
	}
	for section, resources := range map[string][]plan.Resource{"volumes": d.Stack.Volumes, "networks": d.Stack.Networks} {
		heading := section + ":\n"
		for _, r := range resources {
			if d.Shared != "" && r.Name != "" && !r.External {
				out, heading = fmt.Appendf(out, "%s  %s: {name: %s}\n", heading, quote(r.Key), quote(d.nameOfResource(r))), ""
			}
		}
	}
	return out
}

func (d Deployment) nameOfResource(r plan.Resource) string {
	switch {
	case r.External:
		return r.Name
	case r.Name != "":
		return d.own(r.Name)
	}
	return d.NameOf(d.Stack) + "_" + r.Key
}
