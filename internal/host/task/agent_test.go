package task

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/host/upgrade"
	"github.com/countersign-deploy/countersign/internal/model/facts"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/secret"
)

var anySum = digest.Of(nil).Hex()

func agentTask(params string) string {
	return `[{"id":"agent","kind":"agent","params":{` + strings.ReplaceAll(params, "SUM", `"sha256":"`+anySum+`"`) + `}}]`
}

func TestAnAgentTaskNamesOneFileAndItsChecksum(t *testing.T) {
	for params, want := range map[string]string{
		`"url":"https://h/a"`:                     "sha256",
		`"url":"https://h/a","sha256":"abc"`:      "64 hex digits",
		`SUM`:                                     "give either url or version",
		`SUM,"url":"https://h/a","version":"1"`:   "give either url or version",
		`SUM,"url":"/srv/agent.deb"`:              "http or https",
		`SUM,"version":"v1.4.2"`:                  "is not a package's version",
		`SUM,"version":"1.4","headers":{"a":"b"}`: "headers need url",
	} {
		_, err := expand(t, Node{}, agentTask(params))
		testkit.Fails(t, err, want)
	}
	steps, err := expand(t, Node{}, agentTask(`SUM,"version":"1.4.2"`))
	testkit.Must(t, err)
	testkit.Equal(t, "on a bare host", fmt.Sprint(Unsupported(plan.Plan{}, steps, facts.Facts{})), "[task agent needs root and systemd and apt or dnf]")
	testkit.Equal(t, "a bundle's run, and its dry run, need a server", [2]bool{steps[0].NeedsServer(false), steps[0].NeedsServer(true)}, [2]bool{true, false})
}

func TestAnAgentIsAnArtifact(t *testing.T) {
	for params, want := range map[string]string{
		`SUM,"url":"https://ci:sesame@h/agent_${{ facts.arch }}.deb"`: "https://h/agent_arm64.deb",
		`SUM,"version":"1.4.2"`: "countersign-agent=1.4.2",
	} {
		var tasks []plan.Task
		testkit.Must(t, json.Unmarshal([]byte(agentTask(params)), &tasks))
		uses, err := new(App).Fetches(Downloads(tasks)[0], Node{Facts: facts.Facts{"arch": "arm64"}})
		testkit.Must(t, err)
		testkit.Equal(t, params, uses[0].Name+" "+uses[0].Digest.Hex(), want+" "+anySum)
	}
}

func TestAnAgentHasDriftedOnlyIfNoApprovedUpgradePutItThere(t *testing.T) {
	h, _ := newHost(t)
	h.Upkeep, h.Site.WorkDir, h.Setup.Upgrades = true, t.TempDir(), upgrade.Dir(t.TempDir())
	running, err := upgrade.Running()
	testkit.Must(t, err)
	changes := func(sum string) bool {
		change, err := (&Agent{SHA256: sum}).Check(t.Context(), h)
		testkit.Must(t, err)
		return change != ""
	}
	testkit.Equal(t, "the agent that was asked for has drifted", changes(running.Hex()), false)
	testkit.Equal(t, "one that was installed by hand has", changes(anySum), true)
	testkit.Must(t, h.Setup.Upgrades.NoteApproved(running))
	testkit.Equal(t, "that of another project has", changes(anySum), false)
	h.Upkeep = false
	testkit.Equal(t, "a deploy replaces that", changes(anySum), true)
}

func TestAnUpgradeThatCannotBeMadeIsRefusedBeforeAnyTask(t *testing.T) {
	for content, want := range map[string]string{
		"<html>Sign in</html>": "the file is no binary, archive or package of the agent",
		"!<arch>\n":            "the file is a .deb, and this node does not use apt",
		"\x7fELF":              "so nothing could start it again",
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, content) }))
		h, _ := newHost(t)
		h.Site.WorkDir, h.Mask = t.TempDir(), new(secret.Mask)
		testkit.Fails(t, (&Agent{URL: server.URL, SHA256: digest.Of([]byte(content)).Hex()}).stage(t.Context(), h), want)
		server.Close()
	}
}
