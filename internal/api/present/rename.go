package present

import (
	"fmt"
	"slices"

	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
)

// OfProject is a proposal or a receipt.
type OfProject interface {
	GetOrg() string
	GetProject() string
	GetFormerNames() []string
}

// OriginalName returns the name that the project has in its revisions. A rename never changes it.
func OriginalName(of OfProject) string {
	return ledger.OriginalName(of.GetProject(), of.GetFormerNames())
}

// FormerNames says what a project was called, and where that still counts. It is empty for one that was never renamed.
func FormerNames(name string, former []string) string {
	others := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(former))), func(one string) bool { return one == name })
	switch {
	case len(others) == 0:
		return ""
	case former[0] == name:
		return text.List(others)
	}
	return fmt.Sprintf("%s. Nodes, signatures, trust files and ID tokens still know it as %s", text.List(others), former[0])
}
