package dev

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/disk"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/model/signed"
	"github.com/countersign-deploy/countersign/internal/model/trust"
)

// signingPage is the static signing page, on an origin apart from the console's. It is zero if the page is not built.
type signingPage struct {
	origin signed.Origin
	server *http.Server
}

// findSigningPage returns "" if no folder was named, and none is beside the program.
func (cfg Config) findSigningPage() (string, error) {
	hasPage := func(dir string) bool {
		_, err := os.Stat(filepath.Join(dir, "signer.wasm.gz"))
		return err == nil
	}
	if cfg.SignerDir != "" && !hasPage(cfg.SignerDir) {
		return "", fault.New(fault.InvalidArgument, "%s has no signing page", cfg.SignerDir).WithHint("Build it with: make signer")
	}
	if cfg.SignerDir != "" {
		return cfg.SignerDir, nil
	}
	self, err := os.Executable()
	if beside := filepath.Join(filepath.Dir(self), "signer"); err == nil && hasPage(beside) {
		return beside, nil
	}
	return "", nil
}

func (cfg Config) serveSigningPage(ctx context.Context, serverURL string) (signingPage, error) {
	dir, err := cfg.findSigningPage()
	if dir == "" {
		return signingPage{}, err
	}
	listener, port, err := cfg.listenForSigning(ctx)
	if err != nil {
		return signingPage{}, err
	}
	files := http.NewServeMux()
	files.Handle("GET /", http.FileServer(http.Dir(dir)))
	files.HandleFunc("GET /config.json", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, "{\"server\": %q}\n", serverURL)
	})
	// The first node's own file, so that there is no copy to keep up.
	files.HandleFunc("GET /trust.yaml", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		http.ServeFile(w, r, filepath.Join(cfg.Dir, "nodes", nodeName(1), trust.FileName))
	})
	page := signingPage{
		origin: signed.Origin("http://signer.localhost:" + port),
		server: &http.Server{Handler: files, ReadHeaderTimeout: 10 * time.Second},
	}
	go func() { _ = page.server.Serve(listener) }() // It ends with stop.
	return page, nil
}

// listenForSigning takes the same port at each start, since that is part of the origin that trust files name.
func (cfg Config) listenForSigning(ctx context.Context) (listener net.Listener, port string, err error) {
	portFile := filepath.Join(cfg.Dir, "signer.port")
	port = "0"
	if saved, err := os.ReadFile(portFile); err == nil {
		port = strings.TrimSpace(string(saved))
	}
	if listener, err = new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:"+port); err != nil {
		return nil, "", fault.New(fault.InvalidArgument, "cannot serve the signing page: %v", err).
			WithHint("To take another port, delete %s. Then change signing_origin in the trust files.", portFile)
	}
	if _, port, err = net.SplitHostPort(listener.Addr().String()); err == nil {
		err = disk.WriteFile(portFile, []byte(port+"\n"), 0o600)
	}
	if err != nil {
		_ = listener.Close()
		return nil, "", err
	}
	return listener, port, nil
}

func (p signingPage) stop() {
	if p.server != nil {
		_ = p.server.Close()
	}
}

// steps tells a newcomer how to approve with a passkey.
func (p signingPage) steps(cfg Config) string {
	if p.server == nil {
		return "To try passkeys, run make signer or unpack signer_VERSION.tar.gz, and name that folder with --signer-dir.\n"
	}
	return fmt.Sprintf(`To approve with a passkey:
  1. Make one at %s/#new&user=reviewer
  2. Save the trust file that the page shows as trust.yaml, and give it to the nodes:
       for node in %s/*/; do cp trust.yaml "$node"; done
  3. Make a project that asks for a signature, from a git repository with a deploy.yaml, and prepare a change:
       echo 'signatures: 1' > policy.yaml
       deployctl project set hello --repo REPOSITORY --all --policy policy.yaml
       deployctl --context author prepare hello
  4. In the console, as reviewer, press Approve.
`, p.origin, quote(filepath.Join(cfg.Dir, "nodes")))
}
