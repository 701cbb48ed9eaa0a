package e2e

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/dev/mock"
	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

const ciFolder = "../packaging/ci"

// shellBait would make the file "injected", or change the command, if an input were taken for code or split up.
const shellBait = `a "b" 'c' $(touch injected) ` + "`touch injected`" + `; touch injected * --break-glass`

type settings map[string]string

func (s settings) with(changed settings) settings {
	merged := maps.Clone(s)
	maps.Copy(merged, changed)
	return merged
}

// ciJob is what a job has left.
type ciJob struct {
	rig.Result
	dir     string
	outputs settings
}

// runJob runs a script in a new folder, and reads the NAME=VALUE lines of the file "countersign.env" there.
func runJob(t *testing.T, dir string, env []string, shell, script string) ciJob {
	t.Helper()
	job := ciJob{rig.Run(t, env, "", "env", "-C", dir, shell, "-e", "-o", "pipefail", "-c", script), dir, settings{}}
	for line := range strings.Lines(testkit.Read(dir, "countersign.env")) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		job.outputs[name] = value
	}
	_, err := os.Stat(filepath.Join(dir, "injected"))
	testkit.Equal(t, "an input ran as code", err == nil, false)
	return job
}

// runAction does with action.yml what a runner does. The context has the values of expressions other than inputs.
func runAction(t *testing.T, env []string, context, inputs settings) ciJob {
	t.Helper()
	var action struct {
		Inputs, Outputs map[string]struct{ Value string }
		Runs            struct {
			Steps []struct {
				ID, Shell, Run string
				Env            settings
			}
		}
	}
	testkit.Must(t, yaml.Unmarshal([]byte(testkit.Read(ciFolder, "action.yml")), &action))
	testkit.Equal(t, "the action's steps", len(action.Runs.Steps), 1)
	step := action.Runs.Steps[0]
	testkit.Equal(t, "the script has an expression", strings.Contains(step.Run, "${{"), false)
	values := settings{}.with(context)
	for name, value := range inputs {
		_, declared := action.Inputs[name]
		testkit.Equal(t, name+" is an input", declared, true)
		values["inputs."+name] = value
	}
	evaluate := func(expression string) string { return values[strings.Trim(expression, "${} ")] }
	folder, err := filepath.Abs(ciFolder)
	testkit.Must(t, err)
	dir := t.TempDir()
	env = append([]string{
		"GITHUB_ACTION_PATH=" + folder, "RUNNER_TEMP=" + t.TempDir(),
		"GITHUB_OUTPUT=" + dir + "/countersign.env", "GITHUB_STEP_SUMMARY=" + dir + "/summary",
	}, env...)
	for name, expression := range step.Env {
		env = append(env, name+"="+evaluate(expression))
	}
	job := runJob(t, dir, env, step.Shell, step.Run)
	for name, value := range job.outputs {
		values["steps."+step.ID+".outputs."+name] = value
	}
	job.outputs = settings{}
	for name, output := range action.Outputs {
		job.outputs[name] = evaluate(output.Value)
	}
	return job
}

// serveDeployctl serves an archive as make dist packs it, and returns its URL and its checksum.
func serveDeployctl(t *testing.T) (url, sha256 string) {
	dir := t.TempDir()
	archive := filepath.Join(dir, "deployctl_1.0.0_linux_"+runtime.GOARCH+".tar.gz")
	rig.Run(t, nil, "", "tar", "-I", "gzip -1", "-cf", archive, "-C", filepath.Dir(rig.Bin(t, "deployctl")), "deployctl").OK()
	server := httptest.NewServer(http.FileServer(http.Dir(dir)))
	t.Cleanup(server.Close)
	return server.URL, digest.Of([]byte(testkit.Read(archive))).Hex()
}

func pathWithDeployctl(t *testing.T) string {
	return "PATH=" + filepath.Dir(rig.Bin(t, "deployctl")) + ":" + os.Getenv("PATH")
}

