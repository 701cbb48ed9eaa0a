package stack

import (
	"fmt"
	"slices"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/model/plan"
)

// Deployment is one stack on one node.
type Deployment struct {
	Node
	Stack  plan.Stack
	Images []plan.Image
	// Env overrides Vars. It may contain secrets, so it is written to no file.
	Vars, Env map[string]string
	// Restart has Up also restart the services that it would leave alone.
	Restart bool
	// Wait bounds the time to become healthy. Settle is how long a container with no health check must stay up.
	Wait, Settle time.Duration
	// Handover is how long proxies get to notice that a start-first service has other containers.
	Handover time.Duration
}

func (d Deployment) name() string { return d.NameOf(d.Stack) }

// service returns the service of that name, if the stack has it.
func (d Deployment) service(name string) (plan.Service, bool) {
	service := d.Stack.Service(name)
	return service, service.Name != ""
}

func (d Deployment) has(service string) bool {
	_, has := d.service(service)
	return has
}

func (d Deployment) imageOf(service string) string {
	i := slices.IndexFunc(d.Images, func(image plan.Image) bool { return image.Service == service })
	if i < 0 {
		return ""
	}
	if image := d.Images[i]; image.Build == "" {
		return d.nameInEngine(image.Needs()[0])
	}
	return d.Images[i].NameIn(d.NameOf(d.Stack))
}

// version goes into a label. Compose's own hash leaves out the content of mounted
// files, so this is what has it recreate a service when only those have changed.
func (d Deployment) version(s plan.Service) string {
	sum := digest.NewWriter()
	fmt.Fprintln(sum, s.Definition, s.Files, d.imageOf(s.Name))
	for _, name := range s.Reads {
		fmt.Fprintf(sum, "%q %q\n", d.Vars[name], d.Env[name])
	}
	for _, name := range s.HostFiles {
		_, _ = digest.CopyFile(sum, name) // Compose reports a missing one
	}
	return sum.Digest().Hex()
}
