// Package webhook words a receipt for another system, signs it, and posts it to an allowed address.
package webhook

import (
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/credential"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/memo"
	"github.com/countersign-deploy/countersign/internal/base/netguard"
)

// Allowed is where webhooks may post: host names, which may start with "*.", IP addresses and ranges.
type Allowed []string

var isName = memo.Pattern(`^(\*\.)?([a-z0-9-]{1,63}\.){0,8}[a-z][a-z0-9-]{0,62}$`)

// Check refuses an entry that is none of those.
func (a Allowed) Check() error {
	for _, entry := range a {
		if _, isRange := netguard.ParseRange(entry); !isRange && !isName(entry) {
			return fault.New(fault.InvalidArgument, "%.140q is not a host name, an IP address or a range", entry).
				WithHint("Write it with no scheme, port or path: hooks.example.com, *.example.com or 10.1.0.0/16.")
		}
	}
	return nil
}

func (a Allowed) hasName(host string) bool {
	return slices.ContainsFunc(a, func(entry string) bool {
		suffix, wild := strings.CutPrefix(entry, "*")
		return host == entry || (wild && strings.HasSuffix(host, suffix))
	})
}

// mayDial keeps an allowed name from being pointed at the server's own network, unless that is allowed too.
func (a Allowed) mayDial(addr netip.Addr) error {
	if netguard.Ranges(a).Permit(addr) {
		return nil
	}
	return fault.New(fault.AddressNotAllowed, "%s is not a public address, and no allowed range has it", addr.Unmap())
}

// Parse refuses a URL that a webhook may not post to. Its errors contain nothing of the URL but the host.
func (a Allowed) Parse(raw string) (*url.URL, error) {
	u, err := url.Parse(raw)
	if err != nil || !credential.IsGuarded(u) {
		return nil, fault.New(fault.InvalidArgument, "a webhook needs an https URL")
	}
	host := strings.ToLower(u.Hostname())
	if addr, err := netip.ParseAddr(host); (err == nil && netguard.Ranges(a).Contain(addr)) || a.hasName(host) {
		return u, nil
	}
	return nil, fault.New(fault.AddressNotAllowed, "webhooks may not post to %.140s", host).WithHint("An admin of the installation allows it with: deployctl webhook allow %.140s", host)
}