func TestTheGitHubActionPlansAndPreparesAsItsJob(t *testing.T) {
	r, github := shop(t, rig.Options{Nodes: 1}), mock.NewProvider(t)
	r.Project("prod", "--path", "shop", "--all")
	for _, project := range []string{"shop", "prod"} {
		r.Ctl("admin", "ci", "allow", project, "--github", "acme/shop", "--issuer", github.URL).OK()
	}
	r.Ctl("admin", "user", "set", "author", "--account", "127.0.0.1:octocat").OK()
	built := r.Repo.Git("rev-parse", "HEAD")
	r.Repo.Git("update-ref", "refs/pull/7/head", r.Repo.Commit("Move on", testkit.Files{"shop/version": "v2"}))
	env := append(github.GitHubJob(mock.Claims{"repository": "acme/shop", "actor": "octocat", "actor_id": "1"}),
		"GITHUB_SHA="+built, "DEPLOY_TOKEN="+r.Tokens["admin"], "DEPLOY_CONFIG="+r.ConfigFile(), pathWithDeployctl(t))
	prepare := settings{"command": "prepare", "server": r.Server.URL, "projects": "shop"}
	url, sum := serveDeployctl(t)
	download := prepare.with(settings{"download-url": url, "download-version": "1.0.0", "sha256": sum})
	pull := settings{"github.event.pull_request.number": "7"}

	for cause, inputs := range map[string]settings{
		"not the one that was given":            download.with(settings{"sha256": digest.Of(nil).Hex()}),
		"the deployctl on the PATH has the SHA": prepare.with(settings{"sha256": sum}),
		"a download needs the SHA-256":          download.with(settings{"sha256": ""}),
		"cannot download deployctl_2_":          download.with(settings{"download-version": "2"}),
		"must start with https://":              download.with(settings{"download-url": "--help"}),
		"must be plan or prepare":               prepare.with(settings{"command": "approve"}),
		"no project was given":                  prepare.with(settings{"projects": " "}),
		"cannot name a branch":                  prepare.with(settings{"ref": shellBait}),
	} {
		runAction(t, env, nil, inputs).Exits(2, cause)
	}
	runAction(t, env, pull, prepare).Exits(2, "does not take a pull request's commit")
	runAction(t, []string{"ACTIONS_ID_TOKEN_REQUEST_URL=", pathWithDeployctl(t)}, nil, prepare).
		Exits(4, "countersign: this job has no token", "id-token: write")
	testkit.Equal(t, "proposals", r.Query("SELECT count(*) FROM proposals"), "0")

	planned := runAction(t, env, pull, prepare.with(settings{"command": "plan", "projects": "shop@1.4.2,nowhere prod"}))
	planned.Exits(4, "lacks the requester role")
	markdown := testkit.Read(planned.outputs["markdown"])
	testkit.Contains(t, markdown, "Plan for `shop`", "**Version:** `1.4.2`", "`permission_denied`", "Plan for `prod`")
	testkit.Equal(t, "the job's summary", testkit.Read(planned.dir, "summary"), markdown)
	scenario.VisitAs(t, r, "author").Get(planned.outputs["url"]).Is(t, http.StatusOK, "Plan for refs/pull/7/head", "1.4.2")

	// It ends though nobody has approved.
	job := runAction(t, env, nil, download.with(settings{
		"version": "1.4.2", "message": shellBait, "vars": "word=two words\r\n\r\nbait=" + shellBait,
	}))
	p := rig.Proposal{ID: job.outputs["id"], Digest: job.outputs["digest"]}
	testkit.Equal(t, "the job's log", job.OK(), "Proposed "+p.ID+": "+job.outputs["url"]+"\n")
	testkit.Contains(t, r.Reads(p), built, "1.4.2", shellBait, `word = "two words"`, "pending")
	r.Ctl("admin", "audit", "list", "--proposal", p.ID).OK("author via ci:127.0.0.1")
	scenario.VisitAs(t, r, "reviewer").Get(job.outputs["url"]).Is(t, http.StatusOK, p.Digest)
	r.Approve("reviewer", p).OK()
	r.Finish(p)

	job = runAction(t, env, nil, prepare.with(settings{"projects": "prod", "from": "shop", "wait": "1s"}))
	job.Exits(5, "still_waiting")
	testkit.Contains(t, r.Reads(rig.Proposal{ID: job.outputs["id"]}), "apply prod", built, "1.4.2")

	job = runAction(t, env, nil, prepare.with(settings{"projects": "shop@2\r\nprod@2"}))
	job.OK("Proposed tr-")
	testkit.Equal(t, "the train's link", job.outputs["url"], r.Server.URL+"/trains/"+job.outputs["id"])
	r.Ctl("reviewer", "approve", job.outputs["id"], "--digest", job.outputs["digest"]).OK()
}

