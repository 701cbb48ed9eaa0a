package manifest

import (
	"maps"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

const sopsValue = "ENC[AES256_GCM,data:bWFkZS11cA==,iv:AAAA,tag:AAAA,type:str]"

var ciphertexts = []struct{ tool, content string }{
	{"SOPS", "PASS=" + sopsValue + "\nsops_mac=" + sopsValue + "\n"},
	{"SOPS", "pass: " + sopsValue + "\nsops:\n  age:\n    - recipient: age1abc\n  mac: " + sopsValue + "\n"},
	{"git-crypt", "\x00GITCRYPT\x00\xff\xfe"},
}

func withFile(files testkit.Files, name, content string) testkit.Files {
	files = maps.Clone(files)
	files[name] = content
	return files
}

func TestCiphertextThatWouldReachTheAppIsRefused(t *testing.T) {
	service := func(lines string) testkit.Files {
		return testkit.Files{"compose.yaml": web + "    " + lines, "conf/plain": "", "Dockerfile": ""}
	}
	tasks := func(list string) testkit.Files {
		return testkit.Files{"deploy.yaml": "vars: {f: x}\ntasks: [" + list + "]"}
	}
	action := testkit.Files{
		"deploy.yaml": "tasks: [{uses: ./conf}]", "conf/action.yaml": "tasks: [{file: {path: /x, template: x}}]",
	}
	for _, c := range []struct {
		name  string
		files testkit.Files
	}{
		{".env", service("user: $WHO")},
		{"compose.yaml", testkit.Files{}},
		{"conf/.env", testkit.Files{"compose.yaml": "include: [conf/c.yaml]", "conf/c.yaml": web}},
		{"conf/x", service("env_file: conf/x")},
		{"conf/x", service("env_file: [{path: conf/x, format: raw}]")},
		{"conf/x", service("label_file: conf/x")},
		{"conf/x", service("configs: [c]\nconfigs: {c: {file: conf/x}}")},
		{"conf/x", service("secrets: [s]\nsecrets: {s: {file: conf/x}}")},
		{"conf/x", service("volumes: ['./conf/x:/x']")},
		{"conf/x", service("volumes: ['./conf:/conf']")},
		{"conf/x", service("build: .")},
		{"conf/x", tasks("{file: {path: /x, source: conf/x}}")},
		{"conf/x", tasks("{file: {path: /x, source: 'conf/${{ vars.f }}'}}")},
		{"conf/x", tasks("{file: {path: /x, source: '${{ item }}'}, for_each: [conf/x]}")},
		{"conf/x", tasks("{file: {path: /x, template: conf/x}}")},
		{"conf/x", tasks("{service: {name: a, template: conf/x}}")},
		{"conf/x", tasks("{directory: {path: /srv/x, source: conf}}")},
		{"conf/x", action},
	} {
		for _, encrypted := range ciphertexts {
			_, err := load(t, withFile(c.files, c.name, encrypted.content), Input{})
			if !fault.Is(err, fault.InvalidApp) || !strings.HasPrefix(err.Error(), c.name+" is encrypted with "+encrypted.tool) {
				t.Errorf("%s with %s in %v\ngot %v", c.name, encrypted.tool, c.files, err)
				continue
			}
			testkit.Equal(t, "the hint names .dockerignore", strings.Contains(fault.From(err).Hint, ".dockerignore"),
				strings.Contains(c.files["compose.yaml"], "build:"))
		}
	}
	for _, encrypted := range ciphertexts[1:] {
		_, err := load(t, testkit.Files{"deploy.yaml": encrypted.content}, Input{})
		testkit.Fails(t, err, "deploy.yaml is encrypted with "+encrypted.tool)
	}
}

func TestCiphertextIsAcceptedIfNothingGetsItOrTheAppDecryptsIt(t *testing.T) {
	for _, files := range []testkit.Files{
		{"compose.yaml": web},
		{"compose.yaml": web + "    build: .", "Dockerfile": "", ".dockerignore": "conf"},
		{"compose.yaml": web + "  off: {image: off, profiles: [off], env_file: conf/x}"},
		{"compose.yaml": web + "    volumes: ['./conf:/conf']", "deploy.yaml": "ship_encrypted: [conf/x]"},
		{"deploy.yaml": "ship_encrypted: [./conf/]\ntasks: [{file: {path: /x, source: conf/x}}]"},
		{"deploy.yaml": "tasks: [{command: {run: sops -d conf/x > /etc/x}}]"},
		{"deploy.yaml": "vars: {f: plain}\ntasks: [{file: {path: /x, source: 'conf/${{ vars.f }}'}}]", "conf/plain": ""},
		{"deploy.yaml": "tasks: [{file: {path: /x, source: conf/x}, when: 'false'}]"},
	} {
		for _, encrypted := range ciphertexts {
			if _, err := load(t, withFile(files, "conf/x", encrypted.content), Input{}); err != nil {
				t.Errorf("%v\ngot %v", files, err)
			}
		}
	}
}

func TestFlawsRefuseANewReleaseAndOnlyWarnOfOneThatHasRun(t *testing.T) {
	files := testkit.Files{
		".env": "PASS=pa$word9", "db.env": ciphertexts[0].content,
		"compose.yaml": web + "    env_file: db.env\n    environment: {V: 1.10}\n    deploy: {labels: [a=b]}",
	}
	flaws := []string{".env:1: the value of PASS", "deploy.labels would not", "V is written 1.10", "db.env is encrypted"}

	_, err := load(t, files, Input{})
	testkit.Fails(t, err, flaws[0])
	testkit.Contains(t, fault.From(err).Hint, flaws[1:]...)

	app, err := load(t, files, Input{HasRun: true})
	testkit.Must(t, err)
	testkit.Contains(t, app.Warnings.String(), flaws...)
	testkit.Contains(t, strings.Join(app.ComposeWarnings, "\n"), flaws...)
}
