package plan

import (
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/base/yamlfile"
)

// Places returns where each task and parameter is written. They are no part of a revision, and errors name them.
func (p Plan) Places() (places []yamlfile.Place) {
	p.visit(func(t *Task) {
		places = append(places, t.At.Place())
		t.Params.Visit(func(n *yamlfile.Node) { places = append(places, n.Place()) })
	})
	return places
}

// SetPlaces gives a plan that was read from JSON the Places of the plan that was written.
func (p Plan) SetPlaces(places []yamlfile.Place) {
	setNext := func(n *yamlfile.Node) {
		n.SetPlace(places[0])
		places = places[1:]
	}
	p.visit(func(t *Task) {
		t.At = new(yamlfile.Node)
		setNext(t.At)
		t.Params.Visit(setNext)
	})
}

func (p Plan) visit(visit func(*Task)) {
	for _, tasks := range [][]Task{p.Tasks, p.Stop, p.Before, p.Drain, p.Health, p.Undrain} {
		visitTasks(tasks, visit)
	}
	for _, name := range text.Keys(p.Runbooks) {
		visitTasks(p.Runbooks[name].Tasks, visit)
	}
}

func visitTasks(tasks []Task, visit func(*Task)) {
	for i := range tasks {
		visit(&tasks[i])
		if action := tasks[i].Action; action != nil {
			visitTasks(action.Tasks, visit)
		}
	}
}
