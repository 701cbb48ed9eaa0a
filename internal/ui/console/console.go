// Package console is the web console. It is a client of the API like any other: every call
// carries the visitor's token, so it can show and do nothing that deployctl could not.
package console

import (
	"embed"
	"io/fs"
	"log/slog"
	"net/http"
	"strings"

	"github.com/countersign-deploy/countersign/internal/api/client"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/panics"
	"github.com/countersign-deploy/countersign/internal/model/signed"
)

const (
	contentPolicy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; " +
		"base-uri 'none'; frame-ancestors 'none'; form-action 'self'"
	// maxForm is far above any field's limit, so that text which is too long is refused with its form, and kept.
	maxForm = 1 << 20
)

var errFormTooLarge = fault.New(fault.InvalidArgument, "the form has more than %d MiB", maxForm>>20).
	WithHint("Nothing was changed. Go back, and shorten what you typed.")

//go:embed static templates
var files embed.FS

type console struct {
	api *client.Client
	url string
	log *slog.Logger
}

// Beside returns a handler for the API and the console together. The URL is where people reach them.
// The signing origin may be empty.
func Beside(api http.Handler, url string, signingOrigin signed.Origin, log *slog.Logger) http.Handler {
	// Browsers apply form-action to where a form's answer redirects, and Approve leads to the signing page.
	pagePolicy := strings.TrimSpace(contentPolicy + " " + string(signingOrigin))
	c := &console{api: client.Within(api), url: url, log: log}
	mux := http.NewServeMux()
	for pattern, page := range map[string]func(*visit) error{
		"GET /{$}":                     c.inbox,
		"GET /proposals":               c.proposals,
		"GET /proposals/{id}":          orTrain(c.proposal),
		"POST /proposals/{id}":         c.orSigning(c.acting(c.proposal), c.proposal),
		"GET /proposals/{id}/sign":     c.signingDoor,
		"GET /proposals/{id}/diff":     c.diffPage,
		"GET /proposals/{id}/rollout":  orTrain(c.rollout),
		"POST /proposals/{id}/rollout": c.acting(c.rollout),
		"GET /trains":                  c.trains,
		"POST /trains":                 c.requestTrain,
		"GET /trains/plan":             c.requestTrain,
		"GET /trains/{id}":             c.train,
		"POST /trains/{id}":            c.orSigning(toTrain(c.actOnTrain, c.train), c.train),
		"GET /trains/{id}/sign":        c.signingDoor,
		"GET /overview":                c.overview,
		"GET /nodes/{name}":            c.node,
		"GET /projects":                c.projects,
		"GET /projects/{name}":         c.project,
		"GET /projects/{name}/plan":    c.plan,
		"GET /fleet":                   c.fleet,
		"GET /charts":                  c.charts,
		"GET /audit":                   c.audit,
		"GET /audit/export":            c.export,
		"GET /changes":                 c.changes,
		"GET /cli":                     c.askForCLI,
		"POST /cli":                    c.signInCLI,
		"POST /sign-out":               c.signOut,

		"GET /projects/{name}/prepare":   c.requesting(askPrepare),
		"POST /projects/{name}/prepare":  c.requesting(askPrepare),
		"GET /projects/{name}/promote":   c.requesting(askPromote),
		"POST /projects/{name}/promote":  c.requesting(askPromote),
		"GET /projects/{name}/rollback":  c.requesting(askRollback),
		"POST /projects/{name}/rollback": c.requesting(askRollback),
		"GET /projects/{name}/stop":      c.requesting(askStop),
		"POST /projects/{name}/stop":     c.requesting(askStop),
		"GET /projects/{name}/again":     c.requesting(askAgain),
		"POST /projects/{name}/again":    c.requesting(askAgain),

		"GET /projects/{name}/logs":      c.appLogs,
		"POST /projects/{name}/logs":     c.appLogs,
		"GET /projects/{name}/runbooks":  c.runbooks,
		"POST /projects/{name}/runbooks": operating(c.runRunbook, c.runbooks),
		"GET /projects/{name}/restart":   c.askToRestart,
		"POST /projects/{name}/restart":  operating(c.restart, c.askToRestart),
	} {
		mux.Handle(pattern, c.handle(c.signedIn(page)))
	}
	mux.Handle("GET /sign-in", c.handle(c.signInPage))
	mux.Handle("POST /sign-in", c.handle(c.redeem))
	mux.Handle("GET /sign-in/sso", c.handle(c.beginSSO))
	mux.Handle("GET /sign-in/callback", c.handle(c.finishSSO))
	mux.HandleFunc("GET /static/{name}", serveStatic)
	mux.Handle("/", c.handle(func(*visit) error { return fault.New(fault.NotFound, "there is no such page") }))

	sameOrigin := http.NewCrossOriginProtection()
	_ = sameOrigin.AddTrustedOrigin(url) // a proxy may have changed the Host header
	sameOrigin.SetDenyHandler(c.handle(func(*visit) error { return errForged }))
	pages := http.MaxBytesHandler(sameOrigin.Handler(mux), maxForm)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if first, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/"); first == "hooks" || strings.HasPrefix(first, "deploy.") || strings.HasPrefix(first, "grpc.") {
			api.ServeHTTP(w, r)
			return
		}
		for name, value := range map[string]string{
			"Content-Security-Policy": pagePolicy, "X-Content-Type-Options": "nosniff", "Referrer-Policy": "same-origin",
			"Cross-Origin-Opener-Policy": "same-origin", "Cache-Control": "no-store",
		} {
			w.Header().Set(name, value)
		}
		if r.ContentLength > maxForm {
			c.handle(func(*visit) error { return errFormTooLarge }).ServeHTTP(w, r)
			return
		}
		pages.ServeHTTP(w, r)
	})
}

// serveStatic lets browsers keep a file for good, as pages name it with its hash.
func serveStatic(w http.ResponseWriter, r *http.Request) {
	name := "static/" + r.PathValue("name")
	if content, err := fs.ReadFile(files, name); err == nil && r.FormValue("v") == versionOf(content) {
		w.Header().Set("Cache-Control", "max-age=31536000, immutable")
	}
	http.ServeFileFS(w, r, files, name)
}

// handle shows a page's error as a page.
func (c *console) handle(page func(*visit) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		v := &visit{ctx: client.WithAddress(r.Context(), r.RemoteAddr), w: w, r: r, secure: r.TLS != nil || strings.HasPrefix(c.url, "https:")}
		err := panics.Catch(func() error { return c.api.Explain(page(v)) })
		if err == nil || r.Context().Err() != nil {
			return
		}
		if v.Problem, v.Live, v.blocked = fault.From(err), nil, nil; v.Problem.Cause == fault.Internal {
			c.log.ErrorContext(v.ctx, "cannot show a page", "path", r.URL.Path, "error", err)
			v.Problem = fault.New(fault.Internal, "the server failed to show this page").WithHint("The server's log has the cause.")
		}
		if v.Problem.Cause.Class() == fault.ClassSignedOut {
			v.Me = nil
			v.keepUnsent()
			err = c.signInPage(v)
		} else {
			err = v.render("error", http.StatusText(client.StatusOf(v.Problem)), nil)
		}
		if err != nil {
			http.Error(w, v.Problem.Message, client.StatusOf(v.Problem))
		}
	})
}
