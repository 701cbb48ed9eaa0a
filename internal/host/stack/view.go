package stack

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// view is the engine as Compose is to see it. It always lacks the stack's containers that were started by hand. Labels
// cannot be changed, and Compose would delete or start any container that has those of its project.
type view struct {
	stack string
	// hidden are the IDs of more containers to leave out.
	hidden []string
	// amend, if set, may change a call.
	amend func(*http.Request) error
}

// serveView serves the view on a private socket.
func (n Node) serveView(ctx context.Context, v view) (host string, closeView func(), err error) {
	// Not in the work folder: the path of a socket must be short. Only the agent's user can enter this one.
	dir, err := os.MkdirTemp("", "countersign")
	if err != nil {
		return "", nil, err
	}
	socket := filepath.Join(dir, "docker.sock")
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", socket)
	if err != nil {
		_ = os.RemoveAll(dir)
		return "", nil, err
	}
	api := n.openAPI(ctx)
	engine := &httputil.ReverseProxy{
		Transport:      api.transport,
		FlushInterval:  -1,
		ErrorLog:       log.New(io.Discard, "", 0), // Compose reports a call that fails
		Rewrite:        func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", "docker" },
		ModifyResponse: v.hide,
	}
	server := &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if v.amend != nil {
			if err := v.amend(r); err != nil {
				http.Error(w, err.Error(), http.StatusBadRequest)
				return
			}
		}
		engine.ServeHTTP(w, r)
	})}
	go func() { _ = server.Serve(listener) }()
	return "unix://" + socket, func() {
		_ = server.Close()
		api.close()
		_ = os.RemoveAll(dir)
	}, nil
}

func (v view) hide(r *http.Response) error {
	if !strings.HasSuffix(r.Request.URL.Path, "/containers/json") || r.StatusCode != http.StatusOK {
		return nil
	}
	defer r.Body.Close()
	var listed []json.RawMessage
	if err := json.NewDecoder(r.Body).Decode(&listed); err != nil {
		return err
	}
	shown := []json.RawMessage{}
	for _, entry := range listed {
		var c struct {
			ID     string
			Labels map[string]string
		}
		if err := json.Unmarshal(entry, &c); err != nil {
			return err
		}
		isForeign := c.Labels[projectLabel] == v.stack && c.Labels[ownerLabel] == ""
		if !isForeign && !slices.Contains(v.hidden, c.ID) {
			shown = append(shown, entry)
		}
	}
	body, err := json.Marshal(shown)
	r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	r.Header.Set("Content-Length", strconv.Itoa(len(body)))
	return err
}

// onEngine points Compose at a socket, in place of however the agent reaches the engine.
func (p project) onEngine(host string) project {
	p.env = append(filter(p.env, func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return name != "DOCKER_CONTEXT" && name != "DOCKER_TLS_VERIFY" && name != "DOCKER_CERT_PATH"
	}), "DOCKER_HOST="+host)
	return p
}
