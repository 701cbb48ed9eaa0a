package present

import (
	"cmp"
	"slices"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// TrustGroup is the nodes that report the same of their trust file.
type TrustGroup struct {
	Trust *deployv1.NodeTrust
	Nodes []string
}

// TrustGroups puts the files first, the most used of them at the top.
func TrustGroups(nodes []*deployv1.NodeGroup) (groups []TrustGroup) {
	for _, n := range nodes {
		t := n.GetTrust()
		i := slices.IndexFunc(groups, func(g TrustGroup) bool {
			return g.Trust.GetState() == t.GetState() && g.Trust.GetDigest() == t.GetDigest() && g.Trust.GetDamage() == t.GetDamage()
		})
		if i < 0 {
			i, groups = len(groups), append(groups, TrustGroup{Trust: t})
		}
		groups[i].Nodes = append(groups[i].Nodes, n.GetNames()...)
	}
	for _, g := range groups {
		slices.Sort(g.Nodes)
	}
	slices.SortStableFunc(groups, func(a, b TrustGroup) int {
		return cmp.Or(cmp.Compare(a.Trust.GetState(), b.Trust.GetState()), cmp.Compare(len(b.Nodes), len(a.Nodes)))
	})
	return groups
}

// TrustFile names a node's trust file, and says what the node does for lack of a usable one.
func TrustFile(t *deployv1.NodeTrust) (name Said, note string) {
	switch state := t.GetState(); {
	case state == deployv1.TrustState_TRUST_STATE_NONE:
		return Said{Text: "none", Tone: Caution}, "runs whatever the server sends"
	case state == deployv1.TrustState_TRUST_STATE_DAMAGED:
		return Said{Text: "damaged", Tone: Bad}, "refuses everything: " + t.GetDamage()
	case state != deployv1.TrustState_TRUST_STATE_ENFORCED:
		return Said{Text: "unknown", Tone: Caution}, "the agent has not said"
	case t.GetDigest() == "":
		return Said{Text: "unnamed", Tone: Caution}, "the agent reports only the file's keys"
	}
	return Said{Text: digest.Digest(t.GetDigest()).Short(), Tone: Good}, ""
}

// NodeRefusals words each as "NODES: CAUSE".
func NodeRefusals(refusals []*deployv1.NodeRefusal) (lines []string) {
	for _, r := range refusals {
		where := NodeGroup(r.GetNodes())
		if r.GetOffline() {
			where += " (offline, by the last report)"
		}
		lines = append(lines, where+": "+r.GetDetail())
	}
	return lines
}

// TrustCautions says which nodes will not count a proposal's signatures, and which will refuse it as it stands.
func TrustCautions(p *deployv1.Proposal) (lines []string) {
	for _, s := range p.GetSignatures() {
		for _, line := range NodeRefusals(s.GetRefusals()) {
			lines = append(lines, "The signature of "+s.GetSigner()+" does not count on "+line)
		}
	}
	for _, line := range NodeRefusals(p.GetNodeRefusals()) {
		lines = append(lines, "As it stands, it would be refused on "+line)
	}
	return lines
}
