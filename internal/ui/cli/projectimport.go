package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/app/importer"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/program"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// importing is one run of project import.
type importing struct {
	*app
	vars                       program.Pairs
	version                    string
	allowed                    []string
	yes, dryRun, public, clear bool

	project *deployv1.Project
	stored  *deployv1.ProjectImport
	found   *importer.Found
}

func (a *app) projectImportCommand() *cobra.Command {
	im := &importing{app: a, found: new(importer.Found)}
	cmd := &cobra.Command{
		Use:   "import PROJECT [DIR]",
		Short: "Store the files that a working copy's stack uses and git ignores, such as .env",
		Long: `Store the files that a working copy's stack uses and git ignores: .env, env files, secrets and configs.
DIR is the app's folder in a git clone, or a folder above it.

The files are encrypted here, to the project's key. Variables that decide the stack's shape, such as an
image's tag, a port or a mount, also become vars, so that approvers see them. An import replaces the one
before, and reaches nodes only through a proposal.`,
		Example: `  deployctl project import shop apps/shop
  deployctl project import shop apps/shop --yes --allow-outside /etc/shop/db.env --var HOME=/home/shop`,
		Args: cobra.RangeArgs(1, 2),
		RunE: a.online(im.run),
	}
	flags := cmd.Flags()
	flags.BoolVarP(&im.yes, "yes", "y", false, "do not ask, except about a file outside DIR")
	flags.BoolVar(&im.dryRun, "dry-run", false, "only show what would be stored")
	flags.StringArrayVar(&im.allowed, "allow-outside", nil, "read this `file`, which is outside DIR; repeatable")
	flags.Var(&im.vars, "var", "also set this var, such as HOME or COMPOSE_PROFILES; repeatable")
	flags.StringVar(&im.version, "version", "", "any `name` of a build, for an app that reads its version; it is not stored")
	flags.BoolVar(&im.clear, "clear", false, "remove all that the project has imported; takes no DIR")
	publicFlag(cmd, &im.public)
	cmd.MarkFlagsMutuallyExclusive("clear", "var")
	return cmd
}

func (im *importing) run(ctx context.Context, args []string) error {
	if im.clear == (len(args) == 2) {
		return fault.New(fault.InvalidArgument, "name the working copy's folder, or give --clear").
			WithHint("For the folder that you are in: deployctl project import %s .", args[0])
	}
	if err := revision.CheckVars(im.vars); err != nil {
		return err
	}
	if err := revision.CheckVersion(im.version); err != nil {
		return err
	}
	got, err := im.api.Projects.GetProject(ctx, &deployv1.GetProjectRequest{Org: im.org, Name: args[0]})
	if err != nil {
		return err
	}
	im.project, im.stored = got.GetProject(), got.GetImported()
	req := &deployv1.ImportFilesRequest{Org: im.org, Project: im.project.GetName(), PublicVars: im.public, DryRun: true}
	if !im.clear {
		if err := im.fill(ctx, req, args[1]); err != nil {
			return err
		}
	}
	res, err := im.api.Projects.ImportFiles(ctx, req)
	if err != nil {
		return err
	}
	shown := im.out
	if im.format == formatJSON {
		shown = im.progress
	}
	im.show(shown, res)
	if im.dryRun || !res.GetChanged() {
		return im.finish(res, false)
	}
	if err := im.ask(ctx, res); err != nil {
		return err
	}
	req.DryRun = false
	if res, err = im.api.Projects.ImportFiles(ctx, req); err != nil {
		return err
	}
	return im.finish(res, true)
}

// fill puts what the working copy has into the request.
func (im *importing) fill(ctx context.Context, req *deployv1.ImportFilesRequest, dir string) error {
	keys, err := im.api.Secrets.GetRecipients(ctx, &deployv1.GetRecipientsRequest{Org: im.org, Projects: []string{req.GetProject()}})
	if err != nil {
		return err
	}
	if len(keys.GetRecipients()) != 1 {
		return fmt.Errorf("the server gave %d keys for the project", len(keys.GetRecipients()))
	}
	given, err := im.read(ctx, dir)
	if err != nil {
		return err
	}
	req.Vars, req.OtherVariables = im.found.AllVars(), im.found.Known
	maps.Copy(req.Vars, given)
	req.Files, err = wire.EncryptedFiles(im.found.ToStore(), keys.GetRecipients()[0].GetKey())
	return err
}

// confirmOutside is not answered by --yes: whoever can commit chooses these paths, and could name any file of the admin's.
func (im *importing) confirmOutside(ctx context.Context, dir string, files []importer.File) error {
	var lines, flags []string
	for _, f := range files {
		if im.isAllowed(f.Source) {
			continue
		}
		if !im.proc.CanAsk() {
			lines, flags = append(lines, f.Path+" is "+f.Source), append(flags, "--allow-outside "+text.ShellWord(f.Source))
			continue
		}
		if !im.agrees(ctx, fmt.Sprintf("The stack's %s is %s, which is outside %s. Import it?", f.Path, f.Source, dir)) {
			return fault.New(fault.Declined, "nothing was imported")
		}
		im.allowed = append(im.allowed, f.Source)
	}
	if lines == nil {
		return nil
	}
	return fault.New(fault.InvalidArgument, "nothing was imported, as the stack uses %s outside %s, and there is no terminal to ask on: %s",
		text.Count(len(lines), "file"), dir, strings.Join(lines, "; ")).
		WithHint("If the project's containers may have that, add: %s", strings.Join(flags, " "))
}

// isAllowed follows no link in what was named, since a commit could point that link at another file.
func (im *importing) isAllowed(source string) bool {
	return slices.ContainsFunc(im.allowed, func(name string) bool {
		absolute, err := filepath.Abs(name)
		return err == nil && absolute == source
	})
}

func (im *importing) ask(ctx context.Context, res *deployv1.ImportFilesResponse) error {
	var emptied []string
	for _, v := range res.GetVars() {
		if v.GetEdit() != deployv1.Edit_EDIT_UNCHANGED && slices.Contains(im.found.Empty, v.GetName()) {
			emptied = append(emptied, v.GetName())
		}
	}
	if im.yes {
		return im.refuseToEmptyUnread(emptied)
	}
	if !im.proc.CanAsk() {
		return fault.New(fault.InvalidArgument, "nothing was imported, as there is no terminal to ask on").WithHint("Add --yes, or --dry-run.")
	}
	if len(emptied) > 0 && !im.agrees(ctx, fmt.Sprintf("Nothing sets %s. Set to nothing, as Compose would?", strings.Join(emptied, ", "))) {
		return fault.New(fault.Declined, "nothing was imported").WithHint("Put the values in .env, or give them with --var, and import again.")
	}
	if !im.agrees(ctx, fmt.Sprintf("Make these changes to %s?", im.project.GetName())) {
		return fault.New(fault.Declined, "nothing was imported")
	}
	return nil
}

// originalName is the one that nodes know the project by.
func (im *importing) originalName() string {
	return append(slices.Clone(im.project.GetFormerNames()), im.project.GetName())[0]
}

func (im *importing) stackName() string {
	return cmp.Or(im.project.GetComposeName(), im.originalName())
}
