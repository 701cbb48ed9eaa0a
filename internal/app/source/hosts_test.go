package source

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/countersign-deploy/countersign/internal/base/credential"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func TestACloneAddressIsTakenAsItsHostShowsIt(t *testing.T) {
	org := strings.Repeat("contoso", 7)
	for given, want := range map[string]string{
		"https://jo_doe@bitbucket.org/acme/apps.git":                 "https://bitbucket.org/acme/apps.git",
		"https://jo%40example.com@git.example.com:8443/scm/a/b.git":  "https://git.example.com:8443/scm/a/b.git",
		"https://acme@dev.azure.com/acme/Web%20Shop/_git/apps":       "https://dev.azure.com/acme/Web%20Shop/_git/apps",
		"https://" + org + "@dev.azure.com/" + org + "/shop/_git/a":  "https://dev.azure.com/" + org + "/shop/_git/a",
		"git@ssh.dev.azure.com:v3/acme/shop/apps":                    "git@ssh.dev.azure.com:v3/acme/shop/apps",
		"ssh://git@git.example.com:7999/a/b.git":                     "ssh://git@git.example.com:7999/a/b.git",
		"https://ghp_" + strings.Repeat("x", 36) + "@github.com/a/b": "",
		"https://x-token-auth:xxxx@bitbucket.org/acme/apps.git":      "",
		"https://jo:123/xxxx@git.example.com/apps.git":               "",
		"https://jo:123#xxxx@git.example.com/apps.git":               "",
		"https://ab/xxxx@git.example.com/apps.git":                   "",
		"https://git.example.com/jo%40example.com/apps.git":          "https://git.example.com/jo%40example.com/apps.git",
		"https://xxxx%3Axxxx@bitbucket.org/acme/apps.git":            "",
	} {
		a, err := parseAddress(given)
		if want == "" {
			testkit.Fails(t, err, "must contain no credentials")
			testkit.Equal(t, "the token is repeated", strings.Contains(err.Error(), "xxxx"), false)
			continue
		}
		testkit.Must(t, err)
		testkit.Equal(t, given, a.text, want)
		_, err = a.endpoint()
		testkit.Must(t, err)
	}
}

func TestATokenGoesWithTheUserNameThatItsHostWants(t *testing.T) {
	for _, c := range []struct{ host, user, token, want string }{
		{"bitbucket.org", "", "ATCTT3x", "x-token-auth"},
		{"bitbucket.org", "", "ATATT3x", "x-bitbucket-api-token-auth"},
		{"bitbucket.org", "jo", "ATATT3x", "jo"},
		{"github.com", "", "ATATT3x", "x-access-token"},
	} {
		a, err := parseAddress("https://copier@" + c.host + "/acme/apps.git")
		testkit.Must(t, err)
		got, err := accessTo(a, credential.Set{{Kind: credential.HTTPS, Host: c.host, User: c.user, Secret: c.token}})
		testkit.Must(t, err)
		testkit.Contains(t, got.auth.String(), " "+c.want+":")
	}
}

func TestTheUserInAnAddressIsNeverSent(t *testing.T) {
	t.Parallel()
	repo := testkit.NewRepo(t)
	backend := repo.Backend()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.Header.Get("Authorization") != "" {
			http.Error(w, "a login with no password", http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, req)
	}))
	defer server.Close()
	withUser := strings.Replace(server.URL, "://", "://jo@", 1)
	testkit.NewRepoAt(t, filepath.Join(filepath.Dir(repo.Dir), "conf")).Commit("First", testkit.Files{"site": "1"})
	repo.Git("submodule", "add", "../conf", "conf")
	repo.Git("config", "--file", ".gitmodules", "submodule.conf.url", withUser+"/conf")
	repo.Commit("First", nil)

	snapshot, err := Git{Dir: t.TempDir()}.Fetch(t.Context(), Request{Repository: withUser + "/repo", Roots: []string{"."}})
	testkit.Must(t, err)
	defer snapshot.Close()
	testkit.Contains(t, fmt.Sprint(snapshot.Release), "conf/site")
}

func TestAnAppsFailureCountsOnlyForItsOwnHost(t *testing.T) {
	credentials := credential.Set{{Kind: credential.HTTPS, Host: "github.com", Failure: fault.New(fault.GitUnreachable, "no token")}}
	for host, fails := range map[string]bool{"github.com": true, "gitlab.com": false} {
		_, err := accessTo(address{scheme: "https", host: host}, credentials)
		testkit.Equal(t, host, fault.Is(err, fault.GitUnreachable), fails)
	}
}

