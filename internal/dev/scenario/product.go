package scenario

import (
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

// Product is an installation with one project for each of several services, which note in one file what is done to them.
type Product struct {
	*Stage
	services []string
}

// NewProduct has a project for each service, on all nodes, and version v1 of each in git.
func NewProduct(t *testing.T, options rig.Options, services ...string) *Product {
	t.Helper()
	t.Parallel()
	p := &Product{Stage: &Stage{Rig: rig.New(t, options)}, services: services}
	p.Release("v1", nil)
	for _, service := range services {
		p.Project(service, "--path", service, "--all")
	}
	return p
}

// Release commits a version of every service, with more lines for some of their deploy.yaml. A service notes
// "SERVICE-VERSION". It then waits while there is a file "hold-SERVICE-VERSION", and fails if there is a "sick-" one.
func (p *Product) Release(version string, more map[string]string) {
	files := testkit.Files{}
	for _, service := range p.services {
		files[service+"/deploy.yaml"] = strings.NewReplacer("BUILD", service+"-"+version, "DIR", p.Dir).Replace(more[service] + `
tasks:
  - file: {path: conf, content: BUILD}
  - id: start
    command:
      run: 'echo BUILD >> DIR/notes; while [ -e DIR/hold-BUILD ]; do echo holding; sleep 0.1; done; test ! -e DIR/sick-BUILD'
stop: [{command: {run: 'echo stop-BUILD >> DIR/notes'}}]
`)
	}
	p.Repo.Commit("Release "+version, files)
}

// Deployed runs a train of this shape to its success, and passes over what that noted.
func (p *Product) Deployed(shape string) {
	p.T.Helper()
	p.AwaitTrain(p.LaunchTrain(shape), "succeeded")
	p.Happened("*")
}
