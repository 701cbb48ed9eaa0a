package agent

import (
	"os"

	"github.com/countersign-deploy/countersign/internal/base/disk"
	"github.com/countersign-deploy/countersign/internal/host/engine"
	"github.com/countersign-deploy/countersign/internal/host/undo"
)

// These are the remedies for a project's records. None of them changes a file of the app. What no other record can
// give back, the server brings: it catches up a node that no longer reports the revision as applied.

const byCatchUp = "the node reports the app as unfinished, for the server to apply it again"

// restoreInstalled mostly finds settled damaged too, since the two are links to one file.
func (m *mender) restoreInstalled(folder projectKey, path string) (string, error) {
	if err := m.moveAside(path); err != nil {
		return "", err
	}
	if folder.isForJobs() {
		return "set it aside; the next job writes another", nil
	}
	if settled, _ := loadOrder(m.dir.settledFile(folder)); settled.digest != "" {
		return "took it from settled", m.link(m.dir.settledFile(folder), path, folder)
	}
	return "set it aside; the node reports the app as absent, for the server to apply it again. Until then, a stop stops nothing", nil
}

// restoreSettled rests on this: the file is there only while no run has changed the host since a success.
func (m *mender) restoreSettled(folder projectKey, path string) (string, error) {
	if err := m.moveAside(path); err != nil {
		return "", err
	}
	installed, _ := loadOrder(m.dir.installedFile(folder))
	record, _ := undo.Open(engine.UndoDir(m.dir.work(folder)))
	switch {
	case installed.digest == "":
		return "set it aside", nil
	case record != nil && record.Succeeded && record.Revision == installed.digest:
		return "took it from installed, which the undo record has as applied", m.link(m.dir.installedFile(folder), path, folder)
	}
	return "set it aside; " + byCatchUp, nil
}

func (m *mender) link(from, to string, folder projectKey) error {
	if err := os.Link(from, to); err != nil {
		return err
	}
	return disk.SyncDir(m.dir.work(folder))
}

func (m *mender) rebuildOwned(folder projectKey, _ string) (string, error) {
	files := m.dir.checkoutOf(folder)
	if err := m.linkAside(files.StateFiles()...); err != nil {
		return "", err
	}
	installed, _ := loadOrder(m.dir.installedFile(folder))
	settled, _ := loadOrder(m.dir.settledFile(folder))
	applied := installed.digest != "" && installed.digest == settled.digest
	return "rebuilt it from the lists of the releases", files.RebuildOwned(installed.revision.Release, applied)
}

// fetchAgain is for what only a run can bring.
func (m *mender) fetchAgain(folder projectKey, path string) (string, error) {
	if err := m.askForCatchUp(folder); err != nil {
		return "", err
	}
	return byCatchUp, m.moveAside(path)
}

func (m *mender) askForCatchUp(folder projectKey) error {
	return m.moveAside(m.dir.settledFile(folder))
}

func (m *mender) refillCache(folder projectKey, _ string) (string, error) {
	installed, err := loadOrder(m.dir.installedFile(folder))
	if err != nil {
		return "", err
	}
	whole, err := m.dir.checkoutOf(folder).RefillCache(installed.revision.Release, m.moveAside)
	if err != nil || whole {
		return "took the files from the app's folder, where they are as approved", err
	}
	return byCatchUp, m.askForCatchUp(folder)
}

func (m *mender) fetchKeysAgain(folder projectKey, path string) (string, error) {
	if settled, _ := loadOrder(m.dir.settledFile(folder)); settled.revision.NeedsFileKeys() {
		return m.fetchAgain(folder, path)
	}
	return "set it aside; the next run brings the keys that it needs", m.moveAside(path)
}

// rebuildOwnership leaves the work to the agent, which knows the engine and the name of the stack.
func (m *mender) rebuildOwnership(folder projectKey, path string) (string, error) {
	if err := m.moveAside(path); err != nil {
		return "", err
	}
	switch {
	case folder.isForJobs() || !exists(m.dir.installedFile(folder)):
		return "set it aside; the next run starts another", nil
	case m.running == nil:
		return "set it aside; at its start, the agent makes another from the installed revision and its containers", nil
	}
	m.running.recordOwnership(m.ctx, folder)
	if !exists(path) {
		return "set it aside; the next deploy starts another", nil
	}
	return "made another from the installed revision and its containers", nil
}

func (m *mender) rebuildWritable(folder projectKey, path string) (string, error) {
	installed, _ := loadOrder(m.dir.installedFile(folder))
	writable, err := engine.FindWritable(m.dir.checkoutOf(folder), installed.revision.Plan.Runs())
	if err != nil {
		return "", err
	}
	if err := m.linkAside(path); err != nil {
		return "", err
	}
	return "rebuilt it from the mounts of the project's services", disk.WriteJSON(path, writable)
}

func (m *mender) closeAgain(folder projectKey, _ string) (string, error) {
	if err := m.dir.checkoutOf(folder).ForgetWhoMayEnter(m.linkAside); err != nil {
		return "", err
	}
	if m.running == nil || !exists(m.dir.installedFile(folder)) {
		return "the folder stays closed; the agent's next start or run works out who may enter it", nil
	}
	return "worked out again who may enter the app's folder", m.running.protect(m.ctx, folder)
}
