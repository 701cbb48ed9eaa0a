package cli

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/ui/config"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func (a *app) projectCommand() *cobra.Command {
	return group("project", "Create, change, rename and archive projects",
		a.projectSetCommand(), a.projectShowCommand(), a.projectListCommand(), a.projectImportCommand(),
		a.projectRenameCommand(), a.projectWebhookCommand(),
		a.projectArchiveCommand("archive", "Retire a stopped project; its receipts stay", "Archived %s. Its receipts stay."),
		a.projectArchiveCommand("restore", "Bring an archived project back", "Restored %s."))
}

func (a *app) projectSetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "set PROJECT",
		Short: "Create a project, or change the settings that are named",
		Long:  "Create a project, or change the settings that are named. An empty value clears --ref, --compose-name,\n--local-image, --allow-ref, --commit-signers, --forge-api, --forge-repo, --app and --environment.",
		Example: `  deployctl project set shop --repo https://git.example.com/acme/apps.git --path apps/shop --label tier=web
  deployctl project set shop --approvals 2 --var workers=8
  deployctl project set shop --forge github`,
		Args: cobra.ExactArgs(1),
	}
	req, flags := new(deployv1.SetProjectRequest), cmd.Flags()
	repo := flags.String("repo", "", "the git repository's `URL`")
	alias(cmd, "repository", "repo")
	path := flags.String("path", ".", "the app's folder in the repository")
	ref := flags.String("ref", "", "the branch or tag to deploy (default: the repository's default branch)")
	pool := flags.String("pool", "default", "the pool whose nodes it may use")
	appName := flags.String("app", "", "the `name` of its row in the console's overview (default: shop for shop-prod)")
	environment := flags.String("environment", "", "the `name` of its column there (default: prod for shop-prod)")
	approvals := flags.Int32("approvals", 1, "how many people other than the requester must approve")
	policyFile := flags.String("policy", "", "set the keys of the policy that this YAML `file` has: groups, rules, freezes and more")
	drift := flags.String("drift", "report", "what to do when a node has drifted: report or repair")
	var poll lifetime
	flags.Var(&poll, "poll", "ask git this often, and propose what has changed; 0 stops that")
	pin := flags.Bool("pin", false, "pin every proposal")
	stateful := flags.String("stateful", "auto", "whether it keeps its nodes until others are named: auto, yes or no")
	flags.Lookup("stateful").NoOptDefVal = "yes"
	var ttl lifetime
	flags.Var(&ttl, "proposal-ttl", "how long a proposal stays open (default 24h)")
	varFlags(cmd, &req.Vars, &req.UnsetVars, &req.PublicVars)
	placement := placementFlags(cmd, &req.UnsetPlacement)
	composeName := flags.String("compose-name", "", "the Compose project `name` on the nodes, to take over a stack of another name")
	localImages := flags.StringSlice("local-image", nil, "images that only the nodes have, such as 'legacy/*'; these are not pinned. Replaces the list")
	allowedRefs := flags.StringSlice("allow-ref", nil, "deploy only commits on these refs, such as main or 'refs/tags/v*'. Replaces the list")
	signersFile := flags.String("commit-signers", "", "deploy only commits signed by the SSH or GPG public keys in this `file`")
	forge := flags.String("forge", "none", "post commit statuses and pull-request comments to: github, gitlab, gitea or none")
	forgeAPI := flags.String("forge-api", "", "the `URL` of the forge's API (default: it follows from --repo)")
	forgeRepo := flags.String("forge-repo", "", "the repository's `path` at the forge, such as acme/apps (default: it follows from --repo)")

	cmd.RunE = a.online(func(ctx context.Context, args []string) error {
		*repo = absoluteIfLocal(*repo)
		req.Org, req.Name, req.Placement, req.ProposalTtl = a.org, args[0], placement(), ttl.Duration
		req.Repository, req.Path, req.Ref = ifGiven(cmd, "repo", repo), ifGiven(cmd, "path", path), ifGiven(cmd, "ref", ref)
		req.Pool, req.Approvals, req.Pin = ifGiven(cmd, "pool", pool), ifGiven(cmd, "approvals", approvals), ifGiven(cmd, "pin", pin)
		req.App, req.Environment = ifGiven(cmd, "app", appName), ifGiven(cmd, "environment", environment)
		req.ComposeName = ifGiven(cmd, "compose-name", composeName)
		req.LocalImages = ifGiven(cmd, "local-image", &deployv1.StringList{Values: *localImages})
		req.AllowedRefs = ifGiven(cmd, "allow-ref", &deployv1.StringList{Values: *allowedRefs})
		signers, err := a.readIfNamed(*signersFile, "List of signers")
		if err != nil {
			return err
		}
		if req.Policy, err = config.ReadPolicy(a.proc, *policyFile); err != nil {
			return err
		}
		if req.Poll = poll.Duration; flags.Changed("drift") {
			if req.Drift = wire.EnumOf[deployv1.Drift](*drift); req.GetDrift() == 0 {
				return fault.New(fault.InvalidArgument, "--drift takes report or repair")
			}
		}
		req.CommitSigners = ifGiven(cmd, "commit-signers", &signers)
		if flags.Changed("stateful") {
			word := strings.NewReplacer("true", "yes", "false", "no").Replace(*stateful)
			if req.Stateful = wire.EnumOf[deployv1.Stateful](word); req.GetStateful() == 0 {
				return fault.New(fault.InvalidArgument, "--stateful takes auto, yes or no")
			}
		}
		req.ForgeApi, req.ForgeRepository = ifGiven(cmd, "forge-api", forgeAPI), ifGiven(cmd, "forge-repo", forgeRepo)
		if flags.Changed("forge") {
			if req.Forge = wire.EnumOf[deployv1.ForgeKind](*forge); req.GetForge() == 0 {
				return fault.New(fault.InvalidArgument, "--forge takes github, gitlab, gitea or none")
			}
		}
		res, err := a.api.Projects.SetProject(ctx, req)
		if err != nil {
			return err
		}
		return a.result(res.GetProject(), func() {
			if !res.GetCreated() {
				a.out.changes("project "+req.GetName(), res.GetChanges())
				a.out.overrides(res.GetProject())
				return
			}
			a.out.linef("Created project %s.", req.GetName())
			a.out.settings(res.GetProject())
		})
	})
	return cmd
}

