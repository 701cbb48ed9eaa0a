package cli

import (
	"path"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/app/importer"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/secret"
	"github.com/countersign-deploy/countersign/internal/model/warning"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// hideSecrets blanks the values that only --public lets be vars.
func (im *importing) hideSecrets(res *deployv1.ImportFilesResponse) {
	for _, v := range res.GetVars() {
		for _, value := range []*string{&v.Before, &v.After} {
			if *value != "" && (im.found.Vars[v.GetName()].LooksSecret || secret.VarLooksSecret(v.GetName(), strings.Trim(*value, `"`))) {
				*value = `"***"`
			}
		}
	}
}

func (im *importing) show(p *printer, res *deployv1.ImportFilesResponse) {
	im.hideSecrets(res)
	p.line(strong.f("Import into %s", im.project.GetName()))
	if len(res.GetFiles()) > 0 {
		p.heading("Files, which are stored encrypted")
	}
	var files, vars table
	for _, c := range res.GetFiles() {
		detail := present.ImportDetail(c)
		if at := slices.IndexFunc(im.found.Files, func(f importer.File) bool { return f.Path == c.GetPath() && f.IsOutside }); at >= 0 {
			detail = strings.TrimSuffix("from "+im.found.Files[at].Source+"; "+detail, "; ")
		}
		files.add(editMarks[c.GetEdit()], normal.of(c.GetPath()), normal.of(detail))
	}
	p.table("  ", files)
	if len(res.GetVars()) > 0 {
		p.heading("Vars, which all who may view the project can read")
	}
	for _, v := range res.GetVars() {
		value, _ := present.Var(v)
		why := faint.of("")
		if file := im.found.Vars[v.GetName()].File; file != "" {
			why = faint.of("from " + file)
		} else if slices.Contains(im.found.Empty, v.GetName()) {
			why = caution.of("nothing sets it")
		}
		vars.add(editMarks[v.GetEdit()], normal.f("%s = %s", v.GetName(), value), why)
	}
	p.table("  ", vars)
	p.dataToCopy(im.found.Data, path.Join("/var/lib/node-agent/apps", im.project.GetOrg(), im.originalName()))
	p.rankedWarnings(reviewOf(append(warning.Others(im.found.Notes...), im.found.App.Warnings...)))
}

// dataToCopy takes the folder that stands for the repository's root on a node.
func (p *printer) dataToCopy(data []string, root string) {
	if len(data) == 0 {
		return
	}
	p.heading("Data, which is not imported: copy it to the node before the first deploy")
	const most = 20
	var t table
	for _, name := range data[:min(len(data), most)] {
		t.add(normal.of(name), faint.of("to "+path.Join(root, name)))
	}
	p.table("  ", t)
	if len(data) > most {
		p.linef("  and %d more, which -o json lists", len(data)-most)
	}
}

func (im *importing) finish(res *deployv1.ImportFilesResponse, isStored bool) error {
	im.hideSecrets(res)
	return im.resultValue(func() any {
		return map[string]any{
			"files": plainList(res.GetFiles()), "vars": plainList(res.GetVars()), "changed": res.GetChanged(), "stored": isStored,
			"data": append([]string{}, im.found.Data...),
		}
	}, func() {
		im.out.line()
		switch name := im.project.GetName(); {
		case isStored:
			im.out.line(good.of("Stored."), normal.f(" Nodes get it with the next proposal: deployctl prepare %s", name))
		case res.GetChanged():
			im.out.linef("Nothing was stored.")
		case im.stored.GetUndeployed():
			im.out.linef("Nothing to change: %[1]s has all of this. Nodes get it with the next proposal: deployctl prepare %[1]s", name)
		case len(res.GetFiles())+len(res.GetVars()) > 0:
			im.out.linef("Nothing to change: %s has all of this.", name)
		case im.clear:
			im.out.linef("Nothing to change: %s has imported nothing.", name)
		default:
			im.out.linef("Nothing to import: the stack uses no file that git ignores.")
		}
	})
}

// importNeeds is what validate says of an import. It has no value, since validate runs in CI, whose logs many can read.
type importNeeds struct {
	Needed bool           `json:"needed"`
	Files  []fileToImport `json:"files"`
	Vars   []string       `json:"vars"`
	Empty  []string       `json:"empty"`
	Data   []string       `json:"data"`
}

type fileToImport struct {
	Path   string `json:"path"`
	Format string `json:"format"`
	// Outside is the file that is read, if it is outside the folder.
	Outside string `json:"outside,omitempty"`
	Assumed bool   `json:"assumed,omitempty"`
}

func needsOf(found *importer.Found) importNeeds {
	needs := importNeeds{
		Needed: len(found.Files)+len(found.Empty) > 0, Files: []fileToImport{}, Vars: append([]string{}, text.Keys(found.Vars)...),
		Empty: append([]string{}, found.Empty...), Data: append([]string{}, found.Data...),
	}
	for _, f := range found.Files {
		file := fileToImport{Path: f.Path, Format: string(f.Format), Assumed: f.IsAssumed}
		if f.IsOutside {
			file.Outside = f.Source
		}
		needs.Files = append(needs.Files, file)
	}
	return needs
}

func (p *printer) importNeeds(needs importNeeds, dir string) {
	if needs.Needed {
		p.heading("To import, with: deployctl project import PROJECT %s", text.ShellWord(dir))
	}
	var t table
	for _, f := range needs.Files {
		note := faint.of("")
		if f.Assumed {
			note = caution.of("not in this working copy, and not checked")
		} else if f.Outside != "" {
			note = caution.f("is %s, outside the folder, so import will ask", f.Outside)
		}
		t.add(normal.of(f.Path), note)
	}
	p.table("  ", t)
	if len(needs.Vars) > 0 {
		p.linef("  These decide the stack's shape, and become vars: %s", strings.Join(needs.Vars, ", "))
	}
	if len(needs.Empty) > 0 {
		p.line(caution.f("  Nothing sets these, and import offers to set them to nothing: %s", strings.Join(needs.Empty, ", ")))
	}
	p.dataToCopy(needs.Data, "/var/lib/node-agent/apps/ORG/PROJECT")
}
