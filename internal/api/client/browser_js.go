package client

import (
	"net/http"
	"strings"
)

// InBrowser returns a client that calls through the browser's fetch.
func InBrowser(c Context) (*Client, error) {
	if _, _, err := c.Endpoint(); err != nil {
		return nil, err
	}
	return over(bearer{fetch{}, c.Token}, strings.TrimSuffix(c.Server, "/"), func() {}, ""), nil
}

type fetch struct{}

func (fetch) RoundTrip(req *http.Request) (*http.Response, error) {
	// Some browsers would ask the server's leave to send it.
	req.Header.Del("User-Agent")
	// net/http passes these to fetch as options.
	req.Header.Set("js.fetch:redirect", "error")
	req.Header.Set("js.fetch:credentials", "omit")
	// A transport uses fetch only if it has no dialer.
	return new(http.Transport).RoundTrip(req)
}
