package cli

import (
	"errors"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/countersign-deploy/countersign/internal/program"
	"github.com/countersign-deploy/countersign/internal/text"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func varFlags(cmd *cobra.Command, vars *map[string]string, unset *[]string) {
	cmd.Flags().Var((*program.Pairs)(vars), "var", "set a var; repeatable")
	cmd.Flags().StringSliceVar(unset, "unset", nil, "remove a var; repeatable")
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
	flags.BoolVar(&p.Follow, "follow", false, "also deploy to nodes that match later, and replace a dead replica of a stateless app")
	flags.BoolVar(unset, "unset-placement", false, "forget the placement that was given earlier")
	cmd.MarkFlagsMutuallyExclusive("all", "replicas")
	return func() *deployv1.Placement {
		if len(p.GetNodes()) == 0 && !p.GetLeader() && len(p.GetLabels()) == 0 && !p.GetAll() && p.GetReplicas() == 0 && !p.GetAny() && !p.GetFollow() {
			return nil
		}
		return p
	}
}

// waiting holds the flags of a command that can follow a proposal to its end.
type waiting struct {
	wanted  bool
	timeout time.Duration
}

func (w *waiting) flags(cmd *cobra.Command) {
	if cmd.Name() != "wait" {
		cmd.Flags().BoolVarP(&w.wanted, "wait", "w", false, "follow the proposal until its rollout ends")
	}
	cmd.Flags().Func("timeout", "wait, for at most this `duration`; then exit with code 5", func(value string) (err error) {
		if w.timeout, err = text.ParseDuration(value); err == nil && w.timeout < 0 {
			err = errors.New("it cannot be negative")
		}
		w.wanted = true
		return err
	})
}

func messageFlag(cmd *cobra.Command, message *string, usage string) {
	cmd.Flags().StringVarP(message, "message", "m", "", usage)
}
