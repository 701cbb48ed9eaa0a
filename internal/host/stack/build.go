package stack

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"

	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/dockerfile"
	"github.com/countersign-deploy/countersign/internal/model/plan"
)

// builder is a service with a build section, as `compose config` prints it.
type builder struct {
	Platform string
	Build    struct {
		Context, Dockerfile, Target string
		Inline                      string `json:"dockerfile_inline"`
		Args                        types.MappingWithEquals
		Contexts                    map[string]string `json:"additional_contexts"`
	}
}

func (d Deployment) build(ctx context.Context, files project, images []plan.Image) error {
	for _, image := range images {
		name := d.imageOf(image.Service)
		if _, have := d.imageID(ctx, name); have {
			continue // another service has the same build
		}
		if err := d.noteBrought(name); err != nil {
			return err
		}
		if err := d.buildOne(ctx, files, image); err != nil {
			return fmt.Errorf("build service %s: %w", image.Service, err)
		}
	}
	return nil
}

// buildOne gives Compose copies of the Dockerfiles that name each base by its digest. Unlike a named context, that
// works with the classic builder too. Unlike a tag, it changes nothing that other builds on the node could see.
func (d Deployment) buildOne(ctx context.Context, files project, image plan.Image) error {
	override := []byte("services:\n")
	scratch, err := os.MkdirTemp(d.stagingDir(), "pinned")
	if err != nil {
		return err
	}
	for names, i := []string{image.Service}, 0; i < len(names); i++ {
		given, err := files.builder(ctx, names[i])
		if err != nil {
			return err
		}
		if len(image.Bases) == 0 && given.Build.Inline == "" && i == 0 && len(d.Stack.Imports) == 0 {
			return files.run(ctx, "build", "--", image.Service)
		}
		moved := d.moveAwayFromImports(&given)
		settings, err := d.pinBuild(ctx, given, image.Bases, filepath.Join(scratch, fmt.Sprint(i, ".Dockerfile")))
		if err != nil {
			return err
		}
		settings = append(settings, moved...)
		override = fmt.Appendf(override, "  %s: {build: {%s}}\n", quote(names[i]), strings.Join(settings, ", "))
		for _, key := range text.Keys(given.Build.Contexts) {
			if other, isService := strings.CutPrefix(given.Build.Contexts[key], "service:"); isService && !slices.Contains(names, other) {
				names = append(names, other)
			}
		}
	}
	if files, err = files.withOverride(filepath.Join(scratch, "compose.yaml"), override); err != nil {
		return err
	}
	return files.run(ctx, "build", "--", image.Service)
}

// builder asks for one service by its name, since a build may draw on a service that the profiles leave out.
func (p project) builder(ctx context.Context, service string) (builder, error) {
	printed, err := p.printConfig(ctx, false, service)
	if err != nil {
		return builder{}, err
	}
	var all struct{ Services map[string]builder }
	err = json.Unmarshal(bytes.ReplaceAll(printed, []byte("$$"), []byte("$")), &all)
	return all.Services[service], err
}

// pinBuild fetches the bases of one build, and returns the settings that make it use them. Its Dockerfile goes to copyTo.
func (d Deployment) pinBuild(ctx context.Context, b builder, bases []plan.Base, copyTo string) ([]string, error) {
	build := dockerfile.Build{
		Content: b.Build.Inline, Args: b.Build.Args.ToMapping(), Contexts: b.Build.Contexts, Target: b.Build.Target, Platform: b.Platform,
	}
	original := cmp.Or(b.Build.Dockerfile, "Dockerfile")
	if !filepath.IsAbs(original) {
		original = filepath.Join(b.Build.Context, original)
	}
	if b.Build.Inline == "" {
		content, err := os.ReadFile(original)
		if err != nil {
			return nil, err
		}
		build.Content = string(content)
	}
	pinned, err := d.fetchBases(ctx, build, bases)
	if err != nil {
		return nil, err
	}
	settings := []string{"dockerfile: " + quote(copyTo)}
	// The classic builder ignores an inline file, and would build the context's Dockerfile in its place.
	if b.Build.Inline != "" {
		settings = append(settings, `dockerfile_inline: ""`)
	}
	// A digest has nothing newer to pull, and the builder lacks the project's login.
	if slices.ContainsFunc(bases, func(base plan.Base) bool { return base.Digest != "" }) {
		settings = append(settings, "pull: false")
	}
	if args := pinned.ImageArgs(); len(args) > 0 {
		settings = append(settings, "args: "+quoteMap(args))
	}
	if len(pinned.Contexts) > 0 {
		settings = append(settings, "additional_contexts: "+quoteMap(pinned.Contexts))
	}
	return settings, writeDockerfile(copyTo, pinned.Content, original)
}

func quoteMap(values map[string]string) string {
	var pairs []string
	for _, key := range text.Keys(values) {
		pairs = append(pairs, quote(key)+": "+quote(values[key]))
	}
	return "{" + strings.Join(pairs, ", ") + "}"
}

func nodePlatform() string {
	if runtime.GOARCH == "arm" {
		return "linux/arm/v7"
	}
	return "linux/" + runtime.GOARCH
}

// fetchBases returns the build with the names that its bases have in the engine. One that lists none stays as it is.
func (d Deployment) fetchBases(ctx context.Context, build dockerfile.Build, bases []plan.Base) (dockerfile.Build, error) {
	if len(bases) == 0 {
		return build, nil
	}
	var triggers []string
	pinned, err := build.Pinned(nodePlatform(), func(use dockerfile.Use) (string, error) {
		name, own, err := d.fetchBase(ctx, use, bases)
		triggers = append(triggers, own...)
		return name, err
	})
	if err != nil {
		return pinned, err
	}
	return pinned, pinned.CheckTriggers(nodePlatform(), triggers)
}

// fetchBase returns the name under which the engine now has a base, and the ONBUILD instructions of a pinned one.
func (d Deployment) fetchBase(ctx context.Context, use dockerfile.Use, bases []plan.Base) (name string, triggers []string, err error) {
	i := slices.IndexFunc(bases, func(base plan.Base) bool { return base.Reference == use.Reference })
	if i < 0 {
		return "", nil, fmt.Errorf("on this node it would use the image %s, which was not approved", use.Reference)
	}
	base := plan.Base{Reference: use.Reference, Digest: bases[i].Digest, Platform: use.Platform}
	// The classic builder has no frontend.
	if base.Digest == "" || (use.IsFrontend && !d.hasBuildKit(ctx)) {
		return base.Name(), nil, nil
	}
	if _, have := d.imageID(ctx, d.nameInEngine(base)); !have {
		if err := d.bring(ctx, base); err != nil {
			return "", nil, err
		}
	}
	name = d.nameInEngine(base)
	described, err := d.ask(ctx, "image", "inspect", "--format", "{{json .Config}}", "--", name)
	if err != nil {
		return "", nil, err
	}
	var config struct{ OnBuild []string }
	err = json.Unmarshal([]byte(described), &config)
	return name, config.OnBuild, err
}

// writeDockerfile brings along the ignore file that BuildKit finds by the Dockerfile's name.
func writeDockerfile(path, content, original string) error {
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		return err
	}
	rules, err := os.ReadFile(original + ".dockerignore")
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return os.WriteFile(path+".dockerignore", rules, 0o600)
}
