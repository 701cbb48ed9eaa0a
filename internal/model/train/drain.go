package train

import (
	"fmt"
	"slices"

	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
)

// Drain is what a train that empties a node has beside its members.
type Drain struct {
	Node   string  `json:"node"`
	NodeID id.Node `json:"node_id"`
	// Back is set in the train that rolls a drain back.
	Back bool `json:"back,omitempty"`
	// Apps has what was on the node when the drain was proposed.
	Apps []App `json:"apps,omitempty"`
	// Remaining names the projects that might still run on the node when the train succeeded.
	Remaining []string `json:"remaining,omitempty"`
}

// Projects returns the names that the drain has noted.
func (d *Drain) Projects() []string {
	names := slices.Clone(d.Remaining)
	for _, app := range d.Apps {
		names = append(names, app.Project)
	}
	return names
}

// Rename replaces a project's former names.
func (d *Drain) Rename(former []string, name string) {
	for i, app := range d.Apps {
		if slices.Contains(former, app.Project) {
			d.Apps[i].Project = name
		}
	}
	for i, project := range d.Remaining {
		if slices.Contains(former, project) {
			d.Remaining[i] = name
		}
	}
}

// Purpose ends the sentence that records a drain's proposal.
func (d *Drain) Purpose() string {
	if d.Back {
		return ", the drain of node " + d.Node
	}
	var left []string
	for _, app := range d.Apps {
		if app.Fate == Left {
			left = append(left, app.Project)
		}
	}
	if left == nil {
		return ", to drain node " + d.Node
	}
	return fmt.Sprintf(", to drain node %s of all but %s", d.Node, text.List(left))
}

// Fate is what a drain does with an app.
type Fate string

// The fates.
const (
	Moves   Fate = "moves"
	Shrinks Fate = "shrinks"
	Stops   Fate = "stops"
	// Left is that of an app which is no member of the train.
	Left Fate = "left"
)

// App is one app of a drained node.
type App struct {
	Project string `json:"project"`
	Fate    Fate   `json:"fate"`
	// Detail follows the project's name in a sentence.
	Detail string `json:"detail"`
}

// LeftApp is an app that a drain leaves for a person.
func LeftApp(project, why string) App { return App{project, Left, "is LEFT there: " + why} }

// Departure is how one member takes its app off a node.
type Departure struct {
	Project, Node string
	// Replacement is the node that gets the app first, if any. Nodes counts all that run it afterwards.
	Replacement string
	Nodes       int
	// Replicas is how many nodes its placement asks for, if it says.
	Replicas int
	// Forgotten is set if the app has no stop task to run on the node.
	Forgotten bool
}

// App says what becomes of the app, as an approver must know it.
func (d Departure) App() App {
	app := App{Project: d.Project}
	switch {
	case d.Nodes == 0:
		app.Fate, app.Detail = Stops, fmt.Sprintf("stops on %s, and will then run NOWHERE", d.Node)
	case d.Replacement != "":
		app.Fate, app.Detail = Moves, fmt.Sprintf("starts on %s, and then stops on %s", d.Replacement, d.Node)
	default:
		app.Fate, app.Detail = Shrinks, fmt.Sprintf("stops on %s, and will then run on ONLY %s", d.Node, text.Count(d.Nodes, "node"))
	}
	if d.Nodes < d.Replicas {
		app.Detail += fmt.Sprintf("; it asks for %s, and too few other nodes can take it", text.Count(d.Replicas, "replica"))
	}
	if d.Forgotten {
		app.Detail += "; with no stop task, it is only FORGOTTEN there, and may still run"
	}
	return app
}
