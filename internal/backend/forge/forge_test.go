package forge

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/countersign-deploy/countersign/internal/dev/mock"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

var (
	aCommit = strings.Repeat("a", 40)
	aStatus = Status{Name: "countersign/shop", State: Success, Description: "done", Link: "https://deploy.example/p"}
)

func open(t *testing.T, kind Kind, f *mock.Forge, login Login) *Client {
	t.Helper()
	site, err := Setting{kind, f.URL, mock.ForgeRepository}.Locate("/srv/apps")
	testkit.Must(t, err)
	c, err := Open(site, login)
	testkit.Must(t, err)
	t.Cleanup(c.Close)
	return c
}

// eachKind runs a test against the mock. e2e/system has the real Gitea.
func eachKind(t *testing.T, kinds []Kind, test func(*testing.T, Kind, *mock.Forge, *Client)) {
	for _, kind := range kinds {
		t.Run(string(kind), func(t *testing.T) {
			f := mock.NewForge(t)
			test(t, kind, f, open(t, kind, f, Login{Token: mock.ForgeToken}))
		})
	}
}

var mocked, all = []Kind{GitHub, GitLab}, []Kind{GitHub, GitLab, Gitea}

func TestStatusesAreSpelledAsEachForgeWants(t *testing.T) {
	eachKind(t, mocked, func(t *testing.T, kind Kind, f *mock.Forge, c *Client) {
		status := aStatus
		for _, status.State = range []State{Pending, Pending, Running, Running, Failure, Success} {
			testkit.Must(t, c.SetStatus(t.Context(), aCommit, status))
		}
		var states []string
		for _, s := range f.Statuses(aCommit) {
			states = append(states, s.State)
			testkit.Equal(t, "the rest", s.Name+" "+s.Description+" "+s.Link, "countersign/shop done https://deploy.example/p")
		}
		testkit.Equal(t, "states", strings.Join(states, " "), map[Kind]string{
			GitHub: "pending pending pending pending failure success", GitLab: "pending running failed success",
		}[kind])
		testkit.Equal(t, "an unknown commit", c.SetStatus(t.Context(), strings.Repeat("0", 40), status), ErrNoCommit)
	})
}

func TestPullRequestsAreReadAcrossPages(t *testing.T) {
	eachKind(t, mocked, func(t *testing.T, _ Kind, f *mock.Forge, c *Client) {
		f.Put(mock.PullRequest{Number: 1, Head: "a", Files: []string{"x", "y", "new old"}})
		f.Put(mock.PullRequest{Number: 2, Head: "b", Fork: true, Files: make([]string, maxPages*2+1)})
		f.Put(mock.PullRequest{Number: 3, Head: "c", Closed: true})
		f.Put(mock.PullRequest{Number: 4, Head: "d", Base: "main"})
		pulls, err := c.OpenPullRequests(t.Context())
		testkit.Equal(t, "the open ones", fmt.Sprint(pulls, err), "[{4 d main true false} {2 b  true true} {1 a  true false}] <nil>")
		testkit.Equal(t, "a closed one", fmt.Sprint(c.PullRequest(t.Context(), 3)), "{3 c  false false} <nil>")
		testkit.Equal(t, "paths", fmt.Sprint(c.ChangedPaths(t.Context(), 1)), "[x y new old] true <nil>")
		_, whole, err := c.ChangedPaths(t.Context(), 2)
		testkit.Equal(t, "too many paths", fmt.Sprint(whole, err), "false <nil>")
	})
}

func TestOnlyOurOwnCommentIsKept(t *testing.T) {
	eachKind(t, mocked, func(t *testing.T, _ Kind, f *mock.Forge, c *Client) {
		keep := func(want Comment, bodies string) {
			t.Helper()
			testkit.Must(t, c.KeepComment(t.Context(), 1, want))
			testkit.Equal(t, "comments", strings.Join(f.Comments(1), "|"), "M forged|N\nM|thanks"+bodies)
		}
		f.AddComment(mock.Comment{PullRequest: 1, Author: 99, Body: "M forged"})
		f.AddComment(mock.Comment{PullRequest: 1, Author: mock.ForgeBot, Body: "N\nM"})
		f.AddComment(mock.Comment{PullRequest: 1, Author: 99, Body: "thanks"})
		keep(Comment{Marker: "M", Body: "none", OnlyEdit: true}, "")
		keep(Comment{Marker: "M", Body: "one"}, "|M\none")
		f.AddComment(mock.Comment{PullRequest: 1, Author: mock.ForgeBot, Body: "M\nlate"})
		keep(Comment{Marker: "M", Body: "two", OnlyEdit: true}, "|M\ntwo")

		for range maxPages * 2 {
			f.AddComment(mock.Comment{PullRequest: 2, Author: 99})
		}
		f.AddComment(mock.Comment{PullRequest: 2, Author: mock.ForgeBot, Body: "M\nout of reach"})
		testkit.Fails(t, c.KeepComment(t.Context(), 2, Comment{Marker: "M"}), "too many comments")
	})
}

