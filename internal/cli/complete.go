package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/countersign-deploy/countersign/internal/client"
	"github.com/countersign-deploy/countersign/internal/contexts"
	"github.com/countersign-deploy/countersign/internal/enum"
	"github.com/countersign-deploy/countersign/internal/present"
	"github.com/countersign-deploy/countersign/internal/text"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// completionTimeout keeps a shell from hanging on a server that is down.
const completionTimeout = 2 * time.Second

// choices lists what an argument or a flag can be. A tab parts each from its description.
type choices func(context.Context) ([]string, error)

// addCompletion goes by the words of each command's usage and by the names of its flags, so a new command has it too.
func (a *app) addCompletion(cmd *cobra.Command) {
	byFlag := map[string]choices{"project": a.projectNames, "from": a.projectNames, "proposal": a.proposalIDs, "to": a.proposalIDs, "node": a.nodeNames, "pool": a.poolNames}
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if list := byFlag[flag.Name]; list != nil {
			_ = cmd.RegisterFlagCompletionFunc(flag.Name, a.completing(list))
		} else if flag.Name == "context" {
			_ = cmd.RegisterFlagCompletionFunc(flag.Name, completeContexts)
		}
	})
	if words := strings.Fields(cmd.Use); len(words) > 1 {
		if first := a.firstArgument(cmd, strings.Trim(words[1], "[]")); first != nil {
			cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
				if len(args) > 0 {
					return nil, cobra.ShellCompDirectiveNoFileComp
				}
				return first(cmd, args, typed)
			}
		}
	}
	for _, child := range cmd.Commands() {
		a.addCompletion(child)
	}
}

func (a *app) firstArgument(cmd *cobra.Command, word string) cobra.CompletionFunc {
	switch under := strings.TrimPrefix(cmd.Parent().CommandPath(), cmd.Root().Name()+" "); {
	case word == "PROJECT":
		return a.completing(a.projectNames)
	case word == "ID" && under == "token":
		return a.completing(a.tokenIDs)
	case word == "ID" && under == "pool token":
		return a.completing(a.poolTokenIDs)
	case word == "ID":
		return a.completing(a.proposalIDs)
	case word == "NODE" || under == "node":
		return a.completing(a.nodeNames)
	case under == "pool" && cmd.Name() != "create":
		return a.completing(a.poolNames)
	case under == "context":
		return completeContexts
	}
	return nil
}

// completing offers nothing if the server cannot be asked: an error has no place in the middle of a command line.
func (a *app) completing(list choices) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) (offered []string, _ cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
		defer cancel()
		if a.connect(ctx) == nil {
			offered, _ = list(ctx)
		}
		return startingWith(typed, offered), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}
}

func startingWith(typed string, all []string) (some []string) {
	for _, choice := range all {
		if word, about, _ := strings.Cut(choice, "\t"); strings.HasPrefix(word, typed) {
			some = append(some, strings.TrimSuffix(text.Line(word)+"\t"+text.Line(about), "\t"))
		}
	}
	return some
}

func completeContexts(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	config, _ := contexts.Load(contexts.Path())
	return startingWith(typed, text.Keys(config.Contexts)), cobra.ShellCompDirectiveNoFileComp
}

func wordsOf[T any](items []T, word func(T) string) (words []string) {
	for _, item := range items {
		words = append(words, word(item))
	}
	return words
}

func (a *app) projectNames(ctx context.Context) ([]string, error) {
	res, err := a.api.Projects.ListProjects(ctx, &deployv1.ListProjectsRequest{Org: a.org, IncludeArchived: true, PageSize: pageSize})
	return wordsOf(res.GetProjects(), (*deployv1.Project).GetName), err
}

// proposalIDs are the latest, newest first.
func (a *app) proposalIDs(ctx context.Context) ([]string, error) {
	res, err := a.api.Proposals.ListProposals(ctx, &deployv1.ListProposalsRequest{Org: a.org})
	return wordsOf(res.GetProposals(), func(p *deployv1.Proposal) string {
		return p.GetId() + "\t" + enum.Word(p.GetKind()) + " " + p.GetProject() + ", " + present.Stage(p)
	}), err
}

func (a *app) nodeNames(ctx context.Context) ([]string, error) {
	nodes, _, err := client.Gather(0, (*deployv1.ListNodesResponse).GetNodes, func(token string) (*deployv1.ListNodesResponse, error) {
		return a.api.Fleet.ListNodes(ctx, &deployv1.ListNodesRequest{Org: a.org, PageSize: pageSize, PageToken: token})
	})
	return wordsOf(nodes, (*deployv1.Node).GetName), err
}

func (a *app) poolNames(ctx context.Context) ([]string, error) {
	res, err := a.api.Pools.ListPools(ctx, &deployv1.ListPoolsRequest{Org: a.org, PageSize: pageSize})
	return wordsOf(res.GetPools(), (*deployv1.Pool).GetName), err
}

func (a *app) tokenIDs(ctx context.Context) ([]string, error) {
	res, err := a.api.Access.ListTokens(ctx, &deployv1.ListTokensRequest{PageSize: pageSize})
	return wordsOf(res.GetTokens(), func(t *deployv1.Token) string { return t.GetId() + "\t" + t.GetDescription() }), err
}

func (a *app) poolTokenIDs(ctx context.Context) ([]string, error) {
	res, err := a.api.Pools.ListPoolTokens(ctx, &deployv1.ListPoolTokensRequest{Org: a.org, PageSize: pageSize})
	return wordsOf(res.GetTokens(), func(t *deployv1.PoolToken) string { return t.GetId() + "\t" + t.GetDescription() }), err
}
