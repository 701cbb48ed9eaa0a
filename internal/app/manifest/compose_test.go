package manifest

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/countersign-deploy/countersign/internal/app/worktree"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

const web = "services:\n  web:\n    image: web:1\n"

// loadInRepo loads the folder "app" of a repository, and also returns the paths of its release.
func loadInRepo(t *testing.T, files testkit.Files, vars map[string]string) (App, string, error) {
	t.Helper()
	repo := testkit.NewRepo(t)
	files.WriteTo(t, repo.Dir)
	draft, err := worktree.Read(t.Context(), repo.Dir+"/app")
	testkit.Must(t, err)
	app, err := Load(t.Context(), Input{Draft: draft, StackName: "shop", ProjectVars: vars})
	var paths []string
	for _, f := range draft.Files {
		paths = append(paths, f.Path)
	}
	return app, strings.Join(paths, " "), err
}

func images(app App) string {
	var all []string
	for _, image := range app.Images {
		all = append(all, image.Service+"="+image.Reference)
	}
	return strings.Join(all, " ")
}

func TestComposeAsPeopleWriteIt(t *testing.T) {
	t.Setenv("TAG", "from-the-environment")
	const debug = web + "  debug:\n    image: ${TOOLS}\n    profiles: [debug]\n"
	for _, c := range []struct {
		files testkit.Files
		vars  map[string]string
		want  string
	}{
		{testkit.Files{"app/compose.yaml": web}, nil, "web=web:1"},
		{testkit.Files{"app/compose.yml": "version: '3.8'\n" + web}, nil, "web=web:1"},
		{testkit.Files{"app/docker-compose.yml": strings.ReplaceAll("\ufeff"+web, "\n", "\r\n")}, nil, "web=web:1"},
		{testkit.Files{"app/docker-compose.yaml": web, "app/docker-compose.override.yml": "services: {web: {image: 'web:2', ports: !reset []}}"}, nil, "web=web:2"},
		{testkit.Files{"app/a.yml": web, "app/b.yml": "services: {db: {image: db}}", "app/.env": "COMPOSE_FILE=a.yml:b.yml"}, nil, "db=db web=web:1"},
		{testkit.Files{"app/compose.yaml": "x-base: &base {image: 'web:1'}\nservices: {a: *base, b: {<<: *base, init: true}}"}, nil, "a=web:1 b=web:1"},
		{testkit.Files{"app/compose.yaml": debug + "    volumes: ['~/.ssh:/s']\n"}, nil, "web=web:1"},
		{testkit.Files{"app/compose.yaml": web + "    environment: {path: '~/x', A: $COMPOSE_PORT}\n", "app/.env": "# \xe9\nCOMPOSE_PORT=1\nCOMPOSE_PROFILES=prod"}, nil, "web=web:1"},
		{testkit.Files{"app/compose.yaml": web + "    env_file: [a.env, b.env]\n", "app/a.env": "U=1", "app/b.env": "V=${U:?}"}, nil, "web=web:1"},
		{testkit.Files{"app/docker/c.yml": web + "    env_file: beside.env\n", "app/docker/beside.env": "A=1", "app/.env": "COMPOSE_FILE=docker/c.yml"}, nil, "web=web:1"},
		{testkit.Files{"app/compose.yaml": debug}, map[string]string{"COMPOSE_PROFILES": "debug", "TOOLS": "t"}, "debug=t web=web:1"},
		{testkit.Files{"app/compose.yaml": debug, "app/.env": "TOOLS=t", "app/deploy.yaml": "tasks: [{compose: {profiles: debug}}]"}, nil, "debug=t web=web:1"},
		{testkit.Files{"app/compose.yaml": "services: {web: {image: 'web:${TAG:-default}', command: 'echo $$HOME ${A:+$A} ${B-}'}}"}, nil, "web=web:default"},
		{testkit.Files{"app/compose.yaml": "services: {web: {image: 'web:${TAG:-$NONE}'}}", "app/.env": "\ufeffTAG=env\r\n"}, nil, "web=web:env"},
		{testkit.Files{"app/compose.yaml": "services: {web: {image: 'web:$TAG'}}", "app/.env": "TAG=${N}-env"}, map[string]string{"N": "7"}, "web=web:7-env"},
		{testkit.Files{"app/compose.yaml": "services: {web: {image: 'web:$TAG'}}", "app/.env": "TAG=env"}, map[string]string{"TAG": "var"}, "web=web:var"},
	} {
		app, _, err := loadInRepo(t, c.files, c.vars)
		if err != nil || images(app) != c.want {
			t.Errorf("%s\ngot %s, %v\nwant %s", asJSON(t, c.files), images(app), err, c.want)
		}
	}
}