func (a *app) projectWebhookCommand() *cobra.Command {
	req := new(deployv1.SetWebhookRequest)
	cmd := &cobra.Command{
		Use:     "webhook PROJECT",
		Short:   "Make a new secret for push webhooks from the git host; it is shown once",
		Example: "  deployctl project webhook shop",
		Args:    cobra.ExactArgs(1),
		RunE: a.online(func(ctx context.Context, args []string) error {
			req.Org, req.Project = a.org, args[0]
			res, err := a.api.Projects.SetWebhook(ctx, req)
			if err != nil {
				return err
			}
			hook := map[string]string{"url": "", "secret": res.GetSecret()}
			if !req.GetRemove() {
				hook["url"] = a.api.Server() + res.GetPath()
			}
			return a.resultValue(func() any { return hook }, func() {
				if req.GetRemove() {
					a.out.linef("Project %s takes no webhook.", args[0])
					return
				}
				a.out.field("URL", normal.of(hook["url"]))
				a.out.field("Secret", normal.of(res.GetSecret()))
				a.progress.linef("Add these to the repository as a webhook for pushes, and for pull requests if the project has a forge. Any earlier secret no longer works.")
			})
		}),
	}
	cmd.Flags().BoolVar(&req.Remove, "remove", false, "turn the webhook off")
	return cmd
}

func ifGiven[T any](cmd *cobra.Command, flag string, value *T) *T {
	if cmd.Flags().Changed(flag) {
		return value
	}
	return nil
}

// absoluteIfLocal lets a folder be named as the shell would, for a server on this machine.
func absoluteIfLocal(repo string) string {
	if info, err := os.Stat(repo); (err == nil && info.IsDir()) || strings.HasPrefix(repo, ".") {
		if absolute, err := filepath.Abs(repo); err == nil {
			return absolute
		}
	}
	return repo
}

func (p *printer) changes(what string, changes []*deployv1.Change) {
	if len(changes) == 0 {
		p.linef("Nothing to change in %s.", what)
		return
	}
	p.linef("Changed %s:", what)
	for _, c := range changes {
		p.linef("  %s: %s -> %s", c.GetField(), cmp.Or(c.GetBefore(), "unset"), cmp.Or(c.GetAfter(), "unset"))
	}
}

func (a *app) projectListCommand() *cobra.Command {
	var archived bool
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List projects",
		Example: "  deployctl project list --archived",
		Args:    cobra.NoArgs,
		RunE: a.online(func(ctx context.Context, _ []string) error {
			projects, _, err := a.listProjects(ctx, archived)
			if err != nil {
				return err
			}
			return results(a, projects, func() { a.out.projects(projects) })
		}),
	}
	cmd.Flags().BoolVar(&archived, "archived", false, "include archived projects")
	return cmd
}

func (a *app) projectArchiveCommand(verb, short, done string) *cobra.Command {
	return &cobra.Command{
		Use:     verb + " PROJECT",
		Short:   short,
		Example: "  deployctl project " + verb + " shop",
		Args:    cobra.ExactArgs(1),
		RunE: a.online(func(ctx context.Context, args []string) error {
			res, err := a.api.Projects.ArchiveProject(ctx, &deployv1.ArchiveProjectRequest{Org: a.org, Name: args[0], Restore: verb == "restore"})
			if err != nil {
				return err
			}
			return a.result(res.GetProject(), func() { a.out.linef(done, args[0]) })
		}),
	}
}
