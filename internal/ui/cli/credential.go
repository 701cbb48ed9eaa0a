package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func (a *app) credentialCommand() *cobra.Command {
	req := new(deployv1.SetCredentialRequest)
	var secretFile, trustFile string
	send := func(done string) func(*cobra.Command, []string) error {
		return a.online(func(ctx context.Context, args []string) error {
			req.Org, req.Project, req.Host, req.Remove = a.org, args[0], strings.Join(args[2:], ""), done == "Removed"
			if req.Kind = wire.EnumOf[deployv1.CredentialKind](args[1]); req.GetKind() == 0 {
				return fault.New(fault.InvalidArgument, "the kind of credential must be https, ssh, registry or forge")
			}
			if !req.GetRemove() && !req.GetAnonymous() && (trustFile == "" || req.GetGithubApp() != "") {
				secretFile = cmp.Or(secretFile, "-")
			}
			var err error
			if req.Secret, err = a.readIfNamed(secretFile, "Secret"); err != nil {
				return err
			}
			if req.Trust, err = a.readIfNamed(trustFile, "Trust file"); err != nil {
				return err
			}
			res, err := a.api.Projects.SetCredential(ctx, req)
			if err != nil {
				return err
			}
			c := res.GetCredential()
			return a.result(c, func() {
				a.out.linef("%s the %s credential of %s for %s.", done, args[1], args[0], c.GetHost())
				if c.GetDescription() != "" {
					a.out.line(faint.of("  " + c.GetDescription()))
				}
			})
		})
	}
	set := &cobra.Command{
		Use:   "set PROJECT https|ssh|registry|forge [HOST]",
		Short: "Store a project's credential for one git server, registry or forge",
		Long: `Store a project's credential for one git server, registry or forge. It is encrypted, is sent to no other host,
and is never shown again. For git, the host defaults to that of the project's repository.
A forge is called with the https credential for its host, unless there is one of the kind forge.

An image, an action or a submodule may be at a private address only if a credential names its host.
For a host that needs no login, give --anonymous.`,
		Example: `  deployctl credential set shop https --secret-file token.txt
  deployctl credential set shop https --github-app 123456 --github-installation 7890123 --secret-file app.pem
  deployctl credential set shop ssh --secret-file deploy_key --host-trust-file known_hosts
  deployctl credential set shop forge --secret-file token.txt
  deployctl credential set shop registry registry.example.com --user deploy --secret-file token.txt
  deployctl credential set shop registry 10.0.0.5:5000 --anonymous`,
		Args: cobra.RangeArgs(2, 3),
		RunE: send("Stored"),
	}
	set.Flags().BoolVar(&req.Anonymous, "anonymous", false, "store no secret, and only name the host")
	set.Flags().StringVar(&req.User, "user", "", "the user name that goes with the secret")
	set.Flags().StringVar(&req.GithubApp, "github-app", "", "the `ID` or client ID of a GitHub App, whose private key is the secret")
	set.Flags().Int64Var(&req.GithubInstallation, "github-installation", 0, "the `number` of that app's installation")
	set.Flags().StringVar(&secretFile, "secret-file", "", "`file` with the token, password or private SSH key; - is standard input")
	set.Flags().StringVar(&trustFile, "host-trust-file", "", "`file` with the SSH host keys, or with the PEM certificate of a private authority")
	return group("credential", "Store and remove credentials for git servers, registries and forges", set, &cobra.Command{
		Use:     "remove PROJECT https|ssh|registry|forge [HOST]",
		Short:   "Remove a credential",
		Example: "  deployctl credential remove shop registry registry.example.com",
		Args:    cobra.RangeArgs(2, 3),
		RunE:    send("Removed"),
	})
}

func (a *app) readIfNamed(path, what string) (string, error) {
	if path == "" {
		return "", nil
	}
	return a.proc.ReadSecret(path, what)
}