func TestComposeMistakesNameTheirFileLineAndCause(t *testing.T) {
	for compose, want := range map[string]string{
		web + "    ports: [\n":                               "app/compose.yaml:4: not valid YAML",
		web + "    imge: x\n":                                "app/compose.yaml:4: services.web.imge is not a key that Compose knows",
		web + "    ports: 80\n":                              "app/compose.yaml:4: services.web.ports must be a array",
		web + "    depends_on: [db]\n":                       `app/compose.yaml:2: service "web" depends on undefined service "db"`,
		web + "    user: ${WHO}\n    hostname: $WHERE\n":     "app/compose.yaml:4: the variable WHO is not set, and has no default; nor is WHERE",
		web + "    ports: ['${PORT}:80']\n":                  "app/compose.yaml:4: the variable PORT is not set",
		web + "    user: ${WHO:?say who}\n":                  "app/compose.yaml:4: required variable WHO is missing a value: say who",
		web + "    environment: ['PATH=/x:${PATH:-/bin}']\n": "app/compose.yaml:4: $PATH would be the agent's own",
		web + "    volumes: ['~/data:/data']\n":              "app/compose.yaml:4: ~ would be the agent's home",
		web + "    volumes: ['../../data:/data']\n":          "app/compose.yaml:4: service web: a relative path leads out of the repository",
		web + "    env_file: .env\n":                         "app/compose.yaml:4: service web: the repository has no app/.env",
		web + "    build: https://example.com/x.git\n":       "app/compose.yaml:4: service web: it builds from https://example.com/x.git",
		web + "    ports: ['80:abc']\n":                      "app/compose.yaml:4: invalid containerPort: abc",
		web + "volumes:\n":                                   "app/compose.yaml:4: volumes must be a mapping",
		web + "    environment: [DOCKER_HOST]\n":             "app/compose.yaml:4: service web: $DOCKER_HOST would be the agent's own",
		web + "    build: {dockerfile_inline: FROM scratch}\n  b: {build: {dockerfile_inline: 'FROM web:1'}}\n": "app/compose.yaml:5: service b: it is built FROM web:1",
		web + "    build: .\n":                                       "app/compose.yaml:4: service web: the repository has no app/Dockerfile",
		web + "    extends: {file: ../../x.yaml, service: a}\n":      "app/compose.yaml:4: ../../x.yaml is outside the repository",
		web + "    extends: {file: /etc/passwd, service: a}\n":       "app/compose.yaml:4: /etc/passwd is outside the repository",
		web + "    extends: {file: !!binary L2V0Yw==, service: a}\n": "app/compose.yaml:4: !!binary",
		web + "    extends: {file: [x], service: a}\n":               "app/compose.yaml:4: expected a single value",
		web + "    extends: {file: none.yaml, service: a}\n":         "app/compose.yaml:4: the repository has no file app/none.yaml",
		web + "  db: {provider: {type: x}}\n":                        "app/compose.yaml:4: provider is refused",
		web + "include: [oci://example.com/x]\n":                     "app/compose.yaml:4: oci://example.com/x is remote",
		web + "include: ['git@example.com:x.git']\n":                 "is remote",
		web + "include: [{path: compose.yaml, env_file: /x}]\n":      "app/compose.yaml:4: /x is outside the repository",
		web + "include: [compose.yaml]\n":                            "include cycle",
		"services:\n  web:\n    image: Web\n":                        `app/compose.yaml:3: service web: "Web" is not an image's name`,
	} {
		_, _, err := loadInRepo(t, testkit.Files{"app/compose.yaml": compose}, nil)
		if err == nil || !strings.Contains(err.Error(), want) || !fault.Is(err, fault.InvalidApp) {
			t.Errorf("%s\ngot %v\nwant %s", compose, err, want)
		}
	}
}

