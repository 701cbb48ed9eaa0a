package plan

import "slices"

// Downtime says whether a service is out of reach while its containers are replaced. A higher one is worse.
type Downtime int

// The answers.
const (
	StaysUp Downtime = iota
	// DownIfNetworkChanged is for a reader who does not know the earlier stack.
	DownIfNetworkChanged
	// MayFailOnce is for containers that were made without start-first. Docker answers for their names until they stop.
	MayFailOnce
	// MayFailUnchecked is for a new container that gets requests whether or not it is ready.
	MayFailUnchecked
	// MayFailAtProxy is for clients that are not known to leave an old container before it stops.
	MayFailAtProxy
	// DownForNetwork is for a network that is made again, which no container can be on meanwhile.
	DownForNetwork
	// DownForPort is for an old container that publishes a port, which another service may need.
	DownForPort
	Down
)

// AtBest judges an update that nothing else is in the way of.
func (s StartFirst) AtBest() Downtime {
	switch {
	case !s.ProxyFollows:
		return MayFailAtProxy
	case !s.Checked:
		return MayFailUnchecked
	}
	return StaysUp
}

// DowntimeOf judges a service that runs as in one stack, and gets new containers as in the other.
func DowntimeOf(service string, before, after Stack) Downtime {
	was, is := before.Service(service), after.Service(service)
	switch {
	case is.StartFirst == nil || is.Replicas == 0:
		return Down
	case len(was.Ports) > 0 && was.StartFirst == nil:
		return DownForPort
	}
	worst := is.StartFirst.AtBest()
	if was.StartFirst == nil {
		worst = max(worst, MayFailOnce)
	}
	for _, network := range after.Networks {
		i := slices.IndexFunc(before.Networks, func(n Resource) bool {
			return n.Name == network.Name && (n.Name != "" || n.Key == network.Key)
		})
		if i < 0 || network.External {
			continue
		}
		old := before.Networks[i]
		// A service's definition covers those of its networks.
		isUnchanged := func(user string) bool { return before.Service(user).Definition == after.Service(user).Definition }
		switch {
		case !slices.Contains(network.Users, service) && !slices.Contains(old.Users, service):
		case old.Definition != "" && old.Definition == network.Definition, slices.ContainsFunc(network.Users, isUnchanged):
		case old.Definition == "": // no service was start-first, so the answer is already a doubt
		default:
			worst = max(worst, DownForNetwork)
		}
	}
	return worst
}
