package agent

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/disk"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/host/checkout"
	"github.com/countersign-deploy/countersign/internal/host/engine"
	"github.com/countersign-deploy/countersign/internal/host/ownership"
	"github.com/countersign-deploy/countersign/internal/host/stack"
	"github.com/countersign-deploy/countersign/internal/host/undo"
	"github.com/countersign-deploy/countersign/internal/model/imports"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/secret"
	"github.com/countersign-deploy/countersign/internal/model/trust"
)

// This file lists the node's records, each with how it is checked and mended. docs/reference/agent.md has the same list.
// To examine changes nothing, and may be done beside a run. Later remedies may rest on earlier ones.

// depth says whether an examination also hashes the cached files of the release, which may be large.
type depth bool

const (
	quick    depth = false
	thorough depth = true
)

// nodeRecord is one of those that belong to no project. What examine finds changes only with the files.
type nodeRecord struct {
	files   []string
	examine func(found *damages)
}

func (d stateDir) nodeRecords(cfg Config, checkpoints *checkpoints) []nodeRecord {
	return []nodeRecord{
		{[]string{d.identityFile(), d.keyFile(), d.nextKeyFile()}, func(found *damages) {
			found.note(d.checkIdentity(), (*mender).restoreIdentity)
			_, err := loadKey(d.nextKeyFile())
			found.note(disk.Damaged(d.nextKeyFile(), unlessAbsent(err)), discard("the next renewal makes another"))
		}},
		{[]string{d.fenceFile()}, func(found *damages) {
			_, err := d.readFences()
			found.note(err, (*mender).restoreFences)
		}},
		{[]string{d.ageKeyFile(), d.maskingKeyFile()}, func(found *damages) {
			found.note(checkAgeKey(d.ageKeyFile()), (*mender).restoreAgeKey)
			found.note(checkAgeKey(d.maskingKeyFile()), discard("the next run with a secret makes another"))
		}},
		{[]string{cfg.trustFile(), d.acceptedFile(), d.pinnedTrustDir()}, func(found *damages) {
			found.note(d.checkTrustFile(cfg), refuseTrustFile)
			_, err := disk.ReadNonNull[memory](d.acceptedFile())
			found.note(unlessAbsent(err), refuseTrustMemory)
		}},
		{[]string{d.holdFile()}, func(found *damages) {
			_, err := d.readHold()
			found.note(unlessAbsent(err), (*mender).holdAgain)
		}},
		{[]string{d.checkpointFile()}, func(found *damages) {
			found.note(d.checkCheckpoint(checkpoints), (*mender).forgetCheckpoint)
		}},
		// A bundle runs only while no agent does.
		{[]string{d.bundleRuns()}, func(found *damages) {
			for _, runDir := range damagedJournals(d.bundleRuns()) {
				*found = append(*found, damage{path: runDir, remedy: (*mender).giveUpBundle})
			}
		}},
	}
}

func (r nodeRecord) damage() damages {
	return confirmed(func() (found damages) {
		r.examine(&found)
		return found
	})
}

// examineNode covers the files that belong to no project.
func (d stateDir) examineNode(cfg Config) (found damages) {
	for _, record := range d.nodeRecords(cfg, new(checkpoints)) {
		found = append(found, record.damage()...)
	}
	return found
}

func (d stateDir) checkIdentity() error {
	_, err := d.readIdentity()
	if _, keyErr := loadKey(d.keyFile()); err != nil && keyErr != nil {
		return disk.Damaged(d.keyFile(), keyErr)
	}
	return disk.Damaged(d.identityFile(), err)
}

func checkAgeKey(file string) error {
	content, err := os.ReadFile(file)
	if err != nil {
		return unlessAbsent(err)
	}
	_, err = parseAgeKey(content)
	return disk.Damaged(file, err)
}

// checkTrustFile takes the memory of a trust file for proof that there must be one.
func (d stateDir) checkTrustFile(cfg Config) error {
	if cfg.TrustFile == "" && !exists(cfg.trustFile()) && !exists(d.acceptedFile()) {
		return nil
	}
	file, _ := filepath.Abs(cfg.trustFileInForce())
	_, err := trust.Read(file)
	return disk.Damaged(file, err)
}

func (d stateDir) checkCheckpoint(checkpoints *checkpoints) error {
	if _, err := disk.ReadFile(d.checkpointFile()); err != nil {
		return unlessAbsent(err)
	}
	kept, err := ledger.ReadKept(d.checkpointFile())
	if err == nil {
		_, err = checkpoints.open(kept)
	}
	return disk.Damaged(d.checkpointFile(), err)
}