func TestTheReleaseTakesWhatTheStackUsesElsewhereAndNoMore(t *testing.T) {
	files := testkit.Files{
		"app/compose.yaml": `
include: [{path: ../db/compose.yaml}]
services:
  web:
    extends: {file: ../base/web.yaml, service: web}
    env_file: [../env/$STAGE.env, {path: ../env/absent, required: false}]
    volumes: ["${PWD}/../static:/static:ro", "./data:/data"]
    configs: [site]
  worker:
    build: {context: ../src, dockerfile: ../docker/Dockerfile}
configs:
  site: {file: ../conf/site}
`,
		"base/web.yaml":       "services: {web: {extends: {file: deep/root.yaml, service: root}}, unused: {extends: {file: none.yaml, service: x}, user: $UNSET}}",
		"base/deep/root.yaml": "services: {root: {image: 'web:1', volumes: ['./certs:/certs:ro']}}", "base/deep/certs/a": "1",
		"db/compose.yaml": "services: {db: {image: 'db:$V', volumes: ['./init:/init:ro']}}", "db/.env": "V=9", "db/init/a": "1", "db/README": "",
		"env/prod.env": "A=1", "env/test.env": "", "static/a": "1", "conf/site": "1", "conf/other": "", "src/main": "1", "src/notes": "", "src/.dockerignore": "notes", "docker/Dockerfile": "FROM x",
	}
	vars := map[string]string{"STAGE": "prod"}
	app, paths, err := loadInRepo(t, files, vars)
	testkit.Must(t, err)
	testkit.Equal(t, "images", images(app), "db=db:9 web=web:1 worker=")
	testkit.Equal(t, "the release", paths, "app/compose.yaml base/deep/certs/a base/deep/root.yaml base/web.yaml conf/site "+
		"db/.env db/compose.yaml db/init/a docker/Dockerfile env/prod.env src/.dockerignore src/main src/notes static/a")

	// Each file belongs to exactly the services that must be recreated for it.
	for name, want := range map[string]string{
		"base/deep/certs/a": "web", "conf/site": "web", "env/prod.env": "web", "db/init/a": "db", "db/.env": "db", "src/main": "worker", "db/README": "", "src/notes": "",
	} {
		before := files[name]
		files[name] += "0"
		changed, _, err := loadInRepo(t, files, vars)
		testkit.Must(t, err)
		files[name] = before
		var differ []string
		for i, service := range changed.Plan.Runs().Services {
			if asJSON(t, service) != asJSON(t, app.Plan.Runs().Services[i]) || asJSON(t, changed.Images[i]) != asJSON(t, app.Images[i]) {
				differ = append(differ, service.Name)
			}
		}
		testkit.Equal(t, "a change to "+name, strings.Join(differ, " "), want)
	}
}

func TestTheApproverIsWarnedOfWhatReachesIntoTheHost(t *testing.T) {
	app, _, err := loadInRepo(t, testkit.Files{"app/.env": "PASSWORD=ab$$cd\nQUOTED='ab$cd'", "app/compose.yaml": "name: legacy\n" + web + `
    environment: [DB_PASSWORD]
  proxy:
    image: proxy
    privileged: true
    network_mode: host
    env_file: /etc/proxy.env
    volumes: ["/var/run/docker.sock:/s:ro", "/srv:/srv", "/etc/ssl:/ssl:ro", "./nginx.conf:/nginx.conf"]
`}, nil)
	testkit.Must(t, err)
	testkit.Equal(t, "warnings", len(app.Warnings.Texts()), 10)
	testkit.Contains(t, strings.Join(app.ComposeWarnings, "\n"),
		"Service proxy reaches into the host: it is privileged; uses the host's network; mounts the Docker socket",
		"mounts the host's /srv;", "/etc/ssl read-only", "reads the host's /etc/proxy.env")
	testkit.Contains(t, app.Warnings.String(),
		"Service proxy has the Docker socket, which is root on the host.\nService proxy is privileged",
		"app/.env:1: Compose makes one $ of each $$ in PASSWORD", "the value of PASSWORD looks like a secret", "calls its stack legacy", "passes on DB_PASSWORD, which is not set", "mounts app/nginx.conf, which is not in the repository")
}