func TestTheGitLabTemplatePlansAndPreparesAsItsJob(t *testing.T) {
	r, gitlab := shop(t, rig.Options{Nodes: 1}), mock.NewProvider(t)
	r.Ctl("admin", "ci", "allow", "shop", "--gitlab", "web/shop", "--issuer", gitlab.URL).OK()
	var jobs map[string]struct {
		Extends   string
		Variables settings
		IDTokens  map[string]struct{ Aud string } `yaml:"id_tokens"`
		Script    []string
		Artifacts struct{ Paths []string }
	}
	testkit.Must(t, yaml.Unmarshal([]byte(testkit.Read(ciFolder, "countersign.gitlab-ci.yml")), &jobs))
	run := func(name string, variables settings) ciJob {
		t.Helper()
		base := jobs[jobs[name].Extends]
		testkit.Equal(t, "the script, which make generate copies", strings.Join(base.Script, ""), testkit.Read(ciFolder, "countersign.sh"))
		variables = jobs[name].Variables.with(variables)
		for variable, token := range base.IDTokens {
			variables[variable] = gitlab.Sign(mock.Claims{
				"iss": gitlab.URL, "aud": os.Expand(token.Aud, func(name string) string { return variables[name] }),
				"project_path": "web/shop", "user_login": "tanuki", "user_id": "42",
			})
		}
		env := []string{"GITLAB_CI=true", "GITHUB_OUTPUT=", "GITHUB_SHA=", "GITHUB_STEP_SUMMARY="}
		for variable, value := range variables {
			env = append(env, variable+"="+value)
		}
		return runJob(t, t.TempDir(), env, "bash", base.Script[0])
	}
	built := r.Repo.Git("rev-parse", "HEAD")
	r.Repo.Git("update-ref", "refs/merge-requests/3/head", r.Repo.Commit("Move on", testkit.Files{"shop/more": ""}))
	url, sum := serveDeployctl(t)
	variables := settings{
		"DEPLOY_SERVER": r.Server.URL, "COUNTERSIGN_PROJECTS": "shop", "CI_COMMIT_SHA": built,
		"COUNTERSIGN_DOWNLOAD_URL": url + "/", "COUNTERSIGN_DOWNLOAD_VERSION": "1.0.0", "COUNTERSIGN_SHA256": strings.ToUpper(sum),
	}

	tokenless := []string{
		"GITHUB_OUTPUT=", "ACTIONS_ID_TOKEN_REQUEST_URL=", pathWithDeployctl(t),
		"DEPLOY_SERVER=" + r.Server.URL, "COUNTERSIGN_PROJECTS=shop", "COUNTERSIGN_COMMAND=prepare",
	}
	runJob(t, t.TempDir(), tokenless, "bash", jobs[".countersign"].Script[0]).
		Exits(4, "countersign: this job has no token", "id_tokens")

	planned := run(".countersign-plan", variables.with(settings{"CI_MERGE_REQUEST_IID": "3"}))
	planned.OK("Plan for `shop`")
	testkit.Contains(t, testkit.Read(planned.dir, jobs[".countersign-plan"].Artifacts.Paths[0]), "`shop/more`")
	testkit.Contains(t, planned.outputs["COUNTERSIGN_URL"], "ref=refs%2Fmerge-requests%2F3%2Fhead")

	job := run(".countersign-prepare", variables.with(settings{"COUNTERSIGN_VERSION": "7", "COUNTERSIGN_MESSAGE": shellBait}))
	job.OK("Proposed")
	id := job.outputs["COUNTERSIGN_ID"]
	testkit.Equal(t, "the digest", job.outputs["COUNTERSIGN_DIGEST"], r.Show(rig.Proposal{ID: id}).Digest)
	testkit.Equal(t, "the link", job.outputs["COUNTERSIGN_URL"], r.Server.URL+"/proposals/"+id)
	testkit.Contains(t, r.Reads(rig.Proposal{ID: id}), "ci:127.0.0.1:tanuki", built, "Version 7", shellBait)
}
