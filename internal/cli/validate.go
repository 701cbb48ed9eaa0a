package cli

import (
	"github.com/spf13/cobra"

	"github.com/countersign-deploy/countersign/internal/manifest"
	"github.com/countersign-deploy/countersign/internal/revision"
	"github.com/countersign-deploy/countersign/internal/text"
	"github.com/countersign-deploy/countersign/internal/worktree"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func (a *app) validateCommand() *cobra.Command {
	var vars pairs
	cmd := &cobra.Command{
		Use:     "validate [DIR]",
		Short:   "Check an app's folder as prepare would, with no server",
		Example: "  deployctl validate apps/shop --var region=eu",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir := append(args, ".")[0]
			if err := revision.CheckVars(vars); err != nil {
				return err
			}
			draft, err := worktree.Read(cmd.Context(), dir)
			if err != nil {
				return err
			}
			app, err := manifest.Load(cmd.Context(), manifest.Input{Draft: draft, ProjectVars: vars})
			if err != nil {
				return err
			}
			var tasks []*deployv1.PlannedTask
			for _, t := range app.Plan.Tasks {
				tasks = append(tasks, &deployv1.PlannedTask{Id: t.ID, Kind: string(t.Kind)})
			}
			return a.resultValue(func() any {
				return map[string]any{"valid": true, "tasks": plainList(tasks), "stateful": app.Stateful, "warnings": append([]string{}, app.Warnings...)}
			}, func() {
				a.out.line(good.f("%s is valid: %s, %s.", dir, text.Count(len(draft.Files), "file"), text.Count(len(tasks), "task")))
				a.out.tasks(tasks)
				a.out.warnings(app.Warnings)
			})
		},
	}
	cmd.Flags().Var(&vars, "var", "a var that the project would set; repeatable")
	return cmd
}
