// Package planmd words a plan as Markdown for a pull request, which may be public.
//
// The text has only names, counts and a link to the console. Whatever can contain a file's content or a var's value is
// counted or left out: warnings, errors, the keys and summaries of tasks, and the references of images. A pull request's
// expressions can read vars, so a name whose presence they can choose is counted too, or the names would spell a value.
package planmd

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// Outcome is a plan, or the failure to make one.
type Outcome struct {
	// Intent is what was asked.
	Intent *deployv1.ReconcileIntent
	// Plan is nil if there is a Failure.
	Plan    *deployv1.Plan
	Failure fault.Reason
	// OfPullRequest is set if the commit is known to be a pull request's, which nobody need have reviewed.
	OfPullRequest bool
}

// isTrusted reports whether the commit's expressions may choose which names are shown.
func (o Outcome) isTrusted() bool {
	return !o.OfPullRequest && o.Plan.GetStanding() == deployv1.Standing_STANDING_DEPLOYABLE
}

// Render returns Markdown for GitHub, GitLab and Gitea, of less than 32 KiB. With no console URL, it has no link.
func Render(consoleURL string, o Outcome) string {
	blocks := []string{"### Plan for " + name(o.Intent.GetProject())}
	label := "See the full plan"
	if o.Plan == nil {
		blocks, label = append(blocks, "**There is no plan:** "+name(string(o.Failure))+"."), "See why"
	} else {
		blocks = append(blocks, headline(o.Plan), changes(o.Plan, o.isTrusted()))
	}
	if consoleURL == "" {
		return strings.Join(blocks, "\n\n") + "\n"
	}
	last := fmt.Sprintf("[%s](%s) in the console, which needs the requester role.", label, Link(consoleURL, o))
	if hasOverrides(o.Intent) {
		last += " The link leaves out the vars, tags and other overrides that this plan was given."
	}
	return strings.Join(append(blocks, last), "\n\n") + "\n"
}

// Link returns the console's page that plans the same ref again. It has no override, since it may be published.
func Link(consoleURL string, o Outcome) string {
	query := url.Values{}
	for key, value := range map[string]string{
		"org": cmp.Or(o.Intent.GetOrg(), id.Default), "ref": o.Intent.GetRef(), "from": o.Intent.GetFrom(),
		"version": o.Intent.GetVersion(), "commit": o.Plan.GetCommit(),
	} {
		if value != "" {
			query.Set(key, text.Storable(value, maxInLink))
		}
	}
	if o.Intent.GetCurrent() {
		query.Set("current", "true")
	}
	project := url.QueryEscape(text.Storable(o.Intent.GetProject(), maxInLink))
	return strings.TrimSuffix(consoleURL, "/") + "/projects/" + project + "/plan?" + query.Encode()
}

// maxInLink is as long as a ref can be.
const maxInLink = 255

func hasOverrides(i *deployv1.ReconcileIntent) bool {
	lists := len(i.GetVars()) + len(i.GetUnsetVars()) + len(i.GetTags()) + len(i.GetSkipTags()) + len(i.GetFreshData())
	return lists > 0 || i.GetPlacement() != nil || i.GetUnsetPlacement() || i.GetKeepImages() || i.GetRerun() ||
		i.GetKind() == deployv1.Kind_KIND_CHECK
}
