// Package manifest turns an app's files into a plan: it reads deploy.yaml, or
// takes a lone Compose file as one task.
package manifest

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/app/action"
	"github.com/countersign-deploy/countersign/internal/app/ciphertext"
	"github.com/countersign-deploy/countersign/internal/app/compose"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/base/yamlfile"
	"github.com/countersign-deploy/countersign/internal/model/expr"
	"github.com/countersign-deploy/countersign/internal/model/peers"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/release"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/warning"
)

// FileNames are those that deploy.yaml may have.
var FileNames = []string{"deploy.yaml", "deploy.yml"}

// Input is all that decides an app's plan.
type Input struct {
	// Draft covers the app's folder, and grows to cover what else the app uses.
	Draft *release.Draft `json:"-"`
	// Action reads paths of another repository, at a pinned commit.
	Action func(ctx context.Context, pin action.Pin, roots []string) (release.Tree, error) `json:"-"`
	// Reading, if set, is told the file and line of each task before it is checked or expanded.
	Reading func(place string) `json:"-"`
	// StackName is the app's Compose project name, if that is known.
	StackName string
	// Over the app's vars go the pool's, the project's, each node's and the intent's, in that order.
	PoolVars, ProjectVars, IntentVars map[string]string
	// Version is the revision's. VersionIsKept says that nobody gave it, and that it comes from an earlier revision.
	Version       string
	VersionIsKept bool
	// Nodes are those that the app is for, if they are known.
	Nodes []Node
	Tags  revision.Tags
	// Peers finds a group of the app's peers. Without it, they are unknown.
	Peers func(PeerQuery) (peers.Group, error) `json:"-"`
	// Saved is the plan that the app's tofu task is to apply, if one has been saved.
	Saved *plan.SavedPlan
	// IsLocalImage says whether the project leaves an image to its nodes. It is nil if no project is known.
	IsLocalImage func(reference string) bool `json:"-"`
	// UnpinnedBuilds are the hashes of builds that were approved before base images were pinned, and stay as they were.
	UnpinnedBuilds []digest.Digest
	// Imports are the project's. Those that the stack uses are then in the plan.
	Imports plan.Imports
	// Survey, if set, reads a working copy's own files in their place.
	Survey *compose.Survey `json:"-"`
	// HasRun says that the project has already run this release. Its flaws are then warnings, so that
	// no check which is newer than the release stands in the way of going back to it.
	HasRun bool
}

// Node is a target, with its vars as they were given.
type Node struct {
	Name         string
	Labels, Vars map[string]string
}

// App is an app, read and checked.
type App struct {
	Plan plan.Plan
	Vars revision.Vars
	// NodeVars are the vars of each of Input.Nodes, by its name.
	NodeVars map[string]expr.Vars
	// Version is the input's, unless that was only kept and the var APP_VERSION has another value.
	Version string
	// ReadsVersion is set if there is a version, and it is more to the app than a label.
	ReadsVersion bool
	// ArtifactVars are the sorted names of the vars that decide an image or a download.
	ArtifactVars []string
	Images       []plan.Image
	Stateful     bool
	// StatefulServices are the sorted names of the enabled services that have writable storage, whatever
	// deploy.yaml says of the app. They are not part of the revision.
	StatefulServices []string
	// OnlyMountsRepository is set if the app is stateful only because it can write to files of the repository.
	OnlyMountsRepository bool
	// SaysStateless is set if deploy.yaml has stateful: false.
	SaysStateless bool
	Warnings      warning.List
	// ComposeWarnings are what policy rules are told of the Compose files.
	ComposeWarnings []string
	// Literals are the places that seem to contain a secret in plain text. Each has a warning.
	Literals []string
	// SecretSources are the paths and arguments that say where its secrets come from, as they are written.
	SecretSources []expr.Template
}

