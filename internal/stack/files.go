package stack

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/text"
)

// composeIn writes our two files for Compose, and returns a way to run it on the app as it stands under root.
func (d Deployment) composeIn(ctx context.Context, root string) (func(ctx context.Context, args ...string) error, error) {
	argv, err := d.composeProgram(ctx)
	if err != nil {
		return nil, err
	}
	appDir := filepath.Join(root, d.AppPath)
	envFile, private, err := d.variables(appDir)
	if err != nil {
		return nil, err
	}
	envPath, overridePath := filepath.Join(d.WorkDir, "compose.env"), filepath.Join(d.WorkDir, "compose.override.yaml")
	argv = append(argv, "--project-name", d.NameOf(d.Stack), "--project-directory", d.projectDir(root), "--env-file", envPath)
	for _, name := range d.Stack.Files {
		argv = append(argv, "--file", filepath.Join(appDir, name))
	}
	for _, profile := range d.Stack.Profiles {
		argv = append(argv, "--profile", profile)
	}
	return func(ctx context.Context, args ...string) error {
		return d.Run(ctx, Process{Argv: slices.Concat(argv, []string{"--file", overridePath}, args), Env: append(private, environment()...)})
	}, errors.Join(os.WriteFile(envPath, envFile, 0o600), os.WriteFile(overridePath, d.override(), 0o600))
}

// projectDir is where relative paths start: beside the first file, as Compose has it.
func (d Deployment) projectDir(root string) string {
	return filepath.Dir(filepath.Join(root, d.AppPath, d.Stack.Files[0]))
}

var quoteEnv = strings.NewReplacer(`\`, `\\`, `"`, `\"`, `$`, `\$`, "\n", `\n`, "\r", `\r`)

// variables returns the values that Prepare saw, less those with which a repository could configure Compose itself.
// Env, and what .env makes of it, is for the environment. The rest is for a file, where it cannot affect the program.
func (d Deployment) variables(appDir string) (file []byte, private []string, err error) {
	var given []byte
	// One that was put on the node by hand was never approved.
	if d.InRelease(filepath.Join(d.AppPath, ".env")) != "" {
		if given, err = os.ReadFile(filepath.Join(appDir, ".env")); err != nil {
			return nil, nil, err
		}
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

// override is laid over the app's Compose files. It pins the images and labels the services.
func (d Deployment) override() []byte {
	quote := func(s string) string {
		quoted, _ := json.Marshal(s)
		return strings.ReplaceAll(string(quoted), "$", "$$")
	}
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
	for section, resources := range map[string][]Resource{"volumes": d.Stack.Volumes, "networks": d.Stack.Networks} {
		heading := section + ":\n"
		for _, r := range resources {
			if d.Shared != "" && r.Name != "" && !r.External {
				out, heading = fmt.Appendf(out, "%s  %s: {name: %s}\n", heading, quote(r.Key), quote(d.nameOfResource(r))), ""
			}
		}
	}
	return out
}

func (d Deployment) nameOfResource(r Resource) string {
	switch {
	case r.External:
		return r.Name
	case r.Name != "":
		return d.own(r.Name)
	}
	return d.NameOf(d.Stack) + "_" + r.Key
}
