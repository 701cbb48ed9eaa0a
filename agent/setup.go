package agent

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/countersign-deploy/countersign/internal/host/inspect"
	"github.com/countersign-deploy/countersign/internal/host/task"
	"github.com/countersign-deploy/countersign/internal/host/upgrade"
	"github.com/countersign-deploy/countersign/internal/model/facts"
)

// Setup returns what tasks know of an agent's settings. It serves node-agent, and its result has an internal type.
func Setup(cfg Config) task.Setup {
	whole := func(path string) string {
		if abs, err := filepath.Abs(path); err == nil && path != "" {
			return abs
		}
		return path
	}
	return task.Setup{
		Settings: facts.Settings{
			DryRun: cfg.DryRun, RequireSandbox: cfg.RequireSandbox, TofuDir: whole(cfg.TofuDir), TrustFile: cfg.wholeTrustFile(),
		},
		TofuPluginCache: whole(cmp.Or(cfg.TofuPluginCache, stateDir(cfg.StateDir).tofuPlugins())),
		Private:         slices.Concat([]string{cfg.StateDir, cfg.trustFile()}, cfg.IdentityFiles),
		Upgrades:        upgrade.Dir(whole(stateDir(cfg.StateDir).upgrades())),
	}
}

func (a *agent) facts() facts.Facts { return inspect.Facts(a.setup.Settings) }
