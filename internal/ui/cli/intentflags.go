package cli

import (
	"github.com/spf13/cobra"

	"github.com/countersign-deploy/countersign/internal/base/program"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// intentFlags adds the flags that say what to deploy. The function returns the intent once they have been parsed.
func intentFlags(cmd *cobra.Command, publicVars *bool) func() *deployv1.ReconcileIntent {
	intent := new(deployv1.ReconcileIntent)
	flags := cmd.Flags()
	flags.StringVar(&intent.Ref, "ref", "", "branch, tag or commit (default: the project's)")
	flags.StringVar(&intent.Version, "version", "",
		"your `name` for this build, such as 1.4.2: app.version in deploy.yaml, APP_VERSION in Compose")
	flags.BoolVar(&intent.Pin, "pin", false,
		"keep this commit and these images, even if the ref or a tag moves before dispatch")
	flags.BoolVar(&intent.Current, "current", false, "take the deployed release and images again, without asking git or a registry")
	flags.StringVar(&intent.From, "from", "", "promote: take exactly the release, version and artifacts that run in this other `project`")
	flags.BoolVar(&intent.KeepImages, "keep-images", false, "keep the running images, even if their tags have moved")
	flags.Var((*program.Pairs)(&intent.Vars), "var", "set a var; repeatable")
	publicFlag(cmd, publicVars)
	flags.StringSliceVar(&intent.UnsetVars, "unset", nil, "forget a var that an earlier --var set; repeatable")
	flags.Var((*program.Names)(&intent.Tags), "tags", "run only the tasks with one of these tags")
	flags.Var((*program.Names)(&intent.SkipTags), "skip-tags", "leave out the tasks with one of these tags")
	flags.BoolVar(&intent.Rerun, "rerun", false, "run the tasks even if the nodes already run this revision")
	freshDataFlag(cmd, &intent.FreshData)
	check := flags.Bool("check", false, "a dry run, in which each node reports what it would change; also --dry-run")
	alias(cmd, "dry-run", "check")
	job := flags.Bool("job", false, "run the tasks once, in a folder of their own, and leave the app as it is")
	cmd.MarkFlagsMutuallyExclusive("check", "job")
	placement := placementFlags(cmd, &intent.UnsetPlacement)
	return func() *deployv1.ReconcileIntent {
		if intent.Placement = placement(); *check {
			intent.Kind = deployv1.Kind_KIND_CHECK
		} else if *job {
			intent.Kind = deployv1.Kind_KIND_JOB
		}
		return intent
	}
}
