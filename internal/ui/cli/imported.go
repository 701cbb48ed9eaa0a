package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/countersign-deploy/countersign/internal/api/present"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func (a *app) projectShowCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "show PROJECT",
		Short:   "Show a project's settings, and the paths and names that it has imported",
		Example: "  deployctl project show shop",
		Args:    cobra.ExactArgs(1),
		RunE: a.online(func(ctx context.Context, args []string) error {
			res, err := a.api.Projects.GetProject(ctx, &deployv1.GetProjectRequest{Org: a.org, Name: args[0]})
			if err != nil {
				return err
			}
			return a.result(res, func() {
				project := res.GetProject()
				a.out.line(strong.f("Project %s", project.GetName()))
				a.out.formerNames(project.GetName(), project.GetFormerNames())
				a.out.settings(project)
				a.out.imported(res.GetImported())
				a.out.importedNames(res.GetImported())
			})
		}),
	}
}

func (p *printer) imported(i *deployv1.ProjectImport) {
	if i != nil {
		p.field("Imported", normal.of(present.ImportSummary(i, p.now())))
	}
}

func (p *printer) importedNames(i *deployv1.ProjectImport) {
	var t table
	for _, f := range i.GetFiles() {
		t.add(normal.of(f.GetPath()), faint.of(strings.Join(f.GetNames(), ", ")))
	}
	if t != nil {
		p.heading("Imported files")
		p.table("  ", t)
	}
	if len(i.GetVars()) > 0 {
		p.heading("Imported vars")
		p.linef("  %s", strings.Join(i.GetVars(), ", "))
	}
}

func (p *printer) importChanges(changes []*deployv1.ImportChange) {
	if len(changes) == 0 {
		return
	}
	p.heading("Imported files")
	for _, c := range changes {
		line := []span{normal.of("  "), editMarks[c.GetEdit()], normal.of(" " + c.GetPath())}
		if detail := present.ImportDetail(c); detail != "" {
			line = append(line, caution.of("  "+detail))
		}
		p.line(line...)
	}
}
