package agent

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/host/engine"
	"github.com/countersign-deploy/countersign/internal/host/undo"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// appOnDisk is what the state folder says of a project.
type appOnDisk struct {
	app *deployv1.AppReport
	// appliedBy is the run that applied all of the revision, if one has.
	appliedBy id.Run
	// stamp tells whether the records have changed since they were read.
	stamp string
	// suspect is set if a thorough look has found damage, which a quick one might miss.
	suspect bool
}

// nodeOnDisk is what the state folder says of each of the node's own records, by their numbers.
type nodeOnDisk map[int]recordOnDisk

type recordOnDisk struct {
	damage []string
	stamp  string
}

// knownProjects are those that have had a call, or have something installed, as from a bundle.
func (a *agent) knownProjects() []projectKey {
	known := map[projectKey]bool{}
	folders, _ := fs.Glob(os.DirFS(a.dir.work("")), "*/*")
	for _, name := range folders {
		if folder := projectKey(name); !folder.isForJobs() && exists(a.dir.installedFile(folder)) {
			known[folder] = true
		}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for project := range a.fences.Projects {
		known[project] = true
	}
	return text.Keys(known)
}

// readApp returns last if none of the project's records has changed.
func (d stateDir) readApp(project projectKey, last appOnDisk) appOnDisk {
	stamp := d.stampOfProject(project)
	if last.app != nil && last.stamp == stamp {
		return last
	}
	// What cannot be read is named as damage.
	installed, _ := loadOrder(d.installedFile(project))
	settled, _ := loadOrderLike(installed, d.settledFile(project))
	_, notStopped := os.Lstat(d.stoppedFile(project))

	damage := d.examineProject(project, depth(last.suspect))

	org, name, _ := strings.Cut(string(project), "/")
	found := appOnDisk{stamp: stamp, suspect: last.suspect && len(damage) > 0, app: &deployv1.AppReport{
		Org: org, Project: name, Digest: string(installed.digest),
		Commit: installed.revision.Source.Commit, Version: installed.revision.Version,
		Drained: engine.IsDrained(d.work(project)), VolumeServices: d.volumeServices(project, installed),
		Damage: damage.words(d),
	}}
	switch {
	case installed.digest == "":
		found.app.Phase = deployv1.Phase_PHASE_ABSENT
	case settled.digest == installed.digest:
		found.app.Phase, found.appliedBy = deployv1.Phase_PHASE_APPLIED, settled.run
	case notStopped == nil:
		found.app.Phase = deployv1.Phase_PHASE_STOPPED
	default:
		found.app.Phase = deployv1.Phase_PHASE_UNFINISHED
	}
	return found
}

// nodeDamage words the damage to the node's own records. Every run changes two of them, and to check a key is slow,
// so it examines only those that have changed. The caller has locked the reporter.
func (a *agent) nodeDamage() (words []string) {
	for i, record := range a.dir.nodeRecords(a.cfg, &a.witness.checkpoints) {
		last, known := a.reports.node[i]
		if stamp := stampOfFiles(record.files...); !known || last.stamp != stamp {
			last = recordOnDisk{damage: record.damage().words(a.dir), stamp: stamp}
			a.reports.node[i] = last
		}
		words = append(words, last.damage...)
	}
	return words
}

// examineThoroughly examines a project thoroughly, and has its report name what that finds.
func (a *agent) examineThoroughly(project projectKey) damages {
	found := a.dir.examineProject(project, thorough)
	if len(found) > 0 {
		a.reports.mu.Lock()
		defer a.reports.mu.Unlock()
		a.reports.onDisk[project] = appOnDisk{suspect: true}
		a.reports.changed.Raise()
	}
	return found
}

// isKnownDamaged costs a sound project no more than a look at its stamp.
func (a *agent) isKnownDamaged(project projectKey) bool {
	a.reports.mu.Lock()
	defer a.reports.mu.Unlock()
	onDisk := a.dir.readApp(project, a.reports.onDisk[project])
	a.reports.onDisk[project] = onDisk
	return len(onDisk.app.GetDamage()) > 0
}

// forgetDisk has the next report read everything again.
func (r *reporter) forgetDisk() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for project, last := range r.onDisk {
		r.onDisk[project] = appOnDisk{suspect: last.suspect}
	}
	clear(r.node)
	r.changed.Raise()
}

// stampOfProject leaves out the cached files, which may be thousands. Those are looked at before each check for drift.
func (d stateDir) stampOfProject(project projectKey) string {
	work := d.work(project)
	return stampOf(work) + stampOf(d.work(project+jobSuffix)) + stampOf(d.checkoutOf(project).ListingDir()) +
		stampOfFiles(undo.LogFile(engine.UndoDir(work)), d.maskingKeyFile())
}

// stampOfFiles differs once any of them has been added, removed, replaced or written to.
func stampOfFiles(paths ...string) string {
	var stamp []byte
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			continue
		}
		stat, _ := info.Sys().(*syscall.Stat_t)
		stamp = fmt.Appendln(stamp, info.Name(), stat.Ino, stat.Size, stat.Ctim.Nano())
	}
	return string(stamp)
}

// stampOf differs once a file directly in the folder has been added, removed, replaced or written to.
func stampOf(dir string) string {
	var stamp strings.Builder
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if !entry.IsDir() {
			stamp.WriteString(stampOfFiles(filepath.Join(dir, entry.Name())))
		}
	}
	return stamp.String()
}
