package main

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func TestEvidenceIsOneFolderThatVerifiesWithNoServer(t *testing.T) {
	const hostile, password = "=1+1;@x <script>alert(1)</script>", "hunter2-in-git"
	s := scenario.NewProduct(t, rig.Options{Nodes: 1}, "db", "api")
	s.Release("v1", map[string]string{"db": "runbooks: {vacuum: {needs_approval: true, tasks: [{command: {run: echo}}]}}"})
	s.Repo.Commit("Add files", testkit.Files{"api/notes.txt": "one\ntwo\nthree\n", "api/old.txt": "soon pruned\n"})
	s.Deployed("db api")
	s.Ctl("admin", "grant", "add", "author", "on_call", "--project", "db").OK()
	vacuum := s.Finish(s.Proposal("author", "run", "db", "vacuum"))
	s.Repo.Commit("Edit files", testkit.Files{
		"api/notes.txt": "one\n</div><img src=x>\u202e\nthree\n", "api/old.txt": "kept\n", "api/logo.png": "\x89PNG\x00",
		"api/app.conf": "db_password=" + password + "\n", "api/key.age": "ciphertext",
	})
	edit := s.Deploy("api", "--version", "1.4.2", "--ticket", "OPS-7", "-m", hostile)
	s.Ctl("admin", "project", "rename", "api", "backend").OK()
	s.Ctl("admin", "group", "add", "sre", "reviewer2").OK()
	s.AddUser("pager", &deployv1.Grant{Role: deployv1.Role_ROLE_BREAK_GLASS, Project: "backend"})
	back := s.Proposal("pager", "rollback", "backend", "--break-glass", "-m", "fire", "--wait")
	tools := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer tools.Close()
	s.EncryptFor("db", "db/password.age", password)
	s.Release("v2", map[string]string{"db": fmt.Sprintf(`secrets: {db_password: {age: password.age}}
before: [{download: {url: "%s/tool", sha256: %s, path: tool}}]`, tools.URL, digest.Of(nil).Hex())})
	s.Mark("sick-db-v2")
	failed := s.Prepare("db")
	s.Approve("reviewer", failed, "--wait").Exits(1, "rolled back")
	s.Finish(s.Proposal("author", "stop", "db"))
	scenario.SetPolicy(s.Rig, "db", "approvals: 0")
	s.Exec(fmt.Sprintf("DELETE FROM file_chunks WHERE digest = '%s'", digest.Of([]byte("soon pruned\n"))))

	parent := t.TempDir()
	dir := filepath.Join(parent, "q1")
	write := func(user string, more ...string) rig.Result {
		return s.Ctl(user, append([]string{"audit", "evidence", "--since", "24h", "--seed", "lucky 7", "--dir", dir}, more...)...)
	}
	write("pager").Exits(4, "a gap could hide a change")
	write("admin", "--repo", parent).Exits(2, "git finds no repository")
	write("admin", "--project", "typo").Exits(2, "never had a project")
	write("admin", "--sample", "0").Exits(2, "1 change or more")
	left, err := os.ReadDir(parent)
	testkit.Must(t, err)
	testkit.Equal(t, "what the failures left", len(left), 0)

	s.Ctl("admin", "grant", "remove", "pager", "break-glass", "--project", "backend").OK()
	var made struct{ Key string }
	testkit.Must(t, json.Unmarshal([]byte(write("admin", "-o", "json").OK()), &made))
	write("admin").Exits(2, "is not empty")

	page := testkit.Read(dir, "index.html")
	inOrder(t, page, `id="`+edit.ID, "&lt;script&gt;", "OPS-7", "1.4.2", edit.Digest, "reviewer", "approvals: 1",
		"Outcome: succeeded", "node-1", "api/notes.txt (changed)", "-two", `&lt;img src=x&gt;\u202e`,
		"api/old.txt", "has pruned it", "api/app.conf", "contain a secret", "api/key.age", "encrypted", "logo.png", "not text")
	inOrder(t, page, back.ID+": rollback of backend", "break_glass; reviewed by nobody", "Compared with "+edit.ID)
	inOrder(t, page, `id="`+failed.ID, "download "+tools.URL+"/tool", digest.Of(nil).Hex(), "Outcome: rolled_back",
		"<td>failed", "<td>rollback", "content: db-v2", "plan.secrets.db_password.age")
	inOrder(t, page, vacuum.ID+": runbook vacuum of db", "operation.runbook")
	testkit.Contains(t, page, "stop of db", "stage 1 of 2", "stage 2 of 2")
	testkit.Contains(t, testkit.Read(dir, "population.csv"), "'=1+1;'@x")
	testkit.Contains(t, testkit.Read(dir, "exceptions.csv"), "break_glass,backend,"+back.ID, "policy_loosened,db")
	testkit.Contains(t, testkit.Read(dir, "access.csv"), "pager,break_glass,,default,backend", "reviewer2,,sre")
	files, err := filepath.Glob(filepath.Join(dir, "content", "*"))
	testkit.Must(t, err)
	for _, file := range append(files, filepath.Join(dir, "index.html")) {
		testkit.Equal(t, file+" has the password", strings.Contains(testkit.Read(file), password), false)
	}

	// A folder that is there and empty will do, and a project goes by any of its names.
	narrow := t.TempDir()
	write("admin", "--dir", narrow, "--project", "api", "--sample", "2").
		OK("2 of 3 changes", "receipts.jsonl has names, messages and vars")
	rows, err := csv.NewReader(strings.NewReader(testkit.Read(narrow, "sample.csv"))).ReadAll()
	testkit.Must(t, err)
	testkit.Equal(t, "the rows of the sample", len(rows), 3)
	recipe := rig.CodeBlocks("../../docs/guides/evidence.md", "bash")[0]
	byHand := exec.CommandContext(t.Context(), "sh", "-c", strings.NewReplacer("SEED", "lucky 7", "-n 25", "-n 2").Replace(recipe))
	byHand.Dir = narrow
	drawn, err := byHand.Output()
	testkit.Must(t, err)
	testkit.Equal(t, "the sample, as the guide draws it", string(drawn),
		fmt.Sprintf("%s %s\n%s %s\n", rows[1][1], rows[1][0], rows[2][1], rows[2][0]))

	verify := func(dir string, more ...string) rig.Result {
		env := []string{"DEPLOY_CONFIG=" + filepath.Join(parent, "no-config")}
		return rig.Run(t, env, "", append([]string{rig.Deployctl, "audit", "verify", "--file", dir}, more...)...)
	}
	inOrder(t, verify(dir, "--key", made.Key, "--partial").OK(), "The folder is partial",
		"Period from", "Scope all projects of org default", "Seed lucky 7",
		"Sample 7 of 7 changes; 25 asked for", edit.ID+" api/old.txt the server has pruned it")
	verify(narrow, "--key", made.Key, "--partial").OK("project api of org default")
	verify(dir).Exits(2, "say which key")
	verify(dir, "--key", made.Key).Exits(2, "the folder is partial: it lacks")

	// A clone has what the server has pruned. No seed is needed, and the period may end today.
	filled, whole := t.TempDir(), t.TempDir()
	write("admin", "--dir", filled, "--repo", s.Repo.Dir).OK()
	testkit.Contains(t, testkit.Read(filled, "index.html"), "-soon pruned")
	s.Ctl("admin", "audit", "evidence", "--since", "24h", "--until", "now", "--project", "db", "--dir", whole).
		OK("The period ends before --until")
	verify(whole, "--key", made.Key).OK("Every page and CSV", "not from an auditor")
	for name, want := range map[string]string{
		"index.html": "index.html differs", "population.csv": "population.csv differs", "notes.txt": "notes.txt was added",
		"receipts.jsonl": "receipts.jsonl does not verify",
	} {
		forged := t.TempDir()
		testkit.Must(t, os.CopyFS(forged, os.DirFS(dir)))
		testkit.Files{name: strings.ReplaceAll(testkit.Read(dir, name), "pager", "other")}.WriteTo(t, forged)
		verify(forged, "--key", made.Key).Exits(1, want)
	}
}

