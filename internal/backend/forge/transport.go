package forge

import (
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/credential"
	"github.com/countersign-deploy/countersign/internal/base/netguard"
)

const (
	callTimeout  = 20 * time.Second
	maxReply     = 32 << 20
	maxRefusal   = 4 << 10
	maxRedirects = 3
	// A forge that limits us, and does not say for how long, is left alone for usualLimit.
	usualLimit = time.Minute
	maxLimit   = time.Hour
)

// Error is a failed call. It repeats nothing that the forge sent, which could include the token.
type Error struct {
	// Status is that of the answer, or 0.
	Status int
	// Wait is how long the forge has asked to be left alone, or 0.
	Wait time.Duration

	host, why string
	answered  bool
	// said is the start of the answer, for telling one refusal from another.
	said string
}

func (e *Error) Error() string { return e.host + ": " + e.why }

// StopsAll reports whether any other call would fail too, since the forge is down, limits us or refuses the token.
func (e *Error) StopsAll() bool {
	isDown := e.Status >= http.StatusBadGateway && e.Status <= http.StatusGatewayTimeout
	return !e.answered || isDown || e.Wait > 0 || e.Status == http.StatusUnauthorized
}

// statusOf returns 0 unless the forge refused.
func statusOf(err error) int {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal.Status
	}
	return 0
}

// word replaces what a library says, since that may quote the forge.
func (c *Client) word(err error) error {
	if err == nil || errors.Is(err, ErrNoCommit) {
		return err
	}
	if ours, ok := errors.AsType[*Error](err); ok {
		return ours
	}
	return &Error{host: c.host, why: netguard.Describe(err, 0)}
}

// transport reaches one origin, so that no redirect can take the token elsewhere. It turns each refusal into an *Error.
type transport struct {
	origin  *url.URL
	guarded *netguard.Transport
}

func newTransport(origin *url.URL, authority string) *transport {
	// An admin named the host by setting the forge.
	return &transport{origin: origin, guarded: netguard.Guard{}.With(origin.Host).Transport([]byte(authority))}
}

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	host := credential.NormalHost(credential.Forge, req.URL.Host)
	if req.URL.Scheme != t.origin.Scheme || (host != t.origin.Host && req.URL.Host != t.origin.Host) {
		return nil, &Error{host: t.origin.Host, why: "it redirects to another host, which is not sent the token"}
	}
	res, err := t.guarded.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	if res.StatusCode < http.StatusBadRequest {
		res.Body = http.MaxBytesReader(nil, res.Body, maxReply)
		return res, nil
	}
	defer res.Body.Close()
	said, _ := io.ReadAll(io.LimitReader(res.Body, maxRefusal))
	return nil, refusal(t.origin.Host, res, string(said), time.Now())
}

// checkRedirect refuses one that turns a write into a read, which would pass for a success.
func checkRedirect(req *http.Request, via []*http.Request) error {
	if len(via) <= maxRedirects && req.Method == via[0].Method {
		return nil
	}
	return &Error{host: via[0].URL.Host, why: "it redirects, so the repository may have moved"}
}

var advice = map[int]string{
	http.StatusUnauthorized: "; the token is wrong, or has expired",
	http.StatusForbidden:    "; the token may lack a permission",
	http.StatusNotFound:     "; check the repository's path, and that the token may write there",
}

func refusal(host string, res *http.Response, said string, now time.Time) *Error {
	e := &Error{Status: res.StatusCode, Wait: askedWait(res, said, now), host: host, answered: true, said: said}
	if e.why = netguard.Describe(nil, e.Status); e.Wait == 0 {
		e.why += advice[e.Status]
	} else if e.Status < http.StatusInternalServerError {
		e.why += "; the token is past its rate limit"
	}
	return e
}

// askedWait reads the ways in which the forges tell of a rate limit. GitHub may do so with a 403.
func askedWait(res *http.Response, said string, now time.Time) time.Duration {
	bounded := func(seconds int64) time.Duration {
		return time.Duration(min(max(seconds, 1), int64(maxLimit.Seconds()))) * time.Second
	}
	if seconds, err := strconv.ParseInt(res.Header.Get("Retry-After"), 10, 64); err == nil {
		return bounded(seconds)
	}
	isSpent := res.Header.Get("X-Ratelimit-Remaining") == "0"
	if reset, err := strconv.ParseInt(res.Header.Get("X-Ratelimit-Reset"), 10, 64); err == nil && isSpent {
		// The reset is by the forge's clock.
		if theirs, err := http.ParseTime(res.Header.Get("Date")); err == nil {
			now = theirs
		}
		return bounded(reset - now.Unix())
	}
	if res.StatusCode == http.StatusTooManyRequests || strings.Contains(said, "rate limit") {
		return usualLimit
	}
	return 0
}

// says reports whether the forge refused with this status, and with these words among others.
func says(err error, status int, words string) bool {
	refusal, ok := errors.AsType[*Error](err)
	return ok && refusal.Status == status && strings.Contains(refusal.said, words)
}
