package main

import (
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func TestNewWarningsAreSetApartFromThoseOfWhatRuns(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	const stack = `name: legacy
services:
  proxy: {build: ., network_mode: host, volumes: ["/var/run/docker.sock:/s:ro", "/srv/certs:/certs"]}
`
	// The task is skipped, so that the node needs no Docker.
	r.Repo.Commit("Add a stack", testkit.Files{
		"shop/deploy.yaml": "tasks: [{compose: {}, when: 'false'}]", "shop/Dockerfile": "FROM scratch", "shop/compose.yaml": stack,
	})
	first := r.Prepare("shop")
	r.Ctl("reviewer", "show", first.ID).OK("Warnings\n  ! DANGER: Service proxy has the Docker socket", "  ! Note: If a node already has a stack")
	r.Finish(first)

	r.Repo.Commit("Add a service", testkit.Files{"shop/compose.yaml": stack + `  backup: {build: ., volumes: ["/run/docker.sock:/s"]}`})
	second := r.Prepare("shop")
	r.Ctl("reviewer", "show", second.ID).OK(
		"New warnings\n  ! DANGER: Services backup, proxy have the Docker socket, which is root on the host. New: backup.\n\n" +
			"Unchanged warnings\n  = Service proxy uses the host's network.\n  = The app calls its stack legacy")
	r.Ctl("reviewer", "show", second.ID, "-o", "json").OK(`"docker_socket"`, `"approved_before": true`, "mounts the host's /srv/certs")
	r.Ctl("author", "plan", "shop", "-o", "markdown").OK("1 new warning (1 danger); 2 unchanged warnings")

	r.AddUser("oncall", &deployv1.Grant{Role: deployv1.Role_ROLE_BREAK_GLASS})
	urgent := r.Proposal("oncall", "prepare", "shop", "--break-glass", "-m", "fire", "--wait")
	const socket = "DANGER: Services backup, proxy have the Docker socket"
	r.Ctl("author", "plan", "shop").OK("! " + socket)
	r.Ctl("reviewer", "review", urgent.ID, "-m", "justified").OK()
	r.Ctl("author", "plan", "shop").OK("= " + socket)
}
