package compose

import (
	"path"
	"strings"

	"github.com/compose-spec/compose-go/v2/template"
	"github.com/compose-spec/compose-go/v2/types"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/yamlfile"
)

const (
	homeVariable = "HOME"
	giveHome     = "Say which folder of the node is meant, with --var HOME=/home/NAME."
)

// checkTilde is for a path that starts with ~, which means the folder in the variable HOME.
func (r *reading) checkTilde(service string, n *yamlfile.Node) *fault.Error {
	if refused := r.decideShape(n, r.topScope(), homeVariable); refused != nil {
		return refused
	}
	home, isSet := r.variables[homeVariable]
	if !isSet {
		return n.Errorf("~ would be the agent's home folder, since HOME is not set").WithHint(giveHome + " Or write the whole path.")
	}
	if !path.IsAbs(home) {
		return n.Errorf("~ stands for HOME, which is not an absolute path").WithHint(giveHome)
	}
	r.mentions.note(false, homeVariable)
	r.tildes[n.Text] = append(r.tildes[n.Text], service)
	return nil
}

// noteHome has the node's Compose read ~ as Prepare did.
func (r *reading) noteHome(project *types.Project) {
	for _, services := range r.tildes {
		for _, service := range services {
			if _, isOff := project.DisabledServices[service]; !isOff {
				r.Result.Stack.Home = r.variables[homeVariable]
			}
		}
	}
}

// substitute is compose-go's interpolation. It also replaces ~, which compose-go would take from this process.
func (r *reading) substitute(written string, lookup template.Mapping) (string, error) {
	value, err := template.Substitute(written, func(name string) (string, bool) {
		value, isSet := lookup(name)
		if isSet && r.isVeiled && !r.shaping[name] {
			return "hidden", true
		}
		return value, isSet
	})
	if rest, hasTilde := strings.CutPrefix(value, "~"); hasTilde && r.tildes[written] != nil {
		value = r.variables[homeVariable] + "/" + strings.TrimPrefix(rest, "/")
	}
	return value, err
}