type document struct {
	Vars     expr.Vars               `json:"vars" doc:"Defaults. The pool, the project, the node and --var override them."`
	Secrets  map[string]secretSource `json:"secrets" doc:"Where each secret comes from."`
	Stateful *bool                   `json:"stateful" doc:"Whether the app keeps its nodes."`
	Rollout  plan.Rollout            `json:"rollout" doc:"How a change is paced."`
	Tasks    taskList                `json:"tasks" doc:"What a node does to run the app."`
	Before   taskList                `json:"before" doc:"Run once, on one node, ahead of the first wave."`
	Drain    taskList                `json:"drain" doc:"Run on a node before it is changed."`
	Health   healthList              `json:"health" doc:"What must be well before a node counts as done."`
	Undrain  taskList                `json:"undrain" doc:"Run on a node once it is changed and healthy."`
	Stop     taskList                `json:"stop" doc:"What a node does to stop it."`

	Runbooks map[string]runbook `json:"runbooks" doc:"Tasks that run later, on demand or on a schedule."`

	Peers map[string]peerSelector `json:"peers" doc:"Groups of nodes that expressions can read, such as the servers behind a balancer."`

	ShipEncrypted []scalar `json:"ship_encrypted" doc:"SOPS or git-crypt files, or folders of them, that are decrypted on the node."`
}

// Load reads the app. Mistakes in it have the reason invalid_app, and name their file and line.
// What depends on a node's own values shows only when the plan is expanded for that node.
func Load(ctx context.Context, in Input) (App, error) {
	l := newLoader(ctx, in)
	doc, err := l.document()
	if err != nil {
		return App{}, err
	}
	if err := l.readLock(); err != nil {
		return App{}, err
	}
	if err := l.layerVars(doc.Vars); err != nil {
		return App{}, err
	}
	if err := l.takeVersion(); err != nil {
		return App{}, err
	}
	if err := l.findPeers(doc.Peers); err != nil {
		return App{}, err
	}
	own := &folder{loader: l, dir: l.dir, checker: expr.Checker{Vars: l.varNames(), Secrets: text.Keys(doc.Secrets)}}
	own.checker.Peers = text.Keys(doc.Peers)
	if err := own.secrets(doc.Secrets); err != nil {
		return App{}, err
	}
	tasks, err := own.tasks(doc.Tasks)
	if err != nil {
		return App{}, err
	}
	stop, err := own.tasks(doc.Stop)
	if err != nil {
		return App{}, err
	}
	l.app.Plan.Rollout = doc.Rollout
	if tasks, stop, err = l.compose(ctx, tasks, stop); err != nil {
		return App{}, err
	}
	if err := own.phases(doc); err != nil {
		return App{}, err
	}
	if err := own.runbooks(doc.Runbooks); err != nil {
		return App{}, err
	}
	if err := refuseUnusedTags(slices.Concat(tasks, l.before), in.Tags); err != nil {
		return App{}, err
	}
	plan := &l.app.Plan
	plan.Tasks, plan.Stop = planned(tasks, in.Tags, nil), planned(stop, revision.Tags{}, nil)
	plan.UsesCommit = own.checker.UsesCommit
	if err := l.tofu(tasks, stop); err != nil {
		return App{}, err
	}
	if doc.Stateful != nil {
		l.app.Stateful, l.app.SaysStateless, l.app.OnlyMountsRepository = *doc.Stateful, !*doc.Stateful, false
	}
	if err := l.checkCiphertext(doc.ShipEncrypted); err != nil {
		return App{}, err
	}
	if err := own.noteComputedTemplates(); err != nil {
		return App{}, err
	}
	if err := l.judgeFlaws(); err != nil {
		return App{}, err
	}
	if err := l.noteVersionReads(own.checker); err != nil {
		return App{}, err
	}
	l.app.ArtifactVars = artifactVars(*plan, l.imageReads)
	l.warnOfVars(own.checker.Read)
	l.warnOfLiterals()
	l.warnOfExposedSecrets()
	return l.app, nil
}

// loader contains what is known of the app so far.
type loader struct {
	Input
	dir string
	app App
	// manifest is the path of deploy.yaml, if there is one.
	manifest string
	// pin finds the pin of what comes from elsewhere, and pins contains those in use.
	pin  func(at *yamlfile.Node, wanted action.Wanted) (action.Pin, error)
	pins action.Lock
	// read are the files that drive the deploy, and tasksRead counts the tasks in them.
	read      []string
	tasksRead int
	before    []entry
	// flaws are where the app would run otherwise than it is written.
	flaws []*fault.Error
	// deliveries are the files that services get, and sources the paths that tasks may copy from.
	deliveries []compose.Delivery
	sources    []string
	// taskFolders are where the paths of tasks start: the app's folder, and those of its actions.
	taskFolders []string
	// computedTemplates are the templates whose paths are expressions.
	computedTemplates []computedTemplate
	// templatesSeen has the paths of the template files that have been looked at.
	templatesSeen map[string]bool
	// imageReads is what the expressions and variables that decide the stack's images read, such as "vars.tag".
	imageReads []string
}

