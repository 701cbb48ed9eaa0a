package manifest

import (
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/host/task"
	"github.com/countersign-deploy/countersign/internal/model/peers"
)

func twoPeers(q PeerQuery) (peers.Group, error) {
	if q.Selector.Project == "idle" {
		return peers.Group{Selector: q.Selector}, nil
	}
	return peers.Group{Selector: q.Selector, Nodes: []peers.Peer{{Name: "a", Address: "10.0.0.1"}, {Name: "b", Address: "10.0.0.2"}}}, nil
}

func TestMistakesInPeersNameTheirLineAndCause(t *testing.T) {
	const ok, api = "tasks: [{command: {run: x}}]\n", "peers: {api: {project: a}}\n"
	in := Input{Peers: twoPeers, Nodes: []Node{{Name: "n", Vars: map[string]string{"own": "b"}}}}
	for manifest, want := range map[string]string{
		ok + "peers: {api: }":                                             "deploy.yaml:2: give exactly one of project and labels",
		ok + "peers: {api: shop}":                                         "expected a mapping",
		ok + "peers: {api: {labels: {}}}":                                 "exactly one of project and labels",
		ok + "peers: {api: {project: a, labels: {b: c}}}":                 "exactly one of project and labels",
		ok + "peers: {api: {project: a, pool: b}}":                        "pool goes only with labels",
		ok + "peers: {api: {project: other/a}}":                           "not a valid project name",
		ok + "peers: {api: {label: {a: b}}}":                              `did you mean "labels"?`,
		ok + "peers: {api: {labels: {a: ''}}}":                            "this is empty",
		ok + "peers: {my-api: {project: a}}":                              "cannot name a group of peers",
		ok + "peers: {api: {project: '${{ node.name }}'}}":                "may depend only on vars",
		ok + "peers: {api: {project: idle}}":                              "deploy.yaml:2: peers.api: it asks for the nodes of project idle, and there are none",
		ok + "vars: {own: a}\npeers: {api: {project: '${{ vars.own }}'}}": "node n's own vars would give it others",
		api + "tasks: [{command: {run: '${{ peers.apj }}'}}]":             "peers.apj is not defined",
		api + "tasks: [{uses: act}]":                                      "an action cannot read peers.api: give it an input",
	} {
		_, err := load(t, testkit.Files{"deploy.yaml": manifest, "act/action.yaml": "tasks: [{command: {run: '${{ peers.api }}'}}]"}, in)
		testkit.Fails(t, err, want)
	}
	mustLoad(t, ok+"peers: {api: {project: idle, allow_empty: true}}", in)
}

func TestPeersReachAComposeFileAndAnAction(t *testing.T) {
	files := testkit.Files{
		"deploy.yaml": `
peers: {api: {labels: {tier: api}}}
tasks:
  - compose: {env: {SERVERS: "${{ peers.api.map(p, p.address).join(',') }}"}}
  - {uses: act, with: {hosts: "${{ peers.api }}"}}`,
		"compose.yaml":    "services: {lb: {image: haproxy, environment: [SERVERS]}}",
		"act/action.yaml": "inputs: {hosts: {type: list}}\ntasks: [{for_each: '${{ inputs.hosts }}', command: {run: [ping, '${{ item.address }}']}}]",
	}
	two, err := load(t, files, Input{StackName: "lb", Peers: twoPeers})
	testkit.Must(t, err)
	steps, err := (&task.App{Plan: two.Plan}).Expand(two.Plan.Tasks[1:], task.Node{})
	testkit.Must(t, err)
	testkit.Equal(t, "steps", len(steps), 2)
	testkit.Contains(t, steps[1].Key+" "+steps[1].Summary, "[b]", "ping 10.0.0.2")

	// With no server to ask, as in validate, the app still loads.
	unknown, err := load(t, files, Input{StackName: "lb"})
	testkit.Must(t, err)
	testkit.Equal(t, "the service is the same with other peers", asJSON(t, two.Plan.Stack) == asJSON(t, unknown.Plan.Stack), false)
}
