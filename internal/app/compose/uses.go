package compose

import (
	"path"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"

	"github.com/countersign-deploy/countersign/internal/base/text"
)

// use is one path that a service reads, as compose-go resolved it.
type use struct {
	// key is the service's key that names it.
	key, path, target       string
	writable, optional, raw bool
}

func (u use) isSettings() bool { return u.key == "env_file" || u.key == "label_file" }

func usesOf(project *types.Project, s types.ServiceConfig) []use {
	var uses []use
	for _, v := range s.Volumes {
		if v.Type == types.VolumeTypeBind {
			uses = append(uses, use{key: "volumes", path: v.Source, target: v.Target, writable: !v.ReadOnly})
		} else if options := project.Volumes[v.Source].DriverOpts; strings.Contains(options["o"], "bind") {
			uses = append(uses, use{key: "volumes", path: options["device"], target: v.Target, writable: !v.ReadOnly})
		}
	}
	for _, f := range s.EnvFiles {
		uses = append(uses, use{key: "env_file", path: f.Path, optional: !bool(f.Required), raw: f.Format == "raw"})
	}
	for _, name := range s.LabelFiles {
		uses = append(uses, use{key: "label_file", path: name})
	}
	for _, c := range s.Configs {
		uses = append(uses, use{key: "configs", path: project.Configs[c.Source].File})
	}
	for _, secret := range s.Secrets {
		uses = append(uses, use{key: "secrets", path: project.Secrets[secret.Source].File})
	}
	for _, option := range s.SecurityOpt {
		uses = append(uses, use{key: "security_opt", path: seccompProfile(option, project.WorkingDir)})
	}
	if b := s.Build; b != nil {
		dockerfile := b.Dockerfile
		if !path.IsAbs(dockerfile) && b.DockerfileInline == "" {
			dockerfile = path.Join(b.Context, dockerfile)
		}
		uses = append(uses, use{key: "build", path: b.Context}, use{key: "build", path: dockerfile})
		for _, name := range text.Keys(b.AdditionalContexts) {
			if context := b.AdditionalContexts[name]; !strings.HasPrefix(context, "service:") && !strings.HasPrefix(context, "docker-image://") {
				uses = append(uses, use{key: "build", path: context})
			}
		}
		for _, secret := range b.Secrets {
			uses = append(uses, use{key: "secrets", path: project.Secrets[secret.Source].File})
		}
	}
	return slices.DeleteFunc(uses, func(u use) bool { return u.path == "" })
}

// seccompProfile returns the file that Compose reads for a security option, or "".
func seccompProfile(option, projectDir string) string {
	at := strings.IndexAny(option, "=:")
	if at < 0 || option[:at] != "seccomp" {
		return ""
	}
	switch profile := option[at+1:]; {
	case profile == "unconfined" || profile == "builtin":
		return ""
	case path.IsAbs(profile):
		return profile
	default:
		return path.Join(projectDir, profile)
	}
}

// place says whether a use is inside the repository, and where. If it is not, it is on the node.
func (r *reading) place(service string, u use) (source string, inside bool, err error) {
	clean := path.Clean(u.path)
	switch {
	case clean == r.root:
		return ".", true, nil
	case strings.HasPrefix(clean, r.root+"/"):
		return strings.TrimPrefix(clean, r.root+"/"), true, nil
	case strings.HasPrefix(clean+"/", r.scratch+"/"):
		return "", false, r.serviceError(service, u.key, "a relative path leads out of the repository").
			WithHint("Move what it names into the repository's folder, and commit or import it. For something on the node, write the absolute path.")
	case u.key == "build":
		return "", false, r.serviceError(service, u.key, "it builds from %s, which the approval would not cover", u.path).
			WithHint("Commit it to the repository, or add it as a submodule.")
	}
	return "", false, nil
}
