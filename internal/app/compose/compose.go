// Package compose reads an app's Compose files at Prepare, with compose-go, and
// finds all that they take from the repository and from the node.
package compose

import (
	"cmp"
	"context"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/compose-spec/compose-go/v2/loader"
	"github.com/compose-spec/compose-go/v2/template"
	"github.com/compose-spec/compose-go/v2/types"
	"github.com/sirupsen/logrus"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/base/yamlfile"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/release"
	"github.com/countersign-deploy/countersign/internal/model/warning"
)

// In the order that Docker Compose prefers them.
var (
	FileNames     = []string{"compose.yaml", "compose.yml", "docker-compose.yml", "docker-compose.yaml"}
	overrideNames = []string{"compose.override.yml", "compose.override.yaml", "docker-compose.override.yml", "docker-compose.override.yaml"}
)

// Input is an app's Compose settings.
type Input struct {
	// Draft grows to cover the files that the stack uses.
	Draft *release.Draft
	Name  string
	Vars  map[string]string
	// Varying has another value for each variable that is not the same on all nodes, or that only nodes know.
	Varying map[string]string
	// These override what the files and variables say.
	Files, Profiles []string
	OneShot         *[]string
	// IsLocalImage says whether the project leaves an image to its nodes. It is nil if no project is known.
	IsLocalImage func(reference string) bool
	// NoRollback is set if deploy.yaml has a failed rollout pause or stop.
	NoRollback bool
	// Handover is the least time that any node gives a proxy to find a new container.
	Handover time.Duration
	// UnpinnedBuilds are the hashes of builds that were approved before base images were pinned, and stay as they were.
	UnpinnedBuilds []digest.Digest
	// Imports are the project's. A Survey takes their place in a working copy.
	Imports plan.Imports
	Survey  *Survey
}

// Result is the stack that the files describe. Its images are not yet resolved.
type Result struct {
	Stack  plan.Stack
	Images []plan.Image
	// StatefulServices are the sorted names of the services that have writable storage.
	StatefulServices []string
	// HasOwnStorage is set if any of that storage is more than a mount of the repository's files.
	HasOwnStorage bool
	// HostAccess are the warnings of where its containers are not contained, and Warnings the others.
	HostAccess, Warnings warning.List
	// ForPolicy has a sentence for each of the Warnings, and one for each service that uses anything of the host.
	ForPolicy []string
	// Flaws are where Compose would run the stack otherwise than it is written. The caller refuses or warns.
	Flaws      []*fault.Error
	Deliveries []Delivery
	// Reads are the variables that the files read, set or not. ImageReads are those that decide an image.
	Reads, ImageReads []string
}

// reading is one Load.
type reading struct {
	Input
	Result Result
	// dir is the app's folder, and projectDir that of its first Compose file.
	dir, projectDir string
	// root is where compose-go finds copies of the files that it reads. It is deep
	// inside scratch, so that a path which climbs out of the repository shows as one.
	scratch, root string
	variables     map[string]string
	mentions      mentions
	// parsed are the files that have been checked and copied, and order their paths as they were met.
	parsed map[string]*yamlfile.Node
	order  []string
	walked map[string]bool
	// problems count only if their service turns out to be enabled.
	problems []problem
	// definitions are the places that define each subject, and bases the services of the same stack that it extends.
	definitions map[subject][]*yamlfile.Node
	bases       map[subject][]string
	typed       map[*yamlfile.Node]typed
	// services is set once the files have loaded.
	services services
	// fronts are read for the first service that is updated start-first.
	fronts []front
	// warned and flawed have the words of each warning and flaw so far.
	warned, flawed map[string]bool
	// imported are the imports in use, by path. origins are those of the variables.
	imported map[string]*importedFile
	origins  map[string][]origin
	// importedFolders are the folders of secrets that have any of them.
	importedFolders map[string]bool
	// shaping are the variables that decide the shape. A load that isVeiled gets the values of no others.
	shaping     map[string]bool
	isVeiled    bool
	hiddenReads map[subject][]string
	// secretArguments are the services that are written with a secret among a program's arguments.
	secretArguments []subject
	// tildes has the services, or "" for a section, by each path of theirs that starts with ~, as it is written.
	tildes map[string][]string
	// unsetInShape is about a variable that a survey has read as nothing. It is the likely cause if the load fails.
	unsetInShape *fault.Error
	// encrypted is about a file that is ciphertext. It is the likely cause of whatever else goes wrong.
	encrypted *fault.Error
}

// compose-go logs through logrus what we report ourselves.
var silence = sync.OnceFunc(func() { logrus.SetOutput(io.Discard) })

func read(ctx context.Context, in Input) (*Result, error) {
	silence()
	scratch, err := os.MkdirTemp("", "countersign-compose")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	r := &reading{
		Input: in, dir: in.Draft.Roots[0], scratch: scratch, root: scratch + strings.Repeat("/_", 32),
		parsed: map[string]*yamlfile.Node{}, walked: map[string]bool{}, warned: map[string]bool{}, flawed: map[string]bool{},
		definitions: map[subject][]*yamlfile.Node{}, bases: map[subject][]string{}, typed: map[*yamlfile.Node]typed{},
		imported: map[string]*importedFile{}, shaping: map[string]bool{}, hiddenReads: map[subject][]string{},
		tildes: map[string][]string{}, importedFolders: map[string]bool{},
	}
	result, err := r.readStack(ctx)
	if r.encrypted != nil && fault.Is(err, fault.InvalidApp) {
		return nil, r.encrypted
	}
	return result, err
}

