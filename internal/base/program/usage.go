package program

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
)

// usageError words what cobra has found wrong with a command line.
func usageError(cmd *cobra.Command, err error) *fault.Error {
	message := strings.Join(strings.Fields(DescribeFlagError(err)), " ")
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && unknown.GetSpecifiedShortnames() == "" {
		message += suggestFlag(cmd, unknown.GetSpecifiedName())
	}
	f := fault.New(fault.InvalidArgument, "%s", message)
	if cmd.HasSubCommands() {
		return f.WithHint("For the commands, run: %s --help", cmd.CommandPath())
	}
	return f.WithHint("Usage: %s. For more, run: %s --help", strings.TrimSuffix(cmd.UseLine(), " [flags]"), cmd.CommandPath())
}

// strayCommand returns the word that stands where one of cmd's subcommands should, or "".
func strayCommand(cmd *cobra.Command) string {
	if !cmd.HasSubCommands() {
		return ""
	}
	return cmd.Flags().Arg(0)
}

func unknownCommand(cmd *cobra.Command, word string) *fault.Error {
	var names []string
	for _, child := range cmd.Commands() {
		if child.IsAvailableCommand() {
			names = append(names, child.Name())
		}
	}
	return fault.New(fault.InvalidArgument, "unknown command %q for %q%s", word, cmd.CommandPath(), text.Guess(word, names)).
		WithHint("For the commands, run: %s --help", cmd.CommandPath())
}

func suggestFlag(cmd *cobra.Command, name string) string {
	var names []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, "--"+flag.Name) })
	given := "--" + name
	if i := slices.IndexFunc(names, func(known string) bool { return strings.HasPrefix(known, given) || strings.HasPrefix(given, known) }); i >= 0 {
		given = names[i]
	}
	return text.Guess(given, names)
}

// nameArguments makes a command say which of its arguments is missing, or is one too many, where cobra would count them.
func nameArguments(cmd *cobra.Command) {
	accept := cmd.Args
	if accept == nil {
		return
	}
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if accept(cmd, args) == nil {
			return nil
		}
		for n := len(args) - 1; n >= 0; n-- {
			fits := accept(cmd, args[:n]) == nil
			if fits && slices.Contains([]string{"yes", "no", "true", "false", "auto"}, args[n]) {
				return fmt.Errorf("%q is an argument too many; a switch takes its value as --FLAG=%[1]s", args[n])
			}
			if flag := secretFlag(cmd); fits && flag != "" {
				return fmt.Errorf("there is an argument too many; a secret is read from the file that --%s names", flag)
			}
			if fits {
				return fmt.Errorf("%.80q is an argument too many", args[n])
			}
		}
		// An argument is a word of the usage that is no flag, and no flag's value.
		words := strings.Fields(cmd.Use)
		for i, seen := 1, 0; i < len(words); i++ {
			if strings.ContainsAny(words[i][:1], "-{|") || (strings.HasPrefix(words[i-1], "-") && !strings.HasSuffix(words[i-1], "}")) {
				continue
			}
			if seen++; seen > len(args) {
				return fmt.Errorf("%s is missing", strings.TrimSuffix(words[i], "..."))
			}
		}
		return accept(cmd, args)
	}
}

// secretFlag returns the flag by which a command takes a secret, if it takes one. A stray argument may then be that secret.
func secretFlag(cmd *cobra.Command) string {
	for _, name := range []string{"token-file", "secret-file", "url-file"} {
		if cmd.Flags().Lookup(name) != nil {
			return name
		}
	}
	return ""
}

// refuseUnknownSubcommand is needed because cobra would print help and exit 0, or return an error that is only text.
func refuseUnknownSubcommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return cmd.Help()
	}
	return unknownCommand(cmd, args[0])
}

// refuseUnknownTopics does the same for the help command.
func refuseUnknownTopics(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	help, _, _ := root.Find([]string{"help"})
	help.Args = func(_ *cobra.Command, args []string) error {
		if cmd, rest, _ := root.Find(args); len(rest) > 0 && cmd.HasSubCommands() {
			return unknownCommand(cmd, rest[0])
		}
		return nil
	}
}
