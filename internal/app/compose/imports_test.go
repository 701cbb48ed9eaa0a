package compose

import (
	"maps"
	"reflect"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/imports"
	"github.com/countersign-deploy/countersign/internal/model/plan"
)

// importAfter returns what a server keeps of each set of files, when they are imported in turn.
func importAfter(t *testing.T, turns ...testkit.Files) (stored plan.Imports) {
	t.Helper()
	var before []imports.Stored
	for i, files := range turns {
		var given []imports.Given
		for _, name := range text.Keys(files) {
			format := plan.Opaque
			if strings.HasSuffix(name, ".env") {
				format = plan.EnvFile
			} else if strings.HasSuffix(name, ".raw") {
				format = plan.RawEnvFile
			}
			file := imports.File{Path: name, Format: format, Content: []byte(files[name])}
			given = append(given, imports.Given{File: file, Ciphertext: []byte{byte(i), byte(len(given))}})
		}
		var err error
		stored, err = imports.Next(plan.ImportID(rune('1'+i)), given, before, nil)
		testkit.Must(t, err)
		before = nil
		for _, one := range stored {
			before = append(before, imports.Stored{Import: one, Content: []byte(files[one.Path])})
		}
	}
	return stored
}

func TestAChangedImportRecreatesJustTheServicesThatUseIt(t *testing.T) {
	inGit := testkit.Files{
		"compose.yaml": `
include: [sub/compose.yaml]
services:
  direct:   {image: a, environment: {P: "${PASS}"}}
  derived:  {image: a, command: "run ${URL}"}
  passed:   {image: a, environment: [TOKEN]}
  switched: {image: a, command: "run ${DEBUG:+-v}"}
  heir:     {extends: switched}
  own:      {image: a, env_file: own.env}
  raw:      {image: a, env_file: [{path: a.raw, format: raw}]}
  viagit:   {image: a, env_file: git.env}
  labelled: {image: a, label_file: labels.env}
  secret:   {image: a, secrets: [key]}
  envkey:   {image: a, secrets: [token]}
  inline:   {image: a, configs: [site]}
  mounted:  {image: a, volumes: ["./conf/app.ini:/app.ini"]}
  folder:   {image: a, volumes: ["./conf:/conf:ro"]}
secrets: {key: {file: key.txt}, token: {environment: TOKEN}}
configs: {site: {content: "host ${HOST}"}}
`,
		"git.env": "FLAG=${DEBUG:+on}", "conf/base.ini": "1",
		"sub/compose.yaml": "services: {inner: {image: a, environment: {A: $INNER}}}",
	}
	first := testkit.Files{
		".env":    "PASS=1\nURL=db://u:${PASS}@${DOMAIN}\nTOKEN=1\nDEBUG=1\nHOST=1\nIDLE=1\n",
		"own.env": "A=${HOST}\nB=1", "a.raw": `A="1`, "labels.env": "a.b=1", "key.txt": "1", "conf/app.ini": "1", "sub/.env": "INNER=1",
		"unused.env": "A=1",
	}
	read := func(domain string, turns ...testkit.Files) plan.Stack {
		result, err := load(t, inGit, Input{Imports: importAfter(t, turns...), Vars: map[string]string{"DOMAIN": domain}})
		testkit.Must(t, err)
		testkit.Equal(t, "flaws and warnings", len(result.Flaws)+len(result.Warnings), 0)
		return result.Stack
	}
	before := read("a", first)
	testkit.Equal(t, "in use", strings.Join(before.Imports.Paths(), " "), ".env a.raw conf/app.ini key.txt labels.env own.env sub/.env")
	recreated := func(after plan.Stack) string {
		var names []string
		for i, s := range after.Services {
			if !reflect.DeepEqual(s, before.Services[i]) {
				names = append(names, s.Name)
			}
		}
		return strings.Join(names, " ")
	}
	for _, c := range []struct{ file, old, now, want string }{
		{".env", "PASS=1", "PASS=2", "derived direct"},
		{".env", "TOKEN=1", "TOKEN=2", "envkey passed"},
		{".env", "DEBUG=1", "DEBUG=", "heir switched viagit"},
		{".env", "HOST=1", "HOST=2", "inline own"},
		{".env", "IDLE=1", "IDLE=2\n# a comment", ""},
		{"own.env", "B=1", "B=2", "own"},
		{"a.raw", "1", "2", "raw"},
		{"labels.env", "1", "2", "labelled"},
		{"key.txt", "1", "2", "secret"},
		{"conf/app.ini", "1", "2", "folder mounted"},
		{"sub/.env", "1", "2", "inner"},
	} {
		next := maps.Clone(first)
		next[c.file] = strings.Replace(first[c.file], c.old, c.now, 1)
		testkit.Equal(t, c.file+" with "+c.now, recreated(read("a", first, next)), c.want)
	}
	testkit.Equal(t, "a var that an imported value reads", recreated(read("b", first)), "derived")
}

