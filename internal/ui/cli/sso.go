package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/countersign-deploy/countersign/internal/api/client"
	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func (a *app) ssoCommand() *cobra.Command {
	return group("sso", "Map the groups of the OIDC provider to roles and to groups of approvers",
		a.mappingCommand("map", "Give those in one of the provider's groups a role, or a place in a group"), a.mappingCommand("unmap", "Take that away, at once"),
		&cobra.Command{
			Use: "list", Short: "List mappings", Example: "  deployctl sso list", Args: cobra.NoArgs,
			RunE: a.online(func(ctx context.Context, _ []string) error {
				mappings, err := a.listMappings(ctx)
				if err != nil {
					return err
				}
				return results(a, mappings, func() {
					t := newTable("SSO GROUP", "GIVES")
					for _, m := range mappings {
						t.add(normal.of(m.GetSsoGroup()), normal.of(a.gives(m)))
					}
					a.out.list(t, "No mappings. An admin makes one with: deployctl sso map GROUP --role ROLE")
				})
			}),
		})
}

func (a *app) gives(m *deployv1.Mapping) string {
	if m.GetGroup() != "" {
		return "a place in group " + m.GetGroup()
	}
	return fmt.Sprintf("the %s role on %s", wire.Word(m.GetRole()), policy.Scope{Org: cmp.Or(a.org, id.Default), Project: m.GetProject()})
}

func (a *app) mappingCommand(verb, short string) *cobra.Command {
	m := new(deployv1.Mapping)
	var role string
	cmd := &cobra.Command{
		Use:   verb + " SSO_GROUP {--role ROLE | --group GROUP}",
		Short: short,
		Example: fmt.Sprintf("  deployctl sso %[1]s web-team --role approver --project shop\n  deployctl sso %[1]s 'Site Reliability' --group sre\n"+
			"  deployctl sso %[1]s example.com --role viewer   # with Google, whose one group is the Workspace domain", verb),
		Args: cobra.ExactArgs(1),
		RunE: a.online(func(ctx context.Context, args []string) (err error) {
			if m.SsoGroup = args[0]; role != "" {
				if m.Role, err = parseRole(role); err != nil {
					return err
				}
			}
			res, err := a.api.Identity.SetMapping(ctx, &deployv1.SetMappingRequest{Org: a.org, Mapping: m, Remove: verb == "unmap"})
			if err != nil {
				return err
			}
			return a.result(res, func() {
				now := map[bool]string{true: "now", false: "already"}[res.GetChanged()]
				if verb == "unmap" {
					now = "no longer"
				}
				a.out.linef("The SSO group %q %s gives %s.", args[0], now, a.gives(m))
			})
		}),
	}
	cmd.Flags().StringVar(&role, "role", "", "the role")
	cmd.Flags().StringVar(&m.Project, "project", "", "on this project, instead of the whole org")
	cmd.Flags().StringVar(&m.Group, "group", "", "the group of approvers; its members also need the approver role")
	cmd.MarkFlagsOneRequired("role", "group")
	return cmd
}

func (a *app) listMappings(ctx context.Context) ([]*deployv1.Mapping, error) {
	mappings, _, err := client.Gather(0, (*deployv1.ListMappingsResponse).GetMappings, func(token string) (*deployv1.ListMappingsResponse, error) {
		return a.api.Identity.ListMappings(ctx, &deployv1.ListMappingsRequest{Org: a.org, PageSize: pageSize, PageToken: token})
	})
	return mappings, err
}
