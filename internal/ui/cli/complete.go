package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/countersign-deploy/countersign/internal/api/client"
	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// completionTimeout keeps a shell from hanging on a server that is down.
const completionTimeout = 2 * time.Second

// choices lists what an argument or a flag can be. A tab parts each from its description.
type choices func(context.Context) ([]string, error)

// addCompletion goes by the words of each command's usage and by the names of its flags, so a new command has it too.
func (a *app) addCompletion(cmd *cobra.Command) {
	projects, proposals, users := a.completing(a.projectNames), a.completing(a.proposalIDs), a.completing(a.userNames)
	changes := a.completing(a.orTrains(a.proposalIDs))
	byFlag := map[string]cobra.CompletionFunc{
		"project": projects, "allow": projects, "disallow": projects, "to": proposals, "actor": users,
		"from": a.completing(a.orTrains(a.projectNames)), "proposal": changes, "again": changes,
		"node": a.completing(a.nodeNames), "pool": a.completing(a.poolNames), "context": a.completeContexts,
		"output": oneOf("text", "json"), "state": oneOf(wire.StateWords()...), "kind": oneOf(id.Strings(ledger.Kinds)...),
		"input": a.inputPairs, "service": a.completeInstalled((*deployv1.GetRunbooksResponse).GetServices),
		"role": oneOf(wire.Words[deployv1.Role]()...), "drift": oneOf(wire.Words[deployv1.Drift]()...),
		"stateful": oneOf(wire.Words[deployv1.Stateful]()...), "format": oneOf(wire.Words[deployv1.WebhookFormat]()...),
	}
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		// A flag that takes a file says so in its usage.
		if value, _ := pflag.UnquoteUsage(flag); byFlag[flag.Name] != nil {
			_ = cmd.RegisterFlagCompletionFunc(flag.Name, byFlag[flag.Name])
		} else if !slices.Contains([]string{"file", "export", "key", "URL"}, value) {
			_ = cmd.RegisterFlagCompletionFunc(flag.Name, oneOf())
		}
	})
	if words := strings.Fields(cmd.Use)[1:]; !cmd.HasSubCommands() && cmd.ValidArgsFunction == nil {
		cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			word := ""
			if last := len(words) - 1; len(args) <= last || (last >= 0 && strings.HasSuffix(words[last], "...")) {
				word = strings.Trim(words[min(len(args), last)], "[].")
			}
			offered, directive := a.argument(cmd, word)(cmd, args, typed)
			// An argument that repeats takes each value once.
			given := args[min(len(args), max(0, len(words)-1)):]
			return slices.DeleteFunc(offered, func(choice string) bool { return slices.Contains(given, choice) }), directive
		}
	}
	for _, child := range cmd.Commands() {
		a.addCompletion(child)
	}
}

// argument completes the one that has this word in the command's usage.
func (a *app) argument(cmd *cobra.Command, word string) cobra.CompletionFunc {
	switch under := strings.TrimPrefix(cmd.Parent().CommandPath(), cmd.Root().Name()+" "); {
	case word == "PROJECT":
		return a.completing(a.projectNames)
	case word == "RUNBOOK":
		return a.runbookNames
	case word == "ID" && under == "token":
		return a.completing(a.tokenIDs)
	case word == "ID" && under == "pool token":
		return a.completing(a.poolTokenIDs)
	case word == "ID" && cmd.Name() == "stage":
		return a.completing(a.proposalIDs)
	case word == "ID":
		return a.completing(a.orTrains(a.proposalIDs))
	case word == "ID|PROJECT":
		return a.completeLogs
	case word == "PROJECT|TRAIN":
		return a.completing(a.orTrains(a.projectNames))
	case word == "FILE" || word == "DIR" || word == "PATH":
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	case word == "ROLE":
		return oneOf(wire.Words[deployv1.Role]()...)
	case strings.Contains(word, "|"):
		return oneOf(strings.Split(word, "|")...)
	case word == "USER":
		return a.completing(a.userNames)
	case word == "NODE":
		return a.completing(a.nodeNames)
	case word == "NAME" && under == "context":
		return a.completeContexts
	case word == "NAME" && cmd.Name() != "create":
		if list := map[string]choices{"node": a.nodeNames, "pool": a.poolNames, "user": a.userNames, "webhook": a.webhookNames}[under]; list != nil {
			return a.completing(list)
		}
	}
	return oneOf()
}

func oneOf(words ...string) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return startingWith(typed, words), cobra.ShellCompDirectiveNoFileComp
	}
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

func (a *app) completeContexts(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	config, _ := client.LoadContexts(a.configFile())
	return startingWith(typed, text.Keys(config.Contexts)), cobra.ShellCompDirectiveNoFileComp
}

func wordsOf[T any](items []T, word func(T) string) (words []string) {
	for _, item := range items {
		words = append(words, word(item))
	}
	return words
}

func (a *app) projectNames(ctx context.Context) ([]string, error) {
	res, err := a.api.Projects.ListProjects(ctx, &deployv1.ListProjectsRequest{Org: a.org, IncludeArchived: true, WithoutNodes: true, PageSize: pageSize})
	return wordsOf(res.GetProjects(), (*deployv1.Project).GetName), err
}

// proposalIDs are the latest, newest first.
func (a *app) proposalIDs(ctx context.Context) ([]string, error) {
	res, err := a.api.Proposals.ListProposals(ctx, &deployv1.ListProposalsRequest{Org: a.org})
	return wordsOf(res.GetProposals(), func(p *deployv1.Proposal) string {
		return p.GetId() + "\t" + present.Title(p) + ", " + present.Stage(p)
	}), err
}

// orTrains adds the latest trains, newest first.
func (a *app) orTrains(others choices) choices {
	return func(ctx context.Context) ([]string, error) {
		words, err := others(ctx)
		if err != nil {
			return nil, err
		}
		res, err := a.api.Trains.ListTrains(ctx, &deployv1.ListTrainsRequest{Org: a.org})
		return append(words, wordsOf(res.GetTrains(), func(t *deployv1.Train) string {
			return t.GetId() + "\t" + present.TrainShape(t) + ", " + present.TrainState(t).Text
		})...), err
	}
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

func (a *app) userNames(ctx context.Context) ([]string, error) {
	users, err := a.listUsers(ctx)
	return wordsOf(users, (*deployv1.User).GetName), err
}

func (a *app) webhookNames(ctx context.Context) ([]string, error) {
	res, err := a.api.Webhooks.ListWebhooks(ctx, &deployv1.ListWebhooksRequest{Org: a.org, PageSize: pageSize})
	return wordsOf(res.GetWebhooks(), (*deployv1.Webhook).GetName), err
}

func (a *app) tokenIDs(ctx context.Context) ([]string, error) {
	res, err := a.api.Access.ListTokens(ctx, &deployv1.ListTokensRequest{PageSize: pageSize})
	return wordsOf(res.GetTokens(), func(t *deployv1.Token) string { return t.GetId() + "\t" + t.GetDescription() }), err
}

func (a *app) poolTokenIDs(ctx context.Context) ([]string, error) {
	res, err := a.api.Pools.ListPoolTokens(ctx, &deployv1.ListPoolTokensRequest{Org: a.org, PageSize: pageSize})
	return wordsOf(res.GetTokens(), func(t *deployv1.PoolToken) string { return t.GetId() + "\t" + t.GetDescription() }), err
}
