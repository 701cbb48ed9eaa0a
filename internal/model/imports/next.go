package imports

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/model/plan"
)

// NewID returns an id for the import that has this number.
func NewID(number int64) plan.ImportID {
	return plan.ImportID(fmt.Sprintf("%d-%s", number, strings.ToLower(rand.Text()[:8])))
}

// Given is a file of a new import.
type Given struct {
	File
	Ciphertext []byte
}

// Stored is a file of the import before.
type Stored struct {
	plan.Import
	Content []byte
	// HasOldKey is set if the project has had a new key since.
	HasOldKey bool
}

// Next returns what may be stored and shown of an import. A file that is as before keeps its ciphertext, and a value
// that is as before keeps its id, so that importing again changes no revision. known are the variables that are set
// outside these files.
func Next(id plan.ImportID, given []Given, before []Stored, known []string) (plan.Imports, error) {
	isKnown, err := knownVariables(given, known)
	if err != nil {
		return nil, err
	}
	next, count := plan.Imports{}, 0
	for _, g := range given {
		var was Stored
		if at := slices.IndexFunc(before, func(s Stored) bool { return s.Path == g.Path && s.Format == g.Format }); at >= 0 {
			was = before[at]
		}
		is := plan.Import{
			Path: g.Path, Format: g.Format, Executable: g.Executable, Owner: g.Owner,
			Digest: digest.Of(g.Ciphertext), Size: int64(len(g.Ciphertext)),
		}
		if was.Digest != "" && !was.HasOldKey && bytes.Equal(was.Content, g.Content) {
			is.Digest, is.Size = was.Digest, was.Size
		}
		if is.Variables, err = nextVariables(id, g.File, was, isKnown); err != nil {
			return nil, err
		}
		for _, v := range is.Variables {
			count += 1 + len(v.Reads)
		}
		next = append(next, is)
	}
	if count > MaxVariables {
		return nil, fault.New(fault.InvalidArgument, "the env files of an import may set and use at most %d variables in all", MaxVariables)
	}
	slices.SortFunc(next, func(a, b plan.Import) int { return strings.Compare(a.Path, b.Path) })
	return next, nil
}

func knownVariables(given []Given, others []string) (func(name string) bool, error) {
	known := map[string]bool{}
	for _, name := range others {
		known[name] = true
	}
	for _, g := range given {
		set, err := variablesOf(g.File, func(string) bool { return false })
		if err != nil {
			return nil, err
		}
		for name := range set {
			known[name] = true
		}
	}
	return func(name string) bool { return known[name] }, nil
}

func nextVariables(id plan.ImportID, f File, was Stored, isKnown func(string) bool) (map[string]plan.ImportedVariable, error) {
	now, err := variablesOf(f, isKnown)
	if err != nil || len(now) == 0 {
		return nil, err
	}
	// If it cannot be read, every value counts as changed.
	earlier, _ := variablesOf(File{Format: was.Format, Content: was.Content}, isKnown)
	next := map[string]plan.ImportedVariable{}
	for name, v := range now {
		if slices.ContainsFunc(append([]string{name}, v.reads...), func(name string) bool { return len(name) > maxName }) {
			return nil, fault.New(fault.InvalidArgument, "%s has a variable whose name is longer than %d bytes", f.Path, maxName)
		}
		since := id
		if old, wasSet := earlier[name]; wasSet && old.value == v.value && was.Variables[name].Since != "" {
			since = was.Variables[name].Since
		}
		next[name] = plan.ImportedVariable{Since: since, Reads: v.reads}
	}
	return next, nil
}

// Describe returns what a project would store of these files as its first import. It encrypts nothing,
// and is for judging a working copy.
func Describe(files []File, known []string) (plan.Imports, error) {
	if err := Check(files); err != nil {
		return nil, err
	}
	given := make([]Given, len(files))
	for i, f := range files {
		given[i] = Given{File: f, Ciphertext: heading(f.Path, f.Format)}
	}
	return Next("1", given, nil, known)
}
