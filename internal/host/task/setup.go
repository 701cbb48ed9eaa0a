package task

import (
	"github.com/countersign-deploy/countersign/internal/host/upgrade"
	"github.com/countersign-deploy/countersign/internal/model/facts"
)

// Setup is what the node's owner has settled for all tasks.
type Setup struct {
	facts.Settings
	// TofuPluginCache is a whole path, which all projects share.
	TofuPluginCache string
	// Private are the agent's own files and folders, which no sandbox shows.
	Private []string
	// Upgrades is where the agent keeps its own upgrades.
	Upgrades upgrade.Dir
}
