package importer

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/app/manifest"
	"github.com/countersign-deploy/countersign/internal/app/worktree"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

const (
	web     = "services:\n  web:\n    image: web:1\n"
	ignores = ".env\n*.secret\n*.local\n*.db\nacme.json\ndata/\ncompose.override.yaml\n"
)

// workingCopy has the app in the folder app. A path may leave the repository.
type workingCopy struct {
	// files are added to git unless it ignores them, and forced even if it does. untracked come after that.
	files, forced, untracked testkit.Files
	options                  Options
}

func (w workingCopy) read(t *testing.T) (*Found, error) {
	t.Helper()
	repo := testkit.NewRepoAt(t, filepath.Join(t.TempDir(), "repo"))
	write := func(files testkit.Files) {
		for name, content := range files {
			testkit.Files{name: strings.Replace(content, "REPO/", repo.Dir+"/", 1)}.WriteTo(t, filepath.Join(repo.Dir, "app"))
		}
	}
	write(w.forced)
	repo.Git("add", "--all")
	write(testkit.Files{"../.gitignore": ignores})
	write(w.files)
	repo.Git("add", "--all")
	write(w.untracked)
	c, err := worktree.Open(t.Context(), filepath.Join(repo.Dir, "app"))
	testkit.Must(t, err)
	w.options.AppDir = "app"
	return Read(t.Context(), c, w.options)
}

// summary is what the import stores and says, or why there is none.
func (w workingCopy) summary(t *testing.T) string {
	t.Helper()
	found, err := w.read(t)
	if err != nil {
		return fmt.Sprintf("refused: %s | %s", err, fault.From(err).Hint)
	}
	var words []string
	for _, f := range found.Files {
		word := fmt.Sprintf("%s:%s", f.Path, f.Format)
		if f.IsOutside {
			word += ":outside"
		}
		words = append(words, word)
	}
	if vars := found.AllVars(); len(vars) > 0 {
		words = append(words, "vars "+text.Pairs(vars))
	}
	if len(found.Data) > 0 {
		words = append(words, "data "+strings.Join(found.Data, ","))
	}
	return strings.Join(append(words, found.Notes...), " ")
}

type example struct {
	workingCopy
	// want is all of the summary, or the start of a refusal's.
	want string
}

func check(t *testing.T, examples map[string]example) {
	t.Helper()
	for name, e := range examples {
		got := e.summary(t)
		if got != e.want && (!strings.HasPrefix(e.want, "refused: ") || !strings.HasPrefix(got, e.want)) {
			t.Errorf("%s\ngot  %s\nwant %s", name, got, e.want)
		}
		if strings.Contains(got, "hunter2") {
			t.Errorf("%s shows a secret: %s", name, got)
		}
	}
}

func with(compose string, others ...string) workingCopy {
	files := testkit.Files{"compose.yaml": compose}
	for i := 0; i < len(others); i += 2 {
		files[others[i]] = others[i+1]
	}
	return workingCopy{files: files, options: Options{OnlyTracked: true, AllowUnset: true}}
}

func (w workingCopy) and(change func(*workingCopy)) workingCopy {
	change(&w)
	return w
}

