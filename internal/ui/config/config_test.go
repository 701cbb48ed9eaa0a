package config

import (
	"bytes"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/base/program"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func exportAndRead(t *testing.T, org Org) (*deployv1.ApplyConfigRequest, int) {
	t.Helper()
	written, err := Write(org)
	testkit.Must(t, err)
	req, err := Read(program.Process{Stdin: bytes.NewReader(written)}, "-")
	testkit.Must(t, err)
	return req, len(written)
}

func TestAnExportReadsBackAsTheSameText(t *testing.T) {
	names := []string{"007", "1.10", "1e3", "0x1f", "123", "null", "true", "no", "y", "2026-01-01", "x-1"}
	values := append([]string{"", " a ", "~", "a: b", "# c", "a\nb\n", "\r\n\t", `\"'`, "${{ x }}", "*a", "<<", "é\u2028\u0085\U0001F600", "\x7f\x1b", "[1]", "-"}, names...)
	vars := map[string]string{}
	for i, value := range values {
		vars[fmt.Sprint("v", i)] = value
	}
	org := Org{Projects: []*deployv1.Project{{Name: "shop", Vars: vars}}}
	for _, name := range names {
		vars[name] = name
		org.Nodes = append(org.Nodes, &deployv1.Node{Name: name, PeerAddress: "::1", Labels: map[string]string{name: name}, Vars: vars})
	}
	for _, group := range values[1:] {
		org.Mappings = append(org.Mappings, &deployv1.Mapping{SsoGroup: group, Group: "sre"})
	}

	req, _ := exportAndRead(t, org)
	testkit.Equal(t, "the project's vars", fmt.Sprintf("%q", req.GetProjects()[0].GetVars()), fmt.Sprintf("%q", vars))
	testkit.Equal(t, "nodes", len(req.GetNodes()), len(names))
	for _, n := range req.GetNodes() {
		testkit.Equal(t, "the settings of "+n.GetName(),
			vars[n.GetName()] != "" && n.GetLabels()[n.GetName()] == n.GetName() && n.GetAddress() == "::1" && maps.Equal(n.GetVars(), vars), true)
	}
	for i, m := range req.GetMappings() {
		testkit.Equal(t, "a group", m.GetSsoGroup(), values[i+1])
	}
}

func TestTheExportOfTenThousandNodesCanBeApplied(t *testing.T) {
	testkit.AtScale(t)
	var org Org
	for i := range 10_000 {
		org.Nodes = append(org.Nodes, &deployv1.Node{
			Name: fmt.Sprintf("web-%05d.eu-west.example.com", i), PeerAddress: fmt.Sprintf("10.0.%d.%d", i/256, i%256),
			Labels: map[string]string{"tier": "web", "zone": "eu-west-1a", "rack": strings.Repeat("r", 20)}, Vars: map[string]string{"workers": "8"},
		})
	}
	req, size := exportAndRead(t, org)
	testkit.Equal(t, "it is larger than an app's files may be", size > 1<<20, true)
	testkit.Equal(t, "nodes", len(req.GetNodes()), 10_000)
}
