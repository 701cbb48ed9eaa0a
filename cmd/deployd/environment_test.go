package main

import (
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func TestAnAdminOverridesAProjectsAppAndEnvironment(t *testing.T) {
	r := shop(t, rig.Options{})
	r.Project("store-prod", "--path", "shop")
	r.Ctl("author", "project", "show", "store-prod").OK("store, in prod")
	r.Ctl("admin", "project", "set", "store-prod", "--environment", "Live!").Exits(2, "not a valid environment name")
	r.Ctl("admin", "project", "set", "store-prod", "--app", "shop", "--environment", "live").OK("app: unset -> shop")
	r.Ctl("author", "project", "show", "store-prod").OK("shop, in live")
	r.Ctl("author", "audit", "list", "--kind", "project.changed").OK("environment")

	exported := r.Ctl("admin", "config", "export").OK("app: shop", "environment: live")
	testkit.Equal(t, "projects with a given app", strings.Count(exported, "app:"), 1)
	testkit.Files{"file.yaml": `projects: {store-prod: {app: "", environment: qa}}`}.WriteTo(t, r.Dir)
	r.Ctl("admin", "config", "apply", "--yes", "-f", r.Dir+"/file.yaml").OK()
	r.Ctl("author", "project", "show", "store-prod").OK("store-prod, in qa")
}
