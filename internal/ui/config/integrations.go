package config

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/program"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/base/yamlfile"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

type webhook struct {
	Host    string        `json:"host,omitempty"`
	URLEnv  string        `json:"url_env,omitempty"`
	URLFile string        `json:"url_file,omitempty"`
	Format  webhookFormat `json:"format,omitempty"`
	Project *string       `json:"project,omitempty"`
	Kinds   *[]string     `json:"kinds,omitempty"`
	AllOrgs *bool         `json:"all_orgs,omitempty"`
}

type webhookFormat string

func (*webhookFormat) Choices() []string { return wire.Words[deployv1.WebhookFormat]() }

type mapping struct {
	SSOGroup string `json:"sso_group" required:"true"`
	Role     role   `json:"role,omitempty"`
	Project  string `json:"project,omitempty"`
	Group    string `json:"group,omitempty"`
}

type ciRule struct {
	Project string            `json:"project" required:"true"`
	GitHub  string            `json:"github,omitempty"`
	GitLab  string            `json:"gitlab,omitempty"`
	Issuer  string            `json:"issuer,omitempty"`
	Claims  map[string]string `json:"claims,omitempty"`
}

// checkIntegration is a yamlfile.Decoder's Special. It only refuses.
func checkIntegration(n *yamlfile.Node, target any) (bool, error) {
	switch target.(type) {
	case *webhook:
		if at := cmp.Or(n.Get("url"), n.Get("secret")); at != nil {
			return true, at.Errorf("a webhook's URL and its signing key are secrets, and are never written here").
				WithHint("Name a variable that has the URL with url_env, or a file with url_file.")
		}
		if n.Get("url_env") != nil && n.Get("url_file") != nil {
			return true, n.Errorf("give url_env or url_file, not both")
		}
	case *ciRule:
		if n.Shape == yamlfile.Mapping && (n.Get("github") == nil) == (n.Get("gitlab") == nil) {
			return true, n.Errorf("a CI rule names its repository with exactly one of github and gitlab")
		}
		if claims := n.Get("claims"); claims != nil && claims.Shape == yamlfile.Null {
			return true, claims.Errorf("claims has no value; to allow every job of the repository, leave it out")
		}
	}
	return false, nil
}

// url reads the secret that the file at path points to. No error repeats the pointer, which may be the URL by mistake.
func (w webhook) url(proc program.Process, path string) (string, error) {
	switch {
	case w.URLEnv != "":
		if url := strings.TrimSpace(proc.Getenv(w.URLEnv)); url != "" {
			return url, nil
		}
		return "", fault.New(fault.InvalidArgument, "the variable that url_env names is not set").
			WithHint("Set it to the URL. A webhook that exists keeps its URL if you take url_env out.")
	case w.URLFile == "":
		return "", nil
	case filepath.IsAbs(w.URLFile):
		return proc.ReadSecret(w.URLFile, "URL")
	}
	return proc.ReadSecret(filepath.Join(filepath.Dir(path), w.URLFile), "URL")
}

func readIntegrations(proc program.Process, path string, f file[*yamlfile.Node], req *deployv1.ApplyConfigRequest) error {
	for _, name := range text.Keys(f.Webhooks) {
		w := f.Webhooks[name]
		url, err := w.url(proc, path)
		if err != nil {
			return fault.New(fault.InvalidArgument, "webhook %s: %s", name, fault.From(err).Message).WithHint("%s", fault.From(err).Hint)
		}
		req.Webhooks = append(req.Webhooks, &deployv1.WebhookSettings{
			Name: name, Url: url, Host: w.Host, Format: wire.EnumOf[deployv1.WebhookFormat](w.Format),
			Project: w.Project, Kinds: list(w.Kinds), AllOrgs: w.AllOrgs,
		})
	}
	for _, m := range f.Mappings {
		req.Mappings = append(req.Mappings, &deployv1.Mapping{
			SsoGroup: m.SSOGroup, Role: wire.EnumOf[deployv1.Role](m.Role), Project: m.Project, Group: m.Group,
		})
	}
	for _, r := range f.CIRules {
		rule := &deployv1.JobRule{
			Project: r.Project, System: deployv1.CISystem_CI_SYSTEM_GITHUB, Repository: r.GitHub, Issuer: r.Issuer, Claims: r.Claims,
		}
		if r.GitLab != "" {
			rule.System, rule.Repository = deployv1.CISystem_CI_SYSTEM_GITLAB, r.GitLab
		}
		req.JobRules = append(req.JobRules, rule)
	}
	return nil
}

// writeIntegrations leaves out what is on a project that the file lacks, as that is archived.
func writeIntegrations(org Org, f *file[keys]) {
	isArchived := func(project string) bool { return project != "" && f.Projects[project] == nil }
	f.Webhooks = map[string]webhook{}
	for _, w := range org.Webhooks {
		if !isArchived(w.GetProject()) {
			f.Webhooks[w.GetName()] = webhook{
				Host: w.GetHost(), Format: webhookFormat(wire.Word(w.GetFormat())),
				Project: ifSet(w.GetProject(), ""), Kinds: ifAny(w.GetKinds()), AllOrgs: ifSet(w.GetAllOrgs(), false),
			}
		}
	}
	for _, m := range org.Mappings {
		f.Mappings = append(f.Mappings, mapping{m.GetSsoGroup(), role(wire.Word(m.GetRole())), m.GetProject(), m.GetGroup()})
	}
	f.Mappings = slices.DeleteFunc(f.Mappings, func(m mapping) bool { return isArchived(m.Project) })
	for _, r := range org.JobRules {
		rule := ciRule{Project: r.GetProject(), GitHub: r.GetRepository(), Issuer: r.GetIssuer(), Claims: r.GetClaims()}
		if r.GetSystem() == deployv1.CISystem_CI_SYSTEM_GITLAB {
			rule.GitHub, rule.GitLab = "", r.GetRepository()
		}
		f.CIRules = append(f.CIRules, rule)
	}
	f.CIRules = slices.DeleteFunc(f.CIRules, func(r ciRule) bool { return isArchived(r.Project) })
}