func newLoader(ctx context.Context, in Input) *loader {
	l := &loader{Input: in, dir: in.Draft.Roots[0]}
	in.Draft.GatherAction = func(commit string, roots []string) (release.Tree, error) {
		i := slices.IndexFunc(l.pins, func(p action.Pin) bool { return p.ID() == commit })
		if i < 0 {
			return release.Tree{}, fault.New(fault.InvalidApp, "%s belongs to no action that the app uses", release.ActionRoot(commit))
		}
		return in.Action(ctx, l.pins[i], roots)
	}
	return l
}

// present returns those of the names that are files in a folder.
func (l *loader) present(dir string, names ...string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		_, ok := l.Draft.Stat(path.Join(dir, name))
		return !ok
	})
}

func (l *loader) parse(name string) (*yamlfile.Node, error) {
	file, _ := l.Draft.Stat(name)
	data, err := l.Draft.Read(file, yamlfile.MaxSize)
	if err != nil {
		return nil, err
	}
	top, err := yamlfile.Parse(name, data)
	// A task may contain a SOPS file as its content. Only one that is itself encrypted has the key sops.
	if tool := ciphertext.ToolOf(data); tool != "" && (err != nil || top.Get("sops") != nil) {
		return nil, tool.RefuseInput(name)
	}
	if err != nil {
		return nil, err
	}
	// Keys that start with x- contain anchors, as they do in Compose files.
	top.Pairs = slices.DeleteFunc(top.Pairs, func(p yamlfile.Pair) bool { return strings.HasPrefix(p.Key.Text, "x-") })
	l.read = append(l.read, name)
	return top, nil
}

func (l *loader) document() (document, error) {
	doc := document{Rollout: plan.DefaultRollout}
	names := l.present(l.dir, FileNames...)
	switch len(names) {
	case 0:
		return doc, nil
	case 2:
		return doc, fault.New(fault.InvalidApp, "%s has both deploy.yaml and deploy.yml", l.folderName()).WithHint("Delete one of them.")
	}
	l.manifest = path.Join(l.dir, names[0])
	top, err := l.parse(l.manifest)
	if err != nil {
		return doc, err
	}
	if err := (yamlfile.Decoder{Special: keepPlaces}).Decode(top, &doc); err != nil {
		return doc, err
	}
	if doc.Rollout.PauseAfterCanary && doc.Rollout.Canary == 0 {
		return doc, top.Get("rollout").Get("pause_after_canary").Errorf("pause_after_canary needs a canary, and canary is 0")
	}
	if err := checkNames(top.Get("vars")); err != nil {
		return doc, err
	}
	return doc, checkNames(top.Get("secrets"))
}

// checkNames refuses keys that an expression could not name.
func checkNames(mapping *yamlfile.Node) error {
	for i := 0; mapping != nil && i < len(mapping.Pairs); i++ {
		if key := mapping.Pairs[i].Key; id.VarName.Check(key.Text) != nil {
			return key.Errorf("%v", id.VarName.Check(key.Text))
		}
	}
	return nil
}

func (l *loader) folderName() string {
	if l.dir == "." {
		return "the top folder"
	}
	return l.dir
}

func (l *loader) nothingToDeploy() error {
	if l.manifest != "" {
		return fault.New(fault.InvalidApp, "%s has no tasks, and there is no Compose file beside it", l.manifest)
	}
	var apps []string
	for _, f := range l.Draft.Under(l.dir) {
		if name := path.Base(f.Path); slices.Contains(FileNames, name) || slices.Contains(compose.FileNames, name) {
			apps = append(apps, path.Dir(f.Path))
		}
	}
	err := fault.New(fault.InvalidApp, "%s has no deploy.yaml and no Compose file", l.folderName())
	if len(apps) > 0 {
		return err.WithHint("These folders have one: %s.", text.List(slices.Compact(apps)))
	}
	return err.WithHint("Add one, or name the app's folder with: deployctl project set PROJECT --path FOLDER")
}