func TestAnImportedValueDecidesNothingThatAnApproverMustSee(t *testing.T) {
	stored := importAfter(t, testkit.Files{".env": "X=1"})
	for _, rest := range []string{
		"    privileged: $X", "    volumes: ['${X}:/data']", "    volumes: ['/a:/a:${X:-ro}']", "    network_mode: $X", "    pid: $X",
		"    devices: [$X]", "    cap_add: [$X]", "    security_opt: [$X]", "    user: $X", "    ports: ['$X:80']", "    env_file: $X",
		"    build: {args: [X]}", "    deploy: {replicas: $X}", "    extends: {file: $X, service: a}", "    volumes_from: [$X]",
		"    post_start: [{command: a, privileged: $X}]", "  off: {image: a, profiles: [off], ports: [$X]}",
		"volumes: {v: {driver_opts: {o: bind, device: $X}}}", "volumes: {v: {driver_opts: {o: 'ro,$X', device: /}}}",
		"networks: {default: {name: $X}}", "secrets: {s: {file: $X}}", "include: [$X]", "name: $X", "include: [sub/compose.yaml]",
		"include: [{path: sub/compose.yaml, env_file: sub/joined}]",
	} {
		files := testkit.Files{"compose.yaml": web + rest, "sub/compose.yaml": "services: {db: {image: db, volumes: ['$DATA:/d']}}", "sub/.env": "DATA=/${X}"}
		files["sub/joined"] = `A="1" DATA=/${X}`
		_, err := load(t, files, Input{Imports: stored})
		if err == nil || !strings.Contains(err.Error(), "the variable X decides the stack's shape") || !strings.Contains(fault.From(err).Hint, "import again") {
			t.Errorf("%s: got %v", rest, err)
		}
	}
	const share = web + "    volumes: ['v:/v']\nvolumes: {v: {driver_opts: {type: cifs, device: //nas/a, o: 'username=me,password=${X},ro'}}}"
	_, err := load(t, testkit.Files{"compose.yaml": share}, Input{Imports: stored})
	testkit.Must(t, err)
	_, err = load(t, testkit.Files{"compose.yaml": web + "    user: $X"}, Input{Imports: stored, Vars: map[string]string{"X": "1"}})
	testkit.Must(t, err)
	_, err = load(t, testkit.Files{"compose.yaml": web}, Input{Imports: importAfter(t, testkit.Files{".env": "COMPOSE_PROFILES=a"})})
	testkit.Fails(t, err, "the variable COMPOSE_PROFILES decides")
}

func TestAFileIsTakenFromGitOrFromAnImportAndNeverByGuess(t *testing.T) {
	const file = web + "    env_file: a.env\n    security_opt: ['seccomp=p.json']"
	stored := importAfter(t, testkit.Files{"a.env": "A=1", "p.json": "{}"})
	_, err := load(t, testkit.Files{"compose.yaml": file, "a.env": "A=1"}, Input{Imports: stored})
	testkit.Fails(t, err, "a.env is both in git and imported")
	_, err = load(t, testkit.Files{"compose.yaml": file}, Input{Imports: stored})
	testkit.Fails(t, err, "the repository has no p.json")
	_, err = load(t, testkit.Files{"compose.yaml": web + "    env_file: p.json"}, Input{Imports: stored})
	testkit.Fails(t, err, "p.json was imported for another use")

	_, err = load(t, testkit.Files{"compose.yaml": file}, Input{})
	hint := fault.From(err).Hint
	testkit.Contains(t, hint, "deployctl project import")
	testkit.Equal(t, hint, strings.Contains(strings.ToLower(hint), "commit"), false)
}

func TestTheHomeFolderIsTheOneThatTheVarNames(t *testing.T) {
	t.Setenv("HOME", "/the/servers/own")
	files := testkit.Files{"compose.yaml": web + "    env_file: ~/web.env\n    volumes: ['~/data:/data', '$HOME/b:/b']"}
	result, err := load(t, files, Input{Vars: map[string]string{"HOME": "/home/me"}})
	testkit.Must(t, err)
	testkit.Equal(t, "home", result.Stack.Home, "/home/me")
	testkit.Equal(t, "the env file", result.Stack.Services[0].HostFiles[0], "/home/me/web.env")
	for home, want := range map[string]string{"me": "not an absolute path", "": "not an absolute path"} {
		_, err = load(t, files, Input{Vars: map[string]string{"HOME": home}})
		testkit.Fails(t, err, want)
	}
	_, err = load(t, files, Input{})
	testkit.Contains(t, fault.From(err).Hint, "--var HOME=")
}

func TestAStackWithOnlyProfiledServicesIsToldItsProfiles(t *testing.T) {
	_, err := load(t, testkit.Files{"compose.yaml": "services: {a: {image: a, profiles: [gpu, all]}, b: {image: b, profiles: [cpu, all]}}"}, Input{})
	testkit.Fails(t, err, "have the profiles: all, cpu, gpu")
	testkit.Contains(t, fault.From(err).Hint, "--var COMPOSE_PROFILES=all")
}

func TestAnImportedSecretInACommandIsWarnedOf(t *testing.T) {
	result, err := load(t, testkit.Files{"compose.yaml": `
services:
  direct:  {image: a, command: "run -p ${PASS}"}
  entry:   {image: a, entrypoint: [run, $PASS]}
  heir:    {extends: direct}
  port:    {image: a, command: "run ${PORT}", environment: {P: $PASS}}
`}, Input{Imports: importAfter(t, testkit.Files{".env": "PASS=1\nPORT=80\n"})})
	testkit.Must(t, err)
	testkit.Equal(t, "lines", len(result.Warnings.Texts()), 1)
	testkit.Contains(t, result.Warnings.String(), "in the service direct, the service entry, the service heir, where")
}
