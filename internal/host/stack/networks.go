package stack

import (
	"context"
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/host/ownership"
)

type networkConfig struct {
	resourceConfig
	Internal, Attachable bool
	EnableIPv4           *bool `json:"enable_ipv4"`
	EnableIPv6           *bool `json:"enable_ipv6"`
	IPAM                 struct {
		Driver  string
		Options map[string]string
		Config  []poolConfig
	}
}

type poolConfig struct {
	Subnet, Gateway string
	IPRange         string            `json:"ip_range"`
	AuxAddresses    map[string]string `json:"aux_addresses"`
}

// digest is the same under each version of Compose, or an upgrade of that would have the network made again.
func (n networkConfig) digest() digest.Digest {
	if n.EnableIPv6 != nil && !*n.EnableIPv6 {
		n.EnableIPv6 = nil // Compose 2.26 prints no false
	}
	encoded, _ := json.Marshal(n)
	return digest.Of(encoded)
}

// network is the part of docker network inspect from which the engine can make a network again.
type network struct {
	resource
	ID                               string
	Internal, Attachable, EnableIPv6 bool
	EnableIPv4                       *bool `json:",omitempty"`
	IPAM                             struct {
		Driver  string
		Options map[string]string
		Config  []pool
	}
}

type pool struct {
	Subnet, Gateway, IPRange string            `json:",omitempty"`
	AuxiliaryAddresses       map[string]string `json:",omitempty"`
}

func (n Node) networks(ctx context.Context) ([]network, error) {
	if all, err := n.quick.networks(ctx); err == nil {
		return all, nil
	}
	return describe[network](ctx, n, []string{"network", "ls", "--quiet"}, "network", "inspect")
}

func networkNamed(all []network, name string) (network, bool) {
	i := slices.IndexFunc(all, func(n network) bool { return n.Name == name })
	if i < 0 {
		return network{}, false
	}
	return all[i], true
}

func (n network) isOf(stack string) bool { return n.Labels[projectLabel] == stack }

// isNeededBy is false for a stopped container that knows only an earlier network of the same name.
func (n network) isNeededBy(c container) bool {
	joined, attached := c.NetworkSettings.Networks[n.Name]
	return attached && (joined.NetworkID == n.ID || joined.NetworkID == "")
}

// differsFrom names a setting in which the network is not as the files say, or returns "". The engine fills in what
// they leave out, so only the record can tell that a setting was dropped.
func (n network) differsFrom(want networkConfig, recorded ownership.Network) string {
	if setting := n.resource.differsFrom(want.resourceConfig, "bridge"); setting != "" {
		return setting
	}
	lacksPool := slices.ContainsFunc(want.IPAM.Config, func(w poolConfig) bool {
		return !slices.ContainsFunc(n.IPAM.Config, func(p pool) bool { return p.matches(w) })
	})
	switch {
	case n.Internal != want.Internal:
		return "internal"
	case n.Attachable != want.Attachable:
		return "attachable"
	case want.EnableIPv6 != nil && *want.EnableIPv6 != n.EnableIPv6:
		return "enable_ipv6"
	case want.EnableIPv4 != nil && n.EnableIPv4 != nil && *want.EnableIPv4 != *n.EnableIPv4:
		return "enable_ipv4"
	case lacksPool || (want.IPAM.Driver != "" && want.IPAM.Driver != n.IPAM.Driver):
		return "ipam"
	case recorded.ID == n.ID && recorded.Definition != "" && recorded.Definition != want.digest():
		return "settings"
	}
	return ""
}

func (p pool) matches(want poolConfig) bool {
	same := func(got, wanted string) bool {
		return wanted == "" || canonicalAddress(got) == canonicalAddress(wanted)
	}
	return same(p.Subnet, want.Subnet) && same(p.Gateway, want.Gateway) && same(p.IPRange, want.IPRange) &&
		includes(p.AuxiliaryAddresses, want.AuxAddresses)
}