func TestWhatTheStackUsesAndGitIgnoresIsFound(t *testing.T) {
	check(t, map[string]example{
		"nothing": {with(web, "unused.secret", "1"), ""},
		"each kind": {
			with(web+`    env_file: [.env, a.local, {path: raw.local, format: raw}, {path: none.local, required: false}]
    label_file: labels.local
    secrets: [s]
    configs: [c]
  off: {image: a, profiles: [off], env_file: off.local}
secrets: {s: {file: s.secret}}
configs: {c: {file: c.local}}`,
				".env", "A=1", "a.local", "B=${A}", "raw.local", `C="x$y`, "labels.local", "a.b=c", "s.secret", "x", "c.local", "x", "off.local", "A=1"),
			"app/.env:env app/a.local:env app/c.local:opaque app/labels.local:env app/raw.local:raw app/s.secret:opaque",
		},
		"includes": {
			with("include: [a/c.yaml, {path: b/c.yaml, env_file: [b/1.local, b/2.local]}]",
				"a/c.yaml", "services: {a: {image: 'a:$A_TAG'}}", "a/.env", "A_TAG=1",
				"b/c.yaml", "services: {b: {image: '$B_IMAGE'}}", "b/1.local", "V=2", "b/2.local", "B_IMAGE=b:${V}"),
			"app/a/.env:env app/b/1.local:env app/b/2.local:env vars A_TAG=1,B_IMAGE=b:2",
		},
		"configs and data": {
			with(web+"    volumes: [./a.local:/a, ./b.local:/b:ro, ./x.db:/c:ro, ./acme.json:/d, ./e.local:/e, ./f.local:/f, ./data:/g, ./conf:/h, ./none:/i]",
				"a.local", "a: 1", "b.local", "\x00\x01", "x.db", "1", "acme.json", "{}", "e.local", "", "f.local", "SQLite format 3\x00",
				"data/pg/1", "1", "conf/app.ini", "1", "conf/key.secret", "1"),
			"app/a.local:opaque app/b.local:opaque data app/acme.json,app/conf/key.secret,app/data,app/e.local,app/f.local,app/x.db",
		},
		"started with --env-file": {
			with(web+"    env_file: a.local\n    user: ${U:-0}", "a.local", "U=1\nV=${U}"),
			"app/a.local:env app/a.local sets U, and the Compose files read only .env, so they do not get that. " +
				"If you start the stack with --env-file, make .env a link to that file.",
		},
		"a missing file":          {with(web + "    env_file: a.local"), "refused: app/compose.yaml:4: service web: the repository has no app/a.local, and there is no such file in this working copy | Git ignores it"},
		"a misspelt one":          {with(web + "    env_file: a.locl"), "refused: app/compose.yaml:4: service web: the repository has no app/a.locl, and there is no such file in this working copy | Check the name"},
		"an ignored Compose file": {with("include: [c.local]", "c.local", web), "refused: app/compose.yaml:1: app/c.local is not in git, and a Compose file cannot be imported"},
		"too large":               {with(web, ".env", strings.Repeat("#", 1<<20+1)), "refused: app/.env is larger than 1 MiB"},
		"git's own":               {with(web + "    secrets: [s]\nsecrets: {s: {file: ../.git/config}}"), "refused: the stack uses .git/config, which is one of git's own"},
		"not ignored": {
			with(web + "    env_file: a.env").and(func(w *workingCopy) { w.untracked = testkit.Files{"a.env": "A=1"} }),
			"refused: the stack uses app/a.env, which git neither tracks nor ignores",
		},
		"not ignored, to validate": {
			with(web + "    env_file: a.env").and(func(w *workingCopy) { w.untracked, w.options.OnlyTracked = testkit.Files{"a.env": "A=1"}, false }),
			"Git neither tracks nor ignores app/a.env, so it counts as committed here. " + ignoreOrCommit,
		},
		"an app that is not in git": {
			with(web).and(func(w *workingCopy) { w.untracked = testkit.Files{"deploy.yaml": "vars: {}"} }), "refused: app/deploy.yaml is not in git",
		},
	})
	found, err := with(web, "compose.override.yaml", web).read(t)
	testkit.Must(t, err)
	testkit.Contains(t, fmt.Sprint(found.App.Warnings), "Compose reads compose.override.yaml in this working copy, and a deploy will not")
}

func TestEveryFileFromOutsideTheFolderIsMarked(t *testing.T) {
	tracked := func(w workingCopy, link, target string) workingCopy {
		w.forced = testkit.Files{link: "-> " + target}
		return w
	}
	const secret = web + "    secrets: [s]\nsecrets: {s: {file: keys/a}}"
	check(t, map[string]example{
		"a path":                        {with(web+"    env_file: ../.env", "../.env", "A=1"), ".env:env:outside"},
		"a path out of the repository":  {with(web+"    env_file: ../../.env", "../../.env", "A=1"), "refused: app/compose.yaml:4: service web: a relative path leads out"},
		"an absolute path":              {with(web + "    env_file: /etc/passwd"), ""},
		"an ignored link inside":        {with(web, ".env", "-> a.local", "a.local", "A=1"), "app/.env:env"},
		"an ignored link out":           {with(web, ".env", "-> ../../x", "../../x", "A=1"), "app/.env:env:outside"},
		"an ignored link to git's file": {with(web, ".env", "-> a.txt", "a.txt", "A=1"), "app/.env:env"},
		"a tracked link inside":         {tracked(with(web, "a.local", "A=1"), ".env", "a.local"), "app/a.local:env"},
		"a tracked link up":             {tracked(with(web, "../.env", "A=1"), ".env", "../.env"), ".env:env:outside"},
		"a tracked link out":            {tracked(with(web, "../../x", "A=1"), ".env", "../../x"), "app/.env:env:outside"},
		"a tracked absolute link":       {tracked(with(web, "../../x", "A=1"), ".env", "REPO/../x"), "app/.env:env:outside"},
		"a tracked link to a folder":    {tracked(with(secret, "../../k/a", "1"), "keys", "../../k"), "app/keys/a:opaque:outside"},
		"a link into .git":              {with(web, ".env", "-> ../.git/config"), "refused: the stack uses app/.env, which is one of git's own files"},
		"a link that no import covers":  {tracked(with(web, "../../x", "A=1"), "other", "../../x"), "refused: the link app/other leads out of the repository"},
	})
	// Not even an error may tell of a file that was not confirmed.
	w := with("services: {web: {image: $A}}", ".env", "-> ../../x", "../../x", "A=Private")
	w.options.Confirm = func(outside []File) error {
		return fault.New(fault.Declined, "no to %s", filepath.Base(outside[0].Source))
	}
	_, err := w.read(t)
	testkit.Equal(t, "the error", err.Error(), "no to x")
}

