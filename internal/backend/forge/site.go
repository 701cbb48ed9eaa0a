package forge

import (
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/app/source"
	"github.com/countersign-deploy/countersign/internal/base/credential"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/memo"
)

const maxAddress = 1000

// Setting is what an admin has said of a project's forge.
type Setting struct {
	Kind Kind
	// API and Repository are empty where they are to follow from the project's git address.
	API, Repository string
}

// Site is one repository at one forge.
type Site struct {
	Kind Kind
	// API has no slash at its end.
	API *url.URL
	// Repository is such as acme/apps.
	Repository string
}

var (
	apiPaths = map[Kind]string{GitHub: "/api/v3", GitLab: "/api/v4", Gitea: "/api/v1"}
	// webHosts are by the hosts that offer SSH on port 443.
	webHosts = map[string]string{"ssh.github.com": "github.com", "altssh.gitlab.com": "gitlab.com"}

	isRepository = memo.Pattern(`^[\w.+-]+(/[\w.+-]+)+$`)
)

// Locate fills in what the setting leaves out, and checks the whole.
func (s Setting) Locate(gitAddress string) (site Site, err error) {
	site = Site{Kind: s.Kind, Repository: s.Repository}
	web := source.WebAddress(gitAddress)
	if web == nil && (s.API == "" || s.Repository == "") {
		return site, fault.New(fault.InvalidArgument, "the repository is a folder, which does not tell where its forge is").
			WithHint("Give --forge-api and --forge-repo.")
	}
	if s.API == "" {
		site.API, err = s.Kind.apiAt(s.Kind.rootOf(*web))
	} else {
		site.API, err = s.Kind.apiAt(s.API)
	}
	if err != nil {
		return site, err
	}
	if site.Repository == "" {
		site.Repository = s.Kind.repositoryOf(web, site.API)
	}
	return site, site.checkRepository()
}

// rootOf returns where a forge most likely is. Gitea may be served from a folder. So may GitLab, but there the folder
// cannot be told from a group.
func (k Kind) rootOf(repository url.URL) string {
	root := url.URL{Scheme: repository.Scheme, Host: repository.Host}
	if web, known := webHosts[root.Host]; known {
		root.Host = web
	}
	if k == Gitea {
		root.Path = path.Dir(path.Dir(repository.Path))
	}
	return root.String()
}

// apiAt takes the address of a forge, or that of its API.
func (k Kind) apiAt(address string) (*url.URL, error) {
	u, err := url.Parse(address)
	if err != nil || len(address) > maxAddress || u.User != nil || strings.ContainsAny(address, "?#@") {
		return nil, fault.New(fault.InvalidArgument,
			"the forge's API must be a plain address, with no user, password or query").
			WithHint("Store its token with: deployctl credential set PROJECT forge")
	}
	if !credential.IsGuarded(u) {
		return nil, fault.New(fault.InvalidArgument, "the forge's API must have an https address, since it is sent a token").
			WithHint("Give one such as: --forge-api https://git.example.com%s", apiPaths[k])
	}
	api := &url.URL{Scheme: u.Scheme, Host: strings.ToLower(u.Host)}
	if api.Scheme == "https" {
		api.Host = credential.NormalHost(credential.Forge, api.Host)
	}
	if web := strings.TrimPrefix(api.Host, "api."); k == GitHub && isGitHubCloud(web) {
		api.Host = "api." + web
		return api, nil
	}
	api.Path = strings.TrimSuffix(strings.TrimRight(u.Path, "/"), apiPaths[k]) + apiPaths[k]
	return api, nil
}

func isGitHubCloud(host string) bool {
	return host == "github.com" || strings.HasSuffix(host, ".ghe.com")
}

// repositoryOf takes the folder that the forge is served from off a repository's path.
func (k Kind) repositoryOf(repository, api *url.URL) string {
	folder := strings.TrimSuffix(api.Path, apiPaths[k]) + "/"
	if inside, isInside := strings.CutPrefix(repository.Path, folder); isInside && strings.Contains(inside, "/") {
		return inside
	}
	return strings.TrimPrefix(repository.Path, "/")
}

func (s Site) checkRepository() error {
	parts := strings.Split(s.Repository, "/")
	climbs := slices.Contains(parts, "..") || slices.Contains(parts, ".")
	if len(s.Repository) <= maxAddress && isRepository(s.Repository) && !climbs && (len(parts) == 2 || s.Kind == GitLab) {
		return nil
	}
	return fault.New(fault.InvalidArgument, "%.80q is not the path of a repository on %s", s.Repository, s.Kind).
		WithHint("Give one such as: --forge-repo acme/apps")
}

// CredentialHost returns the host that the forge's token is stored for. GitHub's cloud has its API on a host apart.
func (s Site) CredentialHost() string {
	if web := strings.TrimPrefix(s.API.Host, "api."); s.Kind == GitHub && isGitHubCloud(web) {
		return web
	}
	return s.API.Host
}

// String tells one site from another.
func (s Site) String() string { return s.API.String() + " " + s.Repository }

// HeadRef returns the ref under which the forge keeps a pull request's latest commit.
func (k Kind) HeadRef(number int64) string {
	if k == GitLab {
		return fmt.Sprintf("refs/merge-requests/%d/head", number)
	}
	return fmt.Sprintf("refs/pull/%d/head", number)
}
