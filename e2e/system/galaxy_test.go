//go:build system

package system

import (
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/mock"
	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func TestLockPinsRolesAndCollectionsWithTheirDependencies(t *testing.T) {
	t.Parallel()
	galaxy, github, dir := mock.NewGalaxy(t), t.TempDir(), t.TempDir()
	for _, version := range []string{"1.9.0", "1.10.0", "2.0.0", "3.0.0-rc1"} {
		galaxy.Publish("acme.base", version, nil, nil)
	}
	galaxy.Publish("acme.tools", "1.0.0", map[string]string{"acme.base": "<2.0.0"}, nil)
	testkit.Files{"acme/.keep": ""}.WriteTo(t, github)
	for name, meta := range map[string]string{"web": "dependencies: [acme.java, own]", "java": "dependencies: []"} {
		role := testkit.NewRepoAt(t, github+"/acme/ansible-role-"+name+".git")
		for _, version := range []string{"v1.2", "v1.10"} {
			role.Commit(version, testkit.Files{"meta/main.yml": meta, "version": version})
			role.Git("tag", version)
			galaxy.AddVersion("acme."+name, version)
		}
	}
	inGit := testkit.NewRepo(t)
	inGit.Commit("Add a collection", testkit.Files{"sub/galaxy.yml": "{namespace: acme, name: git}", "sub/roles/db/tasks/main.yml": ""})
	requirements := "roles: [{src: acme.web, version: v1.2}]\ncollections:\n- acme.base\n- acme.tools\n- {name: '" + inGit.Dir + "#/sub/', type: git}\n"
	testkit.Files{
		"deploy.yaml": "tasks: [{ansible: {playbook: site.yml}}]", "site.yml": "- {hosts: all, roles: [acme.web, acme.git.db]}",
		"ansible.cfg": "[galaxy]\nserver_list = ours\n[galaxy_server.ours]\nurl = " + galaxy.URL, "roles/own/tasks/main.yml": "",
		"requirements.yml": requirements,
	}.WriteTo(t, dir)
	ctl := func(cache string, args ...string) rig.Result {
		env := []string{
			"XDG_CACHE_HOME=" + cache,
			"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url." + github + "/.insteadOf", "GIT_CONFIG_VALUE_0=https://github.com/",
		}
		return rig.Run(t, env, "", append([]string{rig.Bin(t, "deployctl"), args[0], dir}, args[1:]...)...)
	}
	cache := t.TempDir()
	lock := func(flags ...string) string {
		return strings.Join(strings.Fields(ctl(cache, append([]string{"lock"}, flags...)...).OK()), " ")
	}

	ctl(cache, "validate").Exits(2, "requirements.yml:1: acme.web at v1.2 is not pinned")
	testkit.Contains(t, lock(), "acme.web v1.2 ", "acme.java v1.10 ", "acme.base 1.10.0 ", "acme.tools 1.0.0 ", inGit.Dir+" HEAD ", "5 pins")
	ctl(cache, "validate").OK("is valid")

	pinned := testkit.Read(dir, "deploy.lock")
	galaxy.Publish("acme.base", "1.11.0", nil, nil)
	lock()
	testkit.Equal(t, "the lockfile after another lock", testkit.Read(dir, "deploy.lock"), pinned)
	testkit.Contains(t, lock("--update"), "acme.base 1.11.0 ")

	galaxy.Publish("acme.base", "1.11.0", nil, testkit.Files{"plugins/modules/other.py": ""})
	ctl(t.TempDir(), "lock").Exits(2, "is not what was pinned")

	testkit.Files{"requirements.yml": strings.Replace(requirements, "- acme.base", "- {name: acme.base, version: '>=2.0.0'}", 1)}.WriteTo(t, dir)
	ctl(cache, "validate").Exits(2, "acme.base at >=2.0.0 is not pinned")
	ctl(cache, "lock").Exits(2, "no version of acme.base is >=2.0.0,<2.0.0")
}
