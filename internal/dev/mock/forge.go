package mock

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// What a Forge has from the start.
const (
	ForgeRepository = "acme/apps"
	// ForgeToken is that of the account with the ID ForgeBot.
	ForgeToken = "forge-marker-5d1e77"
	ForgeBot   = 7
	// ForgeAppToken is that of the GitHub App with the ID ForgeApp.
	ForgeAppToken = "ghs_marker-0b62c4"
	ForgeApp      = 123
)

// forgePage is small, so that each list has several pages.
const forgePage = 2

// PullRequest is also a merge request.
type PullRequest struct {
	Number       int
	Head, Base   string
	Fork, Closed bool
	// Files has the former name after a space, for one that is renamed.
	Files []string
}

// Comment is on a pull request. ViaApp is the ID of the GitHub App that made it, for itself if Author is 0.
type Comment struct {
	ID, PullRequest int
	Author, ViaApp  int
	Body            string
}

// CommitStatus has its state as the forge spells it.
type CommitStatus struct {
	Name, State, Description, Link string
}

// Forge is one repository, behind GitHub's API at /api/v3 and GitLab's at /api/v4, as their documentation has them.
type Forge struct {
	URL string
	// Handler is the API, for a test that serves it at an address of its own.
	http.Handler

	mu        sync.Mutex
	pulls     map[int]PullRequest
	comments  []Comment
	lastID    int
	statuses  map[string][]CommitStatus
	intercept Interceptor
}

// Interceptor gets each call in the forge's place, and may pass it on.
type Interceptor func(w http.ResponseWriter, r *http.Request, forge http.Handler)

// NewForge starts one on loopback, which ends with the test. It has every commit but the one that is all zeros.
func NewForge(t *testing.T) *Forge {
	t.Helper()
	f := &Forge{pulls: map[int]PullRequest{}, statuses: map[string][]CommitStatus{}}
	mux := http.NewServeMux()
	f.routeGitHub(mux)
	f.routeGitLab(mux)
	f.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f.mu.Lock()
		defer f.mu.Unlock()
		if token := forgeTokenOf(r); token != ForgeToken && token != ForgeAppToken {
			replyJSON(w, http.StatusUnauthorized, fields{"message": "Bad credentials: " + token})
			return
		}
		mux.ServeHTTP(w, r)
	})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f.mu.Lock()
		intercept := f.intercept
		f.mu.Unlock()
		if intercept == nil {
			f.ServeHTTP(w, r)
			return
		}
		intercept(w, r, f.Handler)
	}))
	t.Cleanup(server.Close)
	f.URL = server.URL
	return f
}

// Intercept takes nil to end that.
func (f *Forge) Intercept(with Interceptor) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.intercept = with
}

// Put opens a pull request, or changes the one of that number.
func (f *Forge) Put(pull PullRequest) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.pulls[pull.Number] = pull
}

// AddComment gives it its ID.
func (f *Forge) AddComment(c Comment) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.addComment(c)
}

// Comments returns the bodies of those on a pull request, oldest first.
func (f *Forge) Comments(number int) (bodies []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, c := range f.commentsOn(number) {
		bodies = append(bodies, c.Body)
	}
	return bodies
}

// Statuses returns all that a commit has had, oldest first.
func (f *Forge) Statuses(commit string) []CommitStatus {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.statuses[commit])
}

type fields = map[string]any

func replyJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

func forgeTokenOf(r *http.Request) string {
	return r.Header.Get("Private-Token") + strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
}

func numberIn(r *http.Request, name string) int {
	n, _ := strconv.Atoi(r.PathValue(name))
	return n
}

func bodyOf(r *http.Request) (body map[string]string) {
	_ = json.NewDecoder(r.Body).Decode(&body)
	return body
}

func isUnknownCommit(r *http.Request) bool { return strings.Trim(r.PathValue("commit"), "0") == "" }

// replyPage tells of the next page in the ways of both forges.
func replyPage[T any](w http.ResponseWriter, r *http.Request, all []T, word func(T) fields) {
	page, _ := strconv.Atoi(r.URL.Query().Get("page"))
	page = max(page, 1)
	if page*forgePage < len(all) {
		w.Header().Set("X-Next-Page", strconv.Itoa(page+1))
		w.Header().Set("Link", fmt.Sprintf(`<http://%s%s?page=%d>; rel="next"`, r.Host, r.URL.EscapedPath(), page+1))
	}
	items := []fields{}
	for _, item := range all[min((page-1)*forgePage, len(all)):min(page*forgePage, len(all))] {
		items = append(items, word(item))
	}
	replyJSON(w, http.StatusOK, items)
}

func (f *Forge) openPulls() (open []PullRequest) {
	for _, pull := range f.pulls {
		if !pull.Closed {
			open = append(open, pull)
		}
	}
	slices.SortFunc(open, func(a, b PullRequest) int { return b.Number - a.Number })
	return open
}

func (f *Forge) getPull(word func(PullRequest) fields) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		pull, found := f.pulls[numberIn(r, "number")]
		if !found {
			http.NotFound(w, r)
			return
		}
		replyJSON(w, http.StatusOK, word(pull))
	}
}

func (f *Forge) commentsOn(number int) []Comment {
	return slices.DeleteFunc(slices.Clone(f.comments), func(c Comment) bool { return c.PullRequest != number })
}

func (f *Forge) addComment(c Comment) {
	f.lastID++
	c.ID = f.lastID
	f.comments = append(f.comments, c)
}

func (f *Forge) postComment(w http.ResponseWriter, r *http.Request) {
	c := Comment{PullRequest: numberIn(r, "number"), Author: ForgeBot, Body: bodyOf(r)["body"]}
	if forgeTokenOf(r) == ForgeAppToken {
		c.Author, c.ViaApp = 0, ForgeApp
	}
	f.addComment(c)
	replyJSON(w, http.StatusCreated, fields{"id": f.lastID})
}

// editComment lets the token change anyone's, as a maintainer's can.
func (f *Forge) editComment(w http.ResponseWriter, r *http.Request) {
	i := slices.IndexFunc(f.comments, func(c Comment) bool { return c.ID == numberIn(r, "id") })
	if i < 0 {
		http.NotFound(w, r)
		return
	}
	f.comments[i].Body = bodyOf(r)["body"]
	replyJSON(w, http.StatusOK, fields{"id": f.comments[i].ID})
}

func (f *Forge) deleteComment(w http.ResponseWriter, r *http.Request) {
	f.comments = slices.DeleteFunc(f.comments, func(c Comment) bool { return c.ID == numberIn(r, "id") })
	w.WriteHeader(http.StatusNoContent)
}
