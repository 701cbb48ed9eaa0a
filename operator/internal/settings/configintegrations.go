package settings

import (
	"context"
	"errors"
	"fmt"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/operator/internal/auth"
	"github.com/countersign-deploy/countersign/operator/internal/call"
	"github.com/countersign-deploy/countersign/operator/internal/feed"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

func applyMappings(
	ctx context.Context, tx *store.Tx, c call.Caller, org string, req *deployv1.ApplyConfigRequest, isDue func(*deployv1.Mapping) bool,
) error {
	for _, m := range req.GetMappings() {
		if !isDue(m) {
			continue
		}
		if _, err := auth.ApplyMapping(ctx, tx, c.Actor(), org, &deployv1.SetMappingRequest{Mapping: m}); err != nil {
			return about(fmt.Sprintf("the mapping of %.140q", m.GetSsoGroup()), err)
		}
	}
	return nil
}

// warnOfOtherMappings names what else the file's SSO groups give, since a role that was lowered in the file stays in force.
func warnOfOtherMappings(ctx context.Context, tx *store.Tx, org string, req *deployv1.ApplyConfigRequest, res *deployv1.ApplyConfigResponse) error {
	var groups []string
	listed := map[db.Mapping]bool{}
	for _, m := range req.GetMappings() {
		groups = append(groups, m.GetSsoGroup())
		listed[db.Mapping{SSOGroup: m.GetSsoGroup(), Role: policy.Role(wire.Word(m.GetRole())), Project: m.GetProject(), GroupName: m.GetGroup()}] = true
	}
	stored, err := tx.MappingsOf(ctx, groups)
	if err != nil {
		return err
	}
	for _, m := range stored {
		if m.Org != org || listed[db.Mapping{SSOGroup: m.SSOGroup, Role: m.Role, Project: m.Project, GroupName: m.GroupName}] {
			continue
		}
		gives := fmt.Sprintf("the %s role on %s", m.Role, call.Scope(org, m.Project))
		if m.GroupName != "" {
			gives = "a place in group " + m.GroupName
		}
		res.Warnings = append(res.Warnings,
			fmt.Sprintf("The SSO group %q also gives %s, which the file does not say. End that with: deployctl sso unmap", m.SSOGroup, gives))
	}
	return nil
}

func applyJobRules(
	ctx context.Context, tx *store.Tx, c call.Caller, org string, req *deployv1.ApplyConfigRequest, res *deployv1.ApplyConfigResponse,
) error {
	byProject := map[string][]*deployv1.JobRule{}
	for _, rule := range req.GetJobRules() {
		byProject[rule.GetProject()] = append(byProject[rule.GetProject()], rule)
	}
	for _, project := range text.Keys(byProject) {
		warnings, err := auth.ApplyJobRules(ctx, tx, c, org, project, byProject[project])
		if err != nil {
			return about(fmt.Sprintf("a CI rule of %.80s", project), err)
		}
		res.Warnings = append(res.Warnings, warnings...)
	}
	return nil
}

func (s *Service) applyWebhooks(
	ctx context.Context, tx *store.Tx, c call.Caller, org string, req *deployv1.ApplyConfigRequest, res *deployv1.ApplyConfigResponse,
) error {
	res.WebhookSecrets = map[string]string{}
	for _, given := range req.GetWebhooks() {
		name := given.GetName()
		if err := id.WebhookName.Check(name); err != nil {
			return err
		}
		secret, err := s.webhooks.ApplyWebhook(ctx, tx, c, org, given)
		switch {
		case errors.Is(err, feed.ErrNoURL) && req.GetSkipMissing():
			res.Warnings = append(res.Warnings, fmt.Sprintf("Skipped webhook %s: %v.", name, err))
		case errors.Is(err, feed.ErrNoURL):
			return fault.New(fault.NotFound, "webhook %s: %v", name, err).
				WithHint("Give it url_env or url_file. To apply the rest now, add --skip-missing.")
		case err != nil:
			return about("webhook "+name, err)
		// No chat checks a signature, so its secret need not end up in the log of a CI job.
		case secret != "" && (given.GetFormat() == 0 || given.GetFormat() == deployv1.WebhookFormat_WEBHOOK_FORMAT_JSON):
			res.WebhookSecrets[name] = secret
		}
	}
	return nil
}
