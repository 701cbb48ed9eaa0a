// Package credential contains what a project needs to reach its git servers, its registries and its forge.
package credential

import (
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/memo"
)

// Kind is how a host is spoken to.
type Kind string

// The kinds.
const (
	HTTPS    Kind = "https"
	SSH      Kind = "ssh"
	Registry Kind = "registry"
	Forge    Kind = "forge"
)

// Credential is for one host, and is never sent to another.
type Credential struct {
	Kind Kind `json:"kind"`
	// Host has a port only if that is not the usual one.
	Host string `json:"host"`
	User string `json:"user,omitempty"`
	// Secret is a token, a password or a private key.
	Secret string `json:"secret,omitempty"`
	// Trust is the host's keys for SSH, and otherwise the PEM certificates of a private authority.
	Trust string `json:"trust,omitempty"`
	// App takes the place of Secret. The server exchanges it for a token before each use.
	App *GitHubApp `json:"app,omitempty"`

	// The rest is never stored. FromApp marks an app's token, and Failure says why an app got none.
	FromApp bool         `json:"from_app,omitempty"`
	Failure *fault.Error `json:"failure,omitempty"`
	// Helper names the program that gave the secret.
	Helper string `json:"-"`
}

// IdentityTokenUser is the user name by which Docker marks a secret as a refresh token for the registry's token service.
const IdentityTokenUser = "<token>"

// Set is all of a project's credentials.
type Set []Credential

// For returns the credential for a host, or the zero one.
func (s Set) For(kind Kind, host string) Credential {
	host = NormalHost(kind, host)
	if i := slices.IndexFunc(s, func(c Credential) bool { return c.Kind == kind && c.Host == host }); i >= 0 {
		return s[i]
	}
	return Credential{}
}

// NormalHost spells a host in the one way that credentials are filed under.
func NormalHost(kind Kind, host string) string {
	host = strings.ToLower(host)
	switch {
	case kind == SSH:
		return strings.TrimSuffix(host, ":22")
	case kind == Registry && (host == "index.docker.io" || host == "registry-1.docker.io"):
		return "docker.io"
	}
	return strings.TrimSuffix(host, ":443")
}

// IsLoopback reports whether a host, with or without a port, is this machine.
func IsLoopback(host string) bool {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	return host == "localhost" || net.ParseIP(strings.Trim(host, "[]")).IsLoopback()
}

// IsGuarded reports whether a URL is https, or is http that does not leave this machine.
func IsGuarded(u *url.URL) bool {
	return u.Hostname() != "" && (u.Scheme == "https" || (u.Scheme == "http" && IsLoopback(u.Host)))
}

var isHost = memo.Pattern(`^([a-z0-9._-]{1,253}|\[[0-9a-f:]{2,45}\])(:\d{1,5})?$`)

// Describe checks the credential, and words it without its secret.
func (c Credential) Describe() (string, error) {
	invalid := func(format string, args ...any) (string, error) {
		return "", fault.New(fault.InvalidArgument, format, args...)
	}
	if c.App != nil {
		if err := c.checkApp(); err != nil {
			return "", err
		}
	}
	switch {
	case !isHost(c.Host):
		return invalid("a host is a name or address, with a port if need be, and with no scheme, user or path")
	case c.Kind == SSH:
		signer, err := ssh.ParsePrivateKey([]byte(c.Secret))
		if err != nil {
			return invalid("the SSH key must be a private key with no passphrase")
		}
		hostKeys, err := c.HostKeys()
		if err != nil {
			return "", fault.New(fault.InvalidArgument, "%v", err).WithHint("Save the output of ssh-keyscan for the host, and check it against the fingerprints that the host publishes.")
		}
		var pinned []string
		for _, key := range hostKeys {
			pinned = append(pinned, ssh.FingerprintSHA256(key))
		}
		return fmt.Sprintf("key %s; host key %s", ssh.FingerprintSHA256(signer.PublicKey()), strings.Join(pinned, " or ")), nil
	case c.Kind != HTTPS && c.Kind != Registry && c.Kind != Forge:
		return invalid("the kind of credential must be https, ssh, registry or forge")
	case c.Kind == Forge && (c.User != "" || (c.Secret == "" && c.App == nil)):
		return invalid("a forge needs a token or a GitHub App, and no user name")
	case c.Trust != "" && !x509.NewCertPool().AppendCertsFromPEM([]byte(c.Trust)):
		return invalid("the authority's file contains no PEM certificate")
	case c.Secret == "" && c.Trust == "" && c.App == nil:
		return "anonymous", nil
	case strings.ContainsAny(c.Secret, "\r\n") && c.Kind != Registry:
		return invalid("the token must be one line")
	case c.Secret != "" && c.User == "" && c.Kind == Registry:
		return invalid("a registry needs a user name with its password or token")
	}
	var parts []string
	if c.App != nil {
		parts = append(parts, c.App.String())
	}
	if c.Secret != "" {
		parts = append(parts, strings.TrimSuffix("token of "+c.User, " of "))
	}
	if c.Trust != "" {
		parts = append(parts, "private authority")
	}
	return strings.Join(parts, "; "), nil
}

// HostKeys reads the pinned keys, given as ssh-keyscan prints them or as bare public keys.
func (c Credential) HostKeys() ([]ssh.PublicKey, error) {
	var keys []ssh.PublicKey
	for line := range strings.Lines(c.Trust) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		// To this parser, the host name in front of a key is an option.
		key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line))
		if err != nil || line[0] == '@' {
			return nil, errors.New("a line of the host keys is not a plain public key")
		}
		keys = append(keys, key)
	}
	if len(keys) == 0 {
		return nil, errors.New("SSH needs the host's key, so that nobody else can pose as it")
	}
	return keys, nil
}
