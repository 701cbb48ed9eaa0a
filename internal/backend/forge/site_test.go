package forge

import (
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func TestASiteFollowsFromTheRepository(t *testing.T) {
	for _, c := range []struct {
		setting   Setting
		git, want string
	}{
		{Setting{Kind: GitHub}, "https://github.com/acme/apps.git", "https://api.github.com acme/apps github.com"},
		{Setting{Kind: GitHub}, "git@github.com:acme/apps.git", "https://api.github.com acme/apps github.com"},
		{Setting{Kind: GitHub}, "ssh://git@ssh.github.com:443/acme/apps", "https://api.github.com acme/apps github.com"},
		{Setting{Kind: GitHub}, "https://acme.ghe.com/acme/apps/", "https://api.acme.ghe.com acme/apps acme.ghe.com"},
		{Setting{Kind: GitHub}, "https://Git.example:443/acme/apps", "https://git.example/api/v3 acme/apps git.example"},
		{Setting{Kind: GitLab}, "ssh://git@git.example:2222/a/b/c.git", "https://git.example/api/v4 a/b/c git.example"},
		{Setting{Kind: Gitea}, "https://git.example:3000/tea/a/b.git", "https://git.example:3000/tea/api/v1 a/b git.example:3000"},
		{Setting{Kind: Gitea}, "http://127.0.0.1:3000/a/b.git", "http://127.0.0.1:3000/api/v1 a/b 127.0.0.1:3000"},
		{Setting{GitLab, "https://git.example/lab/", ""}, "https://git.example/lab/a/b", "https://git.example/lab/api/v4 a/b git.example"},
		{Setting{GitLab, "https://git.example/api/v4/", "x/y"}, "/srv/apps", "https://git.example/api/v4 x/y git.example"},
		{Setting{GitHub, "https://api.github.com", ""}, "https://mirror.example/a/b", "https://api.github.com a/b github.com"},
	} {
		site, err := c.setting.Locate(c.git)
		testkit.Must(t, err)
		testkit.Equal(t, c.git, site.String()+" "+site.CredentialHost(), c.want)
	}
}

func TestASiteThatCannotBeUsedIsRefused(t *testing.T) {
	const git = "https://git.example/acme/apps.git"
	for _, c := range []struct {
		setting   Setting
		git, want string
	}{
		{Setting{Kind: Gitea}, "/srv/apps", "is a folder"},
		{Setting{Kind: Gitea}, "http://git.example/acme/apps", "must have an https address"},
		{Setting{Kind: GitHub}, "https://git.example/a/b/c", "not the path of a repository on github"},
		{Setting{Kind: GitLab}, "https://git.example/apps", "not the path of a repository on gitlab"},
		{Setting{GitLab, "git.example", ""}, git, "must have an https address"},
		{Setting{GitLab, "https://jo:hunter2@git.example", ""}, git, "no user, password or query"},
		{Setting{GitLab, "https://git.example?token=hunter2", ""}, git, "no user, password or query"},
		{Setting{GitHub, "", "../user"}, git, "not the path"},
		{Setting{GitHub, "", "acme/apps?x"}, git, "not the path"},
	} {
		_, err := c.setting.Locate(c.git)
		testkit.Fails(t, err, c.want)
		testkit.Equal(t, "the error repeats a secret", strings.Contains(err.Error(), "hunter2"), false)
	}
}
