package main

import (
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/countersign-deploy/countersign/internal/host/task"
	"github.com/countersign-deploy/countersign/internal/host/upgrade"
)

// guardCommand is hidden, and so reads no config file, which the new package may have replaced.
func guardCommand() *cobra.Command {
	return &cobra.Command{
		Use:    upgrade.GuardCommand + " DIR",
		Short:  "See an upgrade of the agent to its end; the agent starts this by itself",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return task.GuardUpgrade(cmd.Context(), args[0], slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil)))
		},
	}
}
