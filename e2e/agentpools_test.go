package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/hashicorp/go-tfe"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func tfeClient(t *testing.T, r *rig.Rig, token string) *tfe.Client {
	t.Helper()
	client, err := tfe.NewClient(&tfe.Config{Address: r.Server.URL, Token: token})
	testkit.Must(t, err)
	return client
}

func TestHashiCorpsClientManagesPoolsTheirTokensAndTheirAgents(t *testing.T) {
	r, ctx := shop(t, rig.Options{}), t.Context()
	api := tfeClient(t, r, r.Tokens["admin"])
	testkit.Equal(t, "the API's version", api.RemoteAPIVersion(), "2.5")

	testkit.Must(t, rig.Build(ctx, r.Dir, "../examples/agentpools"))
	secret := rig.Run(t, []string{"TFE_ADDRESS=" + r.Server.URL, "TFE_TOKEN=" + r.Tokens["admin"]}, "", r.Dir+"/agentpools", "edge").OK()
	found, err := api.AgentPools.List(ctx, "default", &tfe.AgentPoolListOptions{Query: "edg"})
	testkit.Must(t, err)
	pool := found.Items[0]
	testkit.Equal(t, "the pool", fmt.Sprint(found.TotalCount, " ", pool.Name, " ", pool.Organization.Name, " ", pool.OrganizationScoped, pool.CreatedAt.IsZero()), "1 edge default true false")
	second, err := api.AgentPools.List(ctx, "default", &tfe.AgentPoolListOptions{Sort: "-created-at", ListOptions: tfe.ListOptions{PageNumber: 2, PageSize: 1}})
	testkit.Must(t, err)
	testkit.Equal(t, "the second page", fmt.Sprint(second.Items[0].Name, second.PreviousPage, second.NextPage, second.TotalPages), "default1 0 2")

	// Its token enrols a real node.
	dir := t.TempDir()
	r.Run(secret, rig.Bin(t, "node-agent"), "enrol", "--state-dir", dir, "--name", "edge-1").OK()
	node := &rig.Node{Daemon: r.Agent(dir), Name: "edge-1", StateDir: dir}
	node.Launch()
	r.AwaitConnected(node, true)
	agents, err := api.Agents.List(ctx, pool.ID, nil)
	testkit.Must(t, err)
	agent, err := api.Agents.Read(ctx, agents.Items[0].ID)
	testkit.Must(t, err)
	testkit.Equal(t, "the agent", fmt.Sprint(len(agents.Items), " ", agent.Name, " ", agent.Status, " ", strings.HasPrefix(agent.IP, "127."), agent.LastPingAt != ""), "1 edge-1 idle true true")

	tokens, err := api.AgentTokens.List(ctx, pool.ID)
	testkit.Must(t, err)
	token, err := api.AgentTokens.Read(ctx, tokens.Items[0].ID)
	testkit.Must(t, err)
	testkit.Equal(t, "the token", fmt.Sprintf("%s %q %v", token.Description, token.Token, token.LastUsedAt.IsZero()), `for edge "" false`)
	testkit.Must(t, api.AgentTokens.Delete(ctx, token.ID))
	_, err = api.AgentTokens.Read(ctx, token.ID)
	testkit.Equal(t, "a deleted token is not found", errors.Is(err, tfe.ErrResourceNotFound), true)
	r.Run(secret, rig.Bin(t, "node-agent"), "enrol", "--state-dir", t.TempDir(), "--name", "edge-2").Exits(4)

	// Projects are workspaces, and the pool's own rules apply.
	workspace, err := api.Workspaces.Read(ctx, "default", "shop")
	testkit.Must(t, err)
	_, err = api.AgentPools.Update(ctx, pool.ID, tfe.AgentPoolUpdateOptions{OrganizationScoped: new(false)})
	testkit.Must(t, err)
	move := tfe.WorkspaceUpdateOptions{ExecutionMode: new("agent"), AgentPoolID: &pool.ID}
	_, err = api.Workspaces.UpdateByID(ctx, workspace.ID, move)
	testkit.Fails(t, err, "project shop is not allowed to use pool edge")
	_, err = api.AgentPools.UpdateAllowedWorkspaces(ctx, pool.ID, tfe.AgentPoolAllowedWorkspacesUpdateOptions{AllowedWorkspaces: []*tfe.Workspace{{ID: workspace.ID}}})
	testkit.Must(t, err)
	workspace, err = api.Workspaces.UpdateByID(ctx, workspace.ID, move)
	testkit.Must(t, err)
	testkit.Equal(t, "its pool", workspace.AgentPool.ID, pool.ID)
	pool, err = api.AgentPools.ReadWithOptions(ctx, pool.ID, &tfe.AgentPoolReadOptions{Include: []tfe.AgentPoolIncludeOpt{tfe.AgentPoolWorkspaces}})
	testkit.Must(t, err)
	testkit.Equal(t, "the pool now", fmt.Sprint(pool.AgentCount, pool.OrganizationScoped, len(pool.AllowedWorkspaces), " ", pool.Workspaces[0].Name), "1 false 1 shop")
	_, err = api.AgentPools.UpdateAllowedWorkspaces(ctx, pool.ID, tfe.AgentPoolAllowedWorkspacesUpdateOptions{AllowedWorkspaces: []*tfe.Workspace{}})
	testkit.Fails(t, err, "that would shut out shop")
	_, err = api.AgentPools.Update(ctx, pool.ID, tfe.AgentPoolUpdateOptions{Name: new("other")})
	testkit.Fails(t, err, "cannot be renamed")
	_, err = api.Workspaces.UpdateByID(ctx, workspace.ID, tfe.WorkspaceUpdateOptions{AutoApply: new(true)})
	testkit.Fails(t, err, `not served here`, "auto-apply")
	testkit.Fails(t, api.AgentPools.Delete(ctx, pool.ID), "pool edge has 1 node")

	spare, err := api.AgentPools.Create(ctx, "default", tfe.AgentPoolCreateOptions{Name: new("spare"), OrganizationScoped: new(false)})
	testkit.Must(t, err)
	testkit.Equal(t, "it is open", spare.OrganizationScoped, false)
	_, err = tfeClient(t, r, r.Tokens["author"]).AgentTokens.Create(ctx, spare.ID, tfe.AgentTokenCreateOptions{Description: new("mine")})
	testkit.Fails(t, err, "lacks the admin role")
	_, err = tfeClient(t, r, "nobody's").AgentPools.Read(ctx, spare.ID)
	testkit.Equal(t, "a stranger is unauthorized", errors.Is(err, tfe.ErrUnauthorized), true)
	testkit.Must(t, api.AgentPools.Delete(ctx, spare.ID))
	_, err = api.AgentPools.Read(ctx, spare.ID)
	testkit.Equal(t, "a deleted pool is not found", errors.Is(err, tfe.ErrResourceNotFound), true)
	testkit.Equal(t, "who deleted it", r.Receipts(&deployv1.ReceiptFilter{Kind: "pool.deleted"})[0].GetActor(), "admin")
}
