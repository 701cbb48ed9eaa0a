package source

import (
	"context"
	"os"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/worker"
)

const program worker.Program = "countersign-git"

var visitGit = worker.Method[job, answer]{Name: "visit"}

func init() { program.Serve(visitGit.Handle(visit)) }

// childEnv passes on how to reach the network, and none of the server's secrets.
func childEnv() []string {
	var env []string
	for _, name := range []string{
		"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy", "SSL_CERT_FILE", "SSL_CERT_DIR",
	} {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// visit is the child's one job. Its locks on clones last until the process ends.
func visit(ctx context.Context, j job) (answer, error) {
	w := visitor{job: j, opened: map[string]*repository{}, spool: spool{os.NewFile(spoolDescriptor, "spool"), map[digest.Digest]int64{}}}
	w.http = installGuardedHTTP()
	a, err := w.run(ctx)
	if err != nil {
		a, err = answer{}, fault.NameFullDisk(err)
	}
	a.Hosts, a.Submodules = w.hosts, w.submodules
	for _, r := range w.opened {
		a.Fetched = a.Fetched || (r.clone != nil && r.clone.changed)
	}
	return a, err
}

// visitor is the child at its one job.
type visitor struct {
	job
	opened map[string]*repository
	spool  spool
	http   guardedHTTP
	hosts  []string

	standing   Standing
	submodules []Submodule
}

func (w *visitor) run(ctx context.Context) (answer, error) {
	var a answer
	where, err := parseAddress(w.Repository)
	if err != nil {
		return a, err
	}
	if !w.Borrows {
		w.Guard = w.Guard.With(where.host)
	}
	repo, err := w.open(ctx, where)
	if err != nil {
		return a, err
	}
	commit, err := repo.resolve(ctx, w.Ref)
	if err != nil {
		return a, err
	}
	if w.standing, err = w.judge(ctx, repo, commit); err != nil {
		return a, err
	}
	a.Commit, a.Offsets = commit.Hash.String(), w.spool.offsets
	if a.Files, err = w.collect(ctx, repo, commit); err == nil && w.History {
		a.History, err = repo.history(ctx, commit, w.Since, w.Roots)
	}
	if err == nil && w.Preview != nil && !w.Borrows {
		a.Previewed, err = w.preview(ctx, repo, commit, a.Files)
	}
	return a, err
}
