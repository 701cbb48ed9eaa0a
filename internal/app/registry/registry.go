// Package registry resolves an image's tag to its digest, and fetches images for bundles.
package registry

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/countersign-deploy/countersign/internal/base/credential"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/netguard"
)

const timeout = 30 * time.Second

// dockerHub are the hosts behind an image's short name. They need no naming where only a proxy can look them up.
var dockerHub = []string{"index.docker.io", "registry-1.docker.io", "auth.docker.io"}

// Logins returns a project's credential for a registry, or the zero one.
type Logins func(ctx context.Context, host string) (credential.Credential, error)

// Resolve returns the digest that a reference has now: that of its index, for an image with several platforms.
func Resolve(ctx context.Context, reference string, logins Logins, guard netguard.Guard) (digest.Digest, error) {
	ref, err := name.ParseReference(reference)
	if err != nil {
		return "", fault.New(fault.InvalidApp, "%q is not an image's name: %v", reference, err)
	}
	host := credential.NormalHost(credential.Registry, ref.Context().RegistryStr())
	c, err := logins(ctx, host)
	if err != nil {
		return "", err
	}
	// The server's admin has named a helper's host.
	if c.Helper != "" {
		guard = guard.With(host)
	}
	base := guard.With(dockerHub...).Transport([]byte(c.Trust))
	defer base.CloseIdleConnections()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	options := []remote.Option{
		remote.WithContext(ctx), remote.WithAuth(authenticator(c)), remote.WithTransport(secureOnly{base}),
		remote.WithRetryBackoff(remote.Backoff{Duration: 200 * time.Millisecond, Factor: 2, Steps: 2}),
	}
	// HEAD does not count against Docker Hub's rate limit, but not every registry answers it in full.
	if found, err := remote.Head(ref, options...); err == nil {
		return digest.Parse(found.Digest.String())
	} else if refusal := explain(err, reference, host, c); !fault.Is(refusal, fault.RegistryUnreachable) || ctx.Err() != nil {
		return "", refusal
	}
	found, err := remote.Get(ref, options...)
	if err != nil {
		return "", explain(err, reference, host, c)
	}
	return digest.Parse(found.Digest.String())
}

// SameRepository reports whether two references differ at most in their tags or digests, or in how they are spelt.
func SameRepository(a, b string) bool {
	first, err := name.ParseReference(a)
	if err != nil {
		return false
	}
	second, err := name.ParseReference(b)
	return err == nil && first.Context().Name() == second.Context().Name()
}

func authenticator(c credential.Credential) authn.Authenticator {
	switch {
	case c.Secret == "":
		return authn.Anonymous
	case c.User == credential.IdentityTokenUser:
		return authn.FromConfig(authn.AuthConfig{Username: c.User, IdentityToken: c.Secret})
	}
	return &authn.Basic{Username: c.User, Password: c.Secret}
}

// secureOnly is needed because the library falls back to plain HTTP on private addresses.
type secureOnly struct{ http.RoundTripper }

func (s secureOnly) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.URL.Scheme != "https" && !credential.IsLoopback(req.URL.Host) {
		return nil, fmt.Errorf("plain http to %s is refused", req.URL.Host)
	}
	return s.RoundTripper.RoundTrip(req)
}

func explain(err error, reference, host string, c credential.Credential) error {
	const ifLocal = "If only the nodes have it, an admin says so with: deployctl project set PROJECT --local-image %s"
	if refusal, ok := errors.AsType[*netguard.Refusal](err); ok {
		refused := refusal.Fault("the image "+reference, credential.Registry)
		return refused.WithHint("%s "+ifLocal, refused.Hint, reference)
	}
	var status int
	if failure, ok := errors.AsType[*transport.Error](err); ok {
		status = failure.StatusCode
	}
	switch denied := status == http.StatusUnauthorized || status == http.StatusForbidden; {
	case status == http.StatusNotFound:
		return fault.New(fault.ImageNotFound, "%s has no image %s", host, reference).WithHint("Push it. "+ifLocal, reference)
	case denied && c.Helper != "":
		return fault.New(fault.NoAccess, "%s refused the login from the server's %s for %s", host, c.Helper, reference).
			WithHint("The server's admin lets the helper's identity pull that image.")
	case denied && c.Secret != "":
		return fault.New(fault.NoAccess, "%s refused the project's credential for %s", host, reference).
			WithHint("An admin replaces it with: deployctl credential set PROJECT registry %s --user USER", host)
	case denied:
		return fault.New(fault.NoAccess, "the image %s is private, or does not exist", reference).
			WithHint("An admin stores a login with: deployctl credential set PROJECT registry %s --user USER. "+ifLocal, host, reference)
	}
	return fault.New(fault.RegistryUnreachable, "cannot resolve the image %s: %s", reference, netguard.Describe(err, status)).
		WithHint("Try again, or keep the running images with --keep-images. "+ifLocal, reference)
}
