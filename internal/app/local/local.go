// Package local runs an app from a folder on this host, for `node-agent apply`.
package local

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/countersign-deploy/countersign/internal/app/action"
	"github.com/countersign-deploy/countersign/internal/app/manifest"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/disk"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/host/checkout"
	"github.com/countersign-deploy/countersign/internal/host/engine"
	"github.com/countersign-deploy/countersign/internal/host/inspect"
	"github.com/countersign-deploy/countersign/internal/host/stack"
	"github.com/countersign-deploy/countersign/internal/host/task"
	"github.com/countersign-deploy/countersign/internal/model/release"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/secret"
)

// killDelay is how long a task has to end after Ctrl-C.
const killDelay = 10 * time.Second

// App runs an app's folder on this host, with no server, as a node would run it once it is committed and imported.
type App struct {
	Dir, StateDir string
	// Project defaults to the folder's name.
	Project       string
	Version       string
	Vars, Labels  map[string]string
	Tags          revision.Tags
	IdentityFiles []string
	// Peers has the addresses of each group, with commas between them.
	Peers map[string]string
	// Setup's dry run goes further than Check: it runs none of the app's code.
	Setup       task.Setup
	Stop, Check bool
	Output      io.Writer

	// ignored are the files that the stack uses and git ignores, by path.
	ignored map[string][]byte
}

var notInProjectName = regexp.MustCompile(`[^a-z0-9]+`)

// Do runs the app, and returns a summary of the results.
func (l App) Do(ctx context.Context) (string, error) {
	run, err := l.Open(ctx)
	if err != nil {
		return "", err
	}
	defer run.Close()
	return run.Complete(ctx)
}

// Run is a run that has yet to begin. It holds the project's lock until Close.
type Run struct {
	Engine engine.Run
	files  release.Tree
	// Close lets go of the lock.
	Close func()
}

// Open reads the app's folder, and changes nothing on the host.
func (l App) Open(ctx context.Context) (*Run, error) {
	if err := l.resolve(); err != nil {
		return nil, err
	}
	identities, err := secret.ReadIdentities(l.IdentityFiles...)
	if err != nil {
		return nil, err
	}
	app, node, err := l.load(ctx)
	if err != nil {
		return nil, err
	}
	// No org can have this name, so the folders are never a deployed project's.
	key := "_local/" + l.Project
	site := stack.Node{
		Project: key, Root: filepath.Join(l.StateDir, "apps", key), AppPath: app.Path, WorkDir: filepath.Join(l.StateDir, "work", key),
		Logins: func(context.Context) ([]stack.Login, error) { return nil, nil },
	}
	if err := makeFolders(l.StateDir, site.WorkDir); err != nil {
		return nil, fmt.Errorf("%w: choose another folder with --state-dir", err)
	}
	unlock, err := disk.Lock(site.WorkDir, "node-agent apply")
	if err != nil {
		return nil, err
	}
	fmt.Fprintln(l.Output, "app.dir is", filepath.Join(site.Root, site.AppPath))

	kill := make(chan struct{})
	neverKill := context.AfterFunc(ctx, func() { time.AfterFunc(killDelay, func() { close(kill) }) })
	run := &Run{files: app.Files, Close: func() {
		neverKill()
		unlock()
	}}
	run.Engine = engine.Run{
		Host: task.Host{
			App: app, Node: node, Setup: l.Setup, Site: site, Kill: kill,
			PluginFile: filepath.Join(l.StateDir, "plugins", key), Mark: "local-" + rand.Text(),
			Secrets: secret.History{File: filepath.Join(site.WorkDir, "secrets.age"), KeyFile: filepath.Join(l.StateDir, "masking.key")},
		},
		Action: revision.ActionApply, DryRun: l.Check || l.Setup.DryRun, Identities: identities, PlainImports: l.ignored,
		Log: engine.NewLog(l.Output, 0), Journal: engine.NoJournal{}, MayContinue: ctx.Err,
		Fetch: func(_ context.Context, c checkout.Checkout) (release.Release, error) {
			return run.files.Release, fill(c, run.files)
		},
	}
	if l.Stop {
		run.Engine.Action = revision.ActionStop
	}
	return run, nil
}

// Complete carries the run out, drops earlier releases from the cache, and returns a summary of the results.
func (r *Run) Complete(ctx context.Context) (string, error) {
	if err := r.Engine.Do(ctx); err != nil {
		return "", err
	}
	listing, err := r.files.Encode()
	if err != nil {
		return "", err
	}
	site := r.Engine.Host.Site
	cache := checkout.Checkout{Dir: site.Root, WorkDir: site.WorkDir}
	return r.Engine.Summary(), cache.Prune([]digest.Digest{digest.Of(listing)})
}

// resolve fills in the defaults, and checks the settings.
func (l *App) resolve() error {
	dir, err := filepath.Abs(l.Dir)
	if err != nil {
		return err
	}
	if l.StateDir, err = filepath.Abs(l.StateDir); err != nil {
		return err
	}
	fromFolder := strings.Trim(notInProjectName.ReplaceAllString(strings.ToLower(filepath.Base(dir)), "-"), "-")
	l.Project = cmp.Or(l.Project, fromFolder, "app")
	if err := id.ProjectName.Check(l.Project); err != nil {
		return err
	}
	if err := revision.CheckVars(l.Vars); err != nil {
		return err
	}
	if err := revision.CheckVersion(l.Version); err != nil {
		return err
	}
	return id.CheckLabels(l.Labels)
}

func makeFolders(stateDir, workDir string) error {
	if err := os.MkdirAll(stateDir, 0o755); err != nil {
		return err
	}
	return os.MkdirAll(workDir, 0o700)
}

func (l *App) load(ctx context.Context) (*task.App, task.Node, error) {
	f := inspect.Facts(l.Setup.Settings)
	node := task.Node{Name: cmp.Or(strings.ToLower(f["hostname"]), "localhost"), Labels: l.Labels, Facts: f}
	loaded, draft, err := l.read(ctx, manifest.Input{
		Action: action.FromCache, StackName: l.Project, IntentVars: l.Vars, Tags: l.Tags, Version: l.Version,
		Nodes: []manifest.Node{{Name: node.Name, Labels: node.Labels}}, Peers: l.findPeers,
	})
	if err != nil {
		return nil, node, err
	}
	if err := l.refuseUnknownPeers(loaded.Plan.Peers); err != nil {
		return nil, node, err
	}
	for _, warning := range loaded.Warnings.Texts() {
		fmt.Fprintln(l.Output, "warning:", warning)
	}
	node.Vars = loaded.Vars.Merged(nil)
	return &task.App{
		Plan: loaded.Plan, Files: draft.Tree, Images: loaded.Images, Path: draft.Roots[0],
		Commit: "local", Version: loaded.Version,
	}, node, nil
}

func fill(c checkout.Checkout, files release.Tree) error {
	lacking, err := c.Lacking(files.Release)
	for i := 0; i < len(lacking) && err == nil; i++ {
		r, w := io.Pipe()
		go func() { _ = w.CloseWithError(files.Copy(w, lacking[i])) }()
		err = c.Keep(lacking[i], r)
		_ = r.Close()
	}
	return err
}
