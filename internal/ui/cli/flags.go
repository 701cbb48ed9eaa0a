package cli

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/countersign-deploy/countersign/internal/base/program"
	"github.com/countersign-deploy/countersign/internal/base/text"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func varFlags(cmd *cobra.Command, vars *map[string]string, unset *[]string, public *bool) {
	publicFlag(cmd, public)
	cmd.Flags().Var((*program.Pairs)(vars), "var", "set a var; repeatable")
	cmd.Flags().StringSliceVar(unset, "unset", nil, "remove a var; repeatable")
}

func publicFlag(cmd *cobra.Command, public *bool) {
	cmd.Flags().BoolVar(public, "public", false, "take vars that look like secrets; every viewer can read them, for good")
}

// lifetime is a duration flag that also takes days.
type lifetime struct{ *durationpb.Duration }

func (l *lifetime) String() string { return "" }

func (l *lifetime) Type() string { return "duration" }

func (l *lifetime) Set(value string) error {
	d, err := text.ParseDuration(value)
	l.Duration = durationpb.New(d)
	return err
}

// replicas is a count that cannot be zero, which the API would read as "all".
type replicas int32

func (r *replicas) String() string { return "" }

func (r *replicas) Type() string { return "N" }

func (r *replicas) Set(value string) error {
	n, err := strconv.ParseInt(value, 10, 32)
	if err != nil || n < 1 {
		return errors.New("give 1 or more; to run on no node, use deployctl stop")
	}
	*r = replicas(n)
	return nil
}

// placementFlags adds the placement flags. The function that it returns gives nil if none was used.
func placementFlags(cmd *cobra.Command, unset *bool) func() *deployv1.Placement {
	p := new(deployv1.Placement)
	flags := cmd.Flags()
	flags.Var((*program.Names)(&p.Nodes), "node", "place on this node; repeatable")
	flags.BoolVar(&p.Leader, "leader", false, "place on the node that the leading server names as its own")
	flags.Var((*program.Pairs)(&p.Labels), "label", "place on nodes with this label; repeatable")
	flags.BoolVar(&p.All, "all", false, "place on every node of the pool")
	flags.BoolVar(&p.Any, "any", false, "run as a job, once, on the least loaded node of the pool or of those with the labels")
	flags.Var((*replicas)(&p.Replicas), "replicas", "place on only this many of the matching nodes")
	flags.BoolVar(&p.Follow, "follow", false, "also place on nodes that match later, and replace a dead replica of a stateless app; to watch a rollout, use --wait")
	flags.BoolVar(unset, "unset-placement", false, "forget the placement that was given earlier")
	cmd.MarkFlagsMutuallyExclusive("all", "replicas")
	return func() *deployv1.Placement {
		if len(p.GetNodes()) == 0 && !p.GetLeader() && len(p.GetLabels()) == 0 && !p.GetAll() && p.GetReplicas() == 0 && !p.GetAny() && !p.GetFollow() {
			return nil
		}
		return p
	}
}

// waiting has the flags of a command that can follow a proposal to its end.
type waiting struct {
	wanted  bool
	timeout time.Duration
}

func (w *waiting) flags(cmd *cobra.Command) {
	if cmd.Name() != "wait" {
		cmd.Flags().BoolVarP(&w.wanted, "wait", "w", false, "follow the proposal, or the train, until its rollouts end")
	}
	cmd.Flags().Func("timeout", "wait, for at most this `duration`; then exit with code 5. 0 is no limit", func(value string) (err error) {
		if w.timeout, err = text.ParseDuration(value); err == nil && w.timeout < 0 {
			err = errors.New("it cannot be negative")
		}
		w.wanted = true
		return err
	})
}

// limitFlag adds --limit, which cannot be negative.
func limitFlag(cmd *cobra.Command, limit *int, byDefault int, usage string) {
	*limit = byDefault
	cmd.Flags().Func("limit", fmt.Sprintf("%s; 0 shows all (default %d)", usage, byDefault), func(value string) (err error) {
		if *limit, err = strconv.Atoi(value); err != nil || *limit < 0 {
			return errors.New("give a whole number, or 0 for all")
		}
		return nil
	})
}

// aboutProject lets a list's project be named as its argument or with --project.
func aboutProject(cmd *cobra.Command, project *string) {
	cmd.Flags().StringVar(project, "project", "", "only this project's; the same as the argument")
	cmd.Args, cmd.PreRunE = cobra.MaximumNArgs(1), func(_ *cobra.Command, args []string) error {
		if len(args) == 0 {
			return nil
		}
		if *project != "" && *project != args[0] {
			return errors.New("name one project")
		}
		*project = args[0]
		return nil
	}
}

// alias gives a flag a second name, which another command or the JSON has for the same thing.
func alias(cmd *cobra.Command, second, name string) {
	cmd.Flags().SetNormalizeFunc(func(_ *pflag.FlagSet, given string) pflag.NormalizedName {
		if given == second {
			given = name
		}
		return pflag.NormalizedName(given)
	})
}

func messageFlag(cmd *cobra.Command, message *string, usage string) {
	cmd.Flags().StringVarP(message, "message", "m", "", usage)
}

func scheduledFlag(cmd *cobra.Command, scheduled *bool) {
	cmd.Flags().BoolVar(scheduled, "scheduled", false, "only the runbooks that a schedule started, which are otherwise left out")
}