func TestWhatDecidesTheShapeBecomesVars(t *testing.T) {
	const two = "include: [a/c.yaml, b/c.yaml]"
	given := func(vars map[string]string) func(*workingCopy) {
		return func(w *workingCopy) { w.options.Input = manifest.Input{ProjectVars: vars} }
	}
	check(t, map[string]example{
		"shape and settings": {
			with("services: {web: {image: 'web:$TAG', ports: ['${PORT:-1}:80'], volumes: ['$DATA:/d'], environment: {P: $PASS, U: $URL}}}",
				".env", "\ufeffTAG=1.10\r\nPORT=8080\r\nROOT=/srv\r\nDATA=${ROOT}/web\r\nPASS=hunter2\r\nURL=x://${PASS}\r\n"),
			"app/.env:env vars DATA=/srv/web,PORT=8080,TAG=1.10",
		},
		"Compose's own": {
			with("", ".env", "COMPOSE_FILE=a.yaml\nCOMPOSE_PROFILES=on\nCOMPOSE_PROJECT_NAME=old", "a.yaml", web+"    profiles: ['on']"),
			"app/.env:env vars COMPOSE_FILE=a.yaml,COMPOSE_PROFILES=on,COMPOSE_PROJECT_NAME=old",
		},
		"home":          {with(web+"    volumes: ['$DATA:/d']", ".env", "HOME=/home/me\nDATA=~/d"), "app/.env:env vars DATA=~/d,HOME=/home/me"},
		"no home":       {with(web+"    volumes: ['$DATA:/d']", ".env", "DATA=$HOME/d"), "refused: app/.env:1: the variable HOME is not set"},
		"the folder":    {with(web+"    volumes: ['$DATA:/d']", ".env", "DATA=${PWD}/d"), "app/.env:env vars DATA=./d"},
		"the version":   {with("services: {web: {image: $I}}", ".env", "I=web:${APP_VERSION:-1}"), "refused: app/compose.yaml:1: I in app/.env decides the stack's shape, and is made from APP_VERSION"},
		"a var wins":    {with(web+"    user: $U", ".env", "U=1").and(given(map[string]string{"U": "2"})), "app/.env:env The var U has another value than the one in .env, and Compose gets the var's."},
		"a secret":      {with(web+"    ports: [$DB_PASSWORD]", ".env", "DB_PASSWORD=hunter2"), "refused: app/compose.yaml:4: DB_PASSWORD in app/.env looks like a secret"},
		"made from one": {with(web+"    ports: [$A]", ".env", "DB_PASSWORD=hunter2\nA=$DB_PASSWORD"), "refused: app/compose.yaml:4: DB_PASSWORD in app/.env looks like a secret"},
		"two values": {
			with(two, "a/c.yaml", "services: {a: {image: 'a:$V'}}", "a/.env", "V=1", "b/c.yaml", "services: {b: {image: 'b:$V'}}", "b/.env", "V=2"),
			"refused: app/b/c.yaml:1: V decides the stack's shape, so it must become a var, and app/a/.env and app/b/.env give it different values",
		},
		"another's default": {
			with(two, "a/c.yaml", "services: {a: {image: 'a:$V'}}", "a/.env", "V=1", "b/c.yaml", "services: {b: {image: 'b:${V:-2}'}}"),
			"refused: an import would change the service b, since it makes project-wide vars of: V",
		},
	})
}

