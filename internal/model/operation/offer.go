package operation

import (
	"slices"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/plan"
)

// Runbook is one that some nodes have installed. Where they differ, it is as their Lead has it.
type Runbook struct {
	plan.Runbook
	Name  string
	Nodes []string
}

// Runbooks returns those that can be run, by name.
func Runbooks(installs []Install) (books []Runbook) {
	having := map[string][]Install{}
	for _, i := range installs {
		for name := range i.Deploy.Plan.Runbooks {
			if !i.OtherPool {
				having[name] = append(having[name], i)
			}
		}
	}
	for _, name := range text.Keys(having) {
		books = append(books, Runbook{Lead(having[name]).Plan.Runbooks[name], name, names(having[name])})
	}
	return books
}

// Services names what a restart can be limited to, as far as that is known without a node.
func Services(installs []Install) (services []string) {
	seen := map[digest.Digest]bool{}
	for _, i := range installs {
		if !i.OtherPool && !seen[i.Deploy.Digest] {
			own, _ := i.Deploy.Plan.Restartable()
			services, seen[i.Deploy.Digest] = append(services, own...), true
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(services)))
}
