package expr

import "github.com/countersign-deploy/countersign/internal/model/peers"

// peersValue gives a group that is unknown one peer, all hidden, so that a mistake in a loop over it still shows.
func peersValue(groups peers.Groups) map[string]Value {
	value := make(map[string]Value, len(groups))
	for name, g := range groups {
		list := make([]Value, 0, len(g.Nodes))
		for _, p := range g.Nodes {
			labels := make(map[string]Value, len(p.Labels))
			for key, label := range p.Labels {
				labels[key] = label
			}
			list = append(list, map[string]Value{"name": p.Name, "address": p.Address, "labels": labels})
		}
		if g.Unknown {
			field := func(field string) Value { return hide("peers."+name+"[0]."+field, "peers."+name) }
			list = append(list, map[string]Value{"name": field("name"), "address": field("address"), "labels": field("labels")})
		}
		value[name] = list
	}
	return value
}