func TestEvidenceHasNoOtherOrgsReceiptsUnlessAsked(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	r.Ctl("admin", "org", "create", "labs").OK()
	r.Ctl("admin", "--org", "labs", "pool", "create", "moonshot").OK()
	r.Deploy("shop")
	write := func(more ...string) (dir, key string) {
		dir = t.TempDir()
		var made struct{ Key string }
		args := append([]string{"audit", "evidence", "--since", "24h", "--dir", dir, "-o", "json"}, more...)
		testkit.Must(t, json.Unmarshal([]byte(r.Ctl("admin", args...).OK()), &made))
		return dir, made.Key
	}
	own, key := write()
	verify := func(dir string, more ...string) rig.Result {
		return r.Ctl("admin", append([]string{"audit", "verify", "--file", dir, "--key", key}, more...)...)
	}
	testkit.Equal(t, "it has the other org", strings.Contains(testkit.Read(own, "receipts.jsonl"), "moonshot"), false)
	testkit.Contains(t, testkit.Read(own, "index.html"), "only as hashes", "--accept-gaps")
	verify(own, "--partial").Exits(2, "a gap could hide a change", "--all-orgs")
	verify(own, "--accept-gaps").OK("1 of 1 change", "only as hashes")

	// The installation's admins are in every org's list, though their roles are those of another org.
	labs, _ := write("--org", "labs")
	testkit.Equal(t, "it has the other org", strings.Contains(testkit.Read(labs, "receipts.jsonl"), "shop"), false)
	testkit.Contains(t, testkit.Read(labs, "access.csv"), "admin,admin,,default")

	whole, _ := write("--all-orgs")
	testkit.Contains(t, testkit.Read(whole, "receipts.jsonl"), "moonshot")
	verify(whole).OK("Every page and CSV")
}
