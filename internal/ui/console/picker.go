package console

import "slices"

// picker is a field that names one thing, such as a node, or is left empty for all. The template "picker" shows it.
type picker struct {
	ID, Name, Label, Value string
	// Empty says what leaving it empty means.
	Empty   string
	Options []string
	// Typed is set if the options are only suggestions.
	Typed bool
}

// nodePicker has the name typed once there are too many to list.
func nodePicker(chosen string, nodes []string, empty string) picker {
	p := picker{ID: "node", Name: "node", Label: "Node", Value: chosen, Empty: empty}
	p.Options = nodes[:min(len(nodes), pageSize)]
	p.Typed = len(nodes) > pageSize || (p.Value != "" && !slices.Contains(nodes, p.Value))
	return p
}

// servicePicker is typed, since only a node knows the units that an expression names.
func servicePicker(v *visit, services []string) picker {
	p := picker{ID: "service", Name: "service", Label: "Service", Value: v.Param("service"), Empty: "All services"}
	p.Options, p.Typed = services[:min(len(services), pageSize)], true
	return p
}

// namedNodes is empty if the form leaves the choice to the server.
func namedNodes(v *visit) []string {
	if node := v.Param("node"); node != "" {
		return []string{node}
	}
	return nil
}
