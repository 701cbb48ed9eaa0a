package engine

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/host/checkout"
	"github.com/countersign-deploy/countersign/internal/model/imports"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/release"
	"github.com/countersign-deploy/countersign/internal/model/secret"
)

// minMaskedFile keeps a file such as "{}" or "1" from being hidden wherever those characters stand.
const minMaskedFile = 4

// openImports decrypts the plan's imported files, into memory. The cache has only their ciphertext.
func (r *Run) openImports() {
	r.imported, r.unopened = nil, map[string]error{}
	for _, i := range r.Host.App.Plan.Imports() {
		content, err := r.openImport(i)
		if err != nil {
			r.unopened[i.Path] = fmt.Errorf("cannot read the imported file %s: %w", i.Path, err)
			continue
		}
		f := release.File{Path: i.Path, Mode: release.Regular, Size: int64(len(content)), Digest: digest.Of(content)}
		if i.Executable {
			f.Mode = release.Executable
		}
		mounted := len(r.Host.App.Plan.Stack.Mounting(i.Path)) > 0
		r.imported = append(r.imported, checkout.Imported{File: f, Content: content, Mounted: mounted})
	}
	r.Host.Site.ExportImports = r.checkout().ExportImports
	r.Host.Site.Imported = func(name string) ([]byte, bool) {
		imported, is := r.importAt(name)
		return imported.Content, is
	}
}

func (r *Run) openImport(i plan.Import) ([]byte, error) {
	if err := imports.CheckPath(i.Path); err != nil {
		return nil, err
	}
	if _, inGit := r.files.Lookup(i.Path); inGit || len(r.files.Under(i.Path)) > 0 {
		return nil, errors.New("the release has that path too")
	}
	if content, atHand := r.PlainImports[i.Path]; atHand {
		return content, nil
	}
	ciphertext, err := r.Host.App.Files.Read(imports.Ciphertexts(plan.Imports{i})[0], secret.MaxFileSize)
	if err != nil {
		return nil, err
	}
	return imports.Decrypt(ciphertext, i.Path, i.Format, r.Identities)
}

// importAt follows the release's links.
func (r *Run) importAt(name string) (checkout.Imported, bool) {
	path, _ := r.files.Resolve(name)
	at := slices.IndexFunc(r.imported, func(imported checkout.Imported) bool { return imported.Path == path })
	if at < 0 {
		return checkout.Imported{}, false
	}
	return r.imported[at], true
}

// requireImports lets a stop go ahead without them. A check for drift finds that the folder differs, and a repair fetches them again.
func (r *Run) requireImports() error {
	if len(r.unopened) == 0 || r.stops() || r.checksDrift() {
		return nil
	}
	err := r.unopened[text.Keys(r.unopened)[0]]
	if r.operates() {
		return fmt.Errorf("nothing was changed: %w; a deploy with --rerun brings the file and its key again", err)
	}
	return fmt.Errorf("nothing was changed: %w", err)
}

// refuseToExposeImports is needed since a mounted file is open to any user of its container, and so relies on the closed folder.
func (r *Run) refuseToExposeImports() error {
	step, mode, _ := r.folderStep()
	at := slices.IndexFunc(r.imported, func(imported checkout.Imported) bool { return imported.Mounted })
	if step == nil || mode&0o001 == 0 || at < 0 {
		return nil
	}
	return fmt.Errorf("nothing was changed: task %s opens the app's folder to every user of the node, who could then read "+
		"the imported file %s: give the folder a group and a mode such as 0750", step.Key, r.imported[at].Path)
}

// filesAndImports returns all that was approved for the app's folder. It is no listing, and is not sorted.
func (r *Run) filesAndImports() release.Release {
	files := slices.Clip(r.files.Files)
	for _, imported := range r.imported {
		files = append(files, imported.File)
	}
	return release.Release{Files: files}
}

func isImportedEnvFile(s *plan.Stack, path string) bool {
	imported, _ := s.Imports.At(path)
	return imported.Format.IsEnv()
}

// maskImports hides the imported values, and returns them for the history.
func (r *Run) maskImports() (values []secret.PastValue) {
	if r.checksDrift() {
		return nil // it keeps no output
	}
	for _, imported := range r.imported {
		switch content := string(imported.Content); {
		case isImportedEnvFile(r.Host.App.Plan.Stack, imported.Path):
			content = withoutVars(text.FromFile(imported.Content), r.Host.Node.Vars.Plain())
			r.Host.Mask.AddEnvFile(content)
			values = append(values, secret.PastValue{Name: imported.Path, Value: []byte(content), EnvFile: true})
		case len(strings.TrimSpace(content)) >= minMaskedFile:
			r.Host.Mask.Add(content)
			values = append(values, secret.PastValue{Name: imported.Path, Value: imported.Content})
		}
	}
	return values
}

// withoutVars drops the lines that only repeat a var. Every viewer can read those, and they name the images and
// folders that a log is about.
func withoutVars(envFile string, vars map[string]string) string {
	var kept strings.Builder
	for line := range strings.Lines(envFile) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		public, isVar := vars[name]
		if !isVar || !slices.Contains([]string{public, `"` + public + `"`, "'" + public + "'"}, value) {
			kept.WriteString(line)
		}
	}
	return kept.String()
}

// maskInstalledImports fails for a file that cannot be opened, unless the history has it.
func (r *Run) maskInstalledImports(earlier []secret.PastValue) error {
	r.maskImports()
	for _, path := range text.Keys(r.unopened) {
		if !slices.ContainsFunc(earlier, func(past secret.PastValue) bool { return past.Name == path }) {
			return r.unopened[path]
		}
	}
	return nil
}
