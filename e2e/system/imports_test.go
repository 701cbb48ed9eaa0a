//go:build system

package system

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/imports"
	"github.com/countersign-deploy/countersign/internal/model/plan"
)

func TestImportedFilesReachOnlyTheContainersThatUseThem(t *testing.T) {
	s := newShop(t)
	s.commit(testkit.Files{"Dockerfile": "FROM app:local\nCOPY . /src", "compose.yaml": services(
		`web: environment: {PASSWORD: "${PASSWORD}"}, user: "65534", secrets: [token]`,
		`worker: image: "built:local", build: ., env_file: worker.env, volumes: ["./id_rsa:/id_rsa:ro"]`,
	) + "secrets: {token: {file: token}}\n"})
	root := 0
	files := func(password, queue string) []imports.File {
		return []imports.File{
			{Path: "shop/.env", Format: plan.EnvFile, Content: []byte("PASSWORD='" + password + "'\r\nQUEUE=" + queue + "\r\n")},
			{Path: "shop/worker.env", Format: plan.EnvFile, Content: []byte("URL=amqp://${QUEUE}\n")},
			{Path: "shop/token", Format: plan.Opaque, Owner: &root, Content: []byte("token-3fa6c1")},
			{Path: "shop/id_rsa", Format: plan.Opaque, Owner: &root, Content: []byte("key-b80d52")},
		}
	}
	container := func(service string) string { return strings.Fields(s.container(service))[0] }
	env := func(service string) string { return s.inspect(container(service), "{{.Config.Env}}") }
	dir := filepath.Join(s.Nodes[0].AppDir("shop"), "shop")

	s.Import("shop", nil, files("pa$s #1-77e0", "queue-one-19c4")...)
	proposals := []rig.Proposal{s.Deploy("shop")}
	testkit.Contains(t, env("web")+env("worker"), "PASSWORD=pa$s #1-77e0", "URL=amqp://queue-one-19c4")
	testkit.Equal(t, "what another user reads", s.read(container("web"), "/run/secrets/token"), "token-3fa6c1")
	testkit.Equal(t, "what root reads", s.read(container("worker"), "/id_rsa"), "key-b80d52")
	testkit.Contains(t, s.read(container("worker"), "/src/Dockerfile"), "COPY")
	for name, want := range map[string]os.FileMode{".env": 0o600, "worker.env": 0o600, "token": 0o644, "id_rsa": 0o600} {
		info, err := os.Stat(filepath.Join(dir, name))
		testkit.Must(t, err)
		testkit.Equal(t, "the mode of "+name, info.Mode(), want)
		testkit.Equal(t, name+" in the image", s.read(container("worker"), "/src/"+name), "")
	}

	web := s.container("web")
	s.Import("shop", nil, files("pa$s #1-77e0", "queue-two-6d8b")...)
	p := s.Prepare("shop")
	testkit.Contains(t, s.Reads(p), "~ shop/.env changes QUEUE", "= web keep", "~ worker recreate")
	proposals = append(proposals, s.Finish(p))
	testkit.Equal(t, "the other service", s.container("web"), web)
	testkit.Contains(t, env("worker"), "URL=amqp://queue-two-6d8b")

	s.commit(testkit.Files{"compose.yaml": services(`web: command: [read, /run/secrets/token], secrets: [token]`) +
		"secrets: {token: {file: token}}\n", "deploy.yaml": "tasks: [{compose: {one_shot: [web]}}]"})
	s.Import("shop", nil, files("", "")[2])
	proposals = append(proposals, s.Deploy("shop"))
	s.Ctl("admin", "grant", "add", "author", "on_call", "--project", "shop").OK()
	s.Ctl("author", "logs", "shop", "--app").OK("***")
	left, _ := filepath.Glob(filepath.Join(dir, "*"))
	testkit.Equal(t, "what is left", strings.ReplaceAll(strings.Join(left, " "), dir+"/", ""), "Dockerfile compose.yaml deploy.yaml token")

	// The undo record keeps what the last run replaced, where only root can read it.
	testkit.Must(t, os.RemoveAll(filepath.Join(s.Nodes[0].StateDir, "work/default/shop/undo")))
	for _, value := range []string{"pa$s #1-77e0", "queue-one-19c4", "queue-two-6d8b", "token-3fa6c1", "key-b80d52"} {
		s.FindsNowhere(value, proposals...)
	}
}

func TestAPromotionUsesTheTargetsOwnImport(t *testing.T) {
	s := newShop(t)
	reg := newRegistry(t, s.engine)
	reg.push("1", "one", false)
	reg.giveLoginToShop(s.Rig)
	s.Project("prod", "--path", "shop")
	s.Run(registryPassword, rig.Bin(t, "deployctl"), "credential", "set", "prod", "registry", reg.address, "--user", "deploy").OK()
	s.commit(testkit.Files{"compose.yaml": services(`web: image: "` + reg.image("1") + `", env_file: web.env`)})
	importing := func(project string) {
		s.Import(project, nil, imports.File{Path: "shop/web.env", Format: plan.EnvFile, Content: []byte("TOKEN=of-" + project)})
	}
	importing("shop")
	s.Deploy("shop")
	s.Ctl("author", "prepare", "prod", "--from", "shop").Exits(2, "web.env", "project import")
	importing("prod")
	s.Deploy("prod", "--from", "shop")
	testkit.Contains(t, s.inspect("prod-web-1", "{{.Config.Env}}"), "TOKEN=of-prod")
}
