package signed

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

// Origin is where a web page comes from, as a browser writes it: https://sign.example.com.
type Origin string

// hostName leaves out IP addresses, to which no passkey can be bound: the last label starts with a letter.
var hostName = regexp.MustCompile(`^([a-z0-9_-]+\.)*[a-z][a-z0-9-]*$`)

var defaultPorts = map[string]int{"https": 443, "http": 80}

// ParseOrigin reads the address of a signing page. It refuses an address at which browsers offer no passkeys.
func ParseOrigin(address string) (Origin, error) {
	u, err := url.Parse(strings.TrimSuffix(strings.ToLower(address), "/"))
	if err != nil || defaultPorts[u.Scheme] == 0 || u.Host == "" {
		return "", fmt.Errorf("%.100q is not an origin such as https://sign.example.com", address)
	}
	host := u.Hostname()
	switch {
	case u.String() != u.Scheme+"://"+u.Host:
		return "", fmt.Errorf("%.100q has more than a scheme, a host and a port: the page needs a host of its own", address)
	case !hostName.MatchString(host):
		return "", fmt.Errorf("%.100q needs a host name in ASCII, as a passkey cannot belong to an IP address", address)
	case u.Scheme == "http" && host != "localhost" && !strings.HasSuffix(host, ".localhost"):
		return "", fmt.Errorf("%.100q needs https, as browsers offer passkeys over http only on localhost", address)
	}
	origin := u.Scheme + "://" + host
	if u.Port() == "" {
		return Origin(origin), nil
	}
	port, err := strconv.ParseUint(u.Port(), 10, 16)
	if err != nil || port == 0 {
		return "", fmt.Errorf("%.100q has no valid port", address)
	}
	if int(port) != defaultPorts[u.Scheme] {
		origin += fmt.Sprintf(":%d", port)
	}
	return Origin(origin), nil
}

// Host returns the relying party of the passkeys that sign at the origin.
func (o Origin) Host() string {
	_, rest, _ := strings.Cut(string(o), "://")
	host, _, _ := strings.Cut(rest, ":")
	return host
}

// CheckOrigin says why a verified approval does not count where passkeys must sign at the given origin, which is empty
// if there is none. An SSH key's approval always passes. The error completes "the signature does not count, as".
func (a Approval) CheckOrigin(signing Origin) error {
	switch {
	case !a.IsByPasskey():
		return nil
	case signing == "":
		return errors.New("it is by a passkey, and no signing origin is set")
	case a.Origin != signing:
		return fmt.Errorf("it was made at %.100q, and the signing origin is %s", a.Origin, signing)
	case a.RelyingParty != signing.Host():
		// Every other page under a parent domain can use a passkey of that domain.
		return fmt.Errorf("its passkey belongs to %.100q, and not to %s alone", a.RelyingParty, signing.Host())
	case !a.UserVerified:
		return errors.New("the device did not verify its user with a PIN, a fingerprint or a face")
	}
	return nil
}
