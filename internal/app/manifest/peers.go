package manifest

import (
	"errors"
	"fmt"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/base/yamlfile"
	"github.com/countersign-deploy/countersign/internal/model/expr"
	"github.com/countersign-deploy/countersign/internal/model/peers"
)

// PeerQuery asks for one group of an app's peers.
type PeerQuery struct {
	Group    string
	Selector peers.Selector
}

type peerSelector struct {
	Project    *scalar           `json:"project" doc:"The nodes that run this project."`
	Labels     map[string]scalar `json:"labels" doc:"The nodes that have all these labels."`
	Pool       *scalar           `json:"pool" doc:"Where to look for the labels, if not in the app's own pool."`
	AllowEmpty bool              `json:"allow_empty" doc:"Lets a deploy go ahead with none."`
	at         *yamlfile.Node
}

// findPeers puts each group in the plan.
func (l *loader) findPeers(written map[string]peerSelector) error {
	groups := peers.Groups{}
	for i, name := range text.Keys(written) {
		at := written[name].at
		if err := id.VarName.Check(name); err != nil {
			return at.Errorf("%.140q cannot name a group of peers: use letters, digits and underscores", name)
		}
		if i == peers.MaxGroups {
			return at.Errorf("an app may have at most %d groups of peers", peers.MaxGroups)
		}
		selector, err := l.selector(written[name])
		if err != nil {
			return err
		}
		if groups[name], err = l.peerGroup(PeerQuery{name, selector}); err != nil {
			return aboutPeers(at, name, err)
		}
		if err := groups.CheckSize(len(l.Nodes)); err != nil {
			return aboutPeers(at, name, err)
		}
	}
	if len(groups) > 0 {
		l.app.Plan.Peers = groups
	}
	return nil
}

func (l *loader) peerGroup(q PeerQuery) (peers.Group, error) {
	if l.Peers == nil {
		return peers.Group{Selector: q.Selector, Unknown: true}, nil
	}
	g, err := l.Peers(q)
	if err != nil || g.Unknown || g.AllowEmpty || len(g.Nodes) > 0 {
		return g, err
	}
	// A balancer with no servers drops every request, and a slip in a label is all that it takes.
	wayOut := "See the labels with: deployctl nodes"
	if g.Project != "" {
		wayOut = "Deploy " + g.Project + " first, or in an earlier stage of a train"
	}
	return g, fault.New(fault.NoMatchingNode, "it asks for %s, and there are none", g.Selector).
		WithHint("%s. If the app can do with none, add allow_empty: true.", wayOut)
}

// aboutPeers keeps the reason, since the mistake need not be the file's.
func aboutPeers(at *yamlfile.Node, group string, err error) error {
	f := fault.From(err)
	if f.Cause == fault.Internal {
		return err
	}
	return &fault.Error{Cause: f.Cause, Message: fmt.Sprintf("%s: peers.%s: %s", at.Place(), group, f.Message), Hint: f.Hint}
}

func (l *loader) selector(written peerSelector) (s peers.Selector, err error) {
	s.AllowEmpty = written.AllowEmpty
	if s.Project, err = l.selectorValue(written.Project); err != nil {
		return s, err
	}
	if s.Pool, err = l.selectorValue(written.Pool); err != nil {
		return s, err
	}
	for _, key := range text.Keys(written.Labels) {
		if s.Labels == nil {
			s.Labels = map[string]string{}
		}
		if s.Labels[key], err = l.selectorValue(new(written.Labels[key])); err != nil {
			return s, err
		}
	}
	if err := s.Check(); err != nil {
		return s, written.at.Errorf("%v", err)
	}
	return s, nil
}

// selectorValue evaluates a value that may depend on the vars that all nodes share.
func (l *loader) selectorValue(n *scalar) (string, error) {
	if n == nil {
		return "", nil
	}
	render := func(own expr.Vars) (string, error) {
		scope, err := expr.VarsOnly(l.app.Vars.Merged(own))
		if err != nil {
			return "", err
		}
		value, hides, err := expr.Template(n.Text).Render(scope)
		if err == nil && hides != nil {
			err = errors.New("which nodes are peers may depend only on vars")
		}
		return value, err
	}
	value, err := render(nil)
	switch {
	case err != nil:
		return "", n.Errorf("%v", err)
	case value == "":
		return "", n.Errorf("this is empty, and so chooses no peers")
	case expr.Template(n.Text).Literal():
		return value, nil
	}
	for _, node := range text.Keys(l.app.NodeVars) {
		if other, _ := render(l.app.NodeVars[node]); other != value {
			return "", n.Errorf("all nodes have the same peers, and node %s's own vars would give it others", node)
		}
	}
	return value, nil
}
