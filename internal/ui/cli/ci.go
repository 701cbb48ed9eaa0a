package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/countersign-deploy/countersign/internal/api/client"
	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/program"
	"github.com/countersign-deploy/countersign/internal/base/text"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// signInAsJob trades a CI job's OIDC token for one of the server's, which is kept nowhere. Outside a job it returns nothing.
func (a *app) signInAsJob(ctx context.Context, c client.Context) (string, error) {
	api, err := client.New(c, "")
	idToken := strings.TrimSpace(a.proc.Getenv("DEPLOY_ID_TOKEN"))
	switch source := a.proc.Getenv("ACTIONS_ID_TOKEN_REQUEST_URL"); {
	case err != nil || idToken != "":
	case source != "":
		// The audience is our own word: a server that chose it could ask for a token that is meant for a cloud.
		idToken, err = a.askGitHub(ctx, source, api.Server())
	case a.proc.Getenv("GITHUB_ACTIONS") != "":
		err = fault.New(fault.Unauthenticated, "this job has no token").WithHint("Give it permissions: {id-token: write}")
	case a.proc.Getenv("GITLAB_CI") != "":
		err = fault.New(fault.Unauthenticated, "this job has no token").WithHint("Give it id_tokens: {DEPLOY_ID_TOKEN: {aud: %q}}", api.Server())
	}
	if err != nil || idToken == "" {
		return "", err
	}
	res, err := api.SignIn.SignInJob(ctx, &deployv1.SignInJobRequest{IdToken: idToken})
	return res.GetSecret(), err
}

func (a *app) askGitHub(ctx context.Context, source, audience string) (token string, err error) {
	defer func() {
		if err != nil {
			err = fault.New(fault.ProviderUnreachable, "GitHub gave this job no OIDC token: %v", err)
		}
	}()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, source, nil)
	if err != nil {
		return "", err
	}
	req.URL.RawQuery = strings.TrimPrefix(req.URL.RawQuery+"&audience="+url.QueryEscape(audience), "&")
	req.Header.Set("Authorization", "Bearer "+a.proc.Getenv("ACTIONS_ID_TOKEN_REQUEST_TOKEN"))
	res, err := (&http.Client{Timeout: 30 * time.Second}).Do(req)
	if err != nil {
		return "", err
	}
	defer res.Body.Close()
	var answer struct{ Value string }
	if json.NewDecoder(res.Body).Decode(&answer) != nil || answer.Value == "" {
		return "", errors.New("it answered " + res.Status)
	}
	return answer.Value, nil
}

func (a *app) ciCommand() *cobra.Command {
	return group("ci", "Let CI jobs request with their own OIDC tokens", a.ciAllowCommand(), a.ciListCommand(), &cobra.Command{
		Use:     "remove RULE",
		Short:   "Remove a rule, by its number; jobs that have signed in lose it too",
		Example: "  deployctl ci remove 1",
		Args:    cobra.ExactArgs(1),
		RunE: a.online(func(ctx context.Context, args []string) error {
			number, err := strconv.ParseInt(args[0], 10, 64)
			if err != nil {
				return fault.New(fault.InvalidArgument, "%q is not a rule's number", args[0]).WithHint("List them with: deployctl ci list")
			}
			res, err := a.api.Identity.RemoveJobRule(ctx, &deployv1.RemoveJobRuleRequest{Org: a.org, Id: number})
			if err != nil {
				return err
			}
			return a.result(res.GetRule(), func() {
				a.out.linef("Removed rule %d, for the jobs of %s on %s.", number, res.GetRule().GetRepository(), res.GetRule().GetProject())
			})
		}),
	})
}

func (a *app) ciAllowCommand() *cobra.Command {
	rule := new(deployv1.JobRule)
	var github, gitlab string
	cmd := &cobra.Command{
		Use:   "allow PROJECT {--github | --gitlab} REPOSITORY",
		Short: "Let the jobs of a repository request on a project; they can never approve",
		Example: `  deployctl ci allow shop --github acme/shop --claim ref=refs/heads/main
  deployctl ci allow shop --gitlab web/shop --issuer https://gitlab.example.com`,
		Args: cobra.ExactArgs(1),
		RunE: a.online(func(ctx context.Context, args []string) error {
			rule.Project, rule.Repository, rule.System = args[0], cmp.Or(github, gitlab), deployv1.CISystem_CI_SYSTEM_GITHUB
			if gitlab != "" {
				rule.System = deployv1.CISystem_CI_SYSTEM_GITLAB
			}
			res, err := a.api.Identity.AddJobRule(ctx, &deployv1.AddJobRuleRequest{Org: a.org, Rule: rule})
			if err != nil {
				return err
			}
			return a.result(res.GetRule(), func() {
				a.out.linef("Rule %d: the jobs of %s may request on %s. They need only DEPLOY_SERVER and an OIDC token.", res.GetRule().GetId(), rule.GetRepository(), args[0])
				a.out.linef("Nobody can approve a job's proposal until its account is linked: deployctl user set NAME --account HOST:LOGIN")
			})
		}),
	}
	cmd.Flags().StringVar(&github, "github", "", "the `repository` on GitHub")
	cmd.Flags().StringVar(&gitlab, "gitlab", "", "the `project` on GitLab")
	cmd.Flags().StringVar(&rule.Issuer, "issuer", "", "`URL` of the issuer, for your own GitLab or GitHub Enterprise")
	cmd.Flags().Var((*program.Pairs)(&rule.Claims), "claim", "another claim that the job's token must have, with * for any text; repeatable")
	cmd.MarkFlagsOneRequired("github", "gitlab")
	cmd.MarkFlagsMutuallyExclusive("github", "gitlab")
	return cmd
}

func (a *app) ciListCommand() *cobra.Command {
	req := &deployv1.ListJobRulesRequest{PageSize: pageSize}
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List whose jobs may request",
		Example: "  deployctl ci list --project shop",
		Args:    cobra.NoArgs,
		RunE: a.online(func(ctx context.Context, _ []string) error {
			rules, err := a.listJobRules(ctx, req)
			if err != nil {
				return err
			}
			return results(a, rules, func() {
				t := newTable("RULE", "PROJECT", "SYSTEM", "REPOSITORY", "CLAIMS", "ISSUER")
				for _, r := range rules {
					t.add(normal.f("%d", r.GetId()), normal.of(r.GetProject()), normal.of(wire.Word(r.GetSystem())), normal.of(r.GetRepository()),
						normal.of(cmp.Or(text.Pairs(r.GetClaims()), "-")), faint.of(r.GetIssuer()))
				}
				a.out.list(t, "No rules. An admin makes one with: deployctl ci allow PROJECT --github REPOSITORY")
			})
		}),
	}
	cmd.Flags().StringVar(&req.Project, "project", "", "only this project's")
	return cmd
}

func (a *app) listJobRules(ctx context.Context, req *deployv1.ListJobRulesRequest) ([]*deployv1.JobRule, error) {
	rules, _, err := client.Gather(0, (*deployv1.ListJobRulesResponse).GetRules, func(token string) (*deployv1.ListJobRulesResponse, error) {
		req.Org, req.PageToken = a.org, token
		return a.api.Identity.ListJobRules(ctx, req)
	})
	return rules, err
}
