package stack

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
)

// errNotFound is the engine's answer for an object or a path that it does not have.
var errNotFound = errors.New("not found")

// engineAPI speaks to the engine, for what docker has no command for, or would take too long over.
// Every call on the zero value fails.
type engineAPI struct {
	transport *http.Transport
	close     func()
}

// openAPI connects through docker, so that it reaches the same engine, however that is configured.
func (n Node) openAPI(ctx context.Context) engineAPI {
	var running sync.WaitGroup
	open, hangUp := context.WithCancel(ctx)
	dial := func(context.Context, string, string) (net.Conn, error) {
		// Its input is a file, or the end of the process would be noticed only when we next write to it.
		stdin, feed, err := os.Pipe()
		if err != nil {
			return nil, err
		}
		ours, theirs := net.Pipe()
		running.Go(func() {
			defer feed.Close()
			_, _ = io.Copy(feed, theirs)
		})
		running.Go(func() {
			defer stdin.Close()
			defer theirs.Close()
			defer context.AfterFunc(open, func() { _ = theirs.Close() })()
			argv := []string{"docker", "system", "dial-stdio"}
			p := Process{Argv: argv, Env: environment(), Stdin: stdin, Stdout: theirs, Quiet: true}
			_ = n.Run(open, p) // the request fails
		})
		return ours, nil
	}
	return engineAPI{transport: &http.Transport{DialContext: dial, MaxIdleConnsPerHost: 16}, close: func() {
		hangUp()
		running.Wait()
	}}
}

// openLastingAPI is openAPI for a connection that outlives ctx. It dials a local engine itself, so that no docker
// process has to stay. Probes use it, since a process for each would cost more than the rest of an idle agent.
func (n Node) openLastingAPI(ctx context.Context) engineAPI {
	endpoint, _ := n.probe(ctx, "docker", "context", "inspect", "--format", "{{.Endpoints.docker.Host}}")
	socket, isLocal := strings.CutPrefix(endpoint, "unix://")
	if !isLocal {
		return n.openAPI(context.WithoutCancel(ctx))
	}
	transport := &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", socket)
	}}
	return engineAPI{transport: transport, close: transport.CloseIdleConnections}
}

// call sends body as JSON. The caller closes the answer.
func (api engineAPI) call(ctx context.Context, method, path string, body any) (io.ReadCloser, error) {
	if api.transport == nil {
		return nil, errors.New("there is no connection to the engine")
	}
	var encoded bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&encoded).Encode(body); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, "http://docker"+path, &encoded)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := api.transport.RoundTrip(request)
	if err != nil {
		return nil, fmt.Errorf("ask the engine: %w", err)
	}
	if response.StatusCode < http.StatusBadRequest {
		return response.Body, nil
	}
	defer response.Body.Close()
	var refusal struct{ Message string }
	_ = json.NewDecoder(response.Body).Decode(&refusal)
	if response.StatusCode == http.StatusNotFound {
		return nil, fmt.Errorf("%w: %s", errNotFound, refusal.Message)
	}
	return nil, fmt.Errorf("the engine answers %s: %s", response.Status, refusal.Message)
}

func (api engineAPI) get(ctx context.Context, path string, into any) error {
	answer, err := api.call(ctx, http.MethodGet, path, nil)
	if err != nil {
		return err
	}
	defer answer.Close()
	// Only an answer that is read to its end leaves the connection fit for the next call.
	encoded, err := io.ReadAll(answer)
	if err != nil {
		return err
	}
	return json.Unmarshal(encoded, into)
}

func (api engineAPI) post(ctx context.Context, path string, body any) error {
	answer, err := api.call(ctx, http.MethodPost, path, body)
	if err != nil {
		return err
	}
	return answer.Close()
}