// damagedJournals returns the folders of the runs that cannot go on.
func damagedJournals(journals string) (runDirs []string) {
	entries, _ := os.ReadDir(journals)
	for _, entry := range entries {
		runDir := filepath.Join(journals, entry.Name())
		j, err := readJournal(runDir)
		// A run that ends meanwhile is deleted, and its floor goes first.
		if floor, gone := readFloor(runDir); err != nil && !isReadersFault(err) && gone == nil && floor == j.floor {
			runDirs = append(runDirs, runDir)
		}
	}
	return runDirs
}

// projects returns all that have a work folder, other than those of node-agent apply.
func (d stateDir) projects() []projectKey {
	found := map[projectKey]bool{}
	folders, _ := fs.Glob(os.DirFS(d.work("")), "*/*")
	for _, folder := range folders {
		if org, _, _ := strings.Cut(folder, "/"); id.OrgName.Check(org) == nil {
			found[projectKey(strings.TrimSuffix(folder, jobSuffix))] = true
		}
	}
	return text.Keys(found)
}

// examineProject covers the records of the app, and those of its jobs.
func (d stateDir) examineProject(project projectKey, how depth) damages {
	return confirmed(func() damages {
		found := d.examineFolder(project, how)
		if jobs := project + jobSuffix; exists(d.work(jobs)) {
			found = append(found, d.examineFolder(jobs, how)...)
		}
		found.note(checkHistory(d.secretHistory(project)), discard("values that its secrets had before are no longer masked"))
		return found
	})
}

func checkHistory(history secret.History) error {
	_, err := history.Recall()
	return disk.Damaged(history.File, err)
}

func (d stateDir) examineFolder(folder projectKey, how depth) (found damages) {
	work, files := d.work(folder), d.checkoutOf(folder)
	installed, installedErr := loadOrder(d.installedFile(folder))
	settled, settledErr := loadOrderLike(installed, d.settledFile(folder))
	if installedErr == nil && installed.digest == "" && settled.digest != "" {
		installedErr = fs.ErrNotExist
	}
	applied := installed.digest != "" && installed.digest == settled.digest

	// A stop needs the app's own record, and must not pass for done without it.
	found.noteHarmlessIf(settled.digest != "" || folder.isForJobs(),
		disk.Damaged(d.installedFile(folder), installedErr), forFolder(folder, (*mender).restoreInstalled))
	found.note(disk.Damaged(d.settledFile(folder), settledErr), forFolder(folder, (*mender).restoreSettled))
	found.noteHarmlessIf(true, files.CheckOwned(installed.digest != ""), forFolder(folder, (*mender).rebuildOwned))
	if applied {
		found.note(files.CheckListing(installed.revision.Release), forFolder(folder, (*mender).fetchAgain))
	}
	if applied && how == thorough {
		found.note(files.CheckCache(installed.revision.Release), forFolder(folder, (*mender).refillCache))
		found.note(files.CheckCiphertexts(imports.Ciphertexts(installed.revision.Plan.Imports())), forFolder(folder, (*mender).fetchAgain))
	}
	_, err := disk.ReadNonNull[keptKeys](d.fileKeysFile(folder))
	found.note(unlessAbsent(err), forFolder(folder, (*mender).fetchKeysAgain))
	_, err = disk.ReadNonNull[[]kept](filepath.Join(work, keptFile))
	found.noteHarmlessIf(true, unlessAbsent(err), discard("a rollback fetches and pulls again"))
	_, err = ownership.Load(work)
	found.note(err, forFolder(folder, (*mender).rebuildOwnership))
	found.note(engine.CheckWritable(work), forFolder(folder, (*mender).rebuildWritable))
	if applied && !installed.revision.Tags.LeaveOut() {
		found.noteHarmlessIf(true, engine.CheckRestarts(work), discard("no restart was owed"))
	} else {
		found.note(engine.CheckRestarts(work), discard("a restart may have been owed, so restart the app by hand"))
	}
	found.note(files.CheckClosing(), forFolder(folder, (*mender).closeAgain))
	found.note(checkUndoRecord(engine.UndoDir(work)), discard("a rollback now only runs the earlier revision"))
	return found
}

// forFolder makes a remedy of one that needs to know the folder.
func forFolder(folder projectKey, mend func(m *mender, folder projectKey, path string) (string, error)) remedy {
	return func(m *mender, path string) (string, error) { return mend(m, folder, path) }
}

// checkUndoRecord names the whole folder, since its parts are of no use alone.
func checkUndoRecord(dir string) error {
	_, err := undo.Open(dir)
	return disk.Damaged(dir, errors.Join(err, stack.CheckUndo(dir)))
}

func (d stateDir) checkoutOf(folder projectKey) checkout.Checkout {
	return checkout.Checkout{Dir: d.checkout(folder), WorkDir: d.work(folder)}
}

func (p projectKey) isForJobs() bool { return strings.HasSuffix(string(p), jobSuffix) }