func (r *reading) readStack(ctx context.Context) (*Result, error) {
	if err := r.readVariables(); err != nil {
		return nil, err
	}
	if r.Result.Stack.Files = r.chooseFiles(); len(r.Result.Stack.Files) == 0 {
		return nil, nil
	}
	r.Result.Stack.Profiles = r.Profiles
	if len(r.Profiles) == 0 {
		r.Result.Stack.Profiles = strings.FieldsFunc(r.variables["COMPOSE_PROFILES"], func(c rune) bool { return c == ',' || c == ' ' })
	}
	r.projectDir = path.Dir(path.Join(r.dir, r.Result.Stack.Files[0]))
	details := types.ConfigDetails{WorkingDir: r.onDisk(r.projectDir), Environment: r.variables}
	for _, name := range r.Result.Stack.Files {
		file, err := inRepository(nil, r.dir, name)
		if err == nil {
			err = r.walkFile(nil, file, r.topScope())
		}
		if err != nil {
			return nil, err
		}
		details.ConfigFiles = append(details.ConfigFiles, types.ConfigFile{Filename: r.onDisk(file)})
	}
	r.noteName()
	if err := r.checkEnvBesideFile(); err != nil {
		return nil, err
	}
	project, model, err := r.load(ctx, details)
	if refused := r.firstProblem(project); refused != nil {
		return nil, refused
	}
	switch {
	case err == nil:
	case r.unsetInShape != nil:
		return nil, r.unsetInShape
	case r.Survey != nil && len(r.imported) > 0:
		return nil, r.withoutValues(ctx, details)
	default:
		return nil, r.locate(err)
	}
	r.noteHome(project)
	r.services = servicesOf(project)
	r.checkSettings(project, model)
	err = r.describe(project)
	r.noteShell()
	r.Result.Reads, r.Result.ImageReads = r.mentions.all(), r.mentions.decidingImages()
	return &r.Result, err
}

func (r *reading) topScope() scope {
	return scope{dir: r.projectDir, variables: r.variables, origins: r.origins}
}

func (r *reading) onDisk(name string) string { return filepath.Join(r.root, name) }

func (r *reading) warn(w warning.Warning) {
	r.Result.Warnings = append(r.Result.Warnings, w)
	r.tellPolicy(w.String())
}

func (r *reading) tellPolicy(sentence string) {
	if !r.warned[sentence] {
		r.warned[sentence], r.Result.ForPolicy = true, append(r.Result.ForPolicy, sentence)
	}
}

func (r *reading) flaw(found *fault.Error) { r.Result.addFlaw(found, r.flawed) }

// addFlaw passes over one whose message is known.
func (r *Result) addFlaw(found *fault.Error, known map[string]bool) {
	if !known[found.Message] {
		known[found.Message], r.Flaws = true, append(r.Flaws, found)
	}
}

func (r *reading) chooseFiles() []string {
	if len(r.Files) > 0 {
		return r.Files
	}
	if named := r.variables["COMPOSE_FILE"]; named != "" {
		return strings.Split(named, cmp.Or(r.variables["COMPOSE_PATH_SEPARATOR"], ":"))
	}
	var files []string
	for _, names := range [][]string{FileNames, overrideNames} {
		present := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
			_, ok := r.Draft.Stat(path.Join(r.dir, name))
			return !ok
		})
		if len(present) == 0 {
			r.warnOfUncommitted(names)
			break
		}
		if files = append(files, present[0]); len(present) > 1 {
			r.warn(warning.New(warning.IgnoredFile, text.List(present), "%s is used, as Docker Compose would, and %s is not.", present[0], text.List(present[1:])))
		}
	}
	return files
}

func (r *reading) warnOfUncommitted(names []string) {
	for _, name := range names {
		if r.isUncommitted(path.Join(r.dir, name)) {
			r.warn(warning.New(warning.Other, "", "Compose reads %s in this working copy, and a deploy will not, since it is not in git. "+
				"If the stack needs it, move its secrets to .env, and commit it.", name))
		}
	}
}

// noteName warns of a name that Compose alone would have used: under another, the stack's volumes start empty.
func (r *reading) noteName() {
	own := r.variables["COMPOSE_PROJECT_NAME"]
	for _, name := range r.Result.Stack.Files {
		if named := r.parsed[path.Join(r.dir, name)].Get("name"); named != nil && r.variables["COMPOSE_PROJECT_NAME"] == "" {
			own, _ = template.Substitute(named.Text, r.topScope().lookup) // the load reports a mistake
		}
	}
	if r.Survey != nil {
		r.Survey.NamesItself = own != ""
	}
	if own != "" && r.Name != "" && own != r.Name {
		r.warn(warning.New(warning.StackName, own,
			"The app calls its stack %[1]s, and it is deployed as %[2]s. To take over a running %[1]s and its volumes, set the project's --compose-name.", own, r.Name))
	}
	r.Name = cmp.Or(r.Name, "app")
}

// load returns the project, and the maps and lists that it was made from.
func (r *reading) load(ctx context.Context, details types.ConfigDetails) (
	project *types.Project, model map[string]any, err error,
) {
	// compose-go asserts the types of some values before it validates them.
	defer func() {
		if p := recover(); p != nil {
			project, err = nil, fault.New(fault.InvalidApp, "a value has the wrong type: %v", p)
		}
	}()
	options := []func(*loader.Options){func(o *loader.Options) {
		o.SetProjectName(r.Name, true)
		o.Profiles, o.Interpolate.Substitute = r.Result.Stack.Profiles, r.substitute
		// These would read files by any path. describe reads those of the repository.
		o.SkipResolveEnvironment, o.SkipResolveLabels = true, true
	}}
	if model, err = loader.LoadModelWithContext(ctx, details, options...); err != nil {
		return nil, nil, err
	}
	if err := checkChains(model); err != nil {
		return nil, nil, err
	}
	project, err = loader.ModelToProject(model, loader.ToOptions(&details, options), details)
	return project, model, err
}
