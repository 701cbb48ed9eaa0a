package source

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func served(t *testing.T, files testkit.Files) (*testkit.Repo, Request) {
	t.Helper()
	repo := testkit.NewRepo(t)
	repo.Commit("First", files)
	server := httptest.NewServer(repo.Backend())
	t.Cleanup(server.Close)
	return repo, Request{Repository: server.URL + "/repo", Roots: []string{"."}}
}

func noise(size int) string {
	data := make([]byte, size)
	_, _ = rand.Read(data)
	return "x" + string(data)
}

func TestADamagedCloneHeals(t *testing.T) {
	t.Parallel()
	repo, req := served(t, testkit.Files{"dir/a": "0"})
	git := Git{Dir: t.TempDir()}
	for i, c := range []struct {
		files  string
		damage func(path string) error
	}{
		{"objects/pack/*.pack", func(path string) error { return os.Truncate(path, 40) }},
		{"objects/pack/*.pack", func(path string) error { return os.WriteFile(path, []byte(noise(4000)), 0o600) }},
		{"objects/pack/*.pack", os.Remove},
		{"objects/pack/*.idx", os.Remove},
		{"objects/pack/*.idx", func(path string) error { return os.WriteFile(path, []byte("rubbish"), 0o600) }},
		{"refs/fetched/*", func(path string) error { return os.WriteFile(path, nil, 0o600) }},
		{"objects", func(path string) error {
			testkit.Must(t, os.RemoveAll(path))
			return os.WriteFile(path, nil, 0o600)
		}},
	} {
		_, err := git.Fetch(t.Context(), req)
		testkit.Must(t, err)
		found, _ := filepath.Glob(filepath.Join(git.Dir, "clones/*", c.files))
		testkit.Equal(t, "there are "+c.files, len(found) > 0, true)
		for _, path := range found {
			testkit.Must(t, os.Chmod(path, 0o700))
			testkit.Must(t, c.damage(path))
		}
		repo.Commit("Next", testkit.Files{"b": fmt.Sprint(i)})
		snapshot, err := git.Fetch(t.Context(), req)
		testkit.Must(t, err)
		testkit.Equal(t, "after damage to "+c.files, describe(t, snapshot), fmt.Sprintf("b 0644 %d, dir/a 0644 0", i))
	}
}

func TestConcurrentFetchesShareACloneWhileItIsEvicted(t *testing.T) {
	t.Parallel()
	repo, req := served(t, nil)
	for i := range 8 {
		repo.Git("checkout", "--quiet", "-b", fmt.Sprint("b-", i), "main")
		repo.Commit("Branch", testkit.Files{"which": fmt.Sprint(i), "bulk": noise(30 << 10)})
	}
	git := Git{Dir: t.TempDir(), CacheSize: 100 << 10}
	var wg sync.WaitGroup
	for i := range 16 {
		wg.Go(func() {
			req := req
			req.Ref = fmt.Sprint("b-", i%8)
			snapshot, err := git.Fetch(t.Context(), req)
			if err != nil || !strings.HasSuffix(describe(t, snapshot), fmt.Sprint("which 0644 ", i%8)) {
				t.Errorf("%s: %v", req.Ref, err)
			}
		})
	}
	wg.Wait()
}

func TestTheCacheIsBounded(t *testing.T) {
	t.Parallel()
	git := Git{Dir: t.TempDir(), CacheSize: 250 << 10}
	for range 5 {
		_, req := served(t, testkit.Files{"bulk": noise(100 << 10)})
		snapshot, err := git.Fetch(t.Context(), req)
		testkit.Must(t, err)
		snapshot.Close()
	}
	_, req := served(t, testkit.Files{"bulk": noise(300 << 10)})
	_, err := git.Fetch(t.Context(), req)
	testkit.Fails(t, err, "larger than the server's whole git cache")
	if size, _ := measure(git.Dir); size > git.CacheSize {
		t.Fatalf("the cache has %d bytes", size)
	}
}

func TestAHugeFileIsStreamedAndAHugeCommitIsKilled(t *testing.T) {
	testkit.AtScale(t)
	t.Parallel()
	repo, req := served(t, testkit.Files{"zeros": strings.Repeat("0", 100<<20)})
	git := Git{Dir: t.TempDir(), Memory: 32 << 20}
	snapshot, err := git.Fetch(t.Context(), req)
	testkit.Must(t, err)
	snapshot.Close()

	repo.Git("commit", "--quiet", "--allow-empty", "--file", "zeros")
	_, err = git.Fetch(t.Context(), req)
	testkit.Fails(t, err, "takes more than 32 MiB of memory")
}

func TestAHungRemoteIsKilledAndDelaysNoOther(t *testing.T) {
	t.Parallel()
	_, healthy := served(t, testkit.Files{"a": "1"})
	reached := make(chan struct{}, 2)
	hung := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) {
		reached <- struct{}{}
		<-req.Context().Done() // when the process that asked is gone
	}))
	defer hung.Close()
	git, stuck := Git{Dir: t.TempDir()}, Request{Repository: hung.URL + "/repo", Roots: []string{"."}}

	ctx, giveUp := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() {
		_, err := git.Fetch(ctx, stuck)
		ended <- err
	}()
	<-reached
	_, err := git.Fetch(t.Context(), healthy)
	testkit.Must(t, err)
	testkit.Equal(t, "the hung fetch has ended", len(ended), 0)
	giveUp()
	testkit.Fails(t, <-ended, "canceled")

	git.Timeout = 100 * time.Millisecond
	_, err = git.Fetch(t.Context(), stuck)
	testkit.Equal(t, "reason", fault.From(err).Cause, fault.GitUnreachable)
}
