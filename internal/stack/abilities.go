package stack

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/countersign-deploy/countersign/internal/text"
)

// buildKitKeys are the keys of a build that Compose drops when it falls back to the engine's own builder.
var buildKitKeys = []string{"cache_from", "cache_to", "no_cache_filter", "provenance", "sbom", "shm_size", "ulimits"}

const (
	// engineWithAnnotations is the first release of Docker Engine that keeps them.
	engineWithAnnotations = 24
	// composeWithoutBuildKit is the first release of Compose that has BuildKit only through buildx.
	composeWithoutBuildKit = 5
)

// checkAbilities refuses keys that this node would ignore. Only the node can tell, and neither Compose nor the engine says.
func (d Deployment) checkAbilities(ctx context.Context, cfg config) error {
	if d.HasRun {
		return nil
	}
	for _, name := range text.Keys(cfg.Services) {
		s := cfg.Services[name]
		if len(s.Annotations) > 0 {
			version, err := d.ask(ctx, "version", "--format", "{{.Server.Version}}")
			if err != nil {
				return err
			}
			if isBefore(version, engineWithAnnotations) {
				return fmt.Errorf("service %s has annotations, which Docker Engine %s ignores: remove them, or upgrade to %d or later",
					name, strings.TrimSpace(version), engineWithAnnotations)
			}
		}
		keys := filter(text.Keys(s.Build), func(key string) bool { return slices.Contains(buildKitKeys, key) })
		if len(keys) > 0 && !d.hasBuildKit(ctx) {
			return fmt.Errorf("the build of service %s has %s, which this node would ignore: remove that, or install docker buildx", name, text.List(keys))
		}
	}
	return nil
}

func (n Node) hasBuildKit(ctx context.Context) bool {
	if _, has := n.probe(ctx, "docker", "buildx", "version"); has {
		return true
	}
	_, version := FindCompose(func(argv ...string) (string, bool) { return n.probe(ctx, argv...) })
	return isBefore(version, composeWithoutBuildKit)
}

// isBefore compares a version such as 20.10.24 with a major one. A build from source, which has no number, counts as new.
func isBefore(version string, major int) bool {
	first, _, _ := strings.Cut(version, ".")
	number, err := strconv.Atoi(first)
	return err == nil && number < major
}
