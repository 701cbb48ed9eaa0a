package source

import (
	"context"
	"encoding/json"
	"io"
	"os"

	"github.com/countersign-deploy/countersign/internal/fault"
)

const childName = "countersign-git"

// The child is the running program itself, under another name. Taking over
// here spares every program that links this package a hook in its main.
func init() {
	if len(os.Args) == 1 && os.Args[0] == childName {
		os.Exit(childMain())
	}
}

// childEnv passes on how to reach the network, and none of the server's secrets.
func childEnv() []string {
	env := []string{"GORACE=atexit_sleep_ms=0"}
	for _, name := range []string{
		"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy", "SSL_CERT_FILE", "SSL_CERT_DIR",
	} {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return env
}

func childMain() int {
	var j job
	if json.NewDecoder(os.Stdin).Decode(&j) != nil {
		return 1
	}
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(1)
	}()
	a, err := j.run(context.Background())
	if err != nil {
		a = answer{Error: fault.From(err)}
	}
	if json.NewEncoder(os.Stdout).Encode(a) != nil {
		return 1
	}
	return 0
}

func (j job) run(ctx context.Context) (answer, error) {
	var a answer
	repo, err := openRepository(ctx, j.Repository, j.CacheDir)
	if err != nil {
		return a, err
	}
	commit, err := repo.resolve(ctx, j.Ref)
	if err != nil {
		return a, err
	}
	a.Commit = commit.Hash.String()
	if a.Files, err = collect(repo, commit, j.Dir, j.Spool); err != nil {
		return a, err
	}
	if j.History {
		a.History = repo.history(commit, j.Since, j.Dir)
	}
	return a, nil
}
