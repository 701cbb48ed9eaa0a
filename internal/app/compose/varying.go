package compose

import (
	"context"
	"maps"
	"reflect"
	"slices"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
)

// Load reads the stack. It returns nil if the app has no Compose file.
//
// It reads the files again with the other value of each varying variable. That shows which services use
// the variable, by whatever route, and that it decides nothing which Prepare fixes for all nodes.
func Load(ctx context.Context, in Input) (*Result, error) {
	result, err := read(ctx, in)
	if result == nil || err != nil {
		return nil, err
	}
	flawed := map[string]bool{}
	for _, found := range result.Flaws {
		flawed[found.Message] = true
	}
	for _, name := range text.Keys(in.Varying) {
		probe := in
		probe.Vars = maps.Clone(in.Vars)
		probe.Vars[name] = in.Varying[name]
		other, err := read(ctx, probe)
		if err != nil {
			return nil, err
		}
		if other == nil || !reflect.DeepEqual(result.fixed(), other.fixed()) {
			return nil, fault.New(fault.InvalidApp, "the variable %s is a secret or differs by node, and it decides an image, a file, a mount, a service or a count of replicas", name).
				WithHint("Those are approved once, for all nodes. Use it in settings such as environment, command or ports.")
		}
		// A service may be privileged on only some nodes.
		result.HostAccess = append(result.HostAccess, other.HostAccess...)
		for _, found := range other.Flaws {
			result.addFlaw(found, flawed)
		}
		for i := range result.Stack.Services {
			if s := &result.Stack.Services[i]; s.Definition != other.Stack.Services[i].Definition {
				s.Reads = append(s.Reads, name)
			}
		}
	}
	return result, nil
}

// fixed returns what must be the same on every node.
func (r Result) fixed() Result {
	r.Warnings, r.Flaws, r.Deliveries, r.Reads, r.ImageReads = nil, nil, nil, nil, nil
	r.HostAccess, r.ForPolicy = nil, nil
	r.Stack.Services, r.Stack.Networks = slices.Clone(r.Stack.Services), slices.Clone(r.Stack.Networks)
	for i := range r.Stack.Networks {
		r.Stack.Networks[i].Definition = ""
	}
	for i := range r.Stack.Services {
		s := &r.Stack.Services[i]
		s.Definition, s.Reads, s.ContainerName = "", nil, ""
	}
	return r
}