func TestComposeFilesGiveOnePlanHoweverTheyWereSavedOrSayWhyNot(t *testing.T) {
	const file, env = web + "    environment: {GREETING: $GREETING}\n", "GREETING=héllo\nV=1.10\n"
	asUTF16 := func(s string) string {
		encoded, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
		testkit.Must(t, err)
		return encoded
	}
	read := func(files testkit.Files) string {
		app, _, err := loadInRepo(t, files, nil)
		if err != nil {
			return err.Error()
		}
		return asJSON(t, app.Plan.Runs().Services) + app.Warnings.String()
	}
	clean := read(testkit.Files{"app/compose.yaml": file, "app/.env": env})
	testkit.Contains(t, clean, `"web"`)
	for name, save := range map[string]func(string) string{
		"CRLF": strings.NewReplacer("\n", "\r\n").Replace, "UTF-16": asUTF16,
		"a byte-order mark": func(s string) string { return "\ufeff" + s }, "blank lines": func(s string) string { return s + "\n \n" },
	} {
		testkit.Equal(t, name, read(testkit.Files{"app/docker-compose.yml": save(file), "app/.env": save(env)}), clean)
	}
	for want, files := range map[string]testkit.Files{
		"app/.env:3: this line is not UTF-8":                                {"app/compose.yaml": file, "app/.env": env + "A=\xe9"},
		"app/.env:3: V is set again":                                        {"app/compose.yaml": file, "app/.env": env + "export V = 2"},
		"app/web.env:1: the file is UTF-16":                                 {"app/compose.yaml": web + "    env_file: web.env", "app/web.env": asUTF16(env)},
		"app/compose.yaml:4: service web: environment.V is written 1.10":    {"app/compose.yaml": web + "    environment: {V: 1.10}"},
		"app/compose.yaml:4: service web: environment.UMASK is written 022": {"app/compose.yaml": web + "    environment: {UMASK: 022}"},
		"app/compose.yaml:4: the file is not UTF-8":                         {"app/compose.yaml": web + "    user: \xe9"},
		"app/compose.yaml:4: not valid YAML: mapping key":                   {"app/compose.yaml": web + "    image: other"},
		"has a no-break space, which only looks like a space":               {"app/compose.yaml": web + "    user:\u00a0me\n    init: true"},
	} {
		testkit.Contains(t, read(files), want)
	}
}

func TestAPortWithAZeroInFrontIsGivenItsRightSpelling(t *testing.T) {
	_, err := load(t, testkit.Files{"compose.yaml": web + "    ports: ['22:22', 0800]"}, Input{})
	testkit.Fails(t, err, "compose.yaml:4: the port 0800 has a zero in front")
	testkit.Equal(t, "the hint", fault.From(err).Hint, "Write 800.")
}

func TestThePlanListsTheKeysThatAnOldComposeDropsUnseen(t *testing.T) {
	const gpu = web + "    deploy: {resources: {reservations: {devices: [{capabilities: [gpu]%s}]}}}\n"
	for file, want := range map[string]string{
		fmt.Sprintf(gpu, ""):                                   "[]",
		fmt.Sprintf(gpu, ", options: {a: b}"):                  "[deploy.resources.reservations.devices.options]",
		web + "networks: {default: {ipam: {options: {a: b}}}}": "[ipam.options]",
		web + "networks: {unused: {ipam: {options: {a: b}}}}":  "[]",
	} {
		app, _, err := loadInRepo(t, testkit.Files{"app/compose.yaml": file}, nil)
		testkit.Must(t, err)
		testkit.Equal(t, file, fmt.Sprint(app.Plan.Stack.LateKeys), want)
	}
}
