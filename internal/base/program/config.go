package program

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/base/yamlfile"
)

// NoConfigFile is the annotation of a command that does not read the config file. Its value says why.
const NoConfigFile = "no config file"

const fileFlag = "config-file"

// Configure lets the environment, and below that a YAML file, stand in for the flags that are not given.
// The file's keys are the flags of the daemon's command, and other commands take those that they share with it.
func (p Process) Configure(root *cobra.Command, prefix string, daemon *cobra.Command) {
	usual := fmt.Sprintf("/etc/%[1]s/%[1]s.yaml", root.Name())
	root.Long = fmt.Sprintf("%s.\n\nA flag that is not given is taken from the environment, where --state-dir is %s_STATE_DIR,\nand failing that from %s, where it is state-dir.", root.Short, prefix, usual)
	file := root.PersistentFlags().String(fileFlag, usual, "YAML `file` of settings")
	logFormat := format("text")
	daemon.Flags().Var(&logFormat, logFormatFlag, "text or json")
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		if err := p.fromEnv(cmd.Flags(), prefix); err != nil || cmd.Annotations[NoConfigFile] != "" || (cmd.HasParent() && cmd.Parent().Name() == "completion") || cmd.Hidden {
			return err
		}
		content, err := os.ReadFile(*file)
		if errors.Is(err, fs.ErrNotExist) && !cmd.Flags().Changed(fileFlag) {
			return nil
		}
		if err != nil {
			return fault.New(fault.InvalidArgument, "cannot read the settings: %v", err).WithHint("Run as root, or name another file with --config-file.")
		}
		var keys []string
		for _, set := range []*pflag.FlagSet{daemon.LocalFlags(), root.PersistentFlags()} {
			set.VisitAll(func(flag *pflag.Flag) {
				if flag.Name != fileFlag && flag.Name != "help" {
					keys = append(keys, flag.Name)
				}
			})
		}
		if err := fromFile(cmd.Flags(), keys, *file, content); err != nil {
			return fault.New(fault.InvalidArgument, "%s", fault.From(err).Message)
		}
		return nil
	}
}

func (p Process) fromEnv(flags *pflag.FlagSet, prefix string) (err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		name := prefix + "_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		if value := p.Getenv(name); value != "" && !flag.Changed && flags.Set(flag.Name, value) != nil {
			err = fault.New(fault.InvalidArgument, "%s is not a valid value for --%s", name, flag.Name)
		}
	})
	return err
}

// fromFile does not repeat a value in its errors, as one may contain a password.
func fromFile(flags *pflag.FlagSet, keys []string, name string, content []byte) error {
	settings, err := yamlfile.Parse(name, content)
	if err != nil {
		return err
	}
	if err := settings.Want(yamlfile.Mapping); err != nil {
		return err
	}
	for _, pair := range settings.Pairs {
		key := pair.Key.Text
		if !slices.Contains(keys, key) {
			return pair.Key.Errorf("unknown key %q%s", key, text.SuggestKey(key, keys))
		}
		flag := flags.Lookup(key)
		if flag == nil || flag.Changed {
			continue
		}
		if err := setFlag(flags, flag, pair.Value); err != nil {
			return err
		}
	}
	return nil
}

func setFlag(flags *pflag.FlagSet, flag *pflag.Flag, value *yamlfile.Node) error {
	values := []*yamlfile.Node{value}
	_, isList := flag.Value.(pflag.SliceValue)
	if _, isNames := flag.Value.(*Names); value.Shape == yamlfile.List && (isList || isNames) {
		values = value.Items
	}
	for _, one := range values {
		written, truth := one.Text, false
		if flag.Value.Type() == "bool" && (yamlfile.Decoder{}).Decode(one, &truth) == nil {
			written = fmt.Sprint(truth)
		}
		if err := one.Want(yamlfile.Scalar); err != nil {
			return err
		}
		if flags.Set(flag.Name, written) != nil {
			return one.Errorf("that is not a valid value for %s, which takes %s", flag.Name, takes(flag))
		}
	}
	return nil
}