func TestAVariableThatNothingSetsIsOfferedOnlyWhereNothingIsMeant(t *testing.T) {
	toApply := func(w *workingCopy) { w.options.AllowUnset = false }
	inCI := func(w *workingCopy) { w.options.AssumeImported = true }
	const reads = web + "    environment: {A: $ONE, B: '${two}'}\n"
	check(t, map[string]example{
		"offered":        {with(reads, ".env", "C=${THREE}"), "app/.env:env vars ONE=,THREE=,two="},
		"with no file":   {with(reads), "vars ONE=,two= This working copy has no app/.env. If the stack has one where it runs, copy it here before you import."},
		"with no import": {with(reads).and(toApply), "refused: app/compose.yaml:4: the variable ONE is not set"},
		"in the shape": {
			with(web+"    volumes: ['$DIR/d:/d']", ".env", ""),
			"app/.env:env vars DIR= Setting DIR to nothing changes the stack's shape, as ${DIR}/data becomes /data. Unless that is meant, give a value in .env or with --var.",
		},
		"a part of a hash":      {with(web + "    environment: {A: $apr1$x}"), "refused: app/compose.yaml:4: the variable apr1 is not set"},
		"required":              {with(web + "    environment: {A: '${A:?}'}"), "refused: app/compose.yaml:4: required variable A"},
		"an image's tag":        {with("services: {web: {image: 'web:$TAG'}}"), "refused: app/compose.yaml:1: the variable TAG is not set"},
		"a mount":               {with(web + "    volumes: ['$DATA:/d']"), "refused: app/compose.yaml:4: the variable DATA is not set"},
		"the home folder":       {with(web + "    volumes: ['$HOME/d:/d']"), "refused: app/compose.yaml:4: the variable HOME is not set"},
		"unset elsewhere":       {with(reads + "    command: ${ONE-x}"), "refused: an import would change the service web"},
		"in a fresh clone":      {with(reads + "    env_file: a.local\n    command: ${R:?}").and(inCI), "app/.env:env app/a.local:env"},
		"shape in a fresh one":  {with(web + "    user: $U").and(inCI), "refused: the variable U decides the stack's shape, and this working copy lacks app/.env"},
		"a typo in a fresh one": {with(web + "    env_file: a.locl").and(inCI), "refused: app/compose.yaml:4: service web: the repository has no app/a.locl"},
	})
}

func TestAFolderOfSecretsIsImportedUnlessAServiceWritesToIt(t *testing.T) {
	files := []string{"secrets/a.secret", "1", "secrets/in/b.secret", "2", "secrets/README", "3"}
	const both = "app/secrets/a.secret:opaque app/secrets/in/b.secret:opaque"
	check(t, map[string]example{
		"by its name":     {with(web+"    volumes: ['./secrets:/etc/app:ro']", files...), both},
		"by its target":   {with(web+"    volumes: ['./data:/run/secrets:ro']", "data/a", "1", "data/in/b", "2"), "app/data/a:opaque app/data/in/b:opaque"},
		"as a secret":     {with(web+"    secrets: [s]\nsecrets: {s: {file: data}}", "data/a", "1"), "app/data/a:opaque"},
		"behind a link":   {with(web+"    volumes: ['./a.local:/secrets:ro']", "a.local", "-> ../../k", "../../k/a", "1"), "app/a.local/a:opaque:outside"},
		"with a database": {with(web+"    volumes: ['./data:/secrets:ro']", "data/a", "1", "data/b.db", "2"), "app/data/a:opaque data app/data"},
		"another folder":  {with(web+"    volumes: ['./data:/certs:ro']", "data/a", "1"), "data app/data"},
		"written to": {
			with(web+"    volumes: ['./secrets:/s:ro']\n  init: {image: a, volumes: ['./secrets/in:/s']}", files...),
			"data app/secrets/a.secret,app/secrets/in",
		},
	})
	found, err := with(web+"    volumes: ['./data:/run/secrets:ro']", "data/a", "1").read(t)
	testkit.Must(t, err)
	testkit.Equal(t, "who gets it", fmt.Sprint(found.App.Plan.Stack.Mounting("app/data/a")), "[web]")
	testkit.Equal(t, "warnings", len(found.App.Warnings), 0)
}

