package manifest

import (
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/base/yamlfile"
	"github.com/countersign-deploy/countersign/internal/host/task"
	"github.com/countersign-deploy/countersign/internal/model/expr"
	"github.com/countersign-deploy/countersign/internal/model/plan"
)

// artifactVars names the vars that decide what a plan downloads, and those among the reads that decide its images.
// It misses a var that is chosen by a computed name. A promotion then refuses, since it compares what comes out.
func artifactVars(p plan.Plan, imageReads []string) []string {
	reads := slices.Clone(imageReads)
	for _, download := range task.Downloads(slices.Concat(p.Tasks, p.Phases())) {
		reads = append(reads, downloadReads(download)...)
	}
	vars := map[string]bool{}
	for _, read := range reads {
		if name, isVar := strings.CutPrefix(read, "vars."); isVar {
			vars[name] = true
		}
	}
	return text.Keys(vars)
}

// downloadReads follows the address and the checksum of one of task.Downloads out through its inputs and items.
func downloadReads(t plan.Task) []string {
	reads := t.When.Reads()
	if t.Action == nil {
		reads = append(reads, readsUnder(t.Params, "url", "version", "sha256")...)
	} else {
		inner := downloadReads(t.Action.Tasks[0])
		for name, input := range t.Action.Inputs {
			if !input.Default && (slices.Contains(inner, "inputs."+name) || slices.Contains(inner, "inputs")) {
				reads = append(reads, expr.ReadsInJSON(input.Value)...)
			}
		}
	}
	if slices.ContainsFunc(reads, func(read string) bool { return read == "item" || strings.HasPrefix(read, "item.") }) {
		reads = append(reads, expr.ReadsInJSON(t.ForEach)...)
	}
	return reads
}

// imageReads follows the variables that decide a stack's images back through its compose task.
func imageReads(up plan.Task, variables []string) []string {
	reads := slices.Concat(up.When.Reads(), readsUnder(up.Params, "files", "profiles"))
	env := up.Params.Get("env")
	for _, name := range variables {
		if reads = append(reads, readsUnder(env, name)...); env.Get(name) == nil {
			reads = append(reads, "vars."+name)
		}
	}
	return reads
}

// readsUnder names what some keys of a mapping read. If an expression gives the whole mapping, it is all that it reads.
func readsUnder(n *yamlfile.Node, keys ...string) (reads []string) {
	if n != nil && n.Shape == yamlfile.Scalar {
		return expr.Template(n.Text).Reads()
	}
	for _, key := range keys {
		if under := n.Get(key); under != nil {
			for value := range under.Scalars {
				reads = append(reads, expr.Template(value.Text).Reads()...)
			}
		}
	}
	return reads
}