// canonicalAddress spells an address or a range as every engine would.
func canonicalAddress(s string) string {
	if prefix, err := netip.ParsePrefix(s); err == nil {
		return prefix.Masked().String()
	}
	if address, err := netip.ParseAddr(s); err == nil {
		return address.String()
	}
	return s
}

// staleNetworks returns the networks that must be made again. It refuses if that would cut off another's container.
func (d Deployment) staleNetworks(ctx context.Context, c change) (stale []string, err error) {
	for _, key := range text.Keys(c.config.Networks) {
		want := c.config.Networks[key]
		got, exists := networkNamed(c.networks, want.Name)
		if !exists || bool(want.External) {
			continue
		}
		setting := got.differsFrom(want, c.record.Networks[want.Name])
		if setting == "" || (!got.isOf(d.name()) && want.onlyNamesIt()) {
			continue
		}
		differs := fmt.Sprintf("the network %s differs from the files in its %s", want.Name, setting)
		if !got.isOf(d.name()) {
			return nil, fmt.Errorf("%s, and is not this stack's to make again: mark it external, or use another name", differs)
		}
		users, err := d.inspect(ctx, "network="+want.Name)
		if err != nil {
			return nil, err
		}
		for _, user := range users {
			if !user.isAmong(c.own) && !user.isAmong(c.taken) && !user.isSetAside() {
				return nil, fmt.Errorf("%s, and cannot be made again while the container %s uses it", differs, user.name())
			}
		}
		stale = append(stale, want.Name)
	}
	return stale, nil
}

func (n networkConfig) onlyNamesIt() bool {
	var bare networkConfig
	bare.Name = n.Name
	return n.EnableIPv6 == nil && n.digest() == bare.digest()
}

// announceNetworks records the networks that Compose is about to make, so that a stop looks for them whatever comes of it.
func announceNetworks(record *ownership.Stack, c config) {
	if record.Networks == nil {
		record.Networks = map[string]ownership.Network{}
	}
	for _, want := range c.Networks {
		if _, known := record.Networks[want.Name]; !known && !bool(want.External) {
			record.Networks[want.Name] = ownership.Network{}
		}
	}
}

// rememberNetworks records the networks that the files ask for, as the engine now has them.
func rememberNetworks(record *ownership.Stack, c config, existing []network) {
	record.Networks = map[string]ownership.Network{}
	for _, want := range c.Networks {
		switch got, exists := networkNamed(existing, want.Name); {
		case !exists || !got.isOf(record.Name):
		case bool(want.External):
			record.Networks[got.Name] = ownership.Network{ID: got.ID, External: true}
		default:
			record.Networks[got.Name] = ownership.Network{ID: got.ID, Definition: want.digest()}
		}
	}
}

// removeNetworks removes a stack's networks, but for those to keep, and those that any container needs in order to start.
func (n Node) removeNetworks(ctx context.Context, stack string, keep func(network) bool) (removed []string, err error) {
	existing, err := n.networks(ctx)
	if err != nil {
		return nil, err
	}
	for _, unwanted := range filter(existing, func(got network) bool { return got.isOf(stack) && !keep(got) }) {
		users, err := n.inspect(ctx, "network="+unwanted.Name)
		if err != nil {
			return removed, err
		}
		if slices.ContainsFunc(users, unwanted.isNeededBy) {
			continue
		}
		if err := n.tell(ctx, "network", "rm", unwanted.ID); err != nil {
			return removed, err
		}
		removed = append(removed, unwanted.Name)
	}
	return removed, nil
}

// removeDroppedNetworks removes the stack's networks that the record no longer has.
func (n Node) removeDroppedNetworks(ctx context.Context) error {
	record, err := n.record()
	if err != nil {
		return err
	}
	_, err = n.removeNetworks(ctx, record.Name, func(got network) bool { return record.Networks[got.Name].ID != "" })
	return err
}
