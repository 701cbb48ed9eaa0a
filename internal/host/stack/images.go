package stack

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/distribution/reference"

	"github.com/countersign-deploy/countersign/internal/base/credential"
	"github.com/countersign-deploy/countersign/internal/base/disk"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/plan"
)

// fetchImages pulls, loads and builds what the node lacks.
func (d Deployment) fetchImages(ctx context.Context, files project, cfg config) error {
	var toBuild []plan.Image
	for _, image := range d.Images {
		switch _, have := d.imageID(ctx, d.imageOf(image.Service)); {
		case have:
		case image.Build == "" && image.Digest == "" && cfg.Services[image.Service].PullPolicy == "never":
			return fmt.Errorf("service %s: the node lacks %s, and its pull_policy is never", image.Service, image.Reference)
		case image.Build == "":
			wanted := plan.Base{Reference: image.Reference, Digest: image.Digest, Platform: d.Stack.PlatformOf(image.Service)}
			if err := d.bring(ctx, wanted); err != nil {
				return fmt.Errorf("service %s: %w", image.Service, err)
			}
		case image.BuiltBy == image.Service:
			toBuild = append(toBuild, image)
		}
	}
	return d.build(ctx, files, toBuild)
}

func (n Node) imageID(ctx context.Context, name string) (string, bool) {
	if image, err := n.quick.image(ctx, name); err == nil {
		return image.ID, true
	}
	return n.probe(ctx, "docker", "image", "inspect", "--format", "{{.Id}}", "--", name)
}

// bring loads an image from the run's archive, or else pulls it.
func (d Deployment) bring(ctx context.Context, image plan.Base) error {
	if image.Digest != "" && d.Archive != nil && d.Archive.HasImage(image.Digest) {
		if err := d.load(ctx, image); err != nil {
			return fmt.Errorf("cannot load %s from the bundle: %w", image.Reference, err)
		}
	} else if err := d.pull(ctx, image); err != nil {
		return fmt.Errorf("the node lacks %s, and cannot pull it: %w", image.Reference, err)
	}
	return nil
}

func (d Deployment) pull(ctx context.Context, image plan.Base) error {
	name := image.Name()
	p := Process{Argv: []string{"docker", "pull", "--quiet"}, Env: environment()}
	if home, err := os.UserHomeDir(); err == nil {
		p.Env = append(p.Env, "HOME="+home) // where a credential helper keeps its own settings
	}
	if image.Platform != "" {
		p.Argv = append(p.Argv, "--platform", image.Platform)
	}
	p.Argv = append(p.Argv, "--", name)

	logins, err := d.Logins(ctx)
	if err != nil {
		return err
	}
	// A login is on disk only for as long as the pull. Without one, the node's own applies.
	if i := slices.IndexFunc(logins, func(l Login) bool { return l.Host == RegistryOf(name) }); i >= 0 {
		dir := filepath.Join(d.WorkDir, "login")
		defer os.RemoveAll(dir)
		if err := logins[i].writeConfig(dir, dockerConfig()); err != nil {
			return err
		}
		p.Env = append(p.Env, "DOCKER_CONFIG="+dir)
	}
	// What is not pinned may be the only copy by the time that we would prune it.
	if image.Digest != "" {
		names := d.brought()
		delete(names, loadedName(image))
		names[name] = true
		if err := d.saveBrought(names); err != nil {
			return err
		}
	}
	return d.Run(ctx, p)
}

// RegistryOf returns the host that an image's name points to.
func RegistryOf(image string) string {
	named, err := reference.ParseNormalizedNamed(image)
	if err != nil {
		return ""
	}
	return strings.TrimSuffix(strings.ToLower(reference.Domain(named)), ":443")
}

// writeConfig makes a folder of docker's settings with this login alone. It keeps the contexts of the node's own
// folder, or the image could go to another engine than the stack's.
func (l Login) writeConfig(dir, own string) error {
	entry := map[string]string{"auth": base64.StdEncoding.EncodeToString([]byte(l.User + ":" + l.Password))}
	if l.User == credential.IdentityTokenUser {
		entry = map[string]string{"identitytoken": l.Password}
	}
	auths := map[string]map[string]string{l.Host: entry, l.Host + ":443": entry}
	if l.Host == "docker.io" {
		auths["https://index.docker.io/v1/"] = entry
	}
	// A crash may have left the folder.
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	var settings struct{ CurrentContext string }
	if own != "" {
		content, _ := os.ReadFile(filepath.Join(own, "config.json"))
		_ = json.Unmarshal(content, &settings) // docker too goes on without a file that it cannot read
		if err := os.Symlink(filepath.Join(own, "contexts"), filepath.Join(dir, "contexts")); err != nil {
			return err
		}
	}
	config, err := json.Marshal(map[string]any{"auths": auths, "currentContext": settings.CurrentContext})
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "config.json"), config, 0o600)
}

// brought lists the images that this project pulled or built. No other is ever removed.
func (n Node) brought() map[string]bool {
	content, _ := os.ReadFile(filepath.Join(n.WorkDir, "images"))
	names := map[string]bool{}
	for name := range strings.FieldsSeq(string(content)) {
		names[name] = true
	}
	return names
}

func (n Node) saveBrought(names map[string]bool) error {
	return disk.WriteFile(filepath.Join(n.WorkDir, "images"), []byte(strings.Join(text.Keys(names), "\n")), 0o600)
}

func (n Node) noteBrought(name string) error {
	names := n.brought()
	names[name] = true
	return n.saveBrought(names)
}

// PruneImages removes the images that the project brought and that are not to be kept. One that a container uses stays.
func (n Node) PruneImages(ctx context.Context, kept func() []string) error {
	names := n.brought()
	if len(names) == 0 {
		return nil
	}
	before, keep := len(names), kept()
	for name := range names {
		if slices.ContainsFunc(keep, func(other string) bool { return identity(other) == identity(name) }) {
			continue
		}
		if users, ok := n.probe(ctx, "docker", "ps", "--all", "--quiet", "--filter", "ancestor="+name); !ok || users != "" {
			continue
		}
		n.probe(ctx, "docker", "image", "rm", "--", name)
		if _, still := n.imageID(ctx, name); !still && ctx.Err() == nil {
			delete(names, name)
		}
	}
	if len(names) == before {
		return nil
	}
	return n.saveBrought(names)
}

// identity is a pinned image's digest, which it may have under several tags, or else its name.
func identity(name string) string {
	if hex, loaded := strings.CutPrefix(name, loadedPrefix); loaded {
		return "sha256:" + hex
	}
	return name[strings.Index(name, "@")+1:]
}

// imageVolumes returns the paths that an image declares with VOLUME.
func (n Node) imageVolumes(ctx context.Context, image string) ([]string, error) {
	if described, err := n.quick.image(ctx, image); err == nil {
		return text.Keys(described.Config.Volumes), nil
	}
	described, err := n.ask(ctx, "image", "inspect", "--format", "{{json .Config}}", "--", image)
	if err != nil {
		return nil, err
	}
	var config struct{ Volumes map[string]struct{} }
	err = json.Unmarshal([]byte(described), &config)
	return text.Keys(config.Volumes), err
}

// repositoryOf returns an image's name without its version. Images that a node built or loaded share a repository, so
// only the whole name tells them apart.
func repositoryOf(image string) string {
	named, err := reference.ParseNormalizedNamed(image)
	if err != nil || strings.HasPrefix(image, "countersign-") {
		return image
	}
	return reference.FamiliarName(named)
}
