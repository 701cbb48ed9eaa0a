package cli

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/countersign-deploy/countersign/internal/app/trustapp"
	"github.com/countersign-deploy/countersign/internal/base/disk"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/signed"
	"github.com/countersign-deploy/countersign/internal/model/trust"
)

const trustManifestName = "deploy.yaml"

// trustWriting is one run of trust write.
type trustWriting struct {
	*app
	edit                          trustapp.Edit
	keyFiles, users, fingerprints []string
}

func (a *app) trustWriteCommand() *cobra.Command {
	w := &trustWriting{app: a}
	cmd := &cobra.Command{
		Use:   "write DIR",
		Short: "Create or change a trust file, and show its fingerprints",
		Long: `Create or change DIR/trust.yaml, and show its fingerprints. DIR also gets a deploy.yaml that
puts the file on nodes. Commit both, and then run deployctl trust propose.

A new file has one rule, for all projects. An existing file keeps its other keys and its rules.
Only --user needs a server. A trust file must not rest on the server's word, so --user takes a
key only if you confirm its fingerprint, on the terminal or with --fingerprint.`,
		Example: `  deployctl trust write keys --key alice=alice.pub --user bob --threshold 2
  deployctl trust write keys --signing-origin https://sign.example.com --line "carol sk-ecdsa-sha2-nistp256@openssh.com AAAA..."
  deployctl trust write keys --remove alice --key alice=new.pub`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("threshold") && w.edit.Threshold < 1 {
				return fault.New(fault.InvalidArgument, "--threshold must be 1 or more")
			}
			if len(w.users) > 0 {
				return a.online(w.run)(cmd, args)
			}
			return w.run(cmd.Context(), args)
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&w.keyFiles, "key", nil, "add a person's SSH public keys from a file, as `NAME=FILE`; repeatable")
	flags.StringArrayVar(&w.edit.Add, "line", nil, "add this `line` of allowed signers, as the signing page gives for a passkey; repeatable")
	flags.StringArrayVar(&w.users, "user", nil, "add keys that this `user` has lately signed with, by the server's word; repeatable")
	flags.StringArrayVar(&w.fingerprints, "fingerprint", nil, "confirm a user's key, as `USER=SHA256:...`, and take no other; repeatable")
	flags.StringArrayVar(&w.edit.Remove, "remove", nil, "take out the keys with this `name` or fingerprint; repeatable")
	flags.IntVar(&w.edit.Threshold, "threshold", 0, "how many people must sign (default: as the file has it, or 1)")
	flags.StringVar(&w.edit.Pool, "pool", "", "the `pool` that the file is for (default: as the file has it, or \"default\")")
	flags.Func("signing-origin", "the `URL` of the signing page, at which passkeys must sign", func(value string) (err error) {
		w.edit.SigningOrigin, err = signed.ParseOrigin(value)
		return err
	})
	return cmd
}

func (w *trustWriting) run(ctx context.Context, args []string) error {
	dir := args[0]
	name, manifestName := filepath.Join(dir, trust.FileName), filepath.Join(dir, trustManifestName)
	before, err := readOrNothing(name)
	if err != nil {
		return err
	}
	manifest, err := readOrNothing(manifestName)
	if err != nil {
		return err
	}
	if manifest != nil && !bytes.Contains(manifest, []byte(trust.FileName)) {
		return fault.New(fault.InvalidArgument, "%s is that of another app", manifestName).
			WithHint("Give the trust file a folder of its own.")
	}
	if err := w.gatherKeys(ctx); err != nil {
		return err
	}
	after, err := w.edit.Apply(before)
	if err != nil {
		return err
	}
	file, err := trust.Parse(name, after)
	if err != nil {
		return fault.New(fault.InvalidArgument, "nothing was written, as the file would not be valid: %v", err)
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	if err := disk.WriteFile(name, after, 0o644); err != nil {
		return err
	}
	if manifest == nil {
		if err := disk.WriteFile(manifestName, []byte(trustapp.Manifest), 0o644); err != nil {
			return err
		}
	}
	return w.show(dir, file)
}

func (w *trustWriting) show(dir string, file *trust.File) error {
	written := struct {
		File          string          `json:"file"`
		Pool          string          `json:"pool"`
		SigningOrigin signed.Origin   `json:"signing_origin,omitempty"`
		Keys          []trust.Listing `json:"keys"`
		Rules         []string        `json:"rules"`
	}{filepath.Join(dir, trust.FileName), file.Pool, file.SigningOrigin, file.Listings(), file.Rules()}
	return w.resultValue(func() any { return written }, func() {
		w.out.linef("Wrote %s.", written.File)
		w.out.trustFile(file)
		w.out.linef("Then commit and push the folder, and run: deployctl trust propose %s", text.ShellWord(dir))
	})
}

// readOrNothing returns nil for a file that does not exist.
func readOrNothing(name string) ([]byte, error) {
	content, err := os.ReadFile(name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fault.New(fault.InvalidArgument, "%v", err)
	}
	return content, nil
}
