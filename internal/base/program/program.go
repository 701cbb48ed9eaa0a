// Package program is what the binaries share: signals, flags from the
// environment, an HTTP server that ends with them, and how an error becomes a message and an exit code.
package program

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/base/version"
)

// Main runs a command tree until it returns or a signal asks it to stop, and returns the exit code.
func Main(root *cobra.Command, report func(*fault.Error)) int {
	return UntilSignal(func(ctx context.Context, p Process) int { return p.Run(ctx, root, report) })
}

// UntilSignal gives a program the real process, and a context that ends when a signal asks it to stop.
func UntilSignal(run func(context.Context, Process) int) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	return run(ctx, OS())
}

var commonCommands = []func(root *cobra.Command) *cobra.Command{versionCommand}

// AddToEvery gives every program one more command. Call it only from an init function.
func AddToEvery(newCommand func(root *cobra.Command) *cobra.Command) {
	commonCommands = append(commonCommands, newCommand)
}

// Run runs a command tree, and returns the exit code.
func (p Process) Run(ctx context.Context, root *cobra.Command, report func(*fault.Error)) int {
	root.SetArgs(append([]string{}, p.Args...)) // for nil, cobra would read the real ones
	root.SetIn(p.Stdin)
	root.SetOut(p.Stdout)
	root.SetErr(p.Stderr)
	root.Version = version.Version
	root.SilenceErrors, root.SilenceUsage, root.DisableSuggestions = true, true, true
	for _, newCommand := range commonCommands {
		root.AddCommand(newCommand(root))
	}
	ran := false
	eachCommand(root, func(cmd *cobra.Command) {
		if run := cmd.RunE; run != nil {
			nameArguments(cmd)
			cmd.RunE = func(cmd *cobra.Command, args []string) error {
				ran = true
				return run(cmd, args)
			}
		} else {
			cmd.Args, cmd.RunE = cobra.ArbitraryArgs, refuseUnknownSubcommand
		}
	})
	refuseUnknownTopics(root)
	showHelp := root.HelpFunc()
	root.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		if strayCommand(cmd) == "" {
			showHelp(cmd, args)
		}
	})
	cmd, err := root.ExecuteContextC(ctx)
	if word := strayCommand(cmd); word != "" && !ran {
		err = unknownCommand(cmd, word) // whatever else is wrong, as its flags are unknown too
	}
	if err == nil {
		return 0
	}
	f := fault.From(err)
	switch {
	case !ran && f.Cause == fault.Internal:
		f = usageError(cmd, err)
	case ctx.Err() != nil && f.Cause != fault.Interrupted:
		f = fault.New(fault.Interrupted, "interrupted")
	}
	report(f)
	return f.Cause.ExitCode()
}

// versionCommand is for those who guess at it in place of --version.
func versionCommand(root *cobra.Command) *cobra.Command {
	return &cobra.Command{Use: "version", Hidden: true, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		if output := cmd.Flag("output"); output != nil && output.Value.String() == "json" {
			return json.NewEncoder(cmd.OutOrStdout()).Encode(map[string]string{"version": root.Version})
		}
		_, err := fmt.Fprintln(cmd.OutOrStdout(), root.Name(), "version", root.Version)
		return err
	}}
}

func eachCommand(cmd *cobra.Command, visit func(*cobra.Command)) {
	visit(cmd)
	for _, child := range cmd.Commands() {
		eachCommand(child, visit)
	}
}

// Stderr is Process.Report, for the real process.
func Stderr(f *fault.Error) { OS().Report(f) }

// Report writes an error for a person: what happened, its stable reason, and what to do next.
func (p Process) Report(f *fault.Error) {
	reason := " [" + text.Line(f.Reason()) + "]"
	if f.Cause == fault.Internal {
		reason = ""
	}
	fmt.Fprintf(p.Stderr, "error: %s%s\n", text.Line(f.Message), reason)
	// Each line is indented, so that none can pass for another error.
	for line := range strings.Lines(f.Hint) {
		fmt.Fprintf(p.Stderr, "  %s\n", text.Line(strings.TrimSuffix(line, "\n")))
	}
}
