package store

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/status"
)

func (n *reporter) receipt(kind ledger.Kind, project, summary string) ledger.Receipt {
	app := n.apps[project]
	return ledger.Receipt{Kind: kind, Actor: ledger.NodeActor(n.name), Summary: summary, Subject: ledger.Subject{
		Org: n.org, Pool: n.pool, Node: n.name, Project: project,
		Digest: app.Digest, Commit: app.Commit, Version: app.Version,
	}}
}

// healthChange reports whether the app's health has changed into trouble or out of it.
func (n *reporter) healthChange(project string) (status.HealthChange, bool) {
	before, after := n.appsBefore[project], n.apps[project]
	change := status.HealthChange{Node: n.name, Health: after.Health, Reason: after.HealthReason, Digest: after.Digest}
	if n.after.Process == "" && !after.Health.IsTrouble() {
		change.Health, change.Reason = status.Unchecked, "its agent is now too old to report"
	}
	return change, before.Health != after.Health && (before.Health.IsTrouble() || after.Health.IsTrouble())
}

// healthReceipts has one receipt if there is a healthChange.
func (n *reporter) healthReceipts(project string) []ledger.Receipt {
	change, changed := n.healthChange(project)
	kind, words := ledger.HealthRecovered, "is healthy again on "+n.name
	switch {
	case !changed:
		return nil
	case change.Health == status.Unhealthy:
		kind, words = ledger.HealthFailed, fmt.Sprintf("is unhealthy on %s: %s", n.name, change.Reason)
	case change.Health == status.Unchecked:
		kind, words = ledger.HealthUnchecked, fmt.Sprintf("cannot be checked on %s: %s", n.name, change.Reason)
	case change.Health == "":
		words = "no longer runs on " + n.name
	}
	return []ledger.Receipt{n.receipt(kind, project, project+" "+words)}
}

// damageReceipts is about one project's records or, if that is empty, about the node's own.
func (n *reporter) damageReceipts(project string, before, after []string) []ledger.Receipt {
	switch {
	case slices.Equal(before, after) || n.after.Process == "":
		return nil
	case len(after) == 0:
		return []ledger.Receipt{n.receipt(ledger.NodeMended, project, "the state of "+n.name+" is whole again")}
	}
	return []ledger.Receipt{
		n.receipt(ledger.NodeDamaged, project, n.name+" has damaged state: "+strings.Join(after, "; ")),
	}
}

// recordReportChanges leaves out a project that was never asked of the node,
// or any node could write in any project's name.
func (tx *Tx) recordReportChanges(ctx context.Context, nodes []*reporter) error {
	type instance struct {
		node    id.Node
		project string
	}
	var nodeIDs, projects []string
	pending := map[instance][]ledger.Receipt{}
	byID := make(map[id.Node]*reporter, len(nodes))
	for _, n := range nodes {
		byID[n.after.Node] = n
		for _, r := range n.damageReceipts("", n.before.Damage, n.after.Damage) {
			tx.Record(r)
		}
		for _, project := range text.Keys(n.appsBefore, n.apps) {
			receipts := append(n.healthReceipts(project),
				n.damageReceipts(project, n.appsBefore[project].Damage, n.apps[project].Damage)...)
			if len(receipts) > 0 {
				pending[instance{n.after.Node, project}] = receipts
				nodeIDs, projects = append(nodeIDs, string(n.after.Node)), append(projects, project)
			}
		}
	}
	if len(pending) == 0 {
		return nil
	}
	asked, err := tx.ProjectsAskedOf(ctx, nodeIDs, projects)
	if err != nil {
		return err
	}
	var untold []untoldChange
	for _, row := range asked {
		for _, r := range pending[instance{row.NodeID, row.OriginalName}] {
			if r.Kind.IsHealth() {
				r.Summary = row.Name + strings.TrimPrefix(r.Summary, row.OriginalName)
			}
			tx.Record(r)
		}
		n := byID[row.NodeID]
		if change, changed := n.healthChange(row.OriginalName); changed {
			untold = append(untold, untoldChange{n.org, row.OriginalName, change})
		}
	}
	return tx.keepForSummary(ctx, untold)
}