// Azure DevOps answers 400 to a client without multi_ack. Accounts differ on what it does when go-git names commits that it has.
func TestAHostThatNeedsMultiAckIsReadAgainAndAgain(t *testing.T) {
	t.Parallel()
	for name, toHaves := range map[string]http.HandlerFunc{
		"acknowledges them": nil,
		"refuses them":      func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadRequest) },
		"sends nothing":     func(http.ResponseWriter, *http.Request) {},
		"sends no pack":     func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "0008NAK\n") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			repo, git := testkit.NewRepo(t), Git{Dir: t.TempDir()}
			backend := repo.Backend()
			var wholeFetches atomic.Int32
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
				body, _ := io.ReadAll(req.Body)
				req.Body = io.NopCloser(bytes.NewReader(body))
				switch hasHaves := bytes.Contains(body, []byte("have ")); {
				case req.Method == http.MethodPost && !bytes.Contains(body, []byte("multi_ack")):
					http.Error(w, "TF401041", http.StatusBadRequest)
					return
				case hasHaves && toHaves != nil:
					toHaves(w, req)
					return
				case req.Method == http.MethodPost && !hasHaves:
					wholeFetches.Add(1)
				}
				backend.ServeHTTP(w, req)
			}))
			defer server.Close()
			reads := func(req Request, want string) {
				t.Helper()
				req.Repository, req.Roots = server.URL+"/repo", []string{"."}
				snapshot, err := git.Fetch(t.Context(), req)
				testkit.Must(t, err)
				defer snapshot.Close()
				testkit.Equal(t, "the commit", snapshot.Commit, want)
			}
			repo.Commit("First", testkit.Files{"a": "1"})
			reads(Request{}, repo.Commit("Second", testkit.Files{"a": "2"}))
			reads(Request{}, repo.Commit("Third", testkit.Files{"a": "3"}))
			// This takes two fetches in one process: of the branch, and then of the ref that allows it.
			repo.Git("checkout", "--quiet", "-b", "side")
			side := repo.Commit("On a branch", testkit.Files{"a": "4"})
			repo.Git("checkout", "--quiet", "-B", "main")
			repo.Commit("Past it", testkit.Files{"a": "5"})
			reads(Request{Ref: "side", Policy: Policy{Refs: []string{"refs/heads/main"}}}, side)
			if toHaves == nil {
				testkit.Equal(t, "fetches of the whole history", wholeFetches.Load(), 1)
			}
		})
	}
}

// Azure DevOps answers a bad or missing token with its sign-in page and the status 203, at once or after a redirect.
func TestASignInPageIsARefusalOfTheCredential(t *testing.T) {
	t.Parallel()
	repo := testkit.NewRepo(t)
	repo.Commit("First", testkit.Files{"a": "1"})
	backend := repo.Backend()
	signIn := func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.WriteHeader(http.StatusNonAuthoritativeInfo)
		fmt.Fprint(w, "\r\n<!DOCTYPE html><html><title>Azure DevOps Services | Sign In</title></html>")
	}
	for name, host := range map[string]http.HandlerFunc{
		"at once": signIn,
		"after a redirect": func(w http.ResponseWriter, req *http.Request) {
			if req.URL.Path != "/_signin" {
				http.Redirect(w, req, "/_signin", http.StatusFound)
				return
			}
			signIn(w, req)
		},
		"to the fetch": func(w http.ResponseWriter, req *http.Request) {
			if req.Method == http.MethodGet {
				backend.ServeHTTP(w, req)
				return
			}
			signIn(w, req)
		},
	} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewServer(host)
			defer server.Close()
			token := credential.Set{{Kind: credential.HTTPS, Host: server.Listener.Addr().String(), Secret: "expired"}}
			for want, credentials := range map[string]credential.Set{"is private": nil, "refused the project's credential": token} {
				_, err := Git{Dir: t.TempDir()}.Fetch(t.Context(), Request{Repository: server.URL + "/repo", Roots: []string{"."}, Credentials: credentials})
				testkit.Fails(t, err, want)
				testkit.Equal(t, "the reason", fault.From(err).Cause, fault.NoAccess)
				testkit.Contains(t, fault.From(err).Hint, "deployctl credential set")
			}
		})
	}
}

// A proxy may mark any answer that it passes on with 203.
func TestGitsOwnAnswerIsReadUnderTheStatus203(t *testing.T) {
	t.Parallel()
	repo := testkit.NewRepo(t)
	repo.Commit("First", testkit.Files{"a": "1"})
	backend := repo.Backend()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		answer := httptest.NewRecorder()
		backend.ServeHTTP(answer, req)
		w.Header().Set("Content-Type", answer.Header().Get("Content-Type"))
		w.WriteHeader(http.StatusNonAuthoritativeInfo)
		_, _ = answer.Body.WriteTo(w)
	}))
	defer server.Close()
	snapshot, err := Git{Dir: t.TempDir()}.Fetch(t.Context(), Request{Repository: server.URL + "/repo", Roots: []string{"."}})
	testkit.Must(t, err)
	snapshot.Close()
}
