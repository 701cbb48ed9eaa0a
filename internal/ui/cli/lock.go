package cli

import (
	"os"
	"path"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/countersign-deploy/countersign/internal/app/action"
	"github.com/countersign-deploy/countersign/internal/app/manifest"
	"github.com/countersign-deploy/countersign/internal/app/worktree"
	"github.com/countersign-deploy/countersign/internal/base/disk"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
)

func (a *app) lockCommand() *cobra.Command {
	var update bool
	cmd := &cobra.Command{
		Use:   "lock [DIR]",
		Short: "Pin the actions that come from other repositories",
		Long: `Pin the actions that come from other repositories, in deploy.lock, with your own git.

A ref that is already pinned keeps its commit, and a pin that nothing uses is dropped.
The pinned commits are also fetched, for validate and node-agent apply.`,
		Example: "  deployctl lock apps/shop\n  deployctl lock apps/shop --update",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, dir := cmd.Context(), append(args, ".")[0]
			c, err := worktree.Open(ctx, dir)
			if err != nil {
				return err
			}
			// Such a link may stand for an imported file, and validate judges that.
			draft, err := c.Draft(ctx, c.Dir, worktree.View{LinkOut: func(string) {}})
			if err != nil {
				return err
			}
			file := filepath.Join(dir, action.LockFile)
			_, missing := os.Stat(file)
			if _, seen := draft.Stat(path.Join(draft.Roots[0], action.LockFile)); missing == nil && !seen {
				return fault.New(fault.InvalidApp, "git ignores %s, so no server would see it", file).WithHint("Add it with: git add --force %s", file)
			}
			var t table
			lock, err := manifest.Lock(ctx, manifest.Input{Draft: draft, Action: action.FromCache}, func(git, ref string, old action.Pin) (pin action.Pin, err error) {
				if pin = old; update || old.Commit == "" {
					if pin, err = action.Resolve(ctx, git, ref); err != nil {
						return pin, err
					}
				}
				t.add(normal.of(git), normal.of(ref), normal.of(text.ShortCommit(pin.Commit)), pinNote(old, pin))
				return pin, action.Fetch(ctx, pin)
			})
			if err != nil {
				return err
			}
			if len(lock) > 0 || missing == nil {
				encoded, _ := lock.Encode()
				if err := disk.WriteFile(file, encoded, 0o644); err != nil {
					return err
				}
			}
			return a.resultValue(func() any { return append(action.Lock{}, lock...) }, func() {
				if a.out.table("", t); len(lock) == 0 {
					a.out.linef("Nothing to pin: the app uses no action from another repository.")
				} else {
					a.out.linef("%s has %s. Commit it with the app.", file, text.Count(len(lock), "pin"))
				}
			})
		},
	}
	cmd.Flags().BoolVar(&update, "update", false, "move each pin to where its ref is now")
	return cmd
}

func pinNote(old, now action.Pin) span {
	switch old.Commit {
	case "":
		return good.of("new")
	case now.Commit:
		return faint.of("kept")
	}
	return caution.of("moved from " + text.ShortCommit(old.Commit))
}