func TestWhatOnlyComposeByHandWouldReadIsNotLostInSilence(t *testing.T) {
	inShell := func(w *workingCopy) {
		w.options.Getenv = func(name string) string { return map[string]string{"TOKEN": "hunter2", "TZ": "UTC", "PWD": "/x"}[name] }
	}
	const shell = "Your shell sets TOKEN. Compose by hand would use that, and a deploy will not. If the stack needs it, put it in .env."
	const reads = web + "    command: ${A:-default}"
	const beside = "refused: app/d/.env sets A, which Compose by hand would read"
	check(t, map[string]example{
		"only in the shell":    {with(web + "    command: $TOKEN").and(inShell), "refused: app/compose.yaml:4: the variable TOKEN is not set, and has no default | Compose by hand takes it from your shell"},
		"in every shell":       {with(web + "    volumes: ['/home/$USER/d:/d']").and(inShell), "refused: app/compose.yaml:4: the variable USER is not set"},
		"over a default":       {with(web + "    command: ${TOKEN:-x} $PWD").and(inShell), shell},
		"over .env":            {with(web+"    environment: [TOKEN, TZ]", ".env", "TOKEN=1\nTZ=UTC").and(inShell), "app/.env:env " + shell},
		"beside the file":      {with("", ".env", "COMPOSE_FILE=d/c.yaml", "d/c.yaml", reads, "d/.env", "A=hunter2"), beside},
		"beside it, in git":    {with("", ".env", "COMPOSE_FILE=d/c.yaml", "d/c.yaml", reads).and(func(w *workingCopy) { w.forced = testkit.Files{"d/.env": "A=1"} }), beside},
		"beside it, and moved": {with("", ".env", "COMPOSE_FILE=d/c.yaml\nA=1", "d/c.yaml", reads, "d/.env", "A=1\nB=2"), "app/.env:env vars COMPOSE_FILE=d/c.yaml"},
	})
	got := with(web+"    volumes: ['$DIR/a.local:/a', '/etc:/e:ro']", ".env", "DIR=REPO/app", "a.local", "1").summary(t)
	testkit.Contains(t, got, "The stack names 1 place in this working copy by an absolute path", "no import stores it")
}

func TestAnImportTellsOfAStackThatHasAnotherNameByHand(t *testing.T) {
	as := func(name string) func(*workingCopy) {
		return func(w *workingCopy) { w.options.Input.StackName = name }
	}
	const stateful = web + "    volumes: ['db:/db']\nvolumes: {db: {}}\n"
	check(t, map[string]example{
		"the folder's": {with(stateful).and(as("app")), ""},
		"no volume":    {with(web).and(as("shop")), ""},
		"another": {
			with(stateful).and(as("shop")),
			"Compose by hand calls this stack app, and it is deployed as shop, with volumes of its own. " +
				"To take over a running app and its volumes, set the project's --compose-name.",
		},
	})
	for name, warnings := range map[string]int{"shop": 0, "other": 1} {
		found, err := with(stateful+"name: $NAME", ".env", "NAME=shop").and(as(name)).read(t)
		testkit.Must(t, err)
		testkit.Equal(t, "the warnings for "+name, len(found.App.Warnings)+len(found.Notes), warnings)
	}
}

func TestAValueThatComposeWouldMisreadOrRefuseIsNamedAndNotShown(t *testing.T) {
	check(t, map[string]example{
		"a dollar":      {with(web, ".env", "A=x$hunter2"), "refused: app/.env:1: the value of A has a $"},
		"a quote":       {with(web+"    env_file: a.local", "a.local", "A=1\nB=\"hunter2"), "refused: app/a.local:2: unterminated quoted value |"},
		"in a command":  {with(web+"    command: run $A", ".env", "A='x&hunter2'"), "refused: app/compose.yaml:4: service web: command would not take effect"},
		"as a name":     {with(web+"    environment: ['$A =1']", ".env", "A=hunter2"), "refused: app/compose.yaml:4: "},
		"in a reason":   {with(web+"    command: ${B:?$A}", ".env", "A=hunter2"), "refused: app/compose.yaml:4: required variable B is missing a value |"},
		"in its reason": {with(web, ".env", "A=hunter2\nB=${C:?$A}"), "refused: app/.env: required variable C is missing a value |"},
		"no command":    {with(web+"    command: run $A", ".env", `A="hunter2'"`), "refused: Compose refuses the stack for a value in app/.env"},
		"not text":      {with(web, ".env", "A=1\x00B=hunter2"), "refused: app/.env is used as an env file, and is not text"},
	})
}
