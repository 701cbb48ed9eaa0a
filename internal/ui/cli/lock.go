package cli

import (
	"context"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/countersign-deploy/countersign/internal/app/action"
	"github.com/countersign-deploy/countersign/internal/app/galaxy"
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
		Short: "Pin the actions, roles and collections that come from elsewhere",
		Long: `Pin the actions that come from other repositories, in deploy.lock, with your own git.
For an ansible task, pin the roles and collections in its requirements.yml, with their dependencies.

A ref that is already pinned keeps its commit, and a pin that nothing uses is dropped.
What is pinned is also fetched, for validate and node-agent apply.`,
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
			notes := map[action.Pin]span{}
			in := manifest.Input{Draft: draft, Action: action.FromCache}
			lock, err := manifest.Lock(ctx, in, func(wanted action.Wanted, old action.Pin) (pin action.Pin, err error) {
				if pin = old; update || old.ID() == "" {
					if pin, err = resolvePin(ctx, wanted); err != nil {
						return pin, err
					}
				}
				if pin.URL != "" {
					pin, err = action.FetchArchive(ctx, lockClient, pin)
				} else {
					err = action.Fetch(ctx, pin)
				}
				notes[pin] = pinNote(old, pin)
				return pin, err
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
				var t table
				for _, pin := range lock {
					t.add(normal.of(pin.Name()), normal.of(pin.Ref), normal.of(text.ShortCommit(pin.ID())), notes[pin])
				}
				if a.out.table("", t); len(lock) == 0 {
					a.out.linef("Nothing to pin: the app uses no action, role or collection from elsewhere.")
				} else {
					a.out.linef("%s has %s. Commit it with the app.", file, text.Count(len(lock), "pin"))
				}
			})
		},
	}
	cmd.Flags().BoolVar(&update, "update", false, "move each pin to where its ref is now")
	return cmd
}

var lockClient = &http.Client{Timeout: 5 * time.Minute}

// resolvePin leaves an archive's checksum to its download, unless a Galaxy server gives it.
func resolvePin(ctx context.Context, wanted action.Wanted) (action.Pin, error) {
	switch {
	case wanted.Git != "":
		return action.Resolve(ctx, wanted.Git, wanted.Version)
	case wanted.URL != "":
		return action.Pin{URL: wanted.URL}, nil
	}
	return galaxy.Resolve(ctx, lockClient, wanted)
}

func pinNote(old, now action.Pin) span {
	switch old.ID() {
	case "":
		return good.of("new")
	case now.ID():
		return faint.of("kept")
	}
	return caution.of("moved from " + text.ShortCommit(old.ID()))
}