func TestAGitHubAppKnowsItsOwnComment(t *testing.T) {
	f := mock.NewForge(t)
	c := open(t, GitHub, f, Login{Token: mock.ForgeAppToken, App: strconv.Itoa(mock.ForgeApp)})
	f.AddComment(mock.Comment{PullRequest: 1, ViaApp: 5, Body: "M of another app"})
	f.AddComment(mock.Comment{PullRequest: 1, Author: 99, ViaApp: mock.ForgeApp, Body: "M of a person"})
	for _, body := range []string{"one", "two"} {
		testkit.Must(t, c.KeepComment(t.Context(), 1, Comment{Marker: "M", Body: body}))
	}
	testkit.Equal(t, "comments", strings.Join(f.Comments(1), "|"), "M of another app|M of a person|M\ntwo")
}

func TestARefusalIsTriedOnceAndWordedByUs(t *testing.T) {
	date := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	spent := http.Header{
		"X-Ratelimit-Remaining": {"0"}, "X-Ratelimit-Reset": {fmt.Sprint(date.Unix() + 90)}, "Date": {date.Format(http.TimeFormat)},
	}
	eachKind(t, all, func(t *testing.T, _ Kind, f *mock.Forge, c *Client) {
		for _, want := range []struct {
			status   int
			header   http.Header
			words    string
			wait     time.Duration
			stopsAll bool
		}{
			{http.StatusUnauthorized, nil, "the token is wrong", 0, true},
			{http.StatusForbidden, nil, "may lack a permission", 0, false},
			{http.StatusForbidden, spent, "rate limit", 90 * time.Second, true},
			{http.StatusTooManyRequests, nil, "rate limit", time.Minute, true},
			{http.StatusTooManyRequests, http.Header{"Retry-After": {"99999999999"}}, "rate limit", time.Hour, true},
			{http.StatusBadGateway, nil, "502 Bad Gateway", 0, true},
			{http.StatusOK, nil, "cannot be used", 0, true},
		} {
			var calls atomic.Int32
			f.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
				calls.Add(1)
				maps.Copy(w.Header(), want.header)
				w.WriteHeader(want.status)
				fmt.Fprint(w, "<p>", mock.ForgeToken)
			})
			err := c.SetStatus(t.Context(), aCommit, aStatus)
			testkit.Fails(t, err, want.words)
			refusal, _ := errors.AsType[*Error](err)
			testkit.Equal(t, err.Error(), fmt.Sprint(refusal.Wait, refusal.StopsAll(), calls.Load()), fmt.Sprint(want.wait, want.stopsAll, 1))
			testkit.Equal(t, "the error has the token", strings.Contains(err.Error(), mock.ForgeToken), false)
		}
	})
}

func TestTheTokenFollowsNoRedirectToAnotherHost(t *testing.T) {
	eachKind(t, all, func(t *testing.T, _ Kind, f *mock.Forge, c *Client) {
		other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the other host was called") }))
		defer other.Close()
		redirect := func(to string, status int) error {
			f.Intercept(func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
				if r.URL.Path != "/moved" {
					http.Redirect(w, r, to+"/moved", status)
					return
				}
				fmt.Fprint(w, "{}")
			})
			return c.SetStatus(t.Context(), aCommit, aStatus)
		}
		testkit.Fails(t, redirect(other.URL, http.StatusTemporaryRedirect), "another host")
		testkit.Fails(t, redirect(f.URL, http.StatusMovedPermanently), "may have moved")
		testkit.Must(t, redirect(f.URL, http.StatusTemporaryRedirect))
	})
}
