package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/countersign-deploy/countersign/internal/api/client"
	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/program"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func (a *app) webhookCommand() *cobra.Command {
	return group("webhook", "Post receipts to Slack, Teams, Mattermost, Discord or a SIEM",
		a.webhookAllowCommand(), a.webhookCreateCommand(), a.webhookListCommand(), a.webhookSeekCommand(), &cobra.Command{
			Use: "delete NAME", Short: "Delete a webhook", Example: "  deployctl webhook delete siem", Args: cobra.ExactArgs(1),
			RunE: a.online(func(ctx context.Context, args []string) error {
				res, err := a.api.Webhooks.DeleteWebhook(ctx, &deployv1.DeleteWebhookRequest{Org: a.org, Name: args[0]})
				if err != nil {
					return err
				}
				return a.result(res, func() { a.out.linef("Deleted webhook %s.", args[0]) })
			}),
		})
}

func (p *printer) allowed(addresses []string) {
	p.linef("Webhooks may post to: %s", cmp.Or(strings.Join(addresses, ", "), "no address"))
}

func (a *app) webhookAllowCommand() *cobra.Command {
	var remove bool
	cmd := &cobra.Command{
		Use:     "allow ADDRESS...",
		Short:   "Say where webhooks may post: host names, IP addresses and ranges",
		Long:    "Say where webhooks may post: host names, IP addresses and ranges.\nA name that leads to a private address also needs that address, or its range.",
		Example: "  deployctl webhook allow discord.com '*.logic.azure.com'\n  deployctl webhook allow siem.example.com 10.20.0.0/16",
		Args:    cobra.MinimumNArgs(1),
		RunE: a.online(func(ctx context.Context, args []string) error {
			req := &deployv1.AllowAddressesRequest{Add: args}
			if remove {
				req.Add, req.Remove = nil, args
			}
			res, err := a.api.Webhooks.AllowAddresses(ctx, req)
			if err != nil {
				return err
			}
			return a.result(res, func() { a.out.allowed(res.GetAllowed()) })
		}),
	}
	cmd.Flags().BoolVar(&remove, "remove", false, "no longer allow them")
	return cmd
}

func (a *app) webhookCreateCommand() *cobra.Command {
	req := new(deployv1.CreateWebhookRequest)
	var urlFile, format string
	cmd := &cobra.Command{
		Use:     "create NAME",
		Short:   "Post receipts to a URL from now on; the signing secret is shown once",
		Example: "  deployctl webhook create ops --format discord --project shop\n  deployctl webhook create siem --all-orgs --url-file siem.url > siem.secret",
		Args:    cobra.ExactArgs(1),
		RunE: a.online(func(ctx context.Context, args []string) (err error) {
			if req.Org, req.Name, req.Format = a.org, args[0], wire.EnumOf[deployv1.WebhookFormat](format); req.GetFormat() == 0 {
				return fault.New(fault.InvalidArgument, "%q is not a format: use json, slack, teams, mattermost or discord", format)
			}
			if req.Url, err = a.proc.ReadSecret(urlFile, "URL"); err != nil {
				return err
			}
			res, err := a.api.Webhooks.CreateWebhook(ctx, req)
			if err != nil {
				return err
			}
			return a.result(res, func() {
				a.out.linef("%s", res.GetSecret())
				a.progress.linef("Webhook %s posts to %s, and signs with that secret. See how it does with: deployctl webhook list", args[0], res.GetWebhook().GetHost())
			})
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&urlFile, "url-file", "-", "`file` that has the URL, which is often a secret; - is standard input")
	flags.StringVar(&format, "format", "json", "json, slack, teams, mattermost or discord")
	flags.StringVar(&req.Project, "project", "", "only this project's receipts")
	flags.Var((*program.Names)(&req.Kinds), "kind", "only these kinds (default: all for json, and for a chat those that people act on)")
	flags.BoolVar(&req.AllOrgs, "all-orgs", false, "the receipts of the whole installation")
	return cmd
}

func (a *app) webhookListCommand() *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "List webhooks, and whether their posts are taken", Example: "  deployctl webhook list", Args: cobra.NoArgs,
		RunE: a.online(func(ctx context.Context, _ []string) error {
			hooks, allowed, err := a.listWebhooks(ctx)
			if err != nil {
				return err
			}
			return results(a, hooks, func() {
				t := newTable("NAME", "HOST", "FORMAT", "FROM", "AFTER", "STATE")
				for _, w := range hooks {
					from, now := cmp.Or(w.GetProject(), map[bool]string{true: "all orgs", false: "the org"}[w.GetAllOrgs()]), good.of("ok")
					if w.GetError() != "" {
						now = bad.f("failing since %s, at %s", present.Distance(w.GetFailingSince(), a.proc.Now()),
							w.GetError())
					}
					t.add(normal.of(w.GetName()), normal.of(w.GetHost()), normal.of(wire.Word(w.GetFormat())), normal.of(from), normal.f("%d", w.GetAfter()), now)
				}
				a.out.list(t, "No webhooks. Make one with: deployctl webhook create NAME")
				a.out.line()
				a.out.allowed(allowed)
			})
		}),
	}
}

func (a *app) webhookSeekCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "seek NAME",
		Short:   "Make a webhook try again now, or go on from another receipt",
		Example: "  deployctl webhook seek siem\n  deployctl webhook seek siem --after 0",
		Args:    cobra.ExactArgs(1),
	}
	after := cmd.Flags().Int64("after", 0, "go on after this receipt `number`: a lower one posts again, and a higher one skips")
	cmd.RunE = a.online(func(ctx context.Context, args []string) error {
		res, err := a.api.Webhooks.SeekWebhook(ctx, &deployv1.SeekWebhookRequest{Org: a.org, Name: args[0], After: ifGiven(cmd, "after", after)})
		if err != nil {
			return err
		}
		return a.result(res.GetWebhook(), func() { a.out.linef("Webhook %s goes on after receipt %d.", args[0], res.GetWebhook().GetAfter()) })
	})
	return cmd
}

func (a *app) listWebhooks(ctx context.Context) (hooks []*deployv1.Webhook, allowed []string, err error) {
	hooks, _, err = client.Gather(0, (*deployv1.ListWebhooksResponse).GetWebhooks, func(token string) (*deployv1.ListWebhooksResponse, error) {
		res, err := a.api.Webhooks.ListWebhooks(ctx, &deployv1.ListWebhooksRequest{Org: a.org, PageSize: pageSize, PageToken: token})
		allowed = res.GetAllowed()
		return res, err
	})
	return hooks, allowed, err
}
