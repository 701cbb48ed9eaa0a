package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/countersign-deploy/countersign/internal/api/review"
	"github.com/countersign-deploy/countersign/internal/app/action"
	"github.com/countersign-deploy/countersign/internal/app/importer"
	"github.com/countersign-deploy/countersign/internal/app/manifest"
	"github.com/countersign-deploy/countersign/internal/app/worktree"
	"github.com/countersign-deploy/countersign/internal/base/program"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/host/task"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/warning"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func (a *app) validateCommand() *cobra.Command {
	var vars program.Pairs
	var version string
	var public, assumeImported bool
	cmd := &cobra.Command{
		Use:   "validate [DIR]",
		Short: "Check an app's folder as prepare would, with no server",
		Long: `Check an app's folder as prepare would, with no server. It is judged as it would be after deployctl project import,
and what needs importing is listed: files, and variables that nothing sets. If that is all, the exit code is 0.`,
		Example: "  deployctl validate apps/shop --var region=eu",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir := append(args, ".")[0]
			if err := revision.CheckVars(vars); err != nil {
				return err
			}
			if err := revision.CheckVersion(version); err != nil {
				return err
			}
			c, err := worktree.Open(cmd.Context(), dir)
			if err != nil {
				return err
			}
			found, err := importer.Read(cmd.Context(), c, importer.Options{
				AppDir: c.Dir, Public: public, AllowUnset: true, Getenv: a.proc.Getenv, AssumeImported: assumeImported,
				Input: manifest.Input{Action: action.FromCache, IntentVars: vars, Version: version},
			})
			if err != nil {
				return err
			}
			app, draft, needs := found.App, found.Draft, needsOf(found)
			app.Warnings = append(app.Warnings, warning.Others(found.Notes...)...)
			planned := &task.App{Plan: app.Plan, Files: draft.Tree, Path: draft.Roots[0], Version: app.Version}
			anyNode := task.Node{Vars: app.Vars.Merged(nil)}
			steps, err := planned.Expand(slices.Concat(app.Plan.Before, app.Plan.Drain, app.Plan.Tasks, app.Plan.Health, app.Plan.Undrain), anyNode)
			if err != nil {
				return err
			}
			stop, err := planned.Expand(app.Plan.Stop, anyNode)
			if err != nil {
				return err
			}
			if stack := app.Plan.Runs(); stack != nil {
				err = task.RefuseUnknownServices(slices.Concat(steps, stop), stack)
			} else if app.Plan.RunsInServices() {
				app.Warnings = append(app.Warnings, warning.New(warning.Other, "",
					"A command is to run in a service, and the app has no Compose stack. Only a job can do that, in the stack that is deployed."))
			}
			if err != nil {
				return err
			}
			runbooks, err := validRunbooks(planned, anyNode, steps)
			if err != nil {
				return err
			}
			if err := planned.RefuseClashes(steps); err != nil {
				return err
			}
			var tasks []*deployv1.PlannedTask
			for _, s := range steps {
				tasks = append(tasks, &deployv1.PlannedTask{Key: s.Key, Kind: string(s.Kind)})
			}
			warned := reviewOf(app.Warnings)
			return a.resultValue(func() any {
				return map[string]any{
					"valid": true, "tasks": plainList(tasks), "runbooks": plainList(runbooks), "stateful": app.Stateful, "import": needs,
					"warnings": append([]string{}, warned.GetWarnings()...), "ranked_warnings": plainList(warned.GetRankedWarnings()),
				}
			}, func() {
				verdict := "valid"
				if needs.Needed {
					verdict = "valid, once it is imported"
				}
				a.out.line(good.f("%s is %s: %s, %s.", dir, verdict, text.Count(len(draft.Files), "file"), text.Count(len(tasks), "task")))
				a.out.tasks(tasks)
				a.out.runbookChanges(runbooks)
				a.out.importNeeds(needs, dir)
				a.out.rankedWarnings(warned)
			})
		},
	}
	cmd.Flags().StringVar(&version, "version", "", "the `name` of the build, for an app that reads its version")
	cmd.Flags().Var(&vars, "var", "a var that the pool, the project or the nodes would set; repeatable")
	cmd.Flags().BoolVar(&assumeImported, "assume-imported", false, "pass over env files and secrets that git ignores and the folder lacks, as in CI")
	cmd.Flags().BoolVar(&public, "public", false, "let a value that looks like a secret become a var, as import does with this flag")
	return cmd
}

// validRunbooks checks the runbooks beside the app's own steps, and lists them as new.
func validRunbooks(planned *task.App, n task.Node, own []*task.Step) ([]*deployv1.RunbookChange, error) {
	runbooks := review.NewRunbooks(planned, nil, new(review.Tasks))
	for _, name := range text.Keys(planned.Plan.Runbooks) {
		steps, err := planned.CheckRunbook(name, n, own)
		if err != nil {
			return nil, err
		}
		if err := runbooks.Add(name, revision.Target{}, nil, steps); err != nil {
			return nil, err
		}
	}
	return runbooks.Changes(), nil
}

func (a *app) schemaCommand() *cobra.Command {
	var ofAction bool
	cmd := &cobra.Command{
		Use:   "schema",
		Short: "Print a JSON Schema of deploy.yaml, for editors",
		Long: `Print a JSON Schema of deploy.yaml, for editors. Save it, and start deploy.yaml with:

  # yaml-language-server: $schema=deploy.schema.json`,
		Example: "  deployctl schema > deploy.schema.json",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			schema, err := manifest.Schema(ofAction)
			if err == nil {
				_, err = fmt.Fprintf(a.out.w, "%s\n", schema)
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&ofAction, "action", false, "print that of action.yaml instead")
	return cmd
}
