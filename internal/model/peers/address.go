package peers

import (
	"net/netip"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/memo"
)

const maxHostName = 253

// The last label starts with a letter, since a resolver reads 10.1 and 0x7f.1 as IP addresses.
var isHostName = memo.Pattern(`^([a-z0-9]([a-z0-9_-]{0,61}[a-z0-9])?\.)*[a-z]([a-z0-9_-]{0,61}[a-z0-9])?\.?$`)

// ParseAddress returns an IP address or a host name in one spelling. It has no character that means something to a
// config file or a shell.
func ParseAddress(given string) (string, error) {
	if strings.HasPrefix(given, "cstoken_") || strings.HasPrefix(given, "cspool.") {
		return "", fault.New(fault.InvalidArgument, "that is a token, and not an address")
	}
	if ip, err := netip.ParseAddr(given); err == nil && ip.Zone() == "" {
		return ip.Unmap().String(), nil
	}
	if name := strings.ToLower(given); len(name) == len(given) && len(name) <= maxHostName && isHostName(name) {
		return name, nil
	}
	return "", fault.New(fault.InvalidArgument,
		"%.140q is not a valid address: use an IP address or a host name, with no port, brackets or zone", given)
}
